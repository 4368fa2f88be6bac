package translate_test

import (
	"fmt"
	"reflect"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	fake "github.com/triglot-proxy/triglot/internal/fakeupstream"
	"github.com/triglot-proxy/triglot/internal/wirecheck"
	"github.com/triglot-proxy/triglot/translate"
)

const openSchema = `{"type":"object","properties":{"file":{"type":"string"},"line":{"type":"integer"}}}`

// withTools declares the tools open and open_all.
func withTools(format translate.Format) string {
	tool := [...]string{
		chat:      `{"type":"function","function":{"name":"%s","parameters":` + openSchema + `}}`,
		messages:  `{"name":"%s","input_schema":` + openSchema + `}`,
		responses: `{"type":"function","name":"%s","parameters":` + openSchema + `}`,
	}[format]
	return `"tools":[` + fmt.Sprintf(tool, "open") + "," + fmt.Sprintf(tool, "open_all") + `]`
}

// A delivery is one way for an answer to reach a client.
type delivery struct {
	client, upstream translate.Format
	exchange         *translate.Exchange
	reply            []byte
	wirecheck.Folded
	invalid error
}

// eachDelivery sends an answer down a route: whole or streamed on either side, in deltas of several sizes.
func eachDelivery(t *testing.T, members func(translate.Format) string, answer fake.Answer, check func(*testing.T, delivery)) {
	eachRoute(t, func(t *testing.T, client, upstream translate.Format) {
		for _, streams := range []bool{false, true} {
			for _, answer.DeltaSize = range []int{0, 1, 5, 999} {
				d := delivery{client: client, upstream: upstream}
				request := greeting(client, fmt.Sprintf(`%s,"stream":%t`, members(client), streams))
				_, d.exchange = translated(t, client, request, to(upstream))
				if answer.DeltaSize == 0 {
					d.reply = d.exchange.FeedWhole(nil, answer.Whole(upstream.String()))
				} else {
					d.reply = feed(d.exchange, answer.Stream(upstream.String()), 4096)
				}
				if streams {
					d.Folded, d.invalid = wirecheck.Stream(client.String(), d.reply)
				} else {
					d.Folded, d.invalid = wirecheck.Reply(client.String(), d.reply)
				}
				check(t, d)
				if t.Failed() {
					t.Fatalf("stream=%t, deltas of %d:\n%s", streams, answer.DeltaSize, d.reply)
				}
			}
		}
	})
}

// reads checks what the client made of the reply, whatever the calls' ids.
func (d delivery) reads(t *testing.T, meant fake.Answer) {
	t.Helper()
	want := meant.Folded()
	for i := range min(len(want.Calls), len(d.Calls)) {
		want.Calls[i].ID = d.Calls[i].ID
	}
	if d.invalid != nil || !reflect.DeepEqual(d.Folded, want) {
		t.Errorf("%v, %v\n got %+v\nwant %+v", d.invalid, d.exchange.Err(), d.Folded, want)
	}
}

func TestACallReachesTheClientAsItWasMeant(t *testing.T) {
	const arguments, tagged = `{"file":"é.go","line":3}`, `<tool_call>{"name":"open","arguments":{"file":"é.go","line":3}}</tool_call>`
	call, thought := fake.Call("c1", "open", arguments), fake.Reasoning("hm")
	thought.ID, thought.Signature = "rs_1", "signed"
	blocks := func(b ...fake.Block) []fake.Block { return b }
	for name, c := range map[string]struct{ sent, meant []fake.Block }{
		"as text":            {blocks(fake.Text(tagged)), blocks(call)},
		"after text":         {blocks(fake.Text("Opening. " + tagged)), blocks(fake.Text("Opening. "), call)},
		"after reasoning":    {blocks(thought, fake.Text(tagged+"\n"+tagged)), blocks(thought, call, call)},
		"with no last tag":   {blocks(fake.Text("So " + strings.TrimSuffix(tagged, "</tool_call>"))), blocks(fake.Text("So "), call)},
		"with untyped value": {blocks(fake.Text("<function=open><parameter=file>é.go</parameter><parameter=line>3</parameter></function>")), blocks(call)},
		"as text and a call": {blocks(fake.Text(tagged), call), blocks(call)},
		"in a namespace":     {blocks(fake.Call("c1", "functions.open", arguments)), blocks(call)},
		"in the wrong case":  {blocks(fake.Text("Now."), fake.Call("c1", "Open", arguments)), blocks(fake.Text("Now."), call)},
		"encoded twice":      {blocks(fake.Call("c1", "open", quoted(arguments))), blocks(call)},
		"after a sound one":  {blocks(call, fake.Call("c2", "open", quoted(arguments))), blocks(call, call)},
	} {
		t.Run(name, func(t *testing.T) {
			eachDelivery(t, withTools, fake.Say(c.sent...), func(t *testing.T, d delivery) {
				d.reads(t, fake.Say(c.meant...))
				if !strings.Contains(d.exchange.Changed(), "reply") {
					t.Errorf("changed: %q", d.exchange.Changed())
				}
			})
		})
	}
}

