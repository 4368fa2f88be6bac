// Package openai holds the shapes that Chat Completions and Responses share.
package openai

import (
	"cmp"
	"encoding/base64"
	"net/url"
	"strings"
	"unicode/utf8"

	"github.com/triglot-proxy/triglot/translate/internal/jsonbuf"
	"github.com/triglot-proxy/triglot/translate/internal/loss"
	"github.com/triglot-proxy/triglot/translate/internal/model"
	"github.com/triglot-proxy/triglot/translate/internal/outline"
)

// ReadField reads a top-level field that both formats spell alike.
func ReadField(r *model.Reader, name string, v outline.Value) {
	switch name {
	case "model":
		r.Model = v.Text()
	case "stream":
		r.Stream = v.True()
	case "stream_options":
		r.IncludeUsage = v.Get("include_usage").True()
		r.Rest(name, v, "include_usage")
	case "tool_choice":
		ReadChoice(r, v)
	case "parallel_tool_calls":
		r.Choice.Serial = r.Choice.Serial || v.Raw() == "false"
	case "prompt_cache_key":
		r.CacheKey = v.Text()
	case "user", "safety_identifier":
		if v.Text() != "" && (r.User == "" || name != "user") {
			r.User = v.Text()
		}
	case "moderation":
		if v.Raw().Contains(`"block"`) {
			r.Note(name, "policy")
		}
	}
}

// Details returns the object that holds a tool's or a format's settings. Chat
// nests them under the type's own name, and Responses does not.
func Details(v outline.Value, kind string) outline.Value {
	if nested := v.Get(kind); nested.Kind() == outline.Object {
		return nested
	}
	return v
}

var choiceModes = map[string]model.ChoiceMode{
	"auto": model.ChoiceAuto, "none": model.ChoiceNone, "required": model.ChoiceRequired,
	"any": model.ChoiceRequired, // Mistral's word
}

// ReadChoice reads tool_choice, or the function_call that came before it.
func ReadChoice(r *model.Reader, v outline.Value) {
	c := &r.Choice
	switch kind := v.Get("type").Name(); {
	case v.Empty():
	case v.Kind() == outline.String:
		c.Mode = choiceModes[v.Name()]
		if c.Mode == model.ChoiceUnsaid {
			r.Reject(v, "must be auto, none, required or an object")
		}
	case kind == "allowed_tools":
		r.Note("tool_choice", kind)
		details := Details(v, kind)
		c.Mode, c.Allowed = max(model.ChoiceAuto, choiceModes[details.Get("mode").Name()]), []jsonbuf.Escaped{}
		for tool := range r.Objects(details.Get("tools")) {
			c.Allowed = append(c.Allowed, chosenName(tool))
		}
	case choiceModes[kind] != model.ChoiceUnsaid:
		r.NoteMalformed("", "tool_choice")
		c.Mode = choiceModes[kind]
	default:
		if kind == "tool" {
			r.NoteMalformed("", "tool_choice")
		}
		c.Mode, c.Name, c.Namespace = model.ChoiceNamed, chosenName(v), v.Get("namespace").Text()
	}
	c.Serial = c.Serial || v.Get("disable_parallel_tool_use").True()
}

// chosenName is the tool that a choice points at. A hosted one goes by its type.
func chosenName(v outline.Value) jsonbuf.Escaped {
	kind := v.Get("type")
	if strings.HasPrefix(kind.Name(), "web_search") {
		return "web_search"
	}
	return Details(v, cmp.Or(kind.Name(), "function")).Get("name").Or(kind).Text()
}

// ReadTool reads the settings of a function or a freeform tool.
func ReadTool(r *model.Reader, kind model.ToolKind, details outline.Value) model.Tool {
	if details.Get("input_schema").Given() {
		r.NoteIrregular("tools", "input_schema")
		kind = model.Function // which is what "custom" means beside it
	}
	tool := model.Tool{Kind: kind}
	for name, v := range details.Members() {
		switch name {
		case "type", "execution":
		case "cache_control":
			tool.Cache = r.ReadCache(v)
		case "format":
			grammar := Details(v, "grammar")
			tool.Syntax, tool.Grammar = grammar.Get("syntax").Text(), grammar.Get("definition").Text()
		default:
			r.ReadToolField(&tool, name, v)
		}
	}
	if kind == model.ToolSearch {
		tool.Name = model.ToolSearchName
	} else if tool.Name == "" {
		r.Required(details, "name")
	}
	r.AgentTools = r.AgentTools || kind != model.Function
	return tool
}

