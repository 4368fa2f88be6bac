package translate_test

import (
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/triglot-proxy/triglot/translate"
)

func streamOf(events ...string) []byte {
	return []byte("data: " + strings.Join(events, "\n\ndata: ") + "\n\ndata: [DONE]\n\n")
}

func chatDelta(members string) string { return `{"choices":[{"delta":{` + members + `}}]}` }

func chatFinish(reason string) string { return `{"choices":[{"finish_reason":"` + reason + `"}]}` }

func nativeFinish(reason string) string {
	return `{"choices":[{"finish_reason":"stop","native_finish_reason":"` + reason + `"}]}`
}

func callFragment(id, name, arguments string) string {
	return chatDelta(`"tool_calls":[{"index":0,"id":"` + id + `","function":{"name":"` + name + `","arguments":` + quoted(arguments) + `}}]`)
}

func TestOddStreamsReadAsTheyWereMeant(t *testing.T) {
	const (
		message = `{"type":"message","content":[{"text":"x"}]}`
		call    = `{"type":"function_call","call_id":"c","name":"f","arguments":"{}"}`
		summary = `{"stop":stop_reason,"content":content.#.[text,thinking,input]}`
	)
	done := func(index, item string) string {
		return `{"type":"response.output_item.done","output_index":` + index + `,"item":` + item + `}`
	}
	completed := func(items string) string {
		return `{"type":"response.completed","response":{"output":[` + items + `]}}`
	}
	for name, c := range map[string]struct {
		upstream      translate.Format
		events        []string
		stop, content string
	}{
		"{} before the arguments":    {chat, []string{callFragment("c", "f", "{}"), callFragment("", "", `{"a":1}`)}, "tool_use", `[{"a":1}]`},
		"{} before a named fragment": {chat, []string{callFragment("c", "f", "{}"), callFragment("c", "f", `{"a":1}`)}, "tool_use", `[{"a":1}]`},
		"{} and another call":        {chat, []string{callFragment("c", "f", "{}"), callFragment("c", "g", `{"a":1}`)}, "tool_use", `[{}],[{"a":1}]`},
		"arguments sent again":       {chat, []string{callFragment("c", "f", `{"a"`), callFragment("", "", ": 1}"), callFragment("", "", `{"a":1}`)}, "tool_use", `[{"a": 1}]`},
		"a call sent again":          {chat, []string{callFragment("c", "f", `{"a":1}`), callFragment("c", "f", `{"a":1}`)}, "tool_use", `[{"a":1}]`},
		"two like calls with no ids": {chat, []string{callFragment("", "f", `{"a":1}`), callFragment("", "f", `{"a":1}`)}, "tool_use", `[{"a":1}],[{"a":1}]`},
		"a nested key like the first": {chat, []string{callFragment("c", "f", `{"a":`), callFragment("", "", `{"a":`), callFragment("", "", "1}}")},
			"tool_use", `[{"a":{"a":1}}]`},
		"braces and quotes in a string": {chat, []string{callFragment("", "f", `{"a":"\"}`), callFragment("", "f", `{"}`), callFragment("", "f", `{}`)},
			"tool_use", `[{"a":"\"}{"}],[{}]`},
		"a message for a delta":               {chat, []string{`{"choices":[{"message":{"content":"x"},"finish_reason":"stop"}]}`}, "end_turn", `["x"]`},
		"a message after its deltas":          {chat, []string{chatDelta(`"content":"x"`), `{"choices":[{"message":{"content":"x"},"finish_reason":"stop"}]}`}, "end_turn", `["x"]`},
		"a full context":                      {chat, []string{chatDelta(`"content":"x"`), chatFinish("model_context_window_exceeded")}, "max_tokens", `["x"]`},
		"a filter with its cause":             {chat, []string{chatDelta(`"content":"x"`), chatFinish("content_filter: RECITATION")}, "refusal", `["x"]`},
		"a limit that a gateway calls a stop": {chat, []string{chatDelta(`"content":"x"`), nativeFinish("MAX_TOKENS")}, "max_tokens", `["x"]`},
		"escaped space between tokens":        {chat, []string{callFragment("c", "f", `{"a":\`), callFragment("", "", `n1\t}`)}, "tool_use", `[{"a": 1 }]`},
		"reasoning under other names": {chat, []string{
			chatDelta(`"reasoning_text":"a"`), chatDelta(`"reasoning_content":{"text":"b"}`),
			chatDelta(`"content":[{"type":"reasoning","summary":[{"text":"c"}]}]`), chatFinish("stop"),
		}, "end_turn", `["abc"]`},
		"every item numbered alike": {responses, []string{done("0", message), done("0", call), completed(message + "," + call)}, "tool_use", `["x"],[{}]`},
		"items numbered from one":   {responses, []string{done("1", call), completed(call)}, "tool_use", `[{}]`},
		"an item that was not streamed": {responses, []string{done("0", message), completed(`{"type":"reasoning","summary":[{"text":"T"}]},` + message)},
			"end_turn", `["x"],["T"]`},
	} {
		t.Run(name, func(t *testing.T) {
			_, x := translated(t, messages, greeting(messages, ""), to(c.upstream))
			reply := feed(x, streamOf(c.events...), 64)
			if got := gjson.GetBytes(reply, summary).Raw; got != `{"stop":"`+c.stop+`","content":[`+c.content+`]}` {
				t.Errorf("got %s %v", got, x.Err())
			}
		})
	}
}

func TestAFailedGenerationIsNoSuccess(t *testing.T) {
	for words, frame := range map[string]string{
		"MALFORMED_FUNCTION_CALL": chatFinish("function_call_filter: MALFORMED_FUNCTION_CALL"),
		"network_error":           nativeFinish("network_error"),
		"unexpected end":          `{"error reading the model's output":"unexpected end"}`,
	} {
		_, x := translated(t, messages, greeting(messages, ""), to(chat))
		feed(x, streamOf(frame), 64)
		if x.Err() == nil || x.Failure().Status != 502 || !strings.Contains(x.Failure().Message, words) {
			t.Errorf("%s gave the error %v", frame, x.Err())
		}
	}
}

// eventsOf returns a member of each event of a stream that has it.
func eventsOf(stream []byte, path string) (found []string) {
	for line := range strings.Lines(string(stream)) {
		if data, ok := strings.CutPrefix(line, "data: "); ok && gjson.Get(data, path).Exists() {
			found = append(found, gjson.Get(data, path).Raw)
		}
	}
	return found
}

func TestCallsThatOverlapAtOneIndexStayApart(t *testing.T) {
	item := func(event, id, arguments string) string {
		return `{"type":"response.output_item.` + event + `","item":{"type":"function_call","call_id":"` + id +
			`","name":"f","arguments":` + quoted(arguments) + `}}`
	}
	delta := func(id, text string) string {
		return `{"type":"response.function_call_arguments.delta","item_id":"` + id + `","delta":` + quoted(text) + `}`
	}
	all := func(text string) string {
		return `{"type":"response.function_call_arguments.done","arguments":` + quoted(text) + `}`
	}
	const first, second, end = `{"n":1}`, `{"n":2}`, `{"type":"response.completed","response":{"output":[]}}`
	for name, events := range map[string][]string{
		"interleaved": {
			item("added", "a", ""), delta("a", `{"n":`), item("added", "b", ""), delta("b", second), delta("a", "1}"),
			item("done", "a", first), item("done", "b", second), end,
		},
		"in order, with no ids": {
			item("added", "a", ""), item("added", "b", ""), all(first), all(second),
			item("done", "a", ""), item("done", "b", ""), end,
		},
	} {
		t.Run(name, func(t *testing.T) {
			_, x := translated(t, responses, greeting(responses, `"stream":true`), to(responses))
			outputs := eventsOf(feed(x, streamOf(events...), 64), "response.output.#.[call_id,arguments]")
			want := `[["a",` + quoted(first) + `],["b",` + quoted(second) + `]]`
			if len(outputs) == 0 || outputs[len(outputs)-1] != want {
				t.Errorf("the outputs are %s, and the error %v", outputs, x.Err())
			}
		})
	}
}

func TestAFreeformToolThatIsCalledAsAFunctionGetsItsText(t *testing.T) {
	const reply = `{"id":"r","output":[{"type":"function_call","call_id":"c","name":"exec","arguments":"{\"cmd\":\"ls\"}"}]}`
	for tools, want := range map[string]string{
		`{"type":"custom","name":"exec"}`:   `["custom_tool_call","ls"]`,
		`{"type":"function","name":"exec"}`: `["function_call"]`,
	} {
		_, x := translated(t, responses, greeting(responses, `"tools":[`+tools+`]`), to(responses))
		if got := gjson.GetBytes(x.FeedWhole(nil, []byte(reply)), "output.0.[type,input]").Raw; got != want {
			t.Errorf("with %s the call is %s", tools, got)
		}
	}
}

func TestNoDeltaEndsInHalfACharacter(t *testing.T) {
	arguments := func(text string) string {
		return chatDelta(`"tool_calls":[{"index":0,"function":{"arguments":"` + text + `"}}]`)
	}
	text := func(text string) string { return chatDelta(`"content":"` + text + `"`) }
	for want, events := range map[string][]string{
		`"a" "\ud83d\ude00b"`: {text(`a\ud83d`), text(`\ude00b`)},
		`"a" "\ufffd"`:        {text(`a\ud83d`)},
		`"a\\ud83d" "b"`:      {text(`a\\ud83d`), text(`b`)},
		`"{\"a\":\"" "\ud83d\ude00\"}"`: {
			callFragment("c", "f", ""), arguments(`{\"a\":\"\ud83d`), arguments(`\ude00\"}`),
		},
	} {
		_, x := translated(t, responses, greeting(responses, `"stream":true`), to(chat))
		stream := feed(x, streamOf(append(events, chatFinish("stop"))...), 64)
		if got := strings.Join(eventsOf(stream, "delta"), " "); got != want {
			t.Errorf("the deltas are %s, and not %s", got, want)
		}
	}
}

func TestUnknownMembersOfAMessageAreReported(t *testing.T) {
	_, x := translated(t, messages, greeting(messages, ""), to(chat))
	feed(x, streamOf(chatDelta(`"content":"x","state":"abc","nothing":{"a":null},"prefix":false`), chatFinish("stop")), 64)
	if got := x.Dropped(); got != "reply.state" {
		t.Errorf("dropped: %s", got)
	}
}

func TestAnErrorOutsideTheDataFieldIsNotMissed(t *testing.T) {
	const failure = `{"code":400,"message":"the request exceeds the available context size"}`
	for _, frame := range []string{"error: " + failure, "event: error\ndata: " + failure} {
		for _, size := range []int{1, 4096} {
			_, x := translated(t, messages, greeting(messages, ""), to(chat))
			feed(x, []byte("data: "+chatDelta(`"content":"x"`)+"\n\n"+frame+"\n\ndata: [DONE]\n\n"), size)
			if x.Err() == nil || !x.Failure().Overflow() {
				t.Errorf("%s gave the error %v", frame, x.Err())
			}
		}
	}
}

// Unwrapped, half of a script would look like a whole one.
func TestAFreeformCallThatWasCutIsNotComplete(t *testing.T) {
	cut := callFragment("c", "exec", `{"input":"rm -r build/`)
	for _, events := range [][]string{{cut}, {cut, chatFinish("tool_calls")}, {cut, callFragment("", "", `"`), callFragment("", "", `$old""}`)}} {
		_, x := translated(t, responses, greeting(responses, `"tools":[{"type":"custom","name":"exec"}]`), to(chat))
		if reply := feed(x, streamOf(events...), 64); x.Err() == nil && gjson.GetBytes(reply, "output.0.status").Str != "incomplete" {
			t.Errorf("%s gave %s", events, reply)
		}
	}
}

func TestAnEchoedPrefillIsNotRepeated(t *testing.T) {
	const body = `{"messages":[{"role":"user","content":"hi"},{"role":"assistant","content":"{\"a\":"}]}`
	_, x := translated(t, messages, body, toDialect(chat, "mistral", "m"))
	reply := feed(x, streamOf(chatDelta(`"content":"{\"a"`), chatDelta(`"content":"\":1"`), chatDelta(`"content":"}"`)), 64)
	if got := gjson.GetBytes(reply, "content.0.text").Str; got != "1}" {
		t.Errorf("the text is %q", got)
	}
}

func TestAnOutputCountThatIsLeftOutIsEstimated(t *testing.T) {
	_, x := translated(t, messages, greeting(messages, ""), to(chat))
	x.FeedWhole(nil, []byte(`{"choices":[{"message":{"content":"some words"}}],"usage":{"prompt_tokens":7}}`))
	if got, want := x.Usage(), (translate.Usage{Input: 7, Output: 3, Estimated: true}); got != want {
		t.Errorf("the usage is %+v", got)
	}
}

func TestACompactionThatComesAsAStream(t *testing.T) {
	request, err := translate.ParseRequest(responses, []byte(`{"input":[{"role":"user","content":"hi"}]}`), translate.ParseOptions{Operation: translate.Compact})
	if err != nil {
		t.Fatal(err)
	}
	target := toDialect(responses, "openai", "m")
	for output, want := range map[string]string{
		``: `["message"]`,
		`{"type":"reasoning","encrypted_content":"R"},{"type":"compaction","encrypted_content":"C"}`: `["message","compaction"]`,
	} {
		_, x, err := request.Translate(nil, &target)
		if err != nil {
			t.Fatal(err)
		}
		reply := feed(x, streamOf(`{"type":"response.completed","response":{"output":[`+output+`]}}`), 64)
		if got := gjson.GetBytes(reply, "output.#.type").Raw; got != want || !gjson.ValidBytes(reply) {
			t.Errorf("got %s", reply)
		}
	}
}

func TestASummaryThatHitTheLimitIsReported(t *testing.T) {
	_, x := translated(t, responses, `{"input":[{"role":"user","content":"hi"},{"type":"compaction_trigger"}]}`, to(chat))
	feed(x, streamOf(chatDelta(`"content":"So far"`), chatFinish("length")), 64)
	if x.Err() != nil || x.Dropped() != "reply.end_of_summary" {
		t.Errorf("dropped %q, with the error %v", x.Dropped(), x.Err())
	}
}

func TestAPreambleDoesNotSpoilJSONOutput(t *testing.T) {
	item := func(phase, text string) string {
		return `{"type":"message","phase":"` + phase + `","content":[{"text":"` + text + `"}]}`
	}
	reply := `{"output":[` + item("commentary", "[0]") + "," + item("final_answer", "[1]") + `]}`
	_, x := translated(t, chat, greeting(chat, `"response_format":{"type":"json_object"}`), to(responses))
	got := gjson.GetBytes(x.FeedWhole(nil, []byte(reply)), "choices.0.message.[reasoning_content,content]").Raw
	if got != `["[0]","[1]"]` {
		t.Errorf("the reasoning and the content are %s", got)
	}
}

func TestAReplyThatBeginsAgainIsAnError(t *testing.T) {
	start := func(id string) string { return `{"type":"message_start","message":{"id":"` + id + `"}}` }
	const text = `{"type":"content_block_start","index":0,"content_block":{"type":"text","text":"a"}}`
	for id, fails := range map[string]bool{"first": false, "second": true} {
		_, x := translated(t, chat, greeting(chat, ""), to(messages))
		feed(x, streamOf(start("first"), text, start(id), `{"type":"message_stop"}`), 64)
		if (x.Err() != nil) != fails {
			t.Errorf("a start with the id %s gave the error %v", id, x.Err())
		}
	}
}

func TestAWholeReplyMayEndAsAStreamDoes(t *testing.T) {
	_, x := translated(t, messages, greeting(messages, ""), to(chat))
	reply := x.FeedWhole(nil, []byte(`{"choices":[{"message":{"content":"x"}}]}data: [DONE]`+"\n\n"))
	if got := gjson.GetBytes(reply, "content.0.text").Str; got != "x" {
		t.Errorf("the text is %q, and the error %v", got, x.Err())
	}
}
