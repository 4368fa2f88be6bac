package traffic

import (
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func joined(s Stream) string { return strings.Join(slices.Concat(s.Head, s.Deltas, s.Tail), "") }

func TestRepliesPassInTheirOwnFormatOnly(t *testing.T) {
	replies := []Reply{
		{Deltas: Escapes.Deltas(5)}, {Deltas: NonLatin.Deltas(5)},
		{Tool: "read", Deltas: Arguments("path", Code(0, 200), 7)},
	}
	for _, reply := range replies {
		for _, written := range Formats {
			for _, read := range Formats {
				bodies := map[bool]string{false: reply.Whole(written), true: joined(reply.Stream(written))}
				for stream, body := range bodies {
					if err := reply.Content().Check(read, stream, body); (err == nil) != (read == written) {
						t.Errorf("%s read as %s, stream %t: %v\n%s", written, read, stream, err, body)
					}
				}
			}
		}
	}
}

func TestDamagedRepliesFail(t *testing.T) {
	text := Reply{Deltas: []string{"one", " two", " three"}}
	call := Reply{Tool: "read", Deltas: []string{`{"path":`, `"one`, ` two"}`}}
	cutShort := strings.NewReplacer(`"stop"`, `"length"`, `"tool_calls"}`, `"length"}`,
		`"end_turn"`, `"max_tokens"`, `"tool_use",`+`"stop`, `"max_tokens","stop`, `"completed"`, `"incomplete"`)
	for _, f := range Formats {
		for _, reply := range []Reply{text, call} {
			s, whole := reply.Stream(f), reply.Whole(f)
			streams := map[string]string{
				"a lost delta":        joined(Stream{s.Head, s.Deltas[1:], s.Tail}),
				"a repeated delta":    joined(Stream{s.Head, append(s.Deltas[:1:1], s.Deltas...), s.Tail}),
				"no terminal event":   joined(Stream{s.Head, s.Deltas, s.Tail[:len(s.Tail)-1]}),
				"a frame of bad JSON": "data: {\n\n" + joined(s),
				"a frame too many":    joined(s) + s.Head[0],
				"the wrong stop":      cutShort.Replace(joined(s)),
				"the wrong usage":     strings.ReplaceAll(joined(s), `_tokens":3`, `_tokens":4`),
				"a whole reply":       whole,
			}
			wholes := map[string]string{
				"other words":     strings.Replace(whole, "two", "too", 1),
				"a cut body":      whole[:len(whole)-1],
				"the wrong stop":  cutShort.Replace(whole),
				"the wrong usage": strings.ReplaceAll(whole, `_tokens":3`, `_tokens":4`),
				"an error":        `{"error":{"message":"no"}}`,
			}
			for stream, bodies := range map[bool]map[string]string{true: streams, false: wholes} {
				for damage, body := range bodies {
					if reply.Content().Check(f, stream, body) == nil {
						t.Errorf("%s, tool %q, stream %t: passed with %s", f, reply.Tool, stream, damage)
					}
				}
			}
		}
		if call.Content().Check(f, false, strings.Replace(call.Whole(f), `"read"`, `"write"`, 1)) == nil {
			t.Errorf("%s: passed with the wrong tool", f)
		}
	}
	if CheckCount(`{"input_tokens":0}`) == nil || CheckCount(`{"input_tokens":9}`) != nil {
		t.Error("a count must pass exactly when it is positive")
	}
}

func TestOllamaAndBedrockRepliesAreChecked(t *testing.T) {
	reply := Reply{Deltas: Escapes.Deltas(5)}
	for _, f := range []Format{Ollama, Bedrock} {
		s, want := reply.Stream(f), reply.Content()
		if err := errors.Join(want.Check(f, false, reply.Whole(f)), want.Check(f, true, joined(s))); err != nil {
			t.Errorf("%s: %v", f, err)
		}
		for damage, body := range map[string]string{
			"a lost delta":      joined(Stream{s.Head, s.Deltas[1:], s.Tail}),
			"no terminal event": joined(Stream{s.Head, s.Deltas, s.Tail[:len(s.Tail)-1]}),
			"a cut frame":       joined(s)[:len(joined(s))-3],
		} {
			if want.Check(f, true, body) == nil {
				t.Errorf("%s: passed with %s", f, damage)
			}
		}
	}
}

func TestRequestsHaveTheirStatedSizes(t *testing.T) {
	for size, c := range map[int]Conversation{300: Small(), 190e3: Agent(60, Code), 1600e3: Agent(600, Code)} {
		for _, f := range Formats {
			body := c.Body(f)
			if !json.Valid(body) || len(body) < size*93/100 || len(body) > size*107/100 {
				t.Errorf("%s: %d bytes, valid %t; want about %d", f, len(body), json.Valid(body), size)
			}
		}
	}
}

func TestReadFolder(t *testing.T) {
	dir := t.TempDir()
	if _, err := ReadFolder(dir); err == nil {
		t.Error("an empty folder passed")
	}
	for name, content := range map[string]string{
		"a.json":    "\uFEFF{\r\n\"path\": \"/v1/messages?beta=true\", \"body\": {\"model\": \"x\", \"stream\": true}}",
		"b.JSON":    `{"format": "chat", "request": {"messages": []}}`,
		"c.json":    `{"format": "chat", "request": null}`,
		"d.json":    `{"format": "responses", "request": {"input": [{"type": "compaction_trigger"}]}}`,
		"README.md": "not a request",
	} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	got, err := ReadFolder(dir)
	if err != nil || len(got) != 2 || len(got[Chat]) != 1 || len(got[Messages]) != 1 ||
		string(got[Messages][0]) != `{"model":"bench-model","stream":true}` {
		t.Errorf("got %s, %v", got, err)
	}
}
