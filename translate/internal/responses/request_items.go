package responses

import (
	"strings"

	"github.com/triglot-proxy/triglot/translate/internal/jsonbuf"
	"github.com/triglot-proxy/triglot/translate/internal/model"
	"github.com/triglot-proxy/triglot/translate/internal/openai"
	"github.com/triglot-proxy/triglot/translate/internal/outline"
)

// item is an item's members, whatever order they came in.
type item struct {
	kind, id, role, content, callID, name, namespace, arguments, summary, state, tools outline.Value
}

// read takes the members that matter, and reports whether there are others.
func (it *item) read(v outline.Value) (others bool) {
	for name, member := range v.Members() {
		switch name {
		case "type":
			it.kind = member
		case "id":
			it.id = member
		case "role":
			it.role = member
		case "content", "output":
			it.content = member
		case "call_id":
			it.callID = member
		case "name":
			it.name = member
		case "namespace":
			it.namespace = member
		case "arguments", "input":
			it.arguments = member
		case "summary":
			it.summary = member
		case "encrypted_content":
			it.state = member
		case "tools":
			it.tools = member
		case "status", "execution":
		default:
			others = true
		}
	}
	return others
}

var itemMembers = []string{
	"type", "id", "role", "content", "output", "call_id", "name", "namespace", "arguments", "input",
	"summary", "encrypted_content", "tools", "status", "execution",
}

// isReference allows for a reference with no type.
func (it *item) isReference() bool {
	return it.kind.Name() == "item_reference" || !it.kind.Given() && !it.role.Given() && it.id.Given()
}

// readItem returns the item's type.
func readItem(r *model.Reader, v outline.Value) (kind string) {
	var it item
	others := it.read(v)
	kind = it.kind.Name()
	switch {
	case it.isReference():
		r.References = append(r.References, it.id.Name())
	case kind == "message" || kind == "":
		usual := !others && (it.role.Name() == "user" || it.role.Name() == "assistant")
		if !usual && r.ReadForeignTurn("input", v) {
			return kind
		}
		r.ReadContent(readRole(r, v, it.role), it.content, readPart)
	case kind == "function_call":
		r.AddCall(it.call(r, model.Function), it.name, it.arguments)
	case kind == "custom_tool_call":
		r.AddCall(it.call(r, model.Freeform), it.name, it.arguments)
		r.Expect(it.arguments, outline.String)
	case kind == "function_call_output" || kind == "custom_tool_call_output":
		r.ReadResult(model.Block{ID: r.CallID(it.callID)}, it.content, readPart)
	case kind == "reasoning":
		readReasoning(r, v, &it)
	default:
		readRareItem(r, v, &it)
		return kind
	}
	if others {
		r.Rest("input", v, itemMembers...)
	}
	return kind
}

func (it *item) call(r *model.Reader, tool model.ToolKind) model.Block {
	r.AgentTools = r.AgentTools || tool != model.Function
	return model.Block{Tool: tool, ID: r.CallID(it.callID), Extra: it.namespace.Text()}
}

func readRole(r *model.Reader, message, role outline.Value) model.Role {
	switch role.Name() {
	case "user":
	case "assistant":
		return model.Assistant
	case "system":
		return model.System
	case "developer":
		r.DeveloperRoles = append(r.DeveloperRoles, role)
		return model.Developer
	default:
		return r.ReadOddRole("input", message)
	}
	return model.User
}

func readReasoning(r *model.Reader, v outline.Value, it *item) {
	parts, kind := it.summary, model.SealEncrypted
	if parts.Empty() && !it.content.Empty() {
		parts, kind = it.content, model.SealRaw
	}
	b, wrapped := model.ReasoningBlock(joinParts(&r.Arena, parts), r.String(it.state), kind, it.id.Text())
	if wrapped {
		r.Wrapped = append(r.Wrapped, v)
	}
	r.Add(b)
}

const partBreak = `\n\n`

// joinParts is the text of a list of reasoning parts.
func joinParts(arena *jsonbuf.Arena, parts outline.Value) jsonbuf.Escaped {
	joined, count := arena.Buf, 0
	for range parts.Elements() {
		count++
	}
	if count <= 1 {
		return parts.First().Get("text").Text()
	}
	for part := range parts.Elements() {
		if len(joined) > len(arena.Buf) {
			joined = joined.Add(partBreak)
		}
		joined = joined.Add(part.Get("text").Text())
	}
	return arena.Keep(joined)
}

