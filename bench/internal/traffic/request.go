// Package traffic writes the benchmark's requests and replies in each format, and reads replies back.
// It shares no code with the translator, so that a fault there cannot hide here.
package traffic

import (
	"cmp"
	"fmt"
	"strings"
)

// Model is the model that every request asks for.
const Model = "bench-model"

// FreeformTool is the name of the tool that Conversation.Freeform declares.
const FreeformTool = "apply_patch"

// Stamp begins each text of a stamped conversation. Its sender writes a serial number of the same length over it.
const Stamp = "@@@@@@@@@@@@"

// A Turn is one earlier step: a question and its answer or, with a Result,
// the model's words, its tool call and what that returned.
type Turn struct{ Question, Answer, Result string }

// A Conversation is a request in no particular format.
type Conversation struct {
	System      string
	Tools       int
	Freeform    bool // not in messages
	References  bool // the tools' schemas use $ref and anyOf, as Pydantic's do
	Temperature bool
	Stamped     bool
	Turns       []Turn
	Question    string
	Image       string   // base64
	Stop        []string // not in responses
	PreviousID  string   // responses only
	Unstored    bool     // responses only: the others store nothing anyway
	Stream      bool
	Counting    bool // for a counting endpoint, which takes no output limit
}

// Body writes the request as that format's SDKs do: compact, with each object's type or role first.
func (c Conversation) Body(f Format) []byte {
	if f == Completions {
		return c.completionBody()
	}
	fields := []string{`"model":` + quote(Model)}
	add := func(when bool, field string) {
		if when {
			fields = append(fields, field)
		}
	}
	add(!c.Counting, f.pick(`"max_tokens":1024`, `"max_tokens":1024`, `"max_output_tokens":1024`))
	add(f != Chat && c.System != "", f.pick("", `"system":`, `"instructions":`)+c.quote(c.System))
	add(true, f.pick(`"messages":`, `"messages":`, `"input":`)+array(c.history(f)))
	add(c.Temperature, `"temperature":0.5`)
	add(c.Tools > 0, `"tools":`+array(c.tools(f)))
	add(len(c.Stop) > 0, f.pick(`"stop":`, `"stop_sequences":`, "")+marshal(c.Stop))
	add(c.PreviousID != "", `"previous_response_id":`+quote(c.PreviousID))
	add(c.Unstored && f == Responses, `"store":false`)
	add(c.Stream, `"stream":true`)
	add(c.Stream && f == Chat, `"stream_options":{"include_usage":true}`)
	return []byte("{" + strings.Join(fields, ",") + "}")
}

// completionBody has only the system prompt and the question.
func (c Conversation) completionBody() []byte {
	body := fmt.Appendf(nil, `{"model":%q,"max_tokens":1024,"prompt":%s`, Model, c.quote(c.System+"\n"+c.Question))
	if c.Stream {
		body = append(body, `,"stream":true,"stream_options":{"include_usage":true}`...)
	}
	return append(body, '}')
}

func (c Conversation) quote(text string) string {
	if c.Stamped {
		return quote(Stamp + text)
	}
	return quote(text)
}

// Landmarks are words from the start and the end of the conversation, which any faithful translation holds.
func (c Conversation) Landmarks() []string {
	marks := []string{c.Question}
	if len(c.Turns) > 0 {
		marks = append(marks, cmp.Or(c.Turns[0].Question, c.Turns[0].Answer))
	}
	if c.Tools > 0 {
		marks = append(marks, ToolName(c.Tools-1))
	}
	return marks
}

// ToolName names a conversation's function tools, from 0.
func ToolName(i int) string { return fmt.Sprintf("workspace_tool_%03d", i) }

func (c Conversation) history(f Format) []string {
	var items []string
	if f == Chat && c.System != "" {
		items = append(items, message("system", c.quote(c.System)))
	}
	for i, turn := range c.Turns {
		if turn.Question != "" {
			items = append(items, message("user", c.quote(turn.Question)))
		}
		if turn.Result == "" {
			items = append(items, message("assistant", c.quote(turn.Answer)))
		} else {
			items = append(items, c.toolStep(f, i, ToolName(i%c.Tools), turn))
		}
	}
	question := c.quote(c.Question)
	if c.Image != "" {
		question = fmt.Sprintf(f.pick(
			`[{"type":"text","text":%s},{"type":"image_url","image_url":{"url":"data:image/png;base64,%s"}}]`,
			`[{"type":"text","text":%s},`+
				`{"type":"image","source":{"type":"base64","media_type":"image/png","data":"%s"}}]`,
			`[{"type":"input_text","text":%s},{"type":"input_image","image_url":"data:image/png;base64,%s"}]`,
		), question, c.Image)
	}
	return append(items, message("user", question))
}

