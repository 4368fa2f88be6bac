package model

import (
	"cmp"
	"strings"

	"github.com/triglot-proxy/triglot/translate/internal/jsonbuf"
	"github.com/triglot-proxy/triglot/translate/internal/loss"
	"github.com/triglot-proxy/triglot/translate/internal/outline"
)

var roleNames = map[string]string{
	"user": "user", "human": "user",
	"assistant": "assistant", "ai": "assistant", "model": "assistant", "bot": "assistant", "chatbot": "assistant",
	"system": "system", "developer": "developer",
	"tool": "tool", "function": "tool", "tool_result": "tool", "toolresult": "tool",
	"ipython": "tool", "observation": "tool",
}

// RoleName is the usual name of a role that may be in another letter case, or
// in the words of LangChain, Gemini or a chat template. It is "" for any other.
func RoleName(role outline.Value) string {
	return roleNames[strings.ToLower(strings.TrimSpace(role.Name()))]
}

// ReadOddRole reads the role of a turn that is no result, where it is not spelt
// as the format would have it.
func (r *Reader) ReadOddRole(scope string, turn outline.Value) Role {
	role := turn.Get("role")
	r.NoteMalformed(scope, "role")
	switch RoleName(role) {
	case "user":
	case "assistant":
		return Assistant
	case "system":
		return System
	case "developer":
		return Developer
	default:
		r.Required(turn, "role")
		r.Reject(role, "must be system, developer, user, assistant or tool")
	}
	return User
}

// ReadContent reads a turn's content: a string, a list of parts, or one part.
func (r *Reader) ReadContent(role Role, content outline.Value, readPart PartReader) {
	switch {
	case content.Kind() == outline.Array:
		for v := range content.Elements() {
			if r.IsPart(role, v) {
				readPart(r, role, v)
			}
		}
	case content.Get("type").Or(content.Get("text")).Text() != "":
		r.NoteMalformed("", "content")
		readPart(r, role, content)
	case r.Optional(content, outline.String|outline.Array):
		r.AddText(role, content.Text())
	}
}

// IsPart reports whether an element of a list is an object. It reads a bare string itself.
func (r *Reader) IsPart(role Role, v outline.Value) bool {
	if v.Kind()&(outline.String|outline.Null) == 0 {
		return r.Expect(v, outline.Object)
	}
	r.NoteMalformed("", "content")
	r.AddText(role, v.Text())
	return false
}

// ReadResult appends a result with its content. A tool's data that was not
// turned into a string becomes its JSON text.
func (r *Reader) ReadResult(result Block, content outline.Value, readPart PartReader) {
	first, outer := len(r.Blocks), r.inResult
	if isData(content) {
		r.NoteMalformed("", "content")
		r.AddText(User, r.jsonText(content))
	} else {
		r.inResult = true
		r.ReadContent(User, content, readPart)
		r.inResult = outer
	}
	if !outer { // a result inside another is just its content
		r.AddResult(result, first)
	}
}

func isData(content outline.Value) bool {
	for v := range content.Elements() {
		if v.Get("type").Text() == "" {
			return true
		}
	}
	if content.Kind() == outline.Object {
		return content.Get("type").Name() != "text" || content.Get("text").Text() == ""
	}
	return content.Kind()&(outline.Number|outline.Bool) != 0
}

func (r *Reader) jsonText(v outline.Value) jsonbuf.Escaped {
	return r.Arena.Keep(r.Arena.Buf.EscapeRaw(v.Raw()))
}

// ReadOtherPart reads a part of a kind that the format does not have.
func (r *Reader) ReadOtherPart(role Role, part outline.Value) {
	kind := part.Get("type").Name()
	switch {
	case r.noteListed("content", kind), r.readForeignPart(role, part):
	case r.inResult:
		r.Notes.AddRespelt("content", kind)
		r.AddText(role, r.Arena.Keep(appendData(r.Arena.Buf, part)))
	default:
		r.readAsText("content", role, part)
	}
}

// ReadOtherItem reads an item of a kind that the format does not have.
func (r *Reader) ReadOtherItem(scope string, item outline.Value) {
	role := User
	if RoleName(item.Get("role")) == "assistant" {
		role = Assistant
	}
	if !r.noteListed(scope, item.Get("type").Name()) {
		r.readAsText(scope, role, item)
	}
}

// noteListed reports whether the loss table drops or refuses that kind.
func (r *Reader) noteListed(scope, kind string) bool {
	known := loss.Find(r.Source, scope, kind)
	if known == nil || known.Feature.Toward(r.Source) < loss.Drop {
		return false
	}
	r.Notes.Add(known, "")
	return true
}

var textMembers = []string{"type", "role", "id", "text", "content", "message"}

// readAsText carries the text of an unknown part or item. One that has none is
// refused, since the model would answer without having seen it.
func (r *Reader) readAsText(scope string, role Role, v outline.Value) {
	kind, first := v.Get("type").Name(), len(r.Blocks)
	b := Block{Role: role}
	if role == Assistant && (strings.Contains(kind, "reasoning") || strings.Contains(kind, "thought")) {
		b.Kind = Reasoning
	}
	complete := r.addTexts(b, v)
	if complete && (len(r.Blocks) > first || v.Get("text").Kind() == outline.String) {
		r.Notes.AddRespelt(scope, kind)
		r.Rest(scope, v, textMembers...)
		return
	}
	r.Required(v, "type")
	if r.Notes.Refused == "" {
		r.Notes.Refused = loss.Label(scope, kind)
	}
}

// addTexts adds a block like b for each text in v, and reports whether every
// part of v had one.
func (r *Reader) addTexts(b Block, v outline.Value) (complete bool) {
	switch v.Kind() {
	case outline.String:
		b.Text = v.Text()
		if b.Text != "" {
			r.Add(b)
		}
		return true
	case outline.Array:
		for element := range v.Elements() {
			if !r.addTexts(b, element) {
				return false
			}
		}
		return true
	case outline.Object:
		for _, name := range [...]string{"text", "content", "message"} {
			if member := v.Get(name); member.Given() {
				complete = r.addTexts(b, member)
				if !complete {
					break
				}
			}
		}
	}
	return complete
}

// CallID reads the id of a call, which some clients count up as a number.
func (r *Reader) CallID(v outline.Value) jsonbuf.Escaped {
	if v.Kind() == outline.Number {
		r.NoteMalformed("", "call_id")
		return jsonbuf.Escaped(v.Raw())
	}
	return r.String(v)
}

// unnamedTool stands in for the name of a past call that a broken stream left without one.
const unnamedTool = "unnamed_tool"

// AddCall appends a past call. Its arguments are JSON, or a string that holds JSON.
func (r *Reader) AddCall(call Block, name, arguments outline.Value) {
	call.Kind, call.Role, call.Name, call.Text = Call, Assistant, cmp.Or(call.Name, r.String(name)), arguments.Text()
	if call.Name == "" {
		r.NoteMalformed("", "call_name")
		call.Name = unnamedTool
	}
	switch {
	case arguments.Kind() == outline.Object:
		call.Input = arguments.Raw()
	case arguments.Kind() != outline.String && !arguments.Empty():
		r.NoteMalformed("", "call_arguments")
		call.Text = r.jsonText(arguments)
	}
	r.Add(call)
}