// ReadOutput reads a structured-output format.
func ReadOutput(r *model.Reader, v outline.Value) {
	switch kind := v.Get("type").Name(); {
	case v.Empty(), kind == "text":
	case kind == "json_object":
		r.Output.Kind = model.OutputJSON
	case kind == "json_schema":
		details := Details(v, kind)
		r.Output = model.Output{
			Kind: model.OutputSchema, Schema: details.Get("schema"),
			Name: details.Get("name").Text(), Description: details.Get("description").Text(),
		}
		if r.Output.Description != "" {
			r.Notes.Add(loss.OutputAbout.NameIn(r.Source), "")
		}
		if details.Get("strict").True() {
			r.Output.Strict = model.Strict
		}
		if !r.Optional(r.Output.Schema, outline.Object) {
			r.Output.Kind = model.OutputJSON
		}
	default:
		r.Reject(v, "must have the type text, json_object or json_schema")
	}
}

const pdfType = "application/pdf"

// Media makes a block from a URL, a data URL, or bare base64.
func Media(kind model.Kind, role model.Role, source, name jsonbuf.Escaped) model.Block {
	b := model.Block{Kind: kind, Role: role, Name: name, Text: source}
	if len(source) < 5 || !strings.EqualFold(string(source[:5]), "data:") {
		switch {
		case kind == model.Image:
			b.Extra = bareImageType(source)
		case !strings.Contains(string(source[:min(len(source), 16)]), ":"):
			b.Extra = pdfType
		}
		b.Remote = b.Extra == ""
		return b
	}
	header, data, _ := strings.Cut(string(source[5:]), ",")
	header = strings.ToLower(jsonbuf.Decoded(jsonbuf.Escaped(header)))
	mediaType, _, _ := strings.Cut(header, ";")
	if mediaType == "image/jpg" {
		mediaType = "image/jpeg"
	}
	b.Text, b.Extra = jsonbuf.Escaped(data), jsonbuf.Encoded(mediaType)
	if encoded := strings.HasSuffix(header, ";base64"); kind == model.File && strings.HasPrefix(mediaType, "text/") {
		return textFile(b, encoded)
	} else if !encoded {
		b.Text, b.Extra, b.Remote = source, "", true
	}
	return b
}

// bareImageType is the type of an image that is given as base64 with no data URL around it, or "".
func bareImageType(source jsonbuf.Escaped) jsonbuf.Escaped {
	for _, known := range [...][2]jsonbuf.Escaped{
		{"iVBORw0KGgo", "image/png"}, {"/9j/", "image/jpeg"}, {"R0lGOD", "image/gif"}, {"UklGR", "image/webp"},
	} {
		if source.HasPrefix(known[0]) {
			return known[1]
		}
	}
	return ""
}

// textFile turns a text file into text, which every format takes.
func textFile(file model.Block, encoded bool) model.Block {
	text, err := url.PathUnescape(jsonbuf.Decoded(file.Text))
	if encoded && err == nil {
		var plain []byte
		plain, err = base64.StdEncoding.DecodeString(text)
		text = jsonbuf.View(plain)
	}
	if err != nil || !utf8.ValidString(text) {
		return file
	}
	return model.Block{Role: file.Role, Text: model.Titled(file.Name, jsonbuf.Encoded(text))}
}

// ReadUsage reads token counts, given the format's words for the two sides.
func ReadUsage(v outline.Value, inputName, outputName string) (u model.Usage, total int) {
	for name, count := range v.Members() {
		switch side, details := strings.CutSuffix(name, "_details"); {
		case side == inputName && details:
			u.CacheRead = max(u.CacheRead, count.Get("cached_tokens").Count())
			u.CacheWrite = count.Get("cache_write_tokens").Count()
		case side == outputName && details:
			u.Reasoning = count.Get("reasoning_tokens").Count()
		case name == inputName:
			u.Input = count.Count()
		case name == outputName:
			u.Output = count.Count()
		case name == "total_tokens":
			total = count.Count()
		case name == "prompt_cache_hit_tokens", name == "num_cached_tokens", name == "cached_tokens":
			// DeepSeek, Mistral, Kimi
			u.CacheRead = max(u.CacheRead, count.Count())
		}
	}
	if u.Reasoning > 0 && total == u.Input+u.Output+u.Reasoning { // xAI counts reasoning beside the output
		u.Output += u.Reasoning
	}
	return u, total
}

// ReadCitation reads a url_citation, moved on by offset.
func ReadCitation(v outline.Value, offset int) model.Citation {
	return model.Citation{
		URL: v.Get("url").Text(), Title: v.Get("title").Text(),
		Start: offset + v.Get("start_index").Int(), End: offset + v.Get("end_index").Int(),
	}
}
