package translate_test

import (
	"strconv"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/triglot-proxy/triglot/internal/alloctest"
	fake "github.com/triglot-proxy/triglot/internal/fakeupstream"
	"github.com/triglot-proxy/triglot/translate"
)

// damagedStream is what a client gets of a stream in its own format, as an array of events.
func damagedStream(t *testing.T, format translate.Format, d damage) string {
	t.Helper()
	var stream []byte
	sound := fake.Say(fake.Text("Opening it."), fake.Call("c1", "open", `{"file":"a.go"}`)).Frames(format.String())
	for _, frame := range sound {
		stream = append(stream, d(frame)...)
	}
	if string(stream) == strings.Join(sound, "") {
		t.Fatal("the stream is still sound")
	}
	_, x := translated(t, format, greeting(format, withTools(format)+`,"stream":true`), to(format))
	var events []string
	for line := range strings.Lines(string(feed(x, stream, 4096))) {
		if data, ok := strings.CutPrefix(line, "data: {"); ok {
			events = append(events, "{"+data)
		}
	}
	if x.Err() != nil {
		t.Fatal(x.Err())
	}
	return "[" + strings.Join(events, ",") + "]"
}

// in confines a damage to the frames of one event.
func in(event string, d damage) damage {
	return func(frame string) string {
		if strings.Contains(frame, event) {
			return d(frame)
		}
		return frame
	}
}

func TestAPassedStreamHasWhatClientsLookFor(t *testing.T) {
	const (
		added = `#(type=="response.output_item.added")#.item`
		done  = `#(type=="response.output_item.done")#.item`
		final = `#(type=="response.completed").response`
	)
	for name, c := range map[string]struct {
		format     translate.Format
		damage     damage
		path, want string
	}{
		"an empty role": {chat, setting("choices.0.delta", "choices.0.delta.role", `""`),
			`#.choices.0.delta.role`, `["assistant"]`},
		"an empty reason": {chat, replacing(`"finish_reason":null`, `"finish_reason":""`), `0.choices.0.finish_reason`, `null`},
		"no index":        {chat, setting("choices.0", "choices.0.index", ""), `0.choices.0.index`, `0`},
		"a null role": {chat, in("tool_calls", setting("choices.0.delta", "choices.0.delta.role", "null")),
			`#.choices.0.delta.role`, `["assistant"]`},
		"a count in quotes": {chat, setting("usage", "usage.prompt_tokens", `"31"`), `#.usage.prompt_tokens`, `[31]`},
		"a fraction of a token": {messages, setting("message", "message.usage.input_tokens", "12.5"),
			`0.message.usage.input_tokens`, `12`},
		"a detail in quotes": {responses,
			in("response.completed", setting("response", "response.usage.input_tokens_details.cached_tokens", `"3"`)),
			final + ".usage.input_tokens_details.cached_tokens", `3`},
		"a call of nothing": {chat, setting("choices.0.delta.content", "choices.0.delta.tool_calls", `[{"index":4,"id":""}]`),
			`#(choices.0.delta.tool_calls.0.index==4)#`, `[]`},
		"no content":      {messages, setting("message", "message.content", ""), `0.message.content`, `[]`},
		"no input":        {messages, setting("content_block.input", "content_block.input", ""), `#.content_block.input`, `[{}]`},
		"half of a usage": {messages, setting("message", "message.usage", `{"input_tokens":4}`), `0.message.usage.[input_tokens,output_tokens]`, `[4,0]`},
		"a bare message":  {responses, in("item.added", setting("item.content", "item.content", "")), added + ".content", `[[]]`},
		"an emptied message": {responses, in("item.done", setting("item.content", "item.content", "[]")),
			done + ".content.0.text", `["Opening it."]`},
		"an emptied call": {responses, in("item.done", setting("item.arguments", "item.arguments", `""`)),
			done + ".arguments.@fromstr.file|@flatten|#(==\"a.go\")", `"a.go"`},
		"no text deltas":  {responses, dropping("output_text.delta"), `#(type=="response.output_text.delta")#.delta`, `["Opening it."]`},
		"a new call id":   {responses, setting("response.output.1", "response.output.1.call_id", `"c2"`), final + ".output.1.call_id", `"c1"`},
		"a call left out": {responses, setting("response.output.1", "response.output.1", ""), final + ".output.1.call_id", `"c1"`},
		"an id at first only": {responses, func(frame string) string {
			return in("response.completed", setting("response", "response.id", ""))(setting("response", "response.id", `"r1"`)(frame))
		}, final + ".id", `"r1"`},
		"new ids in deltas":  {responses, setting("item_id", "item_id", `"other"`), `#(item_id=="other")#`, `[]`},
		"new ids at the end": {responses, in("item.done", setting("item", "item.id", `"other"`)), `#(item.id=="other")#`, `[]`},
	} {
		t.Run(name, func(t *testing.T) {
			events := damagedStream(t, c.format, c.damage)
			if got := gjson.Get(events, c.path).Raw; got != c.want {
				t.Errorf("got %s, want %s, in %s", got, c.want, events)
			}
		})
	}
}

