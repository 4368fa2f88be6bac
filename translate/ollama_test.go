package translate_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/triglot-proxy/triglot/internal/alloctest"
	"github.com/triglot-proxy/triglot/translate"
)

func toOllama() translate.Target { return toDialect(translate.Ollama, "ollama", "m") }

func wantPaths(t *testing.T, document string, want map[string]string) {
	t.Helper()
	for path, value := range want {
		if got := gjson.Get(document, path).Raw; got != value {
			t.Errorf("%s is %s, want %s, in %s", path, got, value, document)
		}
	}
}

func TestOllamaIsNeverAllowedToTruncate(t *testing.T) {
	for _, client := range translate.Formats {
		target := to(translate.Ollama)
		sent, x := translated(t, client, greeting(client, ""), target)
		wantPaths(t, sent, map[string]string{
			"truncate": "false", "shift": "false", "stream": "false", "options.num_ctx": "65536",
		})
		if x.UpstreamPath() != "/api/chat" {
			t.Errorf("the path is %s", x.UpstreamPath())
		}
		e := x.ReadError(400, []byte(`{"error":"the input length exceeds the context length"}`))
		if !e.Overflow() {
			t.Errorf("%v is no overflow", e)
		}
		target = toOllama()
		target.Profile.ContextWindow = 9000
		sent, _ = translated(t, client, greeting(client, ""), target)
		wantPaths(t, sent, map[string]string{"options.num_ctx": "9000"})
	}
}

func TestAConversationIsWrittenForOllama(t *testing.T) {
	const request = `{"model":"m","max_tokens":70,"temperature":0.5,"stop":"END","reasoning_effort":"none",
		"logprobs":true,"top_logprobs":2,"parallel_tool_calls":false,
		"response_format":{"type":"json_schema","json_schema":{"name":"n","schema":{"type":"object"}}},
		"tools":[{"type":"function","function":{"name":"look"}},{"type":"function","function":{"name":"feel"}}],
		"messages":[{"role":"developer","content":"Be brief."},
		{"role":"user","content":[{"type":"text","text":"Go"},
			{"type":"image_url","image_url":{"url":"data:image/png;base64,QUJD"}}]},
		{"role":"assistant","reasoning":"Both.","tool_calls":[
			{"id":"a","type":"function","function":{"name":"look","arguments":"{\"at\":\"sky\"}"}},
			{"id":"b","type":"function","function":{"name":"feel","arguments":""}}]},
		{"role":"tool","tool_call_id":"b","content":"cold"},{"role":"tool","tool_call_id":"a","content":"blue"}]}`
	sent, x := translated(t, chat, request, toOllama())
	wantPaths(t, sent, map[string]string{
		"options":                              `{"num_ctx":65536,"num_predict":70,"temperature":0.5,"stop":["END"]}`,
		"[think,logprobs,top_logprobs,format]": `[false,true,2,{"type":"object"}]`,
		"tools.#.function.name":                `["look","feel"]`,
		"messages.0":                           `{"role":"system","content":"Be brief."}`,
		"messages.1":                           `{"role":"user","content":"Go","images":["QUJD"]}`,
		"messages.2.thinking":                  `"Both."`,
		"messages.2.tool_calls.#.function.arguments": `[{"at":"sky"},{}]`,
		"messages.3": `{"role":"tool","content":"blue","tool_name":"look","tool_call_id":"a"}`,
		"messages.4": `{"role":"tool","content":"cold","tool_name":"feel","tool_call_id":"b"}`,
	})
	if x.Dropped() != "parallel_tool_calls" {
		t.Errorf("dropped %q", x.Dropped())
	}
}

func TestOllamaIsAskedInWordsForACall(t *testing.T) {
	const tools = `"tool_choice":"required","tools":[{"type":"function","function":{"name":"f"}}]`
	sent, x := translated(t, chat, greeting(chat, tools), to(translate.Ollama))
	if x.Changed() != "tool_choice" || gjson.Get(sent, "messages.0.role").Str != "system" {
		t.Errorf("changed %q in %s", x.Changed(), sent)
	}
}

func TestOllamaContinuesAFinalAssistantTurn(t *testing.T) {
	const request = `{"model":"m","max_tokens":9,"messages":[{"role":"user","content":"Count."},
		{"role":"assistant","content":"One,"}]}`
	for _, client := range []translate.Format{chat, messages} {
		sent, _ := translated(t, client, request, toOllama())
		wantPaths(t, sent, map[string]string{"messages.@reverse.0": `{"role":"assistant","content":"One,"}`})
	}
}

