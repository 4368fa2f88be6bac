package proxy

import (
	"net/http"
	"strings"
	"testing"
)

func TestAllOutputIsChargedOnASameFormatRoute(t *testing.T) {
	words := strings.Repeat("word ", 400)
	streaming := func(events ...string) http.HandlerFunc {
		return func(w http.ResponseWriter, _ *http.Request) {
			emit(w, "data: "+strings.Join(events, "\n\ndata: ")+"\n\n")
		}
	}
	choice := func(index, delta string) http.HandlerFunc {
		return streaming(`{"choices":[{"index":`+index+`,"delta":`+delta+`,"finish_reason":"stop"}]}`, "[DONE]")
	}
	for name, tc := range map[string]struct {
		format, path string
		upstream     http.HandlerFunc
		input        int // 0 if it is an estimate
	}{
		"no usage":                    {"chat", chatPath, choice("0", `{"content":"`+words+`"}`), 0},
		"speech":                      {"chat", chatPath, choice("0", `{"audio":{"transcript":"`+words+`"}}`), 0},
		"a second choice":             {"chat", chatPath, choice("1", `{"content":"`+words+`"}`), 0},
		"a second choice's reasoning": {"chat", chatPath, choice("1", `{"reasoning_content":"`+words+`"}`), 0},
		"a second choice's call": {"chat", chatPath,
			choice("1", `{"tool_calls":[{"function":{"arguments":"`+words+`"}}]}`), 0},
		"usage only at the start": {"messages", messagesPath, streaming(
			`{"type":"message_start","message":{"usage":{"input_tokens":10,"output_tokens":1}}}`,
			`{"type":"content_block_start","index":0,"content_block":{"type":"text","text":"`+words+`"}}`,
			`{"type":"message_delta","delta":{"stop_reason":"end_turn"}}`, `{"type":"message_stop"}`), 10},
		"a compaction": {"messages", messagesPath, streaming(
			`{"type":"message_start","message":{"usage":{"input_tokens":10}}}`,
			`{"type":"message_delta","delta":{"stop_reason":"end_turn"},"usage":{"output_tokens":5,"iterations":[`+
				`{"type":"compaction","input_tokens":9000,"output_tokens":395},{"type":"message","input_tokens":10,`+
				`"output_tokens":5}]}}`,
			`{"type":"message_stop"}`), 9010},
	} {
		t.Run(name, func(t *testing.T) {
			p := start(t, parse(t, "store: ':memory:'\nupstreams: {up: {url: %q, format: %s}}\nmodels: {m: {%s}}",
				newMock(t, tc.upstream).URL, tc.format, prices)).fund(1e6)
			p.ask(tc.path, streamQuestion).want(200)
			if u := p.rows(1, 1e6)[0].Usage; u.Output != 400 || tc.input != 0 && u.Input != tc.input {
				t.Errorf("charged for %+v", u)
			}
		})
	}
}
