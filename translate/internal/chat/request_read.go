package chat

import (
	"cmp"

	"github.com/triglot-proxy/triglot/translate/internal/jsonbuf"
	"github.com/triglot-proxy/triglot/translate/internal/model"
	"github.com/triglot-proxy/triglot/translate/internal/openai"
	"github.com/triglot-proxy/triglot/translate/internal/outline"
	"github.com/triglot-proxy/triglot/translate/internal/wire"
	"github.com/triglot-proxy/triglot/translate/profile"
)

// vocabulary is what other formats' requests may borrow from this one.
var vocabulary = model.Vocabulary{
	Format: wire.Chat,
	IsPart: model.OfType("image_url", "file", "input_audio", "refusal"), ReadPart: readPart,
	Turn: model.Shape{Matches: isCallOrResult, Read: readMessage},
	Tool: model.Shape{Matches: model.OfType("function"), Read: readTool},
}

func isCallOrResult(v outline.Value) bool {
	return model.RoleName(v.Get("role")) == "tool" || !v.Get("tool_calls").Empty()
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
	if system := r.Root.Get("system"); !system.Empty() {
		r.Irregular = true
		r.ReadContent(model.System, system, readPart)
	}
	for message := range r.Objects(messages) {
		readMessage(r, message)
	}
	return nil
}

func readField(r *model.Reader, name string, v outline.Value) {
	switch name {
	case "max_tokens", "max_completion_tokens":
		r.ReadLimit(v)
	case "n":
		r.Choices = v.Int()
	case "stop":
		r.ReadStops(v)
	case "logprobs":
		r.Logprobs = v.True()
	case "tools":
		for tool := range r.Objects(v) {
			readTool(r, tool)
		}
	case "functions":
		for function := range r.Objects(v) {
			r.AddTool(openai.ReadTool(r, model.Function, function))
			r.LegacyCalls, r.Choice.Serial = true, true
		}
	case "function_call":
		openai.ReadChoice(r, v)
	case "web_search_options":
		if v.Given() {
			r.Note("", name)
			location := v.Get("user_location").Get("approximate")
			r.AddTool(model.Tool{Kind: model.WebSearch, Location: location})
		}
	case "response_format":
		openai.ReadOutput(r, v)
	case "verbosity":
		r.Verbosity = v.Text()
	case "reasoning_effort":
		r.ReadEffort(v)
	case "thinking":
		r.ReadThinking(v)
	case "reasoning":
		if !r.ReadSwitch(name, v) {
			readReasoningObject(r, v)
		}
	case "cache_control":
		r.Cache = r.ReadCache(v)
	default:
		openai.ReadField(r, name, v)
	}
}

// readReasoningObject reads OpenRouter's control, which many clients send to any server.
func readReasoningObject(r *model.Reader, v outline.Value) {
	r.ReadEffort(v.Get("effort"))
	r.Thought.Budget = max(r.Thought.Budget, v.Get("max_tokens").Int())
	r.Thought.Hidden = v.Get("exclude").True()
	if enabled := v.Get("enabled"); enabled.True() {
		r.Thought.Wanted = true
	} else if enabled.Given() {
		r.Thought.Effort = profile.EffortNone
	}
	r.Rest("reasoning", v, "effort", "max_tokens", "exclude", "enabled")
}

func readTool(r *model.Reader, v outline.Value) {
	kind, toolKind := v.Get("type").Name(), model.Function
	switch kind {
	case "", "function":
		kind = "function"
	case "custom":
		toolKind = model.Freeform
	default:
		r.OtherTool(kind)
		return
	}
	details := openai.Details(v, kind)
	tool := openai.ReadTool(r, toolKind, details)
	if details == v {
		r.NoteIrregular("tools", kind)
	} else {
		tool.Cache = cmp.Or(r.ReadCache(v.Get("cache_control")), tool.Cache)
		r.Rest("tools", v, "type", kind, "cache_control")
	}
	r.AddTool(tool)
}

// message is a chat message's members, whatever order they came in.
type message struct {
	role, content, name, callID, refusal, cache outline.Value
	calls, legacyCall, reasoning, details       outline.Value
	extra                                       outline.Value
	prefill                                     bool
}

func (m *message) read(r *model.Reader, v outline.Value) {
	for name, member := range v.Members() {
		switch name {
		case "role":
			m.role = member
		case "content":
			m.content = member
		case "tool_call_id", "tool_use_id", "call_id":
			m.callID = m.callID.Or(member)
		case "tool_calls":
			m.calls = member
		case "function_call":
			m.legacyCall = member
		case "name":
			m.name = member
		case "refusal":
			m.refusal = member
		case "reasoning_content", "reasoning":
			m.reasoning = m.reasoning.Or(member)
			if name == "reasoning_content" { // which some servers refuse, even empty
				r.Note("messages", name)
			}
		case "reasoning_details":
			m.details = member
		case "extra_content":
			m.extra = member
		case "cache_control":
			m.cache = member
		case "prefix", "partial":
			m.prefill = member.True()
		case "audio":
			r.Other("messages", name, member.Get("id"))
		default:
			r.Other("messages", name, member)
		}
	}
}

