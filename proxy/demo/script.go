package demo

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// A turn is what the script says. Each word counts as a token.
type turn struct {
	reasoning, text []string
	tool            string
	arguments       []string
	finish          string
}

func (t *turn) tokens() int { return len(t.reasoning) + len(t.text) + len(t.arguments) }

const (
	introduction = "This is triglot's scripted demo upstream, not a real model."
	thoughts     = "I am a script, so there is little to think about. This is where a model's reasoning would appear."
)

var asksForThought = regexp.MustCompile(`(?i)\b(think|reason|why)`)

// play answers a request.
func play(request gjson.Result) *turn {
	t := &turn{finish: "stop"}
	var last gjson.Result
	for _, m := range request.Get("messages").Array() {
		if role := m.Get("role").Str; role == "user" || role == "tool" {
			last = m
		}
	}
	said, answered := textOf(last.Get("content")), last.Get("role").Str == "tool"

	effort := request.Get("reasoning_effort").Str
	if effort != "none" && (effort != "" || asksForThought.MatchString(said)) {
		t.reasoning = words(thoughts)
	}

	var text string
	switch tool, format := chooseTool(request, answered), request.Get("response_format"); {
	case tool.Exists():
		t.tool, t.finish = tool.Get("name").Str, "tool_calls"
		t.arguments = strings.SplitAfter(sampleObject(tool.Get("parameters")), ":")
	case format.Get("type").Str == "json_schema":
		text = sampleObject(format.Get("json_schema.schema"))
	case format.Get("type").Str == "json_object":
		text = `{"answer":"` + introduction + `"}`
	case answered:
		text = fmt.Sprintf("%s Your tool returned: %s", introduction, excerpt(said))
	default:
		text = fmt.Sprintf("%s You said: %s", introduction, excerpt(said))
	}
	for _, stop := range request.Get("stop").Array() {
		if stop.Str != "" {
			text, _, _ = strings.Cut(text, stop.Str)
		}
	}
	t.text = words(text)
	t.limit(int(cmp.Or(request.Get("max_completion_tokens").Int(), request.Get("max_tokens").Int())))
	return t
}

// fewTools is as many as someone trying out an SDK declares. An agent declares
// more, and would really run a call with made-up arguments.
const fewTools = 4

// chooseTool returns the function to call, if any: the one that the request
// forces, or else the first of a few, until a result comes back.
func chooseTool(request gjson.Result, answered bool) gjson.Result {
	tools, choice := request.Get("tools.#.function").Array(), request.Get("tool_choice")
	forced := choice.Get("function.name").Str
	if i := slices.IndexFunc(tools, func(f gjson.Result) bool { return f.Get("name").Str == forced }); i >= 0 {
		return tools[i]
	}
	if len(tools) > 0 && (choice.Str == "required" || choice.Str != "none" && !answered && len(tools) <= fewTools) {
		return tools[0]
	}
	return gjson.Result{}
}

func (t *turn) limit(tokens int) {
	if tokens <= 0 || t.tokens() <= tokens {
		return
	}
	t.finish = "length"
	for _, part := range []*[]string{&t.reasoning, &t.text, &t.arguments} {
		*part = (*part)[:min(len(*part), tokens)]
		tokens -= len(*part)
	}
	if len(t.arguments) == 0 {
		t.tool = ""
	}
}

func textOf(content gjson.Result) string {
	if parts := content.Get("#.text").Array(); len(parts) > 0 {
		return parts[len(parts)-1].Str
	}
	return content.Str
}

func excerpt(text string) string { return fmt.Sprintf("%.200s", strings.TrimSpace(text)) }

func words(text string) []string {
	return slices.DeleteFunc(strings.SplitAfter(text, " "), func(word string) bool { return word == "" })
}
