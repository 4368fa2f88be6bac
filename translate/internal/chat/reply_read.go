package chat

import (
	"strings"

	"github.com/triglot-proxy/triglot/translate/internal/hub"
	"github.com/triglot-proxy/triglot/translate/internal/model"
	"github.com/triglot-proxy/triglot/translate/internal/openai"
	"github.com/triglot-proxy/triglot/translate/internal/outline"
)

// Reader reads a reply. A whole one is read as a stream of a single chunk.
type Reader struct {
	calls    callTracker
	details  detailMerger
	finished bool // a finish reason has come
	passer   passer
}

func (r *Reader) Reset() {
	r.calls.reset()
	*r = Reader{calls: r.calls, passer: passer{r.passer.first.Emptied(), r.passer.usage.Emptied()}}
}

func (r *Reader) Whole(h *hub.Hub, root outline.Value) {
	c := r.read(h, root, "message")
	if !c.choices.First().Given() {
		h.Fail(model.BadGateway("the upstream's reply has no choices: it may not speak the chat format"))
	}
	r.finish(h)
	if h.Passes() {
		h.Out = h.Out.Raw(h.Edited(root, c.model))
	}
}

func (r *Reader) Event(h *hub.Hub, name string, root outline.Value) {
	if name == "error" {
		h.FailWith(root)
	}
	if c := r.read(h, root, "delta"); h.Passes() {
		r.passer.pass(h, h.Edited(root, c.model), c)
	}
}

func (r *Reader) End(h *hub.Hub, marked bool) {
	// Some servers leave out either the finish reason or the [DONE].
	if r.finished || marked && h.Generated() && !h.Unfinished() {
		if r.finish(h); h.Passes() {
			r.passer.end(h, r.finished)
		}
	}
}

func (r *Reader) finish(h *hub.Hub) {
	r.details.seal(h)
	h.Finish()
}

// chunk is what passing a chunk on needs to know of it.
type chunk struct {
	model, choices, usage outline.Value
	finishes              bool
}

func (r *Reader) read(h *hub.Hub, root outline.Value, contentName string) (c chunk) {
	for name, v := range root.Members() {
		switch name {
		case "model":
			c.model = v
			h.SetModel(v)
		case "choices":
			c.choices = v
		case "usage":
			c.usage = v.Or(c.usage)
		case "x_groq":
			c.usage = c.usage.Or(v.Get("usage"))
		case "error":
			if !v.Empty() {
				h.FailWith(root)
			}
		case "object":
			if v.Text() == "error" { // Mistral, older vLLM
				h.FailWith(root)
			}
		case "citations":
			if !v.Empty() && !r.finished {
				h.Lost(name)
			}
		}
	}
	readUsage(h, c.usage)
	for choice := range c.choices.Elements() {
		c.finishes = r.readChoice(h, root, choice, contentName) || c.finishes
	}
	return c
}

func readUsage(h *hub.Hub, v outline.Value) {
	if !v.Given() {
		return
	}
	u, total := openai.ReadUsage(v, inputTokens, outputTokens)
	if hidden := total - u.Input - u.Output; h.UsageOmitsReasoning && hidden > 0 {
		u.Output, u.Reasoning = u.Output+hidden, u.Reasoning+hidden
	}
	h.SetUsage(u)
}

