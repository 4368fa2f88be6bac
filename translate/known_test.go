package translate_test

import (
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/triglot-proxy/triglot/translate"
)

func TestKnownServersGetTheSchemasThatTheyTake(t *testing.T) {
	const schema = `{'$schema':'s','anyOf':[{'required':['q']},{'required':['n']}],'$defs':{'N':{'enum':[1,2]}},` +
		`'properties':{'q':{'type':'string','pattern':'\\p{L}','maxLength':9000},'n':{'$ref':'#/$defs/N'}}}`
	tool := `'tools':[{'type':'function','function':{'name':'f','parameters':` + schema + `}}]`
	body := irregular(`'vendor_field':1,'messages':[` + asked + `],` + tool)
	for dialect, refused := range map[string]string{
		"openai":   "anyOf $ref pattern",
		"deepseek": "anyOf",
		"kimi":     "anyOf $ref $defs",
		"ollama":   "$ref",
		"llamacpp": "pattern maxLength",
		"xai":      "anyOf pattern maxLength",
		"gemini":   "$schema $ref enum pattern maxLength",
	} {
		sent, x := translated(t, chat, body, toDialect(chat, dialect, "m"))
		for keyword := range strings.FieldsSeq(refused) {
			if strings.Contains(sent, `"`+keyword+`":`) {
				t.Errorf("%s got %s in %s", dialect, keyword, sent)
			}
		}
		if !strings.Contains(sent, "9000") || !strings.Contains(sent, "vendor_field") || x.Changed() != "tools" {
			t.Errorf("%s lost something in %s, and reported %q", dialect, sent, x.Changed())
		}
	}
	if sent, _ := translated(t, chat, body, to(chat)); sent != body {
		t.Errorf("an unknown server got %s", sent)
	}
}

func TestKnownModelsGetWhatTheyTakeAtOnce(t *testing.T) {
	const (
		high   = `'thinking':{'type':'adaptive'},'output_config':{'effort':'high'},'messages':[` + asked + `]`
		off    = `'thinking':{'type':'disabled'},'messages':[` + asked + `]`
		result = `'messages':[` + blockCall +
			`,{'role':'user','content':[{'type':'tool_result','tool_use_id':'c1','content':[`
		gif = result + `{'type':'image','source':{'media_type':'image/gif','data':'R0lG'}}]}]}]`
		pdf = result + `{'type':'document','title':'t','source':{'media_type':'application/pdf','data':'JVBE'}}]}]}]`
	)
	for _, c := range []struct {
		upstream                            translate.Format
		dialect, model, members, path, want string
	}{
		{chat, "mistral", "codestral-2508", high, "reasoning_effort", ""},
		{chat, "mistral", "mistral-small-2603", high, "reasoning_effort", "high"},
		{chat, "groq", "qwen/qwen3-32b", high, "reasoning_effort", ""},
		{chat, "llamacpp", "Qwen3.8-9B", high, "reasoning_effort", "medium"},
		{chat, "openrouter", "google/gemini-2.5-pro", off, "reasoning.effort", "low"},
		{responses, "xai", "grok-4.3", off, "reasoning.effort", "none"},
		{messages, "anthropic", "claude-opus-4-5", high, "[thinking.type,output_config.effort]", `["enabled","high"]`},
		{chat, "ollama", "m", gif, "messages.#", "3"},
		{chat, "gemini", "m", pdf, "messages.3.content.0.image_url", `{"url":"data:application/pdf;base64,JVBE"}`},
		{chat, "ollama", "m", `'messages':[` + asked + `,{'role':'assistant','content':'It'}]`,
			"messages.@reverse.0.content", "It"},
	} {
		body := irregular(`'max_tokens':9000,` + c.members)
		sent, _ := translated(t, messages, body, toDialect(c.upstream, c.dialect, c.model))
		if got := gjson.Get(sent, c.path).String(); got != c.want {
			t.Errorf("%s on %s: %s is %q, want %q", c.model, c.dialect, c.path, got, c.want)
		}
	}
}
