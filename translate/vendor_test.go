package translate_test

import (
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/triglot-proxy/triglot/translate"
)

const (
	pngStart      = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAAB"
	screenshotted = `{"max_tokens":9,"messages":[{"role":"user","content":"hi"},{"role":"assistant","content":[{"type":"tool_use","id":"c","name":"f","input":{}}]},` +
		`{"role":"user","content":[{"type":"tool_result","tool_use_id":"c","content":[{"type":"image","source":{"media_type":"image/png","data":"QUJD"}}]}]}]}`
	reasonedChat = `{"messages":[{"role":"user","content":"hi"},{"role":"assistant","content":"a","reasoning_content":"T"},{"role":"user","content":"so?"}]}`
)

func withSchema(schema string) string {
	return greeting(messages, `"tools":[{"name":"f","input_schema":`+schema+`}]`)
}

func withStrictProperty(property string) string {
	return greeting(messages, `"output_format":{"schema":{"type":"object","properties":{"a":`+property+`},"required":["a"],"additionalProperties":false}}`)
}

func withImage(url string) string {
	return `{"input":[{"role":"user","content":[{"type":"input_image","image_url":"` + url + `"}]}]}`
}

// Each request is fine where its client usually sends it, and would be refused or misread by the upstream.
func TestRequestsAreMadeAcceptable(t *testing.T) {
	openai, claude, mistral := toDialect(chat, "openai", "gpt-4o"), toDialect(messages, "anthropic", "claude-sonnet-4-5"), toDialect(chat, "mistral", "m")
	ollama, plainly := toDialect(chat, "ollama", "m"), toDialect(chat, "", "m")
	plainly.Profile.Omit = []string{"reasoning_effort", "stream_options"}
	const tools = `"tools":[{"type":"function","function":{"name":"f"}}]`
	for name, c := range map[string]struct {
		client           translate.Format
		body             string
		target           translate.Target
		path, want       string
		dropped, changed string
	}{
		"a tool with no properties": {messages, withSchema(`{"type":"object"}`), openai,
			"tools.0.function.parameters", `{"type":"object","properties":{}}`, "", "tools"},
		"an array with no items": {messages, withSchema(`{"type":"object","properties":{"items":{"type":["array","null"]}}}`), openai,
			"tools.0.function.parameters", `{"type":"object","properties":{"items":{"type":["array","null"],"items":{}}}}`, "", "tools"},
		"a terse schema elsewhere": {messages, withSchema(`{"type":"object"}`), to(chat), "tools.0.function.parameters", `{"type":"object"}`, "", ""},
		"a strict tool with no root type": {responses, greeting(responses, `"tools":[{"type":"function","name":"f","strict":true,"parameters":{"properties":{}}}]`), claude,
			"tools.0.input_schema", `{"type":"object","properties":{},"additionalProperties":false}`, "", "tools"},
		"a string format that only Claude enforces": {messages, withStrictProperty(`{"type":"string","format":"uri"}`), openai,
			"response_format.json_schema.strict", "", "", "output_format"},
		"a reference with a description": {messages, withStrictProperty(`{"$ref":"#/$defs/b","description":"d"}`), openai,
			"response_format.json_schema.strict", "", "", "output_format"},
		"a dictionary, which closing would leave empty": {chat, greeting(chat, `"response_format":{"type":"json_schema","json_schema":{"schema":{"type":"object"}}}`), claude,
			"[output_config,system.#]", "[1]", "", "response_format"},
		"an output's description": {chat, greeting(chat, `"response_format":{"type":"json_schema","json_schema":{"description":"d","schema":{}}}`), to(messages),
			"output_config.format.schema", "{}", "response_format.json_schema.description", ""},
		"a PNG that is called a JPEG": {responses, withImage("data:image/jpeg;base64," + pngStart), claude,
			"messages.0.content.0.source.media_type", `"image/png"`, "", "content.input_image"},
		"a JPEG of no stated type": {responses, withImage(`data:application/octet-stream;base64,\/9j\/4AAQSkZJRgABAQAAAQABAAD`), claude,
			"messages.0.content.0.source.media_type", `"image/jpeg"`, "", "content.input_image"},
		"OpenAI's finest detail": {responses, withImage(`data:image/png;base64,QUJD","detail":"original`), to(chat),
			"messages.0.content.0.image_url.detail", `"high"`, "", "content.detail"},
		"a function that is named like the web search": {responses, greeting(responses, `"tools":[{"type":"web_search"},{"type":"function","name":"web_search"}]`), claude,
			"tools.#.input_schema.type", `["object"]`, "tools.web_search", ""},
		"a budget above the lowered limit": {messages, `{"max_tokens":128000,"thinking":{"type":"enabled","budget_tokens":100000},"messages":[{"role":"user","content":"hi"}]}`, claude,
			"[max_tokens,thinking.budget_tokens]", "[64000,32000]", "", "max_tokens, thinking"},
		"tools for a model that reasons unasked, but not beside them": {messages, withSchema(`{"type":"object","properties":{}}`), toDialect(chat, "openai", "gpt-5.5"),
			"reasoning_effort", `"none"`, "", "thinking"},
		"a choice that Ollama ignores": {chat, greeting(chat, tools+`,"tool_choice":"none"`), ollama, "tools", "", "", "tool_choice"},
		"defaults that Ollama ignores": {chat, greeting(chat, tools+`,"tool_choice":"auto","n":1,"logit_bias":null,"future":1`), ollama, "future", "1", "", ""},
		"a default that is ruled out":  {chat, greeting(chat, `"top_p":1`), toDialect(chat, "openai", "o3"), "top_p", "", "", ""},
		"reasoning under a name that Groq refuses": {chat, reasonedChat, toDialect(chat, "groq", "m"),
			"messages.1", `{"role":"assistant","reasoning":"T","content":"a"}`, "", ""},
		"a user after a tool, at Mistral": {chat, `{"messages":[{"role":"assistant","tool_calls":[{"id":"abcdefghi","function":{"name":"f"}}]},` +
			`{"role":"tool","tool_call_id":"abcdefghi"},{"role":"user","content":"hi"}]}`, mistral, "messages.#.role", `["assistant","tool","assistant","user"]`, "", "messages"},
		"the assistant last, at Mistral": {responses, `{"input":[{"role":"assistant","content":"a"}]}`, mistral, "messages.1.content", `"Continue."`, "", "input"},
		"omitted controls":               {responses, greeting(responses, `"stream":true,"reasoning":{"effort":"low"}`), plainly, "[reasoning_effort,stream_options]", "[]", "reasoning", ""},
		"a screenshot for a text model of the same format": {messages, screenshotted, toDialect(messages, "ollama", "gpt-oss:20b"),
			"messages.2.content.0.content", `"[Media was left out here, because this model cannot read it.]"`, "content.image", ""},
		"a gateway's variant of a model": {chat, greeting(chat, `"temperature":0.5`), toDialect(chat, "openrouter", "anthropic/claude-sonnet-4:nitro"), "temperature", "0.5", "", ""},
		"a GPT-5 that does not reason":   {chat, greeting(chat, `"temperature":0.5`), toDialect(chat, "openai", "gpt-5-chat-latest"), "temperature", "0.5", "", ""},
		"Claude behind OpenRouter, which caches only when asked": {responses, greeting(responses, ""), toDialect(chat, "openrouter", "anthropic/claude-opus-5"),
			"cache_control", `{"type":"ephemeral"}`, "", ""},
		"a summary of reasoning that happens anyway": {responses, greeting(responses, `"reasoning":{"summary":"auto"}`), toDialect(messages, "anthropic", "claude-opus-5"),
			"[thinking,output_config]", `[{"type":"adaptive","display":"summarized"}]`, "", ""},
		"a summary of no reasoning": {responses, greeting(responses, `"reasoning":{"summary":"auto"}`), claude, "thinking", "", "", ""},
		"a compaction that is over": {responses, `{"instructions":"I","input":[{"role":"user","content":"long"},{"type":"compaction_trigger"},` +
			`{"type":"compaction","encrypted_content":"triglot:1:c00000000:c::S"},{"role":"user","content":"next"}]}`, to(chat),
			"messages.#.content", `["I","The earlier part of this conversation was replaced by this summary:\n\nS\n\nnext"]`, "", ""},
		"a tool that is removed and added again": {messages, `{"tools":[{"name":"f"},{"name":"g"}],"messages":[{"role":"user","content":[{"type":"text","text":"hi"},` +
			`{"type":"tool_removal","tool":{"name":"f"}},{"type":"tool_removal","tool":{"name":"g"}},{"type":"tool_addition","tool":{"definition":{"name":"f","description":"new"}}}]}]}`, to(chat),
			"tools.#.function.description", `["new"]`, "", "content.tool_removal, content.tool_addition"},
	} {
		t.Run(name, func(t *testing.T) {
			sent, x := translated(t, c.client, c.body, c.target)
			if got := gjson.Get(sent, c.path).Raw; got != c.want || x.Dropped() != c.dropped || x.Changed() != c.changed {
				t.Errorf("%s is %s; dropped %q, changed %q, in %s", c.path, got, x.Dropped(), x.Changed(), sent)
			}
		})
	}
}

