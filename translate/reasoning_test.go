package translate_test

import (
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/triglot-proxy/triglot/translate"
)

type cache map[translate.ReasoningKey][]byte

func (c cache) Remember(key translate.ReasoningKey, state []byte) { c[key] = state }

func (c cache) Recall(keys []translate.ReasoningKey) [][]byte {
	states := make([][]byte, len(keys))
	for i, key := range keys {
		states[i] = c[key]
	}
	return states
}

// Users' histories hold these strings. They have to open in every later release.
func TestStoredEnvelopesStillOpen(t *testing.T) {
	const then = `,{"type":"function_call","call_id":"tg00000000_Zm4ubHM6MA","name":"f","arguments":"{}"},{"type":"function_call_output","call_id":"tg00000000_Zm4ubHM6MA","output":"ok"}]}`
	for _, c := range []struct {
		upstream             translate.Format
		envelope, path, want string
	}{
		{messages, "triglot:1:m83ff6767:s::SIG", "messages.1.content.0", `{"type":"thinking","thinking":"T","signature":"SIG"}`},
		{messages, "triglot:1:m83ff6767:e::SIG", "messages.1.content.0", `{"type":"thinking","thinking":"","signature":"SIG"}`},
		{messages, "triglot:1:m83ff6767:r::DATA", "messages.1.content.0", `{"type":"redacted_thinking","data":"DATA"}`},
		{responses, "triglot:1:r83ff6767:x:rs_1:E:1", "input.1", `{"type":"reasoning","id":"rs_1","encrypted_content":"E:1","summary":[{"type":"summary_text","text":"T"}]}`},
		{responses, "triglot:1:r83ff6767:w::", "input.1.content.0", `{"type":"reasoning_text","text":"T"}`},
		{chat, "triglot:1:c83ff6767:n::", "messages.1.reasoning_content", `"T"`},
		{chat, "triglot:1:c83ff6767:g::SIG", "messages.1.tool_calls.0.extra_content.google.thought_signature", `"SIG"`},
		{chat, `triglot:1:c83ff6767:d::[{\"data\":\"D\"}]`, "messages.1.reasoning_details", `[{"data":"D"}]`},
		{chat, "triglot:1:c83ff6767:n::", "messages.1.tool_calls.0.id", `"fn.ls:0"`},
		{messages, "triglot:1:m00000000:s::ANOTHER", "messages.1.content.0.type", `"tool_use"`},
		{messages, "triglot:2:m83ff6767:s::LATER", "messages.1.content.0.type", `"tool_use"`},
	} {
		body := `{"input":[{"role":"user","content":"hi"},{"type":"reasoning","summary":[{"text":"T"}],"encrypted_content":"` + c.envelope + `"}` + then
		sent, _ := translated(t, responses, body, translate.Target{Format: c.upstream, Origin: "api.example"})
		if got := gjson.Get(sent, c.path).Raw; got != c.want {
			t.Errorf("%s: %s is %s, want %s", c.envelope, c.path, got, c.want)
		}
	}
	sent, _ := translated(t, responses, `{"input":[{"type":"compaction","encrypted_content":"triglot:1:c00000000:c::So far: much"}]}`, to(messages))
	if !strings.Contains(sent, "So far: much") {
		t.Errorf("the summary is not in %s", sent)
	}
}

func TestChatStateOfEachDialectComesBack(t *testing.T) {
	const call = `"tool_calls":[{"index":0,"id":"c","function":{"name":"f","arguments":"{}"}`
	for _, c := range []struct{ dialect, deltas, path, want string }{
		{"gemini", call + `,"extra_content":{"google":{"thought_signature":"SIG"}}}]`, "messages.1.tool_calls.0.extra_content.google.thought_signature", `"SIG"`},
		{"gemini", call + `}]`, "messages.1.tool_calls.0.extra_content.google.thought_signature", `"skip_thought_signature_validator"`},
		{"deepseek", call + `}]`, "messages.1.reasoning_content", `""`},
		{"groq", `"reasoning":"T"|` + call + `}]`, "messages.1.reasoning", `"T"`},
		{"mistral", `"content":[{"type":"thinking","thinking":[{"type":"text","text":"T"}]}]|` + call + `}]`, "messages.1.content.0.thinking.0.text", `"T"`},
		{"openrouter", `"reasoning":"a","reasoning_details":[{"type":"reasoning.text","text":"a","signature":""}]|` +
			`"reasoning":"b","reasoning_details":[{"type":"reasoning.text","text":"b"}]|"reasoning_details":[{"type":"reasoning.text","signature":"SIG"}]|` + call + `}]`,
			"messages.1.reasoning_details", `[{"type":"reasoning.text","signature":"SIG","text":"ab"}]`},
	} {
		target := toDialect(chat, c.dialect, "m")
		_, x := translated(t, messages, greeting(messages, ""), target)
		stream := `data: {"choices":[{"delta":{` + strings.ReplaceAll(c.deltas, "|", "}}]}\n\ndata: {\"choices\":[{\"delta\":{") + "}}]}\n\ndata: [DONE]\n\n"
		content := gjson.GetBytes(feed(x, []byte(stream), 4096), "content").Raw
		sent, _ := translated(t, messages, `{"messages":[{"role":"user","content":"hi"},{"role":"assistant","content":`+content+
			`},{"role":"user","content":[{"type":"tool_result","tool_use_id":"c"}]}]}`, target)
		if got := gjson.Get(sent, c.path).Raw; got != c.want {
			t.Errorf("%s: %s is %s, want %s", c.dialect, c.path, got, c.want)
		}
	}
}

