package demo

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/tidwall/gjson"
)

func post(body string) string {
	w := httptest.NewRecorder()
	Handler(0).ServeHTTP(w, httptest.NewRequest(http.MethodPost, "/v1/chat/completions", strings.NewReader(body)))
	return w.Body.String()
}

type said struct{ reasoning, text, tool, arguments, finish string }

func (s *said) add(choice gjson.Result, part string) {
	s.reasoning += choice.Get(part + ".reasoning_content").Str
	s.text += choice.Get(part + ".content").Str
	s.tool += choice.Get(part + ".tool_calls.0.function.name").Str
	s.arguments += choice.Get(part + ".tool_calls.0.function.arguments").Str
	s.finish += choice.Get("finish_reason").Str
}

func TestScriptSaysTheSameWholeAndStreamed(t *testing.T) {
	const (
		hello   = `"messages":[{"role":"user","content":[{"type":"text","text":"Grüße"}]}]`
		weather = `{"type":"function","function":{"name":"weather","parameters":{"type":"object","properties":{` +
			`"city":{"type":"string"},"unit":{"$ref":"#/$defs/u"},"days":{"type":"array","items":{"type":["integer","null"]}}},` +
			`"$defs":{"u":{"enum":["C","F"]}}}}}`
		other = `{"type":"function","function":{"name":"other"}}`
	)
	many := `,"tools":[` + strings.Repeat(weather+",", fewTools) + other + `]`
	greeting := said{text: introduction + " You said: Grüße", finish: "stop"}
	for request, want := range map[string]said{
		hello:                                greeting,
		hello + `,"reasoning_effort":"low"`:  {reasoning: thoughts, text: greeting.text, finish: "stop"},
		hello + `,"max_tokens":2`:            {text: "This is ", finish: "length"},
		hello + `,"stop":[" demo"]`:          {text: "This is triglot's scripted", finish: "stop"},
		hello + `,"tools":[` + weather + `]`: {tool: "weather", arguments: `{"city":"demo","unit":"C","days":[1]}`, finish: "tool_calls"},
		hello + `,"tool_choice":"none","tools":[` + other + `]`: greeting,
		hello + many: greeting,
		hello + many + `,"tool_choice":{"function":{"name":"other"}}`:                                                         {tool: "other", arguments: "{}", finish: "tool_calls"},
		`"messages":[{"role":"tool","content":"21 C"}],"tools":[` + weather + `]`:                                             {text: introduction + " Your tool returned: 21 C", finish: "stop"},
		hello + `,"response_format":{"type":"json_schema","json_schema":{"schema":{"properties":{"ok":{"type":"boolean"}}}}}`: {text: `{"ok":true}`, finish: "stop"},
	} {
		var whole, streamed said
		reply := gjson.Parse(post(`{"model":"any",` + request + `}`))
		whole.add(reply.Get("choices.0"), "message")
		var tokens int64
		frames, done := strings.CutSuffix(post(`{"stream":true,`+request+`}`), "data: [DONE]\n\n")
		for frame := range strings.SplitSeq(frames, "data: ") {
			streamed.add(gjson.Get(frame, "choices.0"), "delta")
			tokens += gjson.Get(frame, "usage.completion_tokens").Int()
		}
		if whole != want || streamed != want || !done || reply.Get("model").Str != "any" || tokens != reply.Get("usage.completion_tokens").Int() {
			t.Errorf("%s\n   whole %+v\nstreamed %+v (%d tokens)\n    want %+v", request, whole, streamed, tokens, want)
		}
	}
}

func TestASchemaThatRefersToItselfEnds(t *testing.T) {
	sample := sampleObject(gjson.Parse(`{"$ref":"#/n","n":{"properties":{"a":{"$ref":"#/n"},"b":{"$ref":"#/n"}}}}`))
	if !gjson.Valid(sample) || len(sample) > 20*maxSampled {
		t.Errorf("got %s", sample)
	}
}
