package translate_test

import (
	"cmp"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"

	fake "github.com/triglot-proxy/triglot/internal/fakeupstream"
	"github.com/triglot-proxy/triglot/internal/wirecheck"
	"github.com/triglot-proxy/triglot/translate"
)

// A damage is what a careless server makes of one frame of a sound stream.
type damage func(frame string) string

func dropping(words ...string) damage {
	return func(frame string) string {
		if slices.ContainsFunc(words, func(word string) bool { return strings.Contains(frame, word) }) {
			return ""
		}
		return frame
	}
}

func replacing(pairs ...string) damage { return strings.NewReplacer(pairs...).Replace }

// setting gives a path a JSON value in the frames that have the path where. With no value it deletes it.
func setting(where, path, value string) damage {
	return func(frame string) string {
		head, data, _ := strings.Cut(frame, "data: ")
		switch {
		case !gjson.Get(data, where).Exists():
			return frame
		case value == "":
			data, _ = sjson.Delete(data, path)
		default:
			data, _ = sjson.SetRaw(data, path, value)
		}
		return head + "data: " + strings.TrimSpace(data) + "\n\n"
	}
}

func TestADisorderlyStreamReachesEveryClientInOrder(t *testing.T) {
	const fragment = "choices.0.delta.tool_calls.0"
	answer := fake.Say(fake.Text("Opening it."), fake.Call("c1", "open", `{"file":"a.go"}`))
	for name, c := range map[string]struct {
		upstream translate.Format
		damage   damage
	}{
		"calls with no type":       {chat, setting(fragment, fragment+".type", "")},
		"calls with an empty type": {chat, setting(fragment, fragment+".type", `""`)},
		"an id on every fragment":  {chat, setting(fragment, fragment+".id", `"c1"`)},
		"a late name": {chat, func(frame string) string {
			if strings.Contains(frame, `"name"`) {
				return setting(fragment, fragment+".function.name", "")(frame)
			}
			return setting(fragment, fragment+".function.name", `"open"`)(frame)
		}},
		"numbered fragments":   {chat, numberingFragments()},
		"no blank lines":       {chat, replacing("\n\n", "\n")},
		"comments as data":     {chat, replacing("data: {", "data: : WAIT\n\ndata: null\n\ndata: {")},
		"a gateway's envelope": {chat, replacing("data: {", `data: {"success":true,"data":{`, "}\n\n", "}}\n\n")},
		"data twice":           {chat, replacing("data: ", "data: data: ")},
		"no role":              {chat, setting("choices.0.delta.role", "choices.0.delta.role", "")},
		"no last delta":        {chat, replacing(`"delta":{},`, "")},
		"stop after a call":    {chat, replacing(`"finish_reason":"tool_calls"`, `"finish_reason":"stop"`)},

		"two starts": {messages, func(frame string) string {
			return frame + dropping("content_block", "message_delta", "message_stop")(frame)
		}},
		"events run together":   {messages, replacing("\n\n", "\n")},
		"no start":              {messages, dropping("message_start", "ping")},
		"no block stops":        {messages, dropping("content_block_stop")},
		"no start of text":      {messages, dropping(`"type":"text"`)},
		"no last usage":         {messages, setting("usage", "usage", "")},
		"no first usage":        {messages, setting("message", "message.usage", "null")},
		"no last event":         {messages, dropping("message_stop")},
		"one index for all":     {messages, setting("index", "index", "0")},
		"text in a thought":     {messages, setting("content_block.text", "content_block", `{"type":"thinking","thinking":"","signature":""}`)},
		"end_turn after a call": {messages, replacing(`"stop_reason":"tool_use"`, `"stop_reason":"end_turn"`)},

		"no items announced": {responses, dropping("output_item.added", "content_part.added")},
		"no items ended":     {responses, dropping(".done")},
		"emptied messages":   {responses, in("item.done", setting("item.content", "item.content", "[]"))},
		"emptied calls":      {responses, in("item.done", setting("item.arguments", "item.arguments", `""`))},
		"no deltas of text":  {responses, dropping("output_text.delta")},
		"no total":           {responses, setting("response.usage.total_tokens", "response.usage.total_tokens", "")},
		"no reasoning count": {responses, setting("response.usage.total_tokens", "response.usage.output_tokens_details", "{}")},
		"only the last":      {responses, dropping("output_index")},
		"no final output":    {responses, setting("response", "response.output", "[]")},
	} {
		for _, client := range translate.Formats {
			t.Run(name+"/"+client.String(), func(t *testing.T) {
				var stream []byte
				for _, frame := range answer.Frames(c.upstream.String()) {
					stream = append(stream, c.damage(frame)...)
				}
				if _, err := wirecheck.Stream(c.upstream.String(), stream); err == nil {
					t.Fatal("the stream is still sound")
				}
				_, x := translated(t, client, greeting(client, withTools(client)+`,"stream":true`), to(c.upstream))
				reply := feed(x, stream, 4096)
				got, err := wirecheck.Stream(client.String(), reply)
				want := answer.Folded()
				if err != nil || got.Text != want.Text || got.Stop != want.Stop || !reflect.DeepEqual(got.Calls, want.Calls) {
					t.Errorf("%v\n got %+v\nwant %+v\n%s", cmp.Or(err, x.Err()), got, want, reply)
				}
			})
		}
	}
}