func TestUnsignedThinkingReturnsToTheServerThatWroteIt(t *testing.T) {
	body := greeting(responses, `"reasoning":{"effort":"low"}`)
	_, x := translated(t, responses, body, to(messages))
	output := gjson.GetBytes(x.FeedWhole(nil, []byte(`{"content":[{"type":"thinking","thinking":"T"},{"type":"tool_use","id":"c","name":"f"}]}`)), "output").Raw
	body = strings.Replace(body, `"hi"`, `[{"role":"user","content":"hi"},`+output[1:len(output)-1]+`,{"type":"function_call_output","call_id":"c","output":"ok"}]`, 1)
	sent, _ := translated(t, responses, body, to(messages))
	if got := gjson.Get(sent, "[thinking.type,messages.1.content.0.thinking]").Raw; got != `["enabled","T"]` {
		t.Errorf("got %s in %s", got, sent)
	}
}

func TestLlamaCppIsStreamedWhereItWouldRepeatAPrefill(t *testing.T) {
	const turns = `{"model":"m","max_tokens":9,"messages":[{"role":"user","content":"A list?"}`
	for _, upstream := range []translate.Format{chat, messages} {
		for rest, want := range map[string]bool{`]}`: false, `,{"role":"assistant","content":"["}]}`: true} {
			sent, _ := translated(t, messages, turns+rest, toDialect(upstream, "llamacpp", "m"))
			if gjson.Get(sent, "stream").Bool() != want {
				t.Errorf("sent %s", sent)
			}
		}
	}
}

func TestOnlyLlamaCppsResponsesAreWrittenAnew(t *testing.T) {
	for _, format := range translate.Formats {
		_, x := translated(t, format, greeting(format, ""), toDialect(format, "llamacpp", "m"))
		if x.Passthrough() != (format != responses) {
			t.Errorf("%s is passed on: %t", format, x.Passthrough())
		}
	}
}