func readRareItem(r *model.Reader, v outline.Value, it *item) {
	kind, byClient := it.kind.Name(), it.callID.Text() != ""
	switch {
	case kind == "additional_tools":
		r.AgentTools = true
		readTools(r, it.tools, outline.Value{})
	case kind == "tool_search_call" && byClient:
		call := it.call(r, model.ToolSearch)
		call.Name = model.ToolSearchName
		r.AddCall(call, it.name, it.arguments)
	case kind == "tool_search_output":
		readFoundTools(r, it, byClient)
	case kind == contextCompactionType && !it.state.Given(): // see readInput
	case kind == compactionType, kind == contextCompactionType,
		kind == "compaction_summary": // the ChatGPT backend's name for it
		readCompaction(r, it)
	case kind == "agent_message":
		r.AgentTools = true
		r.Note("input", kind)
		r.ReadContent(model.User, it.content, readPart)
	case strings.HasPrefix(kind, "input_"): // a part with no message around it
		r.NoteMalformed("input", kind)
		readPart(r, model.User, v)
	case kind == triggerType: // see readInput
	case kind == "configuration_update":
		r.ReadEffort(v.Get("reasoning").Get("effort"))
		readTextConfig(r, v.Get("text"))
		r.Note("input", kind)
		r.Rest("input", v, "type", "id", "reasoning", "text")
	case strings.HasSuffix(kind, "_call"), strings.HasSuffix(kind, "_call_output"), strings.HasPrefix(kind, "program"):
		r.AddText(model.Assistant, model.HostedNote(&r.Arena, v))
		r.Note("input", "hosted_call")
	default:
		r.ReadOtherItem("input", v)
	}
}

func readFoundTools(r *model.Reader, it *item, byClient bool) {
	first, firstTool := len(r.Blocks), len(r.Tools)
	r.AgentTools = true
	readTools(r, it.tools, outline.Value{})
	if !byClient {
		return
	}
	note := r.Arena.Buf.Add("Tools found, and now available:")
	for _, tool := range r.Tools[firstTool:] {
		note = note.Add(" ", tool.Name)
	}
	if len(r.Tools) == firstTool {
		note = note.Add(" none")
	}
	r.AddText(model.User, r.Arena.Keep(note))
	r.AddResult(model.Block{ID: it.callID.Text()}, first)
}

func readCompaction(r *model.Reader, it *item) {
	b := model.Block{Kind: model.Compaction, Seal: model.SealEncrypted, Text: r.String(it.state)}
	if e, wrapped := model.OpenEnvelope(b.Text); wrapped {
		b.Seal, b.Text, r.OwnItems = e.Kind, e.State, true
	}
	r.Add(b)
}

func readPart(r *model.Reader, role model.Role, part outline.Value) {
	switch kind := part.Get("type").Name(); kind {
	case "input_text", "output_text", "text":
		r.AddText(role, r.String(part.Get("text")))
		r.Rest("content", part, "type", "text", "logprobs")
	case "refusal":
		r.AddText(role, r.Required(part, kind))
		r.Note("content", kind)
	case "input_image":
		url := part.Get("image_url")
		r.Add(openai.Media(model.Image, role, r.String(url.Get("url").Or(url)), part.Get("detail").Text()))
		r.Rest("content", part, "type", "image_url", "file_id")
	case "input_file":
		source := r.String(part.Get("file_data").Or(part.Get("file_url")))
		r.Add(openai.Media(model.File, role, source, part.Get("filename").Text()))
		r.Rest("content", part, "type", "file_data", "file_url", "file_id", "filename")
	case "encrypted_content":
		readPayload(r, role, r.String(part.Get(kind)))
	default:
		r.ReadOtherPart(role, part)
	}
}

// readPayload reads what one Codex agent wrote to another. It is encrypted only
// if the sender's model was OpenAI's (openai/codex#33551).
func readPayload(r *model.Reader, role model.Role, payload jsonbuf.Escaped) {
	const cipherPrefix = "gAAAAA"
	if payload.HasPrefix(cipherPrefix) {
		r.Notes.AddUnknown("content", "encrypted_content")
		payload = "[This message is encrypted, and cannot be read here.]"
	} else {
		r.NoteIrregular("content", "encrypted_content")
	}
	r.AddText(role, payload)
}