func TestAWholeMessageGainsItsUsage(t *testing.T) {
	for _, usage := range []string{"", `,"usage":null`, `,"usage":{}`, `,"usage":{"input_tokens":5}`} {
		_, x := translated(t, messages, greeting(messages, ""), to(messages))
		got := x.FeedWhole(nil, []byte(`{"own":1,"content":[{"type":"text","text":"some words"}],"stop_reason":"end_turn"`+usage+"}"))
		if gjson.GetBytes(got, "[own,usage.input_tokens,usage.output_tokens]|#").Int() != 3 {
			t.Errorf("got %s", got)
		}
	}
}

func TestAWholeReplyLosesACallOfNothing(t *testing.T) {
	_, x := translated(t, chat, greeting(chat, withTools(chat)), to(chat))
	got := x.FeedWhole(nil, []byte(`{"choices":[{"index":0,"finish_reason":"stop","message":{"role":"assistant",`+
		`"content":"Done.","tool_calls":[{"id":"","type":"function","function":{"name":"","arguments":""}}]}}]}`))
	if gjson.GetBytes(got, "choices.0.[message.content,message.tool_calls.0,finish_reason]").Raw != `["Done.","stop"]` {
		t.Errorf("got %s", got)
	}
}

func TestAWholeReplyLeavesAGatewaysEnvelope(t *testing.T) {
	const reply = `{"own":1,"choices":[{"index":0,"message":{"role":"assistant","content":"Yes."},"finish_reason":"stop"}]}`
	_, x := translated(t, chat, greeting(chat, ""), to(chat))
	if got := string(x.FeedWhole(nil, []byte(`{"data":`+reply+`,"success":true}`))); got != reply {
		t.Errorf("got %s", got)
	}
}

// numberingFragments gives each fragment of a call the next index.
func numberingFragments() damage {
	const index = "choices.0.delta.tool_calls.0.index"
	n := 0
	return func(frame string) string {
		if strings.Contains(frame, `"name"`) {
			n = -1
		}
		n++
		return setting(index, index, strconv.Itoa(n))(frame)
	}
}

func TestADeltaThatIsEditedAllocatesNothing(t *testing.T) {
	alloctest.SkipUnderRace(t)
	const added = `{"type":"response.output_item.added","output_index":0,"item":{"type":"message","id":"a"}}`
	for format, frames := range map[translate.Format][2]string{
		chat:      {chatDelta(`"role":"assistant","content":"x"`), `{"choices":[{"delta":{"role":"","content":"x"}}],"usage":{"prompt_tokens":"7"}}`},
		responses: {added, `{"type":"response.output_text.delta","output_index":0,"item_id":"b","delta":"x"}`},
	} {
		_, x := translated(t, format, greeting(format, `"stream":true`), to(format))
		out, delta := x.Feed(make([]byte, 0, 4096), []byte("data: "+frames[0]+"\n\n")), []byte("data: "+frames[1]+"\n\n")
		if n := testing.AllocsPerRun(200, func() { out = x.Feed(out[:0], delta) }); n != 0 || x.Changed() == "" {
			t.Errorf("%s: %v allocations, and changed %q", format, n, x.Changed())
		}
	}
}