func readMessage(r *model.Reader, v outline.Value) {
	if !v.Get("role").Given() && r.ReadForeignTurn("messages", v) {
		return
	}
	var m message
	m.read(r, v)
	first := len(r.Blocks)
	switch m.role.Name() {
	case "user":
		readSpeech(r, model.User, &m)
	case "assistant":
		readAssistant(r, &m)
	case "system":
		readSpeech(r, model.System, &m)
	case "developer":
		r.DeveloperRoles = append(r.DeveloperRoles, m.role)
		readSpeech(r, model.Developer, &m)
	case "tool", "function":
		r.ReadResult(model.Block{ID: r.CallID(m.callID)}, m.content, readPart)
	default:
		readOddMessage(r, v, &m)
	}
	if mark := r.ReadCache(m.cache); mark != "" && len(r.Blocks) > first {
		r.Blocks[len(r.Blocks)-1].Cache = mark
	}
	r.Prefill = m.prefill
}

func readOddMessage(r *model.Reader, v outline.Value, m *message) {
	if model.RoleName(m.role) == "tool" {
		r.NoteMalformed("messages", "role")
		r.ReadResult(model.Block{ID: r.CallID(m.callID)}, m.content, readPart)
	} else if role := r.ReadOddRole("messages", v); role == model.Assistant {
		readAssistant(r, m)
	} else {
		readSpeech(r, role, m)
	}
}

// readSpeech reads a message's content, under its speaker's name if it has one.
func readSpeech(r *model.Reader, role model.Role, m *message) {
	first := len(r.Blocks)
	r.ReadContent(role, m.content, readPart)
	if name := m.name.Text(); name != "" {
		r.Note("messages", "name")
		for i := first; i < len(r.Blocks); i++ {
			if b := &r.Blocks[i]; b.Kind == model.Text && b.Text != "" {
				b.Text = r.Arena.Join(name, ": ", b.Text)
				break
			}
		}
	}
}

func readAssistant(r *model.Reader, m *message) {
	if text := m.reasoning.Text(); text != "" {
		r.Add(model.Block{Kind: model.Reasoning, Role: model.Assistant, Text: text})
	}
	if m.details.Kind() == outline.Array && !m.details.Empty() {
		addState(r, model.SealDetails, r.Arena.Keep(r.Arena.Buf.EscapeRaw(m.details.Raw())))
	}
	addState(r, model.SealThought, thoughtSignature(m.calls.First().Get("extra_content").Or(m.extra)))
	readSpeech(r, model.Assistant, m)
	readRefusal(r, m.refusal)
	for call := range r.Objects(m.calls) {
		readCall(r, call)
	}
	if m.legacyCall.Get("name").Text() != "" {
		r.AddCall(model.Block{}, m.legacyCall.Get("name"), m.legacyCall.Get("arguments"))
	}
}

func readCall(r *model.Reader, v outline.Value) {
	call, kind, arguments := model.Block{ID: r.CallID(v.Get("id"))}, "function", "arguments"
	if v.Get("type").Name() == "custom" {
		call.Tool, kind, arguments, r.AgentTools = model.Freeform, "custom", "input", true
	}
	details := openai.Details(v, kind)
	input := details.Get(arguments)
	if details == v {
		r.NoteMalformed("messages", "tool_calls")
		input = input.Or(v.Get("args")) // LangChain
	}
	if call.Tool == model.Freeform {
		r.Optional(input, outline.String)
	}
	r.AddCall(call, details.Get("name"), input)
}

func addState(r *model.Reader, kind model.SealKind, state jsonbuf.Escaped) {
	if state != "" {
		r.Add(model.Block{Kind: model.Reasoning, Role: model.Assistant, Seal: kind, Extra: state})
	}
}

func thoughtSignature(extra outline.Value) jsonbuf.Escaped {
	return extra.Get("google").Get("thought_signature").Text()
}

func readRefusal(r *model.Reader, v outline.Value) {
	if v.Text() != "" {
		r.Note("content", "refusal")
		r.AddText(model.Assistant, v.Text())
	}
}

func readPart(r *model.Reader, role model.Role, part outline.Value) {
	kind := part.Get("type").Name()
	body, b := part.Get(kind), model.Block{Role: role}
	switch kind {
	case "text":
		b.Text = r.String(body.Or(part.Get("content")))
	case "image_url":
		r.Other("content", "detail", body.Get("detail"))
		b = openai.Media(model.Image, role, r.String(body.Get("url").Or(body)), body.Get("detail").Text())
	case "file":
		b = openai.Media(model.File, role, r.String(body.Get("file_data")), body.Get("filename").Text())
	case "document_url", "file_url": // Mistral, Perplexity
		b = openai.Media(model.File, role, r.String(body.Get("url").Or(body)), "")
	case "input_audio":
		b.Kind, b.Text, b.Extra = model.Audio, body.Get("data").Text(), body.Get("format").Text()
	case "thinking": // Mistral
		b.Kind, b.Role, b.Text = model.Reasoning, model.Assistant, r.Arena.Keep(appendThinking(r.Arena.Buf, body))
	case "refusal":
		readRefusal(r, body)
		return
	default:
		r.ReadOtherPart(role, part)
		return
	}
	if b.IsMedia() {
		r.Note("content", kind)
	}
	b.Cache = r.ReadCache(part.Get("cache_control"))
	r.Rest("content", part, "type", kind, "cache_control")
	r.Add(b)
}

func appendThinking(dst jsonbuf.Buf, parts outline.Value) jsonbuf.Buf {
	dst = dst.Add(parts.Text())
	for part := range parts.Elements() {
		dst = dst.Add(part.Get("text").Text())
	}
	return dst
}
