package messages

import (
	"strings"

	"github.com/triglot-proxy/triglot/translate/internal/jsonbuf"
	"github.com/triglot-proxy/triglot/translate/internal/model"
	"github.com/triglot-proxy/triglot/translate/internal/openai"
	"github.com/triglot-proxy/triglot/translate/internal/outline"
)

// block is a content block's members, whatever order they came in.
type block struct {
	kind, text, id, name, input, content, source, state, cache outline.Value
	failed                                                     bool
}

// readContent reads a string or a list of blocks, and says how many the list had.
func readContent(r *model.Reader, role model.Role, content outline.Value) (count int) {
	if content.Kind() != outline.Array {
		r.ReadContent(role, content, readPart)
		return 0
	}
	afterText := false
	for v := range content.Elements() {
		first := len(r.Blocks)
		isText := r.IsPart(role, v) && readBlock(r, role, v)
		// The model's text is split into blocks at each citation, even in mid-sentence.
		if isText && afterText && role == model.Assistant {
			r.Blocks[first].Joined = true
		}
		afterText = isText
		count++
	}
	return count
}

func readPart(r *model.Reader, role model.Role, v outline.Value) { readBlock(r, role, v) }

func (b *block) read(r *model.Reader, v outline.Value) {
	for name, member := range v.Members() {
		switch name {
		case "type":
			b.kind = member
		case "text", "thinking":
			b.text = member
		case "id", "tool_use_id":
			b.id = member
		case "name", "title", "tool_name":
			b.name = member
		case "input", "tool":
			b.input = member
		case "content":
			b.content = member
		case "source":
			b.source = member
		case "signature", "data":
			b.state = member
		case "cache_control":
			b.cache = member
		case "caller", "context", "server_name", "file_id", "mimeType":
		case "is_error":
			b.failed = b.failed || member.True()
		case "status":
			if member.Name() == "failed" {
				b.failed = true
			} else {
				r.Other("content", name, member)
			}
		case "citations":
			r.OwnItems = r.OwnItems || member.Raw().Contains(standIn)
			r.Other("content", name, member)
		default:
			r.Other("content", name, member)
		}
	}
}

func isOwnBlock(kind string) bool {
	switch kind {
	case "text", "tool_use", "tool_result", "thinking", "redacted_thinking", "image", "document",
		"search_result", "tool_reference", "browser_state", "compaction", "tool_addition", "tool_removal":
		return true
	}
	return strings.HasSuffix(kind, "_tool_use") || strings.HasSuffix(kind, "_tool_result")
}

func readBlock(r *model.Reader, role model.Role, v outline.Value) (isText bool) {
	kind := v.Get("type").Name()
	if !isOwnBlock(kind) {
		r.ReadOtherPart(role, v)
		return false
	}
	var b block
	b.read(r, v)
	first := len(r.Blocks)
	switch kind {
	case "text":
		r.AddText(role, r.String(b.text))
		isText = true
		if role == model.Assistant && jsonbuf.Blank(b.text.Text()) {
			r.Blank = append(r.Blank, v)
		}
	case "tool_use":
		if b.input.Kind() != outline.Object {
			r.NoteMalformed("", "call_arguments")
		}
		r.AddCall(model.Block{ID: r.CallID(b.id)}, b.name, b.input)
	case "tool_result":
		r.ReadResult(model.Block{ID: r.CallID(b.id), Failed: b.failed}, b.content, readPart)
		if b.failed {
			r.Note("content", "is_error")
		}
	case "thinking", "redacted_thinking":
		readThinking(r, v, &b)
	case "image":
		if !b.source.Given() && b.state.Given() { // as MCP has it
			r.NoteMalformed("content", kind)
			b.source = v
		}
		readSource(r, model.Block{Kind: model.Image, Role: role}, b.source)
	case "document":
		readDocument(r, role, v, &b)
	default:
		readRareBlock(r, role, v, &b)
	}
	if b.cache.Given() && len(r.Blocks) > first {
		r.Blocks[len(r.Blocks)-1].Cache = r.ReadCache(b.cache)
	}
	return isText
}

func readThinking(r *model.Reader, v outline.Value, b *block) {
	kind := model.SealSigned
	if b.kind.Name() != "thinking" {
		kind = model.SealRedacted
	} else if b.text.Empty() {
		kind = model.SealSignedNil
	}
	reasoning, wrapped := model.ReasoningBlock(r.String(b.text), r.String(b.state), kind, "")
	if wrapped {
		r.Wrapped = append(r.Wrapped, v)
	} else if reasoning.Seal == model.Unsealed {
		r.Unsigned = append(r.Unsigned, v)
	}
	r.Add(reasoning)
}

// readSource adds media. An upload is added with no data, which no target takes.
func readSource(r *model.Reader, media model.Block, source outline.Value) {
	r.Optional(source, outline.Object)
	if inline := source.Get("url").Or(source.Get("data")).Text(); inline.HasPrefix("data:") {
		r.NoteMalformed("content", "source")
		media = openai.Media(media.Kind, media.Role, inline, media.FileName())
	} else if url := source.Get("url"); url.Given() {
		media.Remote, media.Text = true, r.String(url)
	} else {
		media.Text = r.String(source.Get("data"))
		media.Extra = r.String(source.Get("media_type").Or(source.Get("mimeType")))
	}
	r.Add(media)
}

func readDocument(r *model.Reader, role model.Role, v outline.Value, b *block) {
	title, context := b.name.Text(), v.Get("context").Text()
	switch b.source.Get("type").Name() {
	case "text":
		r.AddText(role, model.Titled(title, b.source.Get("data").Text()))
	case "content":
		r.AddText(role, title)
		readContent(r, role, b.source.Get("content"))
	default:
		if title != "" && !strings.HasSuffix(strings.ToLower(string(title)), ".pdf") {
			title = r.Arena.Join(title, ".pdf")
		}
		readSource(r, model.Block{Kind: model.File, Role: role, Name: title}, b.source)
	}
	if context != "" {
		r.AddText(role, context)
	}
}

func readRareBlock(r *model.Reader, role model.Role, v outline.Value, b *block) {
	kind := b.kind.Name()
	switch kind {
	case "search_result":
		r.AddText(role, r.Arena.Join(b.name.Text(), " (", b.source.Text(), ")"))
		readContent(r, role, b.content)
	case "tool_reference":
		r.AddText(role, r.Arena.Join("The tool ", b.name.Text(), " is now available."))
	case "browser_state":
		r.AddText(role, model.HostedNote(&r.Arena, v))
	case "compaction":
		summary := model.Block{Kind: model.Compaction, Seal: model.SealSummary, Text: b.content.Text()}
		if summary.Text == "" {
			summary.Seal = model.SealUnknown
		}
		r.Add(summary)
	case "tool_addition":
		if definition := b.input.Get("definition"); definition.Kind() == outline.Object {
			readTool(r, definition)
		}
	case "tool_removal":
		r.AddTool(model.Tool{Name: b.input.Get("name").Text(), Removal: true})
	default: // a hosted tool's call or result
		r.OwnItems = r.OwnItems || b.id.Text().HasPrefix(searchIDPrefix)
		r.AddText(role, model.HostedNote(&r.Arena, v))
		kind = "server_tool_use"
	}
	r.Note("content", kind)
}
