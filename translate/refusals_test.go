package translate_test

import (
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/triglot-proxy/triglot/translate"
)

// Each kind of refusal is got round in one more try by its words, and in the end with none.
func TestKindsOfRefusal(t *testing.T) {
	const (
		tool     = `"tools":[{"name":"f"}],`
		forced   = tool + `"tool_choice":{"type":"tool","name":"f"}`
		thinking = `"thinking":{"type":"adaptive"},"output_config":{"effort":"high"}`
		off      = `"thinking":{"type":"disabled"}`
		json     = `"output_config":{"format":{"schema":{"type":"object"}}}`
		steered  = `{"max_tokens":9,"system":"S","messages":[{"role":"user","content":"hi"},` +
			`{"role":"assistant","content":[{"type":"tool_use","id":"toolu_1","name":"f","input":{}}]},` +
			`{"role":"user","content":[{"type":"tool_result","tool_use_id":"toolu_1","content":"R"},` +
			`{"type":"text","text":"go"}]}]}`
		twoSystems = `{"messages":[{"role":"system","content":"A"},{"role":"system","content":"B"},` +
			`{"role":"user","content":"hi"}]}`
		sealed = `{"store":false,"input":[{"role":"user","content":"hi"},` +
			`{"type":"reasoning","summary":[],"encrypted_content":"STALE"},{"role":"assistant","content":"a"},` +
			`{"role":"user","content":"so?"}]}`
		parallel = `{"messages":[{"role":"user","content":"hi"},{"role":"assistant","tool_calls":[` +
			`{"id":"a","function":{"name":"f"}},{"id":"b","function":{"name":"g"}}]},` +
			`{"role":"tool","tool_call_id":"a","content":"A"},{"role":"tool","tool_call_id":"b","content":"B"}]}`
		detailed = `{"messages":[{"role":"user","content":[` +
			`{"type":"image_url","image_url":{"url":"data:image/png;base64,QUJD","detail":"low"}}]}]}`
		marked = `"system":[{"type":"text","text":"S","cache_control":{"type":"ephemeral","scope":"global"}}]`
	)
	asking := func(members string) string { return greeting(messages, members) }
	roles := func(order string) func(string) bool {
		return func(body string) bool { return strings.Contains(gjson.Get(body, "messages.#.role").Raw, order) }
	}
	callsLack := func(text string) func(string) bool {
		return func(body string) bool { return holds("tool_calls")(body) && lacks(text)(body) }
	}
	long := strings.Repeat("Reads. ", 200)
	pdf := strings.NewReplacer(`"image"`, `"document"`, "image/png", "application/pdf").Replace(screenshotted)
	for _, c := range []struct {
		client, upstream translate.Format
		body             string
		dislikes         func(string) bool
		status           int
		words            string
		keeps            string // if the words are read
	}{
		{messages, chat, asking(thinking), holds("effort"), 400, "reasoning_effort is not enabled for this model", ""},
		{messages, chat, asking(thinking), holds("effort"), 400,
			"`reasoning_effort` must be one of `none` or `default`", ""},
		{messages, chat, asking(thinking), holds(`"high"`), 500,
			"Unexpected reasoning effort high. Supported types are xhigh (default), medium, and low.", `"medium"`},
		{messages, chat, asking(off), holds(`"none"`), 400,
			"Budget 0 is invalid. This model only works in thinking mode.", `"low"`},
		{messages, chat, asking(off), holds(`"none"`), 400, "Reasoning is mandatory and cannot be disabled.", `"low"`},
		{messages, messages, asking(thinking), holds("effort"), 400,
			"This model does not support the effort parameter.", "adaptive"},
		{chat, chat, greeting(chat, `"reasoning":{"effort":"low"},"x":1`), holds(`"reasoning"`), 400,
			"property 'reasoning' is unsupported", `"x":1`},
		{responses, responses, sealed, holds("STALE"), 400, "Could not decrypt the provided encrypted_content.", ""},
		{messages, chat, steered, callsLack("thought_signature"), 400,
			"Function call is missing a thought_signature in functionCall parts.", "tool_calls"},
		{messages, chat, steered, callsLack("reasoning_content"), 400,
			"thinking is enabled but reasoning_content is missing in assistant tool call message", "tool_calls"},

		{messages, chat, screenshotted, holds("QUJD"), 400, "model does not support multimodal requests.", ""},
		{messages, chat, screenshotted, holds("QUJD"), 400, "Image input is not enabled for this model", ""},
		{messages, chat, strings.Replace(screenshotted, "png", "gif", 1), holds("gif"), 400, "invalid image input", ""},
		{messages, chat, pdf, holds("QUJD"), 400, "Invalid content part type: file", ""},
		{messages, responses, screenshotted, holds(`"output":[`), 400,
			"Output of tool call should be 'Input text'", "QUJD"},

		{messages, chat, asking(json), holds("json_schema"), 400,
			"This response_format type is unavailable now", "json_object"},
		{messages, chat, asking(tool + json), holds("response_format"), 400,
			"Function calling with a response mime type: 'application/json' is unsupported", `"tools"`},
		{messages, chat, asking(forced), holds(`"tool_choice":{`), 400,
			"Invalid tool_choice type: 'object'. Supported string values: none, auto, required", `"required"`},
		{messages, chat, asking(forced), holds(`"tool_choice":{`), 400,
			"tool_choice 'specified' is incompatible with thinking enabled", wordsOfForcing},
		{messages, chat, asking(`"tools":[{"name":"9lives"}]`), holds(`"9lives`), 400,
			"function name is invalid, must start with a letter", "9lives"},
		{messages, chat, withSchema(`{"anyOf":[{"required":["a"]}]}`), holds(`"anyOf"`), 400,
			"tools.function.parameters is not a valid moonshot flavored json schema", `"tools"`},
		{responses, chat, greeting(responses, `"tools":[{"type":"custom","name":"p"}]`), holds("additional"), 400,
			`Unknown name "additionalProperties" at 'tools[0].function_declarations[0].parameters'`, `"tools"`},
		{messages, chat, asking(forced), holds(`"tools"`), 400, "gemma does not support tools", "<tools>"},
		{responses, responses, greeting(responses, `"tools":[{"type":"function","name":"f"},`+
			`{"type":"web_search","external_web_access":false}]`), holds("external"), 400,
			"Argument not supported: external_web_access", `"f"`},

		{messages, chat, steered, roles(`"tool","user"`), 400, "Unexpected role 'user' after role 'tool'", "go"},
		{messages, chat, steered, holds("toolu_1"), 400, "Tool call id was toolu_1 but must have a length of 9.", ""},
		{messages, chat, steered, holds("null"), 400, "invalid message content type: <nil>", "tool_calls"},
		{messages, chat, steered, roles("system"), 500, "System role not supported", "<system>"},
		{chat, chat, twoSystems, roles(`"system","system"`), 400, "System message must be at the beginning.", `A\n\nB`},

		{chat, chat, parallel, roles(`"tool","tool"`), 500,
			"This model only supports single tool-calls at once!", `"B"`},
		{chat, chat, parallel, func(body string) bool {
			return gjson.Get(body, `messages.#(role=="tool")`).Exists() &&
				!gjson.Get(body, `messages.#(role=="tool").name`).Exists()
		}, 400,
			"contents[2].parts[0].function_response.name: Name cannot be empty.", `"tool_call_id"`},
		{messages, chat, asking(`"tools":[{"name":"f","description":"` + long + `"}]`),
			holds(`"description":"` + long), 400, "Invalid 'tools[0].function.description': string too long.", long},
		{chat, responses, greeting(chat, ""), lacks("instructions"), 400, "Instructions are required", ""},
		{chat, chat, greeting(chat, ""), lacks("max_tokens"), 400, "max_tokens: Field required", ""},
		{responses, responses, sealed, holds("STALE"), 400, "Invalid 'input[1].summary'.", "so?"},
		{messages, messages, asking(`"tools":[{"name":"f","eager":true}]`), holds("eager"), 400,
			"tools.0.custom.eager: no", `"f"`},
		{chat, chat, detailed, holds("detail"), 422, "messages.0.content.0.image_url.detail: no", "QUJD"},

		{messages, chat, asking(""), lacks(`"stream":true`), 400,
			"enable_thinking must be false for non-streaming calls", ""},
		{chat, chat, greeting(chat, `"stream":true`), holds(`"stream":true`, "stream_options"), 400,
			"Your organization must be verified to stream this model.", ""},
		{messages, chat, asking(""), holds(`"max_tokens"`), 400, "Unsupported parameter: 'max_tokens'", "4096"},
		{messages, messages, asking(marked), holds("scope"), 400,
			"system.0.cache_control.ephemeral.scope: Extra inputs are not permitted", `"S"`},
		{chat, chat, greeting(chat, `"temperature":0,"top_p":0.9`), holds("top_p"), 400,
			"top_p must be 1 when using greedy sampling.", "temperature"},
		{chat, chat, greeting(chat, `"mirostat":1,"x_y":2`), holds("mirostat"), 422,
			"`body.mirostat`: Extra inputs are not permitted", "x_y"},
	} {
		t.Run(c.words, func(t *testing.T) {
			d := &dealer{t: t, target: to(c.upstream), server: refusing(c.status, c.words, c.dislikes)}
			if got := d.send(c.client, c.body); got.err != nil || len(got.sent) != 2 || lacks(c.keeps)(got.last()) {
				t.Errorf("got %v after sending %s", got.err, strings.Join(got.sent, "\n"))
			}
			d = &dealer{t: t, target: to(c.upstream), server: refusing(c.status, mute, c.dislikes)}
			d.settle(c.client, c.body)
			if strings.Contains(d.lesson.String(), "tools in the prompt") && c.keeps != "<tools>" {
				t.Errorf("with no words, the lesson is %s", &d.lesson)
			}
		})
	}
}

