package e2e

import (
	"encoding/json"
	"fmt"
	"strings"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"

	"github.com/triglot-proxy/triglot/internal/wirecheck"
)

// A body is a JSON object, usually a client's request.
type body string

func (b body) get(path string) gjson.Result { return gjson.Get(string(b), path) }

func (b body) set(path, value string) body {
	edited, err := sjson.SetRaw(string(b), path, value)
	if err != nil {
		panic(err)
	}
	return body(edited)
}

// with sets each member of the object, whose names are sjson paths.
func (b body) with(members string) body {
	if !gjson.Valid(members) {
		panic("not JSON: " + members)
	}
	gjson.Parse(members).ForEach(func(path, value gjson.Result) bool {
		b = b.set(path.Str, value.Raw)
		return true
	})
	return b
}

func quote(text string) string {
	quoted, _ := json.Marshal(text) // a string always marshals
	return string(quoted)
}

func text(role, text string) wirecheck.Part {
	return wirecheck.Part{Role: role, Kind: wirecheck.TextPart, Text: text}
}

func system(words string) wirecheck.Part    { return text("system", words) }
func user(words string) wirecheck.Part      { return text("user", words) }
func assistant(words string) wirecheck.Part { return text("assistant", words) }

func image(url string) wirecheck.Part {
	return wirecheck.Part{Role: "user", Kind: wirecheck.ImagePart, Text: url}
}

func pdf(url string) wirecheck.Part {
	return wirecheck.Part{Role: "user", Kind: wirecheck.FilePart, Text: url}
}

func call(id, name, arguments string) wirecheck.Part {
	return wirecheck.Part{Role: "assistant", Kind: wirecheck.CallPart, ID: id, Name: name, Text: arguments}
}

func result(id, output string) wirecheck.Part {
	return wirecheck.Part{Role: "tool", Kind: wirecheck.ResultPart, ID: id, Text: output}
}

const (
	pngURL = "data:image/png;base64,QUJD"
	pdfURL = "data:application/pdf;base64,JVBERg=="
)

var historyField = by{"messages", "messages", "input"}

// request writes a conversation in the client's format.
func (r *rig) request(parts ...wirecheck.Part) body {
	b := body("{}")
	if r.client == messages && parts[0].Role == "system" {
		b, parts = b.set("system", quote(parts[0].Text)), parts[1:]
	}
	return r.extend(b, parts...)
}

func (r *rig) hi() body { return r.request(user("hi")) }

func (r *rig) extend(b body, parts ...wirecheck.Part) body {
	for _, p := range parts {
		b = map[string]func(body, wirecheck.Part) body{chat: chatPart, messages: messagesPart, responses: responsesPart}[r.client](b, p)
	}
	return b
}

// join adds an element to a list in the last turn if that turn has the role, or else in a new turn.
func (b body) join(role, list, element string) body {
	last := fmt.Sprintf("messages.%d", b.get("messages.#").Int()-1)
	if b.get(last+".role").Str != role || b.get(last+"."+list).Type == gjson.String {
		return b.set("messages.-1", fmt.Sprintf(`{"role":%q,%q:[%s]}`, role, list, element))
	}
	return b.set(last+"."+list+".-1", element)
}

func plainTurn(p wirecheck.Part) string {
	return fmt.Sprintf(`{"role":%q,"content":%s}`, p.Role, quote(p.Text))
}

func chatPart(b body, p wirecheck.Part) body {
	switch p.Kind {
	case wirecheck.CallPart:
		return b.join("assistant", "tool_calls", fmt.Sprintf(`{"id":%q,"type":"function","function":{"name":%q,"arguments":%s}}`, p.ID, p.Name, quote(p.Text)))
	case wirecheck.ResultPart:
		return b.set("messages.-1", fmt.Sprintf(`{"role":"tool","tool_call_id":%q,"content":%s}`, p.ID, quote(p.Text)))
	case wirecheck.ImagePart:
		return b.join("user", "content", fmt.Sprintf(`{"type":"image_url","image_url":{"url":%q}}`, p.Text))
	case wirecheck.FilePart:
		return b.join("user", "content", fmt.Sprintf(`{"type":"file","file":{"filename":"a.pdf","file_data":%q}}`, p.Text))
	default:
		return b.set("messages.-1", plainTurn(p))
	}
}

