package interop

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/triglot-proxy/triglot/internal/fakeupstream"
	"github.com/triglot-proxy/triglot/internal/wirecheck"
)

const (
	citySchema = `{"type":"object","properties":{"city":{"type":"string"}}}`
	chatTools  = `"tools":[{"type":"function","function":{"name":"get_weather","parameters":` + citySchema + `}}]`
)

// toolParts are a format's tools, and one call with its result, given the call's id.
var toolParts = map[string]struct{ tools, round string }{
	wirecheck.Chat: {
		chatTools,
		`{"role":"assistant","tool_calls":[{"id":%[1]q,"type":"function","function":{"name":"get_weather",` +
			`"arguments":"{\"city\":\"Oslo\"}"}}]},{"role":"tool","tool_call_id":%[1]q,"content":"Rain."}`,
	},
	wirecheck.Messages: {
		`"tools":[{"name":"get_weather","input_schema":` + citySchema + `}]`,
		`{"role":"assistant","content":[{"type":"tool_use","id":%[1]q,"name":"get_weather",` +
			`"input":{"city":"Oslo"}}]},` +
			`{"role":"user","content":[{"type":"tool_result","tool_use_id":%[1]q,"content":"Rain."}]}`,
	},
	wirecheck.Responses: {
		`"tools":[{"type":"function","name":"get_weather","parameters":` + citySchema + `}]`,
		`{"type":"function_call","call_id":%[1]q,"name":"get_weather","arguments":"{\"city\":\"Oslo\"}"},` +
			`{"type":"function_call_output","call_id":%[1]q,"output":"Rain."}`,
	},
}

// conversation has a turn for each letter: s, u or a for a role's words, and t for a tool's call and result.
func conversation(format, letters string) string {
	roles := map[rune]string{'s': "system", 'u': "user", 'a': "assistant"}
	var turns []string
	for i, letter := range letters {
		if letter == 't' {
			turns = append(turns, fmt.Sprintf(toolParts[format].round, fmt.Sprint("call_", i)))
		} else {
			turns = append(turns, turn(roles[letter], words(50)))
		}
	}
	return "{" + toolParts[format].tools + "," + request(format, strings.Join(turns, ","))[1:]
}

func TestTemplatesThatInsistOnAnOrderOfRoles(t *testing.T) {
	for _, template := range []string{"tools", "alternating", "alternating_tools"} {
		t.Run(template, func(t *testing.T) {
			url := llamaCpp.start(t, model{template, greeting, 0})
			for _, format := range wirecheck.Formats {
				for _, letters := range []string{"us", "ssu", "uu", "uaau", "sau", "s", "utu", "uts", "utatu"} {
					t.Run(format+"/"+letters, func(t *testing.T) {
						p := startTriglot(t, url, "") // which has learned nothing
						if got := p.answer(t, format, conversation(format, letters), true); got.Text == "" {
							t.Errorf("got %+v", got)
						}
					})
				}
			}
		})
	}
}

func TestEachOfLlamaCppsEndpointsServesEachClient(t *testing.T) {
	url := llamaCpp.start(t, model{"tools", weatherCall, 0})
	for _, upstream := range wirecheck.Formats {
		p := startTriglot(t, url, upstream)
		for _, client := range wirecheck.Formats {
			for _, stream := range []bool{false, true} {
				t.Run(fmt.Sprint(client, "-", upstream, "-", stream), func(t *testing.T) {
					got := p.answer(t, client, conversation(client, "susu"), stream)
					if len(got.Calls) != 1 || got.Calls[0].Arguments != `{"city":"Oslo"}` {
						t.Errorf("a question got %+v", got)
					}
					if got := p.answer(t, client, conversation(client, "sut"), stream); got.Text != afterTool {
						t.Errorf("a result got %+v", got)
					}
				})
			}
		}
	}
}

func TestAPrefillIsNotRepeated(t *testing.T) {
	eachServer(t, func(t *testing.T, s server) {
		url := s.start(t, model{"tools", greeting, 0})
		for _, upstream := range map[string][]string{llamaCpp.name: {"chat", "messages"}, ollama.name: {""}}[s.name] {
			p := startTriglot(t, url, upstream)
			// The second is also what the model goes on to say.
			for _, prefill := range []string{"Well:", "Hel"} {
				for _, stream := range []bool{false, true} {
					body := request(wirecheck.Messages, turn("user", "Greet me.")+","+turn("assistant", prefill))
					if got := p.answer(t, wirecheck.Messages, body, stream); got.Text != "Hello there." {
						t.Errorf("%q on %s, streamed %t: got %q", prefill, upstream, stream, got.Text)
					}
				}
			}
		}
	})
}

func TestEachTurnFindsTheLastInLlamaCppsCache(t *testing.T) {
	const turns = "sustttautst" // with instructions on the way, as Claude Code and Codex give them
	for _, template := range []string{"tools", "alternating_tools"} {
		url := llamaCpp.start(t, model{template, greeting, 0})
		for _, format := range wirecheck.Formats {
			p, before := startTriglot(t, url, ""), 0
			for _, end := range []int{3, 4, 5, 6, 8, 10, 11} {
				// The tools come first in the prompt, and a request that is simplified has this schema respelt.
				body := strings.Replace(conversation(format, turns[:end]), `{"type":"string"}`, `{"const":"Oslo"}`, 1)
				usage := p.answer(t, format, body, true).Usage
				if usage.CacheRead < before-1 { // the last token can be the template's cue
					t.Errorf("%s, %s, turn %d: %d tokens of %d were reused",
						template, format, end, usage.CacheRead, before)
				}
				before = usage.Input
			}
		}
	}
}

func TestCapturedAgentRequestsAreAnswered(t *testing.T) {
	folder := os.Getenv("TRIGLOT_TEST_CLIENTS")
	if folder == "" {
		t.Skip("TRIGLOT_TEST_CLIENTS names no folder of captured requests")
	}
	captures := must(filepath.Glob(filepath.Join(folder, "*.json")))(t)
	if len(captures) == 0 {
		t.Fatalf("%s holds no request", folder)
	}
	eachServer(t, func(t *testing.T, s server) {
		// One request asks for a title by a schema, which the server's grammar holds the model to.
		p := startTriglot(t, s.start(t, model{"tools", []string{`{"title": "A task"}`}, 0}), "")
		for _, file := range captures {
			t.Run(filepath.Base(file), func(t *testing.T) {
				capture := gjson.ParseBytes(must(os.ReadFile(file))(t))
				body := capture.Get("body").Raw
				got := p.answer(t, formatAt(capture.Get("path").Str), body, true)
				if got.Stop != wirecheck.End || got.Usage.Input < len(body)/16 {
					t.Errorf("%d bytes got %+v", len(body), got)
				}
			})
		}
	})
}

func formatAt(path string) string {
	for format, endpoint := range fakeupstream.Paths {
		if strings.Contains(path, endpoint) {
			return format
		}
	}
	return ""
}