const wordsOfForcing = "Answer by calling the tool f."

func TestToolsInThePromptComeWithTheirHistory(t *testing.T) {
	const body = `{"tools":[{"type":"function","function":{"name":"f"}}],"messages":[{"role":"user","content":"hi"},` +
		`{"role":"assistant","tool_calls":[{"id":"a","function":{"name":"f","arguments":"{\"n\":1}"}},` +
		`{"id":"b","function":{"name":"f"}}]},` +
		`{"role":"tool","tool_call_id":"b","content":"TWO"},{"role":"tool","tool_call_id":"a","content":"ONE"}]}`
	target := toDialect(chat, "", "m")
	target.Profile.Tools = false
	sent, x := translated(t, chat, body, target)
	turns := gjson.Get(sent, "messages.#.content").Array()
	if len(turns) != 4 || holds(`"tools"`, `"tool_calls"`)(sent) || x.Changed() != "tools" {
		t.Fatalf("changed %q in %s", x.Changed(), sent)
	}
	if lacks(`"name":"f"`)(turns[0].Str) || lacks(`{"n":1}`)(turns[2].Str) ||
		!strings.Contains(strings.Split(turns[3].Str, "TWO")[0], "ONE") {
		t.Errorf("sent %s", sent)
	}
}

func TestMediaIsRefusedOnlyBeforeTheAssistantHasSpoken(t *testing.T) {
	const shown = `{"role":"user","content":[{"type":"image_url","image_url":{"url":"data:image/png;base64,QUJD"}}]}`
	target := toDialect(chat, "deepseek", "m")
	if _, _, refusal := attempt(t, chat, `{"messages":[`+shown+`]}`, target); refusal == nil {
		t.Error("an opening image was not refused")
	}
	sent, x := translated(t, chat, `{"messages":[`+shown+`,{"role":"assistant","content":"a"},`+shown+`]}`, target)
	if strings.Count(sent, "left out") != 2 || !x.LostMedia() || x.Dropped() != "content.image_url" {
		t.Errorf("dropped %q from %s", x.Dropped(), sent)
	}
}

func TestARebuiltRequestKeepsWhatItsOwnServerWouldHaveHad(t *testing.T) {
	const members = `"functions":[{"name":"f"}],"top_k":4,"store":false,"template":{"a":1},"web_search_options":{}`
	sent, x := translated(t, chat, greeting(chat, members), to(chat))
	got := gjson.Get(sent, "[functions,tools.#.function.name,top_k,store,template,web_search_options]").Raw
	if got != `[["f"],4,false,{"a":1},{}]` || x.Dropped() != "" {
		t.Errorf("dropped %q from %s", x.Dropped(), sent)
	}
}