func messagesPart(b body, p wirecheck.Part) body {
	source := fmt.Sprintf(`{"type":"url","url":%q}`, p.Text)
	if mediaType, data, inline := strings.Cut(strings.TrimPrefix(p.Text, "data:"), ";base64,"); inline {
		source = fmt.Sprintf(`{"type":"base64","media_type":%q,"data":%q}`, mediaType, data)
	}
	switch p.Kind {
	case wirecheck.CallPart:
		return b.join("assistant", "content", fmt.Sprintf(`{"type":"tool_use","id":%q,"name":%q,"input":%s}`, p.ID, p.Name, p.Text))
	case wirecheck.ResultPart:
		return b.join("user", "content", fmt.Sprintf(`{"type":"tool_result","tool_use_id":%q,"content":%s}`, p.ID, quote(p.Text)))
	case wirecheck.ImagePart:
		return b.join("user", "content", `{"type":"image","source":`+source+`}`)
	case wirecheck.FilePart:
		return b.join("user", "content", `{"type":"document","source":`+source+`}`)
	default:
		return b.join(p.Role, "content", `{"type":"text","text":`+quote(p.Text)+`}`)
	}
}

func responsesPart(b body, p wirecheck.Part) body {
	item := plainTurn(p)
	switch p.Kind {
	case wirecheck.CallPart:
		item = fmt.Sprintf(`{"type":"function_call","call_id":%q,"name":%q,"arguments":%s}`, p.ID, p.Name, quote(p.Text))
	case wirecheck.ResultPart:
		item = fmt.Sprintf(`{"type":"function_call_output","call_id":%q,"output":%s}`, p.ID, quote(p.Text))
	case wirecheck.ImagePart:
		item = fmt.Sprintf(`{"role":"user","content":[{"type":"input_image","image_url":%q}]}`, p.Text)
	case wirecheck.FilePart:
		item = fmt.Sprintf(`{"role":"user","content":[{"type":"input_file","filename":"a.pdf","file_data":%q}]}`, p.Text)
	}
	return b.set("input.-1", item)
}

// next is the request that follows a reply: the reply as history, as the SDK would
// send it, and then a result for each call, or else another question.
func (r *rig) next(b body, got reply) body {
	for _, item := range got.replay {
		b = b.set(historyField.of(r.client)+".-1", item)
	}
	if len(got.Calls) == 0 {
		return r.extend(b, user("go on"))
	}
	for _, c := range got.Calls {
		b = r.extend(b, result(c.ID, "done"))
	}
	return b
}

// objectSchema is not in key order, and has an optional property.
const objectSchema = `{"type":"object","properties":{"z":{"type":"string"},"a":{"type":"integer"}}}`

const strictSchema = `{"type":"object","properties":{"z":{"type":"string"},"a":{"type":"integer"}},"required":["z","a"],"additionalProperties":false}`

func (r *rig) tools(b body, names ...string) body {
	for _, name := range names {
		b = b.set("tools.-1", fmt.Sprintf(by{
			`{"type":"function","function":{"name":%q,"description":"Does it.","parameters":%s}}`,
			`{"name":%q,"description":"Does it.","input_schema":%s}`,
			`{"type":"function","name":%q,"description":"Does it.","parameters":%s}`,
		}.of(r.client), name, objectSchema))
	}
	return b
}

// Settings, as each format spells them. They serve to write a request and to check one.
var (
	limitOf  = by{`{"max_tokens":%d}`, `{"max_tokens":%d}`, `{"max_output_tokens":%d}`}
	effortOf = by{
		`{"reasoning_effort":%q}`,
		`{"thinking.type":"adaptive","output_config.effort":%q}`,
		`{"reasoning.effort":%q}`,
	}
	forcing = by{
		`{"tool_choice":{"type":"function","function":{"name":%q}}}`,
		`{"tool_choice":{"type":"tool","name":%q}}`,
		`{"tool_choice":{"type":"function","name":%q}}`,
	}
	outputSchema = by{
		`{"response_format.type":"json_schema","response_format.json_schema.strict":true,"response_format.json_schema.schema":%s}`,
		`{"output_config.format":{"type":"json_schema","schema":%s}}`,
		`{"text.format.type":"json_schema","text.format.strict":true,"text.format.schema":%s}`,
	}
	schemaName = by{`{"response_format.json_schema.name":"n"}`, `{}`, `{"text.format.name":"n"}`}
	stopAt     = by{chat: `{"stop":[%q]}`, messages: `{"stop_sequences":[%q]}`}
)

// spell fills in a setting for a format.
func spell[T string | int](setting by, format string, value T) string {
	return fmt.Sprintf(setting.of(format), value)
}

func (r *rig) structured(b body, schema string) body {
	return b.with(spell(outputSchema, r.client, schema)).with(schemaName.of(r.client))
}
