package cli

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/tidwall/gjson"
)

const (
	chatRequest = `{"model":"m","seed":1,"messages":[{"role":"user","content":"Grüße"}]}`
	chatReply   = `{"id":"c","model":"m","choices":[{"index":0,"message":{"role":"assistant","content":"Grüße"},"finish_reason":"stop"}]}`
	chatOpening = `data: {"id":"c","model":"m","choices":[{"index":0,"delta":{"content":"Grüße"}}]}` + "\n\n"
	chatStream  = chatOpening + `data: {"choices":[{"index":0,"delta":{},"finish_reason":"stop"}]}` + "\n\ndata: [DONE]\n\n"
)

func toMessages(input string, more ...string) outcome {
	return invoke(input, append([]string{"translate", "--from", "chat", "--to", "Messages"}, more...)...)
}

func TestTranslateTellsItsInputsApartHoweverTheyWereSaved(t *testing.T) {
	saved := map[string]func(string) string{
		"as sent": func(s string) string { return s },
		"Windows": func(s string) string { return "\ufeff\r\n" + strings.ReplaceAll(s, "\n", "\r\n") },
		"trimmed": strings.TrimSpace,
	}
	for input, want := range map[string]string{chatRequest: `"max_tokens":4096`, chatReply: `"stop_reason":"end_turn"`, chatStream: "event: message_stop"} {
		for name, save := range saved {
			got := toMessages(save(input))
			if got.status != 0 {
				t.Errorf("%s: %+v", name, got)
			}
			contains(t, got.stdout, want, "Grüße")
		}
	}
}

func TestTranslateThereAndBack(t *testing.T) {
	for _, format := range []string{"messages", "responses"} {
		for input, want := range map[string]string{chatRequest: `"messages":`, chatReply: `"chat.completion"`, chatStream: "data: [DONE]"} {
			there := invoke(input, "translate", "--from", "chat", "--to", format)
			back := invoke(there.stdout, "translate", "--from", format, "--to", "chat")
			contains(t, back.stdout+back.stderr, want, "Grüße")
		}
	}
}

func TestTranslateKeepsLossesOutOfTheResult(t *testing.T) {
	got := toMessages("", "--model", "other", writeFile(t, filepath.Join(t.TempDir(), "request.json"), chatRequest))
	if !gjson.Valid(got.stdout) || gjson.Get(got.stdout, "model").Str != "other" {
		t.Errorf("stdout: %s", got.stdout)
	}
	contains(t, got.stderr, "dropped: seed")

	got = toMessages(chatRequest, "--strict")
	if got.status != exitFailure || got.stdout != "" {
		t.Errorf("under --strict: %+v", got)
	}
}

func TestTranslateFailsOnBadInput(t *testing.T) {
	for _, tc := range []struct{ input, stdout, stderr string }{
		{" \n", "", "empty"},
		{`{"messages":[`, "", "JSON"},
		{`{"choices":[],}`, "", "line 1, column 15"},
		{`{"model":"m"}`, "", "messages"},
		{`{"a":` + strings.Repeat("[", 16<<20), "", "JSON"},
		{`{"detail":"Invalid API Key"}`, `"type":"error"`, "Invalid API Key"},
		{chatOpening, "event: error", "triglot: "},
		{`{"error":{"type":"rate_limit_error","message":"slow down"}}`, `"type":"error"`, "slow down"},
	} {
		got := toMessages(tc.input)
		if got.status != exitFailure {
			t.Errorf("%.40s: status %d", tc.input, got.status)
		}
		contains(t, got.stdout, tc.stdout)
		contains(t, got.stderr, tc.stderr)
	}
}

func TestOllamaIsTranslatedOnlyAsAnUpstream(t *testing.T) {
	const reply = `{"message":{"content":"Yes"},"done":false}` + "\n" + `{"message":{"content":"."},"done":true}`
	contains(t, invoke(reply, "translate", "--from", "ollama", "--to", "chat").stdout, `"Yes."`)
	for _, input := range []string{`{"choices":[]}`, "data: {}\n\n"} {
		if got := invoke(input, "translate", "--from", "chat", "--to", "ollama"); got.status != exitUsage {
			t.Errorf("%q gave %+v", input, got)
		}
	}
}