func TestTextThatIsNoCallArrivesByteForByte(t *testing.T) {
	for _, text := range []string{
		"a <tool_call> is a tag", " \n<thin ice> and <tool_ca", "[TOOL_CALLS] are a list\n",
		`<tool_call>{"name":"erase","arguments":{}}</tool_call>`,
		"Like so:\n```\n<tool_call>{\"name\":\"open\",\"arguments\":{}}</tool_call>\n```",
		"Then <think>this</think> stays.",
	} {
		answer := fake.Say(fake.Text(text))
		eachDelivery(t, withTools, answer, func(t *testing.T, d delivery) {
			d.reads(t, answer)
			if d.exchange.Changed() != "" {
				t.Errorf("changed: %s", d.exchange.Changed())
			}
		})
	}
}

func TestNoCallIsReadWhereTheRequestForbidsOne(t *testing.T) {
	answer := fake.Say(fake.Text(`<tool_call>{"name":"open","arguments":{}}</tool_call>`))
	forbidden := func(f translate.Format) string {
		return withTools(f) + `,"tool_choice":` + map[bool]string{true: `{"type":"none"}`, false: `"none"`}[f == messages]
	}
	eachDelivery(t, forbidden, answer, func(t *testing.T, d delivery) { d.reads(t, answer) })
}

// streamed returns what a streaming client gets of an answer.
func streamed(t *testing.T, client, upstream translate.Format, answer fake.Answer) (*translate.Exchange, []byte) {
	_, x := translated(t, client, greeting(client, withTools(client)+`,"stream":true`), to(upstream))
	return x, feed(x, answer.Stream(upstream.String()), 4096)
}

func TestBrokenArgumentsAreMendedOrShow(t *testing.T) {
	eachRoute(t, func(t *testing.T, client, upstream translate.Format) {
		for sent, meant := range map[string]string{
			"{\"file\":\"a\nb\"}": `{"file":"a\nb"}`, `{"file":"C:\dir"}`: `{"file":"C:\\dir"}`,
			`{"line":1}}`: `{"line":1}`, `{"line":1}</tool_call>`: `{"line":1}`, "null": "{}",
		} {
			answer := fake.Say(fake.Text("First."), fake.Call("c1", "open", sent), fake.Call("c2", "open", "{}"))
			answer.DeltaSize = 2
			_, reply := streamed(t, client, upstream, answer)
			got, err := wirecheck.Stream(client.String(), reply)
			if err != nil || len(got.Calls) != 2 || got.Calls[0].Arguments != meant || got.Text != "First." {
				t.Errorf("%q gave %+v, %v\n%s", sent, got, err, reply)
			}
		}
		for _, sent := range []string{`{"file":"half`, `{"line":1}{"line":2}`, `["a"]`} {
			x, reply := streamed(t, client, upstream, fake.Say(fake.Call("c1", "open", sent)))
			// Only a Messages SDK would guess. The others hand the string to the application.
			if failed := x.Err() != nil; failed != (client == messages) || failed && !x.Failure().Retryable() {
				t.Errorf("%q gave the error %v", sent, x.Err())
			}
			if client == messages && strings.Contains(string(reply), "content_block_stop") {
				t.Errorf("%q reached the client as finished:\n%s", sent, reply)
			}
		}
		cut := fake.Say(fake.Call("c1", "open", `{"file":"half`))
		cut.Stop = wirecheck.Limit
		_, reply := streamed(t, client, upstream, cut)
		if got, err := wirecheck.Stream(client.String(), reply); err != nil || got.Stop != wirecheck.Limit {
			t.Errorf("a call that met the limit gave %+v, %v", got, err)
		}
	})
}