func TestAChatClientGetsGeminisSignatureBackFromTheCache(t *testing.T) {
	target := toDialect(chat, "gemini", "m")
	target.Reasoning = cache{}
	_, x := translated(t, chat, greeting(chat, ""), target)
	const call = `{"id":"c","type":"function","function":{"name":"f","arguments":"{}"}`
	x.FeedWhole(nil, []byte(`{"choices":[{"message":{"tool_calls":[`+call+`,"extra_content":{"google":{"thought_signature":"SIG"}}}]}}]}`))
	for question, want := range map[string]bool{"hi": true, "another conversation with the same call id": false} {
		sent, _ := translated(t, chat, `{"messages":[{"role":"user","content":"`+question+`"},{"role":"assistant","tool_calls":[`+call+`}]},{"role":"tool","tool_call_id":"c","content":"ok"}]}`, target)
		if strings.Contains(sent, `"SIG"`) != want {
			t.Errorf("after %q: %s", question, sent)
		}
	}
}

func TestAGatewaysSignedReasoningGoesBackAsItCame(t *testing.T) {
	const (
		call   = `"tool_calls":[{"index":0,"id":"c","function":{"name":"f","arguments":"{}"}}]`
		first  = `{"type":"thinking","thinking":"ab","signature":"S1"}`
		second = `{"type":"thinking","thinking":"c","signature":"S2"}`
		hidden = `{"type":"redacted_thinking","data":"D"}`
	)
	for name, c := range map[string]struct {
		reply      []byte
		path, want string
	}{
		"streamed blocks": {streamOf(
			chatDelta(`"reasoning_content":"a","thinking_blocks":[{"thinking":"a"}]`),
			chatDelta(`"thinking_blocks":[{"thinking":"b"}]`), chatDelta(`"thinking_blocks":[`+first+`]`),
			chatDelta(call), chatFinish("tool_calls"),
		), "thinking_blocks", "[" + first + "]"},
		"whole blocks": {
			[]byte(`{"choices":[{"message":{"reasoning_content":"abc","thinking_blocks":[` +
				first + "," + hidden + "," + second + `],` + call + `}}]}`),
			"thinking_blocks", "[" + first + "," + hidden + "," + second + "]",
		},
		"opaque state": {
			streamOf(chatDelta(`"reasoning_text":"ab"`), chatDelta(`"reasoning_opaque":"O",`+call), chatFinish("stop")),
			"[reasoning_text,reasoning_opaque]", `["ab","O"]`,
		},
	} {
		t.Run(name, func(t *testing.T) {
			_, x := translated(t, messages, greeting(messages, ""), to(chat))
			content := gjson.GetBytes(x.FeedWhole(nil, c.reply), "content").Raw
			next := `{"max_tokens":9,"messages":[{"role":"user","content":"hi"},{"role":"assistant","content":` +
				content + `},{"role":"user","content":[{"type":"tool_result","tool_use_id":"c","content":"ok"}]}]}`
			sent, _ := translated(t, messages, next, to(chat))
			if got := gjson.Get(sent, "messages.1").Get(c.path).Raw; got != c.want {
				t.Errorf("sent %s", sent)
			}
			elsewhere, _ := translated(t, messages, next, translate.Target{Format: chat, Origin: "other.example"})
			if strings.Contains(elsewhere, "thinking_blocks") || strings.Contains(elsewhere, "reasoning_opaque") {
				t.Errorf("another upstream was sent %s", elsewhere)
			}
		})
	}
}