func TestOverridesKeepTheirChatNamesOnOllama(t *testing.T) {
	target := toOllama()
	for path, value := range map[string]string{
		"temperature": "0", "stop": `"x"`, "reasoning_effort": `"none"`, "keep_alive": `"1h"`, "options.num_ctx": "99",
		"response_format": `{"type":"json_object"}`,
	} {
		target.Overrides = append(target.Overrides, translate.Override{Path: path, JSON: []byte(value)})
	}
	target.Overrides = append(target.Overrides, translate.Override{Path: "max_tokens"})
	sent, _ := translated(t, messages, greeting(messages, ""), target)
	wantPaths(t, sent, map[string]string{
		"options.temperature": "0", "options.stop": `["x"]`, "think": "false", "keep_alive": `"1h"`,
		"options.num_ctx": "99", "format": `"json"`, "options.num_predict": "", "temperature": "",
	})
}

func TestReasoningFromOllamasChatEndpointGoesBackToItsOwn(t *testing.T) {
	// As version 1 wrote it for the origin "ollama", when that was called in the chat format.
	const request = `{"model":"m","max_tokens":9,"messages":[{"role":"user","content":"hi"},{"role":"assistant",
		"content":[{"type":"thinking","thinking":"Hm.","signature":"triglot:1:ce701729e:n::"},
		{"type":"text","text":"Yes?"}]},
		{"role":"user","content":"more"}]}`
	for origin, want := range map[string]string{"ollama": `"Hm."`, "another": ""} {
		target := toOllama()
		target.Origin = origin
		sent, _ := translated(t, messages, request, target)
		wantPaths(t, sent, map[string]string{"messages.1.thinking": want})
	}
}

func ollamaLine(message, rest string) string {
	return fmt.Sprintf(`{"model":"m","message":{"role":"assistant",%s},%s}`+"\n", message, rest)
}

const ollamaEnd = `"done":true,"done_reason":"stop","prompt_eval_count":31,"eval_count":7`

func TestAnOllamaStreamReadsTheSameHoweverItIsSplit(t *testing.T) {
	const call = `"tool_calls":[{"id":"call_1","function":{"index":0,"name":"f","arguments":{"a":"\"b\""}}}]`
	stream := ollamaLine(`"content":"","thinking":"Hm."`, `"done":false`) +
		ollamaLine(`"content":"A\n"`, `"done":false`) + "\r\n" + ollamaLine(`"content":"B",`+call, `"done":false`) +
		strings.TrimSpace(ollamaLine(`"content":""`, ollamaEnd))
	whole := ollamaLine(`"content":"A\nB","thinking":"Hm.",`+call, ollamaEnd)
	want := map[string]string{
		"content.#.type": `["thinking","text","tool_use"]`, "content.1.text": `"A\nB"`,
		"content.2.input": `{"a":"\"b\""}`,
		"stop_reason":     `"tool_use"`, "usage.input_tokens": "31", "usage.output_tokens": "7",
	}
	for size := 1; size <= len(stream); size++ {
		_, x := translated(t, messages, greeting(messages, ""), toOllama())
		wantPaths(t, string(feed(x, []byte(stream), size)), want)
	}
	for _, body := range []string{whole, stream} {
		_, x := translated(t, messages, greeting(messages, ""), toOllama())
		wantPaths(t, string(x.FeedWhole(nil, []byte(body))), want)
	}
}

func TestAnOllamaReplyThatDoesNotEndWellIsAnError(t *testing.T) {
	begun := ollamaLine(`"content":"A"`, `"done":false`)
	for stream, want := range map[string]string{
		begun: "ended before",
		begun + `{"error":"the runner has stopped"}` + "\n": "the runner has stopped",
		begun + `{"model":"m","mess`:                        "invalid JSON",
		begun + strings.Repeat("x", 2000):                   "larger than the limit",
	} {
		target := toOllama()
		target.MaxFrame = 1000
		_, x := translated(t, chat, greeting(chat, `"stream":true`), target)
		if out := string(feed(x, []byte(stream), 50)); x.Err() == nil || !strings.Contains(out, want) {
			t.Errorf("got %s, want %q", out, want)
		}
	}
	for _, body := range []string{begun, `{"choices":[]}`} {
		_, x := translated(t, chat, greeting(chat, ""), toOllama())
		x.FeedWhole(nil, []byte(body))
		if x.Err() == nil {
			t.Errorf("%s passed for a whole reply", body)
		}
	}
}

func TestAnOllamaDeltaAllocatesNothing(t *testing.T) {
	alloctest.SkipUnderRace(t)
	_, x := translated(t, messages, greeting(messages, `"stream":true`), toOllama())
	line, out := []byte(ollamaLine(`"content":"a \"word\"\n"`, `"done":false`)), make([]byte, 0, 4096)
	x.Feed(out, line)
	if n := testing.AllocsPerRun(1000, func() { x.Feed(x.Feed(out, line[:20]), line[20:]) }); n >= 1 {
		t.Errorf("%v allocations", n)
	}
}