func TestOddChatFragmentsAreMendedForEveryClient(t *testing.T) {
	unindexed := chatDelta(`"tool_calls":[{"id":"c","function":{"name":"open","arguments":"{\"line\":12}"}}]`)
	for name, events := range map[string][]string{
		"cumulative":     {callFragment("c", "open", `{"li`), callFragment("", "", `{"line"`), callFragment("", "", `{"line":1`), callFragment("", "", `{"line":12`), callFragment("", "", `{"line":12}`)},
		"resent at last": {callFragment("c", "open", `{"li`), callFragment("", "", `ne":1`), callFragment("", "", `{"line":12}`)},
		"name in pieces": {callFragment("c", "op", ""), callFragment("", "en", ""), callFragment("", "", `{"line":12}`)},
		"name repeated":  {callFragment("c", "open", `{"line"`), callFragment("c", "open", `:12}`)},
		"{} first":       {callFragment("c", "open", `{}`), callFragment("", "", `{"line":12}`)},
		"{} last":        {callFragment("c", "open", `{"line":12}`), callFragment("", "", `{}`)},
		"no index":       {unindexed},
		"an object":      {chatDelta(`"tool_calls":[{"index":0,"id":"c","function":{"name":"open","arguments":{"line":12}}}]`)},
	} {
		for _, client := range translate.Formats {
			_, x := translated(t, client, greeting(client, withTools(client)+`,"stream":true`), to(chat))
			opening := `{"id":"i","object":"chat.completion.chunk","created":1,"model":"m","choices":[{"index":0,"delta":{"role":"assistant"},"finish_reason":null}]}`
			stream := strings.ReplaceAll(string(streamOf(append(append([]string{opening}, events...), chatFinish("tool_calls"))...)),
				`{"choices":[{"delta"`, `{"id":"i","object":"chat.completion.chunk","created":1,"model":"m","choices":[{"index":0,"finish_reason":null,"delta"`)
			stream = strings.ReplaceAll(stream, `"id":"c",`, `"id":"c","type":"function",`)
			stream = strings.NewReplacer(`"id":"",`, "", `"name":"",`, "").Replace(stream)
			reply := feed(x, []byte(stream), 4096)
			got, err := wirecheck.Stream(client.String(), reply)
			if want := []wirecheck.Call{{ID: "c", Name: "open", Arguments: `{"line":12}`}}; err != nil || !reflect.DeepEqual(got.Calls, want) {
				t.Errorf("%s, for %s: %+v, %v\n%s", name, client, got.Calls, err, reply)
			}
		}
	}
}

func TestTaggedReasoningIsReasoning(t *testing.T) {
	const thought = "\nmaybe <tool_call>{\"name\":\"open_all\",\"arguments\":{}}</tool_call> </b>\n"
	const tags = "\n<think>" + thought + "</think>\n\n"
	answer := fake.Say(fake.Text(tags + `Yes.<tool_call>{"name":"open","arguments":{}}</tool_call>`))
	eachDelivery(t, withTools, answer, func(t *testing.T, d delivery) {
		call := fake.Call("", "open", "{}")
		if d.client == chat && d.upstream == chat {
			d.reads(t, fake.Say(fake.Text(tags+"Yes."), call))
		} else {
			d.reads(t, fake.Say(fake.Reasoning(thought), fake.Text("Yes."), call))
		}
	})
}

func TestTaggedReasoningGoesBackAsItCame(t *testing.T) {
	const said = "<think>\nsum *it*\n</think>\n\nFour."
	eachRoute(t, func(t *testing.T, client, upstream translate.Format) {
		if client == chat { // which has nowhere to hold the tags
			return
		}
		_, x := translated(t, client, greeting(client, ""), to(upstream))
		reply := x.FeedWhole(nil, fake.Say(fake.Text(said)).Whole(upstream.String()))
		const user = `{"role":"user","content":"more"}`
		next := `{"max_tokens":9,"messages":[` + user + `,{"role":"assistant","content":` + gjson.GetBytes(reply, "content").Raw + `},` + user + `]}`
		if client == responses {
			next = `{"input":[` + user + "," + strings.Trim(gjson.GetBytes(reply, "output").Raw, "[]") + "," + user + `]}`
		}
		if sent, _ := translated(t, client, next, to(upstream)); !strings.Contains(sent, `"<think>\nsum *it*\n</think>\n\nFour."`) {
			t.Errorf("the next request is %s", sent)
		}
		elsewhere := translate.Target{Format: upstream, Origin: "another"}
		if sent, _ := translated(t, client, next, elsewhere); strings.Contains(sent, "sum") || !strings.Contains(sent, "Four.") {
			t.Errorf("another upstream gets %s", sent)
		}
	})
}