func message(role, content string) string {
	return `{"role":"` + role + `","content":` + content + `}`
}

func (c Conversation) toolStep(f Format, i int, tool string, turn Turn) string {
	arguments := fmt.Sprintf(`{"path":"internal/service/handler_%d.go","offset":%d,"limit":120}`, i, i*40)
	if f != Messages {
		arguments = quote(arguments)
	}
	return fmt.Sprintf(f.pick(
		`{"role":"assistant","content":%[1]s,`+
			`"tool_calls":[{"id":"call_%024[2]d","type":"function","function":{"name":%[3]q,"arguments":%[4]s}}]},`+
			`{"role":"tool","tool_call_id":"call_%024[2]d","content":%[5]s}`,
		`{"role":"assistant","content":[{"type":"text","text":%[1]s},`+
			`{"type":"tool_use","id":"toolu_%024[2]d","name":%[3]q,"input":%[4]s}]},`+
			`{"role":"user","content":[{"type":"tool_result","tool_use_id":"toolu_%024[2]d","content":%[5]s}]}`,
		`{"type":"message","role":"assistant","content":[{"type":"output_text","text":%[1]s}]},`+
			`{"type":"function_call","call_id":"call_%024[2]d","name":%[3]q,"arguments":%[4]s},`+
			`{"type":"function_call_output","call_id":"call_%024[2]d","output":%[5]s}`,
	), c.quote(turn.Answer), i, tool, arguments, c.quote(turn.Result))
}

const plainSchema = `{"type":"object","properties":{` +
	`"path":{"type":"string","description":"A path below the workspace's root, such as \"src/main.go\"."},` +
	`"offset":{"type":"integer","minimum":0,"description":"The first line to work on."},` +
	`"limit":{"type":"integer","minimum":1,"description":"The most lines to return."},` +
	`"mode":{"type":"string","enum":["content","names","count"]},` +
	`"exclude":{"type":"array","items":{"type":"string"},"description":"Patterns of files to leave out."}` +
	`},"required":["path"],"additionalProperties":false}`

const referringSchema = `{"$defs":{"Range":{"title":"Range","type":"object","properties":{` +
	`"offset":{"title":"Offset","type":"integer","minimum":0,"description":"The first line to work on."},` +
	`"limit":{"title":"Limit","anyOf":[{"type":"integer"},{"type":"null"}],"default":null}},"required":["offset"]},` +
	`"Mode":{"title":"Mode","type":"string","enum":["content","names","count"]}},` +
	`"title":"Arguments","type":"object","properties":{` +
	`"path":{"title":"Path","type":"string","description":"A path below the workspace's root."},` +
	`"ranges":{"title":"Ranges","type":"array","items":{"$ref":"#/$defs/Range"}},` +
	`"mode":{"$ref":"#/$defs/Mode"},"version":{"const":1}},"required":["path"]}`

func (c Conversation) schema() string {
	if c.References {
		return referringSchema
	}
	return plainSchema
}

func (c Conversation) tools(f Format) []string {
	var tools []string
	for i := range c.Tools {
		tools = append(tools, fmt.Sprintf(f.pick(
			`{"type":"function","function":{"name":%q,"description":%s,"parameters":%s}}`,
			`{"name":%q,"description":%s,"input_schema":%s}`,
			`{"type":"function","name":%q,"description":%s,"parameters":%s,"strict":false}`,
		), ToolName(i), c.quote(Prose(i, 700)), c.schema()))
	}
	if c.Freeform {
		tools = append(tools, fmt.Sprintf(f.pick(
			`{"type":"custom","custom":{"name":%q,"description":"Edits files.",`+
				`"format":{"type":"grammar","grammar":{%s}}}}`,
			"",
			`{"type":"custom","name":%q,"description":"Edits files.","format":{"type":"grammar",%s}}`,
		), FreeformTool, `"syntax":"lark","definition":"start: line+\nline: /.*/ LF\n%import common.LF"`))
	}
	return tools
}

func array(items []string) string { return "[" + strings.Join(items, ",") + "]" }
