package wirecheck_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/sjson"

	fake "github.com/triglot-proxy/triglot/internal/fakeupstream"
	"github.com/triglot-proxy/triglot/internal/wirecheck"
)

var toolLoops = map[string]string{
	wirecheck.Chat: `{"model":"gpt-5.1","tools":[{"type":"function","function":{"name":"f","parameters":{"type":"object"}}}],"messages":[
		{"role":"user","content":"hi"},
		{"role":"assistant","tool_calls":[{"id":"c1","type":"function","function":{"name":"f","arguments":"{}"}}]},
		{"role":"tool","tool_call_id":"c1","content":"done"}]}`,
	wirecheck.Messages: `{"model":"claude-sonnet-4-5","max_tokens":2000,"tools":[{"name":"f","input_schema":{"type":"object"}}],"messages":[
		{"role":"user","content":"hi"},
		{"role":"assistant","content":[{"type":"tool_use","id":"c1","name":"f","input":{}}]},
		{"role":"user","content":[{"type":"tool_result","tool_use_id":"c1","content":"done"}]}]}`,
	wirecheck.Responses: `{"model":"gpt-5.1","store":false,"tools":[{"type":"function","name":"f","parameters":{"type":"object"}}],"input":[
		{"role":"user","content":"hi"},
		{"type":"function_call","call_id":"c1","name":"f","arguments":"{}"},
		{"type":"function_call_output","call_id":"c1","output":"done"}]}`,
}

func TestAToolLoopReadsTheSameInEveryFormat(t *testing.T) {
	want := []wirecheck.Part{
		{Role: "user", Kind: wirecheck.TextPart, Text: "hi"},
		{Role: "assistant", Kind: wirecheck.CallPart, ID: "c1", Name: "f", Text: "{}"},
		{Role: "tool", Kind: wirecheck.ResultPart, ID: "c1", Text: "done"},
	}
	for format, body := range toolLoops {
		if c, err := wirecheck.Read(format, []byte(body)); err != nil || !slices.Equal(c.Parts, want) {
			t.Errorf("%s: got %+v, %v", format, c.Parts, err)
		}
	}
}

func TestRequestsThatVendorsRefuse(t *testing.T) {
	for format, edits := range map[string][]struct{ path, value, want string }{
		wirecheck.Chat: {
			{"top_k", `1`, "unknown field"},
			{"max_tokens", `5`, "use max_completion_tokens"},
			{"reasoning_effort", `"xhigh"`, "not one of"},
			{"model", `"gpt-6.2-sol"`, "function tools with reasoning"},
			{"stream_options", `{}`, "without stream"},
			{"messages.2.tool_call_id", `"c2"`, "no such call"},
			{"messages.2", `{"role":"user","content":"x"}`, "no result"},
			{"messages.1.tool_calls.0.id", `"` + strings.Repeat("c", 41) + `"`, "longer than 40"},
			{"tools.0.function.strict", `true`, "additionalProperties"},
			{"response_format", `{"type":"json_object"}`, "the word 'json'"},
		},
		wirecheck.Messages: {
			{"max_tokens", `64001`, "maximum allowed"},
			{"system", `" "`, "non-whitespace"},
			{"stop_sequences", `["\n"]`, "non-whitespace"},
			{"thinking", `{"type":"adaptive"}`, "not one of"},
			{"thinking", `{"type":"enabled","budget_tokens":2000}`, "less than max_tokens"},
			{"thinking", `{"type":"enabled","budget_tokens":1024}`, "start with a thinking block"},
			{"messages.1.content.0.id", `"a.b"`, "must match"},
			{"messages.2.content", `"x"`, "no result"},
			{"messages.3", `{"role":"system","content":"x"}`, "not supported"},
			{"messages.3", `{"role":"assistant","content":"x "}`, "whitespace"},
			{"tools.0.input_schema.anyOf", `[]`, "top level"},
		},
		wirecheck.Responses: {
			{"max_output_tokens", `15`, "at least 16"},
			{"input.0", `{"role":"assistant","content":[{"type":"input_text","text":"x"}]}`, "not one of"},
			{"input.0", `{"type":"reasoning","id":"rs_1","summary":[]}`, "not found"},
			{"input.3", `{"type":"reasoning","summary":[],"encrypted_content":"E"}`, "following item"},
			{"input.1.id", `"call_1"`, "must begin with"},
			{"input.2.call_id", `"c2"`, "no such call"},
			{"tool_choice", `{"type":"function","name":"g"}`, "not among the tools"},
		},
	} {
		for _, edit := range edits {
			body, err := sjson.SetRaw(toolLoops[format], edit.path, edit.value)
			if err != nil {
				t.Fatal(err)
			}
			if err := wirecheck.Request(format, []byte(body)); err == nil || !strings.Contains(err.Error(), edit.want) {
				t.Errorf("%s with %s = %s: got %v, want %q", format, edit.path, edit.value, err, edit.want)
			}
		}
	}
}

func TestLosingAFrameIsNoticed(t *testing.T) {
	answer := fake.Say(fake.Text("hello"), fake.Call("c1", "f", `{"a":1}`))
	want := answer.Folded()
	for _, format := range wirecheck.Formats {
		frames := answer.Frames(format)
		for i, frame := range frames {
			if strings.HasPrefix(frame, "event: ping") || strings.HasPrefix(frame, "event: response.in_progress") {
				continue
			}
			got, err := wirecheck.Stream(format, []byte(strings.Join(slices.Delete(slices.Clone(frames), i, i+1), "")))
			if err == nil && got.Text == want.Text && got.Usage == want.Usage && slices.Equal(got.Calls, want.Calls) {
				t.Errorf("%s: nothing changed without %s", format, frame)
			}
		}
	}
}