func (r *Reader) readChoice(h *hub.Hub, root, choice outline.Value, contentName string) (finishes bool) {
	var content, reason, logprobs outline.Value
	first := true
	for name, v := range choice.Members() {
		switch name {
		case contentName:
			content = v
		case "index":
			first = v.Raw() == "0" || v.Int() == 0
		case "finish_reason":
			reason = v
		case "logprobs":
			logprobs = v.Get("content")
		case "usage": // Kimi
			readUsage(h, v)
		case "error": // OpenRouter
			if !v.Empty() {
				h.FailWith(root)
			}
		}
	}
	if content.Empty() && !h.Generated() { // some servers stream their whole reply as one chunk
		content = choice.Get("message")
	}
	if !first {
		countChoice(h, content)
	} else if content.Given() {
		r.readContent(h, content, logprobs)
	}
	if reason.Text() == "" {
		return false
	}
	r.finished = true
	switch word, _, _ := strings.Cut(strings.ToLower(reason.Name()), ":"); word { // Gemini adds a cause
	case "length", "model_length", "max_tokens", "model_context_window_exceeded":
		h.Reply.Stop = model.StopLength
	case "content_filter", "safety", "sensitive":
		h.Reply.Stop = model.StopFiltered
	case "error", "insufficient_system_resource", "network_error", "abort", "malformed_function_call", "function_call_filter":
		h.Fail(model.BadGateway("the upstream ended its reply with the finish reason " + word))
	}
	return true
}

// countChoice adds a choice after the first to the estimate of the output.
func countChoice(h *hub.Hub, content outline.Value) {
	h.Count(content.Get("content").Text())
	h.Count(content.Get("reasoning_content").Or(content.Get("reasoning")).Text())
	for call := range content.Get("tool_calls").Elements() {
		h.Count(call.Get("function").Get("arguments").Text())
	}
}

// readContent reads a delta or a message in the order in which a model writes,
// whatever the order of its members.
func (r *Reader) readContent(h *hub.Hub, content, logprobs outline.Value) {
	var text, reasoning, details, refusal, calls, legacyCall, annotations, extra outline.Value
	for name, v := range content.Members() {
		switch name {
		case "content":
			text = v
		case "reasoning_content", "reasoning":
			reasoning = reasoning.Or(v)
		case "reasoning_details":
			details = v
		case "refusal":
			refusal = v
		case "tool_calls":
			calls = v
		case "function_call":
			legacyCall = v
		case "annotations":
			annotations = v
		case "extra_content":
			extra = v
		case "executed_tools", "images", "audio":
			if h.Count(v.Get("transcript").Text()); !v.Empty() && (name != "audio" || !v.Get("data").Empty()) {
				h.Lost(name)
			}
		}
	}
	h.Prose(model.Reasoning, reasoning.Text())
	if details.Given() {
		r.details.add(h, details, reasoning.Text() == "")
	}
	if len(r.details.merged) > 0 && (!text.Empty() || !calls.Empty()) {
		r.details.seal(h)
	}
	if logprobs.Kind() == outline.Array && !logprobs.Empty() && text.Text() != "" {
		h.Logprobs(logprobs.Raw())
	}
	readText(h, text)
	h.Prose(model.Refusal, refusal.Text())
	readAnnotations(h, annotations)
	if extra.Given() && (!calls.Empty() || len(r.calls.calls) > 0) {
		sealThought(h, extra)
	}
	for call := range calls.Elements() {
		r.calls.read(h, call)
	}
	if legacyCall.Given() {
		r.calls.readLegacy(h, legacyCall)
	}
}

func readText(h *hub.Hub, content outline.Value) {
	h.Prose(model.Text, content.Text())
	for part := range content.Elements() { // Mistral
		switch kind := part.Get("type").Name(); kind {
		case "text":
			h.Prose(model.Text, part.Get(kind).Text())
		case "thinking":
			h.Prose(model.Reasoning, appendThinking(nil, part.Get(kind)).AsEscaped())
		default:
			h.Lost(kind)
		}
	}
}

func readAnnotations(h *hub.Hub, annotations outline.Value) {
	for annotation := range annotations.Elements() {
		if c := annotation.Get("url_citation"); c.Given() {
			h.Cite(c.Get("url").Text(), c.Get("title").Text(), c.Get("start_index").Int(), c.Get("end_index").Int())
		} else {
			h.Lost("annotations")
		}
	}
}

func sealThought(h *hub.Hub, extra outline.Value) {
	if signature := thoughtSignature(extra); signature != "" {
		h.Seal(model.SealThought, "", signature)
	}
}