func TestAPassedStopReasonIsMendedInPlace(t *testing.T) {
	const (
		called = `{"own":1,"choices":[{"index":0,"message":{"tool_calls":[{"id":"c","type":"function","function":{"name":"open","arguments":"{}"}}]},"finish_reason":"stop"}]}`
		named  = `,"tool_choice":{"type":"function","function":{"name":"open"}}`
	)
	for _, c := range []struct {
		format                 translate.Format
		choice, reply, was, is string
	}{
		{chat, "", called, `"stop"`, `"tool_calls"`},
		{chat, named, called, `"stop"`, `"stop"`},
		{messages, "", `{"own":1,"content":[],"stop_reason":"tool_use","usage":{"input_tokens":1,"output_tokens":1}}`, "tool_use", "end_turn"},
	} {
		_, x := translated(t, c.format, greeting(c.format, withTools(c.format)+c.choice), to(c.format))
		got := string(x.FeedWhole(nil, []byte(c.reply)))
		if got != strings.Replace(c.reply, c.was, c.is, 1) || (x.Changed() == "reply.stop_reason") != (c.was != c.is) {
			t.Errorf("got %s, changed %q", got, x.Changed())
		}
	}
}

func TestAnArgumentLosesQuotesOnlyWhereItsSchemaTakesNoString(t *testing.T) {
	members := func(f translate.Format) string {
		return strings.ReplaceAll(withTools(f), `"line":`, `"tags":{"type":"array"},"any":{},"line":`)
	}
	for sent, meant := range map[string]string{
		`{"file":"3","line":"3"}`:                `{"file":"3","line":3}`,
		`{"tags":"[\"é\\\"\",{}]","any":"[1]"}`:  `{"tags":["é\"",{}],"any":"[1]"}`,
		`{"file":"\",\"line\":\"3","line":"-1"}`: `{"file":"\",\"line\":\"3","line":-1}`,
		`{"line":"third","tags":"[1"}`:           "",
		`{"line":"[3]","tags":""}`:               "",
		`{"any":{"line":"3"},"tags":["3"]}`:      "",
	} {
		eachDelivery(t, members, fake.Say(fake.Call("c1", "open", sent)), func(t *testing.T, d delivery) {
			d.reads(t, fake.Say(fake.Call("c1", "open", cmp.Or(meant, sent))))
			if strings.Contains(d.exchange.Changed(), "reply.arguments") != (meant != "") {
				t.Errorf("changed: %q", d.exchange.Changed())
			}
		})
	}
}

func TestGemmasThoughtChannelIsReasoning(t *testing.T) {
	_, x := translated(t, messages, greeting(messages, ""), to(chat))
	reply := feed(x, streamOf(chatDelta(`"content":"<|channel>thought\nEasy.<chan"`), chatDelta(`"content":"nel|>Four."`)), 64)
	if got := gjson.GetBytes(reply, "content.#.[thinking,text]").Raw; got != `[["\nEasy."],["Four."]]` {
		t.Errorf("got %s", got)
	}
}

func TestAPastCallThatWasCutGoesAsAnObject(t *testing.T) {
	const history = `{"model":"m","messages":[{"role":"user","content":"Go."},{"role":"assistant","tool_calls":[
		{"id":"c","type":"function","function":{"name":"open","arguments":"{\"file\":"}}]},{"role":"tool","tool_call_id":"c","content":"No."}]}`
	sent, _ := translated(t, chat, history, to(responses))
	if got := gjson.Get(sent, "input.1.arguments").Str; got != `{"_unparsed_arguments":"{\"file\":"}` {
		t.Errorf("sent %s", sent)
	}
}
