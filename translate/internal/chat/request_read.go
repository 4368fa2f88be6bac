package chat

import (
	"github.com/triglot-proxy/triglot/translate/internal/jsonbuf"
	"github.com/triglot-proxy/triglot/translate/internal/model"
	"github.com/triglot-proxy/triglot/translate/internal/openai"
	"github.com/triglot-proxy/triglot/translate/internal/outline"
	"github.com/triglot-proxy/triglot/translate/profile"
)

// ReadRequest fills r from r.Root.
func ReadRequest(r *model.Request) *model.Error {
	messages := r.Root.Get("messages")
	if !messages.Given() {
		return model.MissingField(r.Root, "messages")
	}
	for name, v := range r.Root.Members() {
		readField(r, name, v)
	}
	for message := range r.Objects(messages) {
		readMessage(r, message)
	}
	return nil
}

func readField(r *model.Request, name string, v outline.Value) {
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
			r.Tools = append(r.Tools, openai.ReadTool(r, model.Function, function))
			r.LegacyCalls, r.Choice.Serial = true, true
		}
	case "function_call":
		openai.ReadChoice(r, v)
	case "web_search_options":
		if v.Given() {
			r.Note("", name)
			location := v.Get("user_location").Get("approximate")
			r.Tools = append(r.Tools, model.Tool{Kind: model.WebSearch, Location: location})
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
		readReasoningObject(r, v)
	case "cache_control":
		r.Cache = r.ReadCache(v)
	default:
		openai.ReadField(r, name, v)
	}
}

// readReasoningObject reads OpenRouter's control, which many clients send to any server.
func readReasoningObject(r *model.Request, v outline.Value) {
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

func readTool(r *model.Request, v outline.Value) {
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
	if details != v {
		tool.Cache = r.ReadCache(v.Get("cache_control"))
		r.Rest("tools", v, "type", kind, "cache_control")
	}
	r.Tools = append(r.Tools, tool)
}

// message is a chat message's members, whatever order they came in.
type message struct {
	role, content, name, callID, refusal, cache outline.Value
	calls, legacyCall, reasoning, details       outline.Value
	extra                                       outline.Value
	prefill                                     bool
}

func (m *message) read(r *model.Request, v outline.Value) {
	for name, member := range v.Members() {
		switch name {
		case "role":
			m.role = member
		case "content":
			m.content = member
		case "tool_call_id":
			m.callID = member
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

func readMessage(r *model.Request, v outline.Value) {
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
		readContent(r, model.User, m.content)
		r.AddResult(model.Block{ID: r.String(m.callID)}, first)
	default:
		r.Required(v, "role")
		r.Reject(m.role, "must be system, developer, user, assistant, tool or function")
	}
	if mark := r.ReadCache(m.cache); mark != "" && len(r.Blocks) > first {
		r.Blocks[len(r.Blocks)-1].Cache = mark
	}
	r.Prefill = m.prefill
}

// readSpeech reads a message's content, under its speaker's name if it has one.
func readSpeech(r *model.Request, role model.Role, m *message) {
	first := len(r.Blocks)
	readContent(r, role, m.content)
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

func readAssistant(r *model.Request, m *message) {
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
		if custom := call.Get("custom"); call.Get("type").Name() == "custom" {
			r.AgentTools = true
			r.Add(model.Block{
				Kind: model.Call, Role: model.Assistant, Tool: model.Freeform,
				ID: r.String(call.Get("id")), Name: r.Required(custom, "name"), Text: r.String(custom.Get("input")),
			})
		} else if function := call.Get("function"); function.Kind() == outline.Object {
			readFunctionCall(r, r.String(call.Get("id")), function)
		} else {
			r.Reject(call, "must have a function")
		}
	}
	if m.legacyCall.Get("name").Text() != "" {
		readFunctionCall(r, "", m.legacyCall)
	}
}

func addState(r *model.Request, kind model.SealKind, state jsonbuf.Escaped) {
	if state != "" {
		r.Add(model.Block{Kind: model.Reasoning, Role: model.Assistant, Seal: kind, Extra: state})
	}
}

func thoughtSignature(extra outline.Value) jsonbuf.Escaped {
	return extra.Get("google").Get("thought_signature").Text()
}

func readFunctionCall(r *model.Request, id jsonbuf.Escaped, function outline.Value) {
	r.Add(openai.ReadCall(r, model.Block{ID: id, Name: r.Required(function, "name")}, function.Get("arguments")))
}

func readRefusal(r *model.Request, v outline.Value) {
	if v.Text() != "" {
		r.Note("content", "refusal")
		r.AddText(model.Assistant, v.Text())
	}
}

func readContent(r *model.Request, role model.Role, content outline.Value) {
	switch {
	case !r.Optional(content, outline.String|outline.Array):
	case content.Kind() == outline.String:
		r.AddText(role, content.Text())
	default:
		for part := range r.Objects(content) {
			readPart(r, role, part)
		}
	}
}

func readPart(r *model.Request, role model.Role, part outline.Value) {
	kind := jsonbuf.Decoded(r.Required(part, "type"))
	body, b := part.Get(kind), model.Block{Role: role}
	switch kind {
	case "text":
		b.Text = r.Required(part, kind)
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
		b = model.Block{Kind: model.Reasoning, Role: model.Assistant, Text: r.Arena.Keep(appendThinking(r.Arena.Buf, body))}
	case "refusal":
		readRefusal(r, body)
		return
	default:
		r.OtherPart("content", kind)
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