func TestTagsThatTheInstructionsAskForStay(t *testing.T) {
	const text = "<thinking>plan</thinking> act"
	for system, want := range map[string]string{`Use \u003cthinking> tags.`: text, "Be <b>brief</b>.": "act"} {
		_, x := translated(t, messages, greeting(messages, `"system":"`+system+`"`), to(chat))
		reply := x.FeedWhole(nil, fake.Say(fake.Text(text)).Whole("chat"))
		if got, err := wirecheck.Reply("messages", reply); err != nil || got.Text != want {
			t.Errorf("under %q the text is %q, %v", system, got.Text, err)
		}
	}
}

func asksForJSON(f translate.Format) string {
	return [...]string{
		chat:      `"response_format":{"type":"json_object"}`,
		messages:  `"output_config":{"format":{"type":"json_schema","schema":{"type":"object"}}}`,
		responses: `"text":{"format":{"type":"json_object"}}`,
	}[f]
}

func TestJSONOutputLosesItsFence(t *testing.T) {
	const object = `{"code":"` + "```" + `"}`
	for sent, meant := range map[string]string{
		"```json\n" + object + "\n```": object, "Here:\n```\n[1]\n```\n": "[1]", " " + object: " " + object, "I cannot.": "I cannot.",
	} {
		eachDelivery(t, asksForJSON, fake.Say(fake.Text(sent)), func(t *testing.T, d delivery) { d.reads(t, fake.Say(fake.Text(meant))) })
	}
}

func TestOutputThatIsNotJSONIsReported(t *testing.T) {
	for text, isJSON := range map[string]bool{"Sorry.": false, `{"a":1} is it`: false, `{"a":1}`: true} {
		for _, strict := range []bool{false, true} {
			_, x := translated(t, chat, greeting(chat, asksForJSON(chat)), translate.Target{Format: messages, Strict: strict})
			feed(x, fake.Say(fake.Text(text)).Stream("messages"), 64)
			if reported := x.Dropped() == "reply.json_output"; reported == isJSON || (x.Err() != nil) != (strict && !isJSON) {
				t.Errorf("%q, strict=%t: dropped %q, %v", text, strict, x.Dropped(), x.Err())
			}
		}
	}
}

func TestAnyServersWordForABadEndIsRead(t *testing.T) {
	for reason, want := range map[string]wirecheck.Stop{
		"IMAGE_RECITATION": wirecheck.Refusal, "guardrail_intervened": wirecheck.Refusal, "MAX_TOKENS": wirecheck.Limit,
		"UNEXPECTED_TOOL_CALL": wirecheck.Failed, "engine_error": wirecheck.Failed,
	} {
		eachRoute(t, func(t *testing.T, client, upstream translate.Format) {
			if upstream == responses { // which has a status, and no reason
				return
			}
			words := strings.NewReplacer(`"stop"`, `"`+reason+`"`, `"end_turn"`, `"`+reason+`"`)
			_, x := translated(t, client, greeting(client, `"stream":true`), to(upstream))
			reply := feed(x, []byte(words.Replace(string(fake.Say(fake.Text("Well")).Stream(upstream.String())))), 4096)
			if got, err := wirecheck.Stream(client.String(), reply); err != nil || got.Stop != want || got.Text != "Well" {
				t.Errorf("%s gave %+v, %v", reason, got, err)
			}
		})
	}
}

func TestAResponseHasEveryRequiredMember(t *testing.T) {
	const members = `id object created_at completed_at status incomplete_details model previous_response_id instructions output
		error tools tool_choice truncation parallel_tool_calls text.format.type top_p presence_penalty frequency_penalty top_logprobs
		temperature reasoning.effort reasoning.summary usage max_output_tokens max_tool_calls store background service_tier metadata
		safety_identifier prompt_cache_key`
	request := greeting(responses, `"stream":true,"reasoning":{ "effort":"low" },"text":{},`+withTools(responses))
	_, x := translated(t, responses, request, to(chat))
	var last gjson.Result
	for line := range strings.Lines(string(feed(x, fake.Say(fake.Reasoning("raw"), fake.Text("Hi")).Stream("chat"), 4096))) {
		if response := gjson.Get(strings.TrimPrefix(line, "data: "), "response"); response.Exists() {
			last = response
			for member := range strings.FieldsSeq(members) {
				if !response.Get(member).Exists() {
					t.Errorf("%s is missing from %s", member, line)
				}
			}
		}
	}
	if got := last.Get("[tools.1.description,tools.1.strict,output.0.content.0.text]").Raw; got != `[null,null,"raw"]` {
		t.Errorf("the last response has %s", got)
	}
}
