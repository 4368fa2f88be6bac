package messages

import (
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/triglot-proxy/triglot/translate/internal/jsonbuf"
	"github.com/triglot-proxy/triglot/translate/internal/model"
	"github.com/triglot-proxy/triglot/translate/internal/openai"
	"github.com/triglot-proxy/triglot/translate/internal/outline"
	"github.com/triglot-proxy/triglot/translate/internal/wire"
	"github.com/triglot-proxy/triglot/translate/profile"
)

// vocabulary is what other formats' requests may borrow from this one.
var vocabulary = model.Vocabulary{
	Format:   wire.Messages,
	IsPart:   isCommonBlock,
	ReadPart: readPart,
}

// isCommonBlock leaves alone the images and documents that other servers spell in ways of their own.
func isCommonBlock(v outline.Value) bool {
	switch v.Get("type").Name() {
	case "tool_use", "tool_result", "thinking", "redacted_thinking":
		return true
	case "image":
		return v.Get("source").Given() || v.Get("mimeType").Given()
	case "document":
		return v.Get("source").Given()
	}
	return false
}

// ReadRequest fills r from r.Root.
func ReadRequest(r *model.Reader) *model.Error {
	messages := r.Root.Get("messages")
	if !messages.Given() {
		return model.MissingField(r.Root, "messages")
	}
	for name, v := range r.Root.Members() {
		readField(r, name, v)
	}
	readConfig(r, r.Root.Get("output_config"))
	var fleeting []int // blocks that last only until the user speaks again
	for message := range r.Objects(messages) {
		first := len(r.Blocks)
		role, expires := readMessage(r, message)
		if role == model.User {
			for _, i := range fleeting {
				r.Blocks[i].Text = ""
			}
			fleeting = fleeting[:0]
		}
		for i := first; expires && i < len(r.Blocks); i++ {
			fleeting = append(fleeting, i)
		}
		r.Prefill = role == model.Assistant
	}
	r.ForgetCompacted()
	applyRemovals(r)
	return nil
}

// applyRemovals takes out each tool that a later removal names.
func applyRemovals(r *model.Reader) {
	removed, kept := map[jsonbuf.Escaped]bool{}, len(r.Tools)
	for _, tool := range slices.Backward(r.Tools) {
		if tool.Removal {
			removed[tool.Name] = true
		} else if !removed[tool.Name] {
			kept--
			r.Tools[kept] = tool
		}
	}
	r.Tools = slices.Delete(r.Tools, 0, kept)
}

func readField(r *model.Reader, name string, v outline.Value) {
	switch name {
	case "model":
		r.Model = v.Text()
	case "stream":
		r.Stream = v.True()
	case "max_tokens":
		r.ReadLimit(v)
	case "stop_sequences":
		r.ReadStops(v)
	case "system":
		readSystem(r, v)
	case "tools":
		for tool := range r.Objects(v) {
			readTool(r, tool)
		}
	case "tool_choice":
		readChoice(r, v)
	case "thinking":
		r.ReadThinking(v)
	case "output_format":
		readOutput(r, v)
	case "cache_control":
		r.Cache = r.ReadCache(v)
	case "metadata":
		r.User = r.String(v.Get("user_id"))
		r.CacheKey = sessionOf(r.User)
		r.Rest(name, v, "user_id")
	}
}

// sessionOf finds the session in Claude Code's user id, which is JSON. It makes
// a cache key that holds still through one conversation.
func sessionOf(user jsonbuf.Escaped) jsonbuf.Escaped {
	if !user.HasPrefix("{") || len(user) > 1024 {
		return ""
	}
	return jsonbuf.Encoded(gjson.Get(jsonbuf.Decoded(user), "session_id").Str)
}

// billingLine begins Claude Code's system prompt. It differs between prompts,
// which would spoil another vendor's prefix cache.
const billingLine = "x-anthropic-billing-header"

func readSystem(r *model.Reader, v outline.Value) {
	readContent(r, model.System, v)
	for i := range r.Blocks {
		if b := &r.Blocks[i]; b.Text.HasPrefix(billingLine + ":") {
			_, rest, _ := strings.Cut(jsonbuf.Decoded(b.Text), "\n")
			b.Text = jsonbuf.Encoded(strings.TrimLeft(rest, "\r\n"))
			r.Note("system", billingLine)
		}
	}
}

func readConfig(r *model.Reader, v outline.Value) {
	if effort := v.Get("effort"); effort.Given() && r.Thought.Effort != profile.EffortNone {
		r.ReadEffort(effort)
		r.Note("output_config", "effort")
	}
	if format := v.Get("format"); format.Given() {
		readOutput(r, format)
	}
	r.Rest("output_config", v, "effort", "format")
}

func readOutput(r *model.Reader, v outline.Value) {
	if schema := v.Get("schema"); schema.Kind() == outline.Object {
		r.Output = model.Output{Kind: model.OutputSchema, Schema: schema, Strict: model.StrictIfAble}
	} else if !v.Empty() {
		r.Reject(v, "must have a schema")
	}
}

var choiceWords = [...]jsonbuf.Escaped{
	model.ChoiceAuto: "auto", model.ChoiceNone: "none", model.ChoiceRequired: "any", model.ChoiceNamed: "tool",
}

func readChoice(r *model.Reader, v outline.Value) {
	if v.Empty() {
		return
	}
	if kind := v.Get("type").Name(); kind == "function" || kind == "required" {
		r.NoteMalformed("", "tool_choice")
		openai.ReadChoice(r, v)
		return
	}
	mode := slices.Index(choiceWords[:], jsonbuf.Encoded(v.Get("type").Name()))
	if mode <= 0 {
		r.Reject(v, "must have the type auto, any, tool or none")
		return
	}
	r.Choice = model.Choice{
		Mode: model.ChoiceMode(mode), Name: v.Get("name").Text(), Serial: v.Get("disable_parallel_tool_use").True(),
	}
}

func readMessage(r *model.Reader, v outline.Value) (role model.Role, expires bool) {
	usual := v.Get("role").Name() == "user" || v.Get("role").Name() == "assistant" && !v.Get("tool_calls").Given()
	if !usual && r.ReadForeignTurn("messages", v) {
		return model.User, false
	}
	var content, roleName outline.Value
	for name, member := range v.Members() {
		switch name {
		case "role":
			roleName = member
		case "content":
			content = member
		case "output_config":
			readConfig(r, member)
		case "clear_at":
			expires = member.Name() == "next_user_message"
			if expires {
				r.Note("messages", name)
			}
		default:
			r.Other("messages", name, member)
		}
	}
	switch roleName.Name() {
	case "user":
	case "assistant":
		role = model.Assistant
	case "system":
		role = model.System
	default:
		role = r.ReadOddRole("messages", v)
	}
	wrapped, refused := len(r.Wrapped), len(r.Unsigned)+len(r.Blank)
	blocks := readContent(r, role, content)
	// A turn that would be left empty has to go as a whole.
	switch foreign := len(r.Wrapped) - wrapped; {
	case blocks == 0:
	case foreign == blocks:
		r.Wrapped = append(r.Wrapped, v)
	case foreign+len(r.Unsigned)+len(r.Blank)-refused == blocks:
		r.Unsigned = append(r.Unsigned, v)
	}
	return role, expires
}
