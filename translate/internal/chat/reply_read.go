package chat

import (
	"slices"

	"github.com/zeebo/xxh3"

	"github.com/triglot-proxy/triglot/translate/internal/event"
	"github.com/triglot-proxy/triglot/translate/internal/loss"
	"github.com/triglot-proxy/triglot/translate/internal/model"
	"github.com/triglot-proxy/triglot/translate/internal/openai"
	"github.com/triglot-proxy/triglot/translate/internal/outline"
)

// reader reads a reply. A whole one is read as a stream of a single chunk.
type reader struct {
	out    *event.Emitter
	status *event.Status

	calls     callTracker
	reasoning reasoningReader
	stop      model.Stop
	finished  bool     // a finish reason has come
	reported  []uint64 // hashes of unknown members
}

func (r *reader) Start(out *event.Emitter, status *event.Status) {
	r.calls.start(out, status)
	*r = reader{out: out, status: status, calls: r.calls, reported: r.reported[:0]}
	r.reasoning = reasoningReader{out: out, status: status}
}

func (r *reader) Whole(root outline.Value) {
	r.read(root, "message")
	if !root.Get("choices").First().Given() {
		r.status.Fail(model.BadGateway("the upstream's reply has no choices: it may not speak the chat format"))
	}
	r.finish()
}

func (r *reader) Frame(name string, root outline.Value) {
	if name == "error" {
		r.status.FailWith(root)
	}
	r.read(root, "delta")
}

func (r *reader) End(marked bool) {
	// Some servers leave out either the finish reason or the [DONE].
	if r.finished || marked && r.out.Generated() && !r.out.CallUnfinished() {
		r.finish()
	}
}

func (r *reader) finish() {
	r.reasoning.end()
	r.out.Finish(event.Ending{Stop: r.stop})
}

func (r *reader) read(root outline.Value, contentName string) {
	var choices outline.Value
	suspect := false
	for name, v := range root.Members() {
		switch name {
		case "model":
			r.status.SetModel(v)
		case "choices":
			choices = v
		case "usage", "x_groq":
			if v.Given() {
				r.readUsage(usageOf(root))
			}
		case "error", "base_resp":
			suspect = suspect || !v.Empty()
		case "citations":
			if !v.Empty() && !r.finished {
				r.status.Lose(name)
			}
		}
	}
	if (suspect || choices.Empty()) && model.IsErrorEnvelope(root) {
		r.status.FailWith(root)
	}
	for choice := range choices.Elements() {
		r.readChoice(root, choice, contentName)
	}
}

func usageOf(chunk outline.Value) outline.Value {
	return chunk.Get("usage").Or(chunk.Get("x_groq").Get("usage"))
}

func (r *reader) readUsage(v outline.Value) {
	if !v.Given() {
		return
	}
	u, total := openai.ReadUsage(v, inputTokens, outputTokens)
	if hidden := total - u.Input - u.Output; r.status.Usage.HidesReasoning && hidden > 0 {
		u.Output, u.Reasoning = u.Output+hidden, u.Reasoning+hidden
	}
	r.status.Usage.Set(u)
}

func (r *reader) readChoice(root, choice outline.Value, contentName string) {
	var content, reason, nativeReason, logprobs outline.Value
	first := true
	for name, v := range choice.Members() {
		switch name {
		case contentName:
			content = v
		case "index":
			first = v.Raw() == "0" || v.Int() == 0
		case "finish_reason":
			reason = v
		case "native_finish_reason": // OpenRouter
			nativeReason = v
		case "logprobs":
			logprobs = v.Get("content")
		case "usage": // Kimi
			r.readUsage(v)
		case "error": // OpenRouter
			if !v.Empty() {
				r.status.FailWith(root)
			}
		}
	}
	if content.Empty() && !r.out.Generated() { // some servers stream their whole reply as one chunk
		content = choice.Get("message")
		r.status.Mended = r.status.Mended || !content.Empty()
	}
	if !first {
		countChoice(&r.status.Usage, content)
	} else if content.Given() {
		r.readContent(content, logprobs)
	}
	if reason.Text() != "" {
		r.readFinishReason(reason.Name())
	}
	if reason.Text() == "stop" && nativeReason.Text() != "" { // a gateway says so for any reason that it does not know
		r.readFinishReason(nativeReason.Name())
	}
}

func (r *reader) readFinishReason(reason string) {
	r.finished = true
	switch reason {
	case "stop", "tool_calls":
	case "length":
		r.stop = model.StopLength
	case "content_filter":
		r.stop = model.StopFiltered
	default:
		r.stop = max(r.stop, r.status.ReadStop(reason))
	}
}

// countChoice adds a choice after the first to the estimate of the output.
func countChoice(usage *event.Meter, content outline.Value) {
	usage.Count(content.Get("content").Text())
	usage.Count(content.Get("reasoning_content").Or(content.Get("reasoning")).Or(content.Get("reasoning_text")).Text())
	for call := range content.Get("tool_calls").Elements() {
		usage.Count(call.Get("function").Get("arguments").Text())
	}
}

// readContent reads a delta or a message in the order in which a model writes,
// whatever the order of its members.
func (r *reader) readContent(content, logprobs outline.Value) {
	var text, refusal, calls, legacyCall, annotations, extra outline.Value
	var reasoning reasoningMembers
	for name, v := range content.Members() {
		switch name {
		case "content":
			text = v
		case "reasoning_content", "reasoning", "reasoning_text":
			reasoning.text = reasoning.text.Or(v)
		case "reasoning_details":
			reasoning.details = v
		case "thinking_blocks":
			reasoning.blocks = v
		case "reasoning_opaque":
			reasoning.opaque = v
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
			r.readUncarried(name, v)
		case "role", "name", "channel":
		default:
			r.readUnknown(name, v)
		}
	}
	calling := !calls.Empty() || len(r.calls.calls) > 0
	if reasoning != (reasoningMembers{}) {
		r.reasoning.read(&reasoning, calling)
	}
	if !text.Empty() || !calls.Empty() {
		r.reasoning.end()
	}
	if logprobs.Kind() == outline.Array && !logprobs.Empty() && text.Text() != "" {
		r.out.Annotate(event.Annotation{Logprobs: logprobs.Raw()})
	}
	r.readText(text)
	r.out.Prose(model.Refusal, refusal.Text())
	r.readAnnotations(annotations)
	if extra.Given() && calling {
		sealThought(r.out, extra)
	}
	for call := range calls.Elements() {
		r.calls.read(call)
	}
	if legacyCall.Given() {
		r.calls.readLegacy(legacyCall)
	}
}

func (r *reader) readUncarried(name string, v outline.Value) {
	r.status.Usage.Count(v.Get("transcript").Text())
	if !v.Empty() && (name != "audio" || !v.Get("data").Empty()) {
		r.status.Lose(name)
	}
}

// readUnknown reports a member that holds something. It is often in every delta, and a label is an allocation.
func (r *reader) readUnknown(name string, v outline.Value) {
	if !holdsSomething(v) || len(r.reported) == loss.MaxReported {
		return
	}
	if hash := xxh3.HashString(name); !slices.Contains(r.reported, hash) {
		r.reported = append(r.reported, hash)
		r.status.Lose(name)
	}
}

// holdsSomething rules out flags and numbers, and an object of nulls.
func holdsSomething(v outline.Value) bool {
	for _, member := range v.Members() {
		if !member.Empty() {
			return true
		}
	}
	return v.Kind()&(outline.String|outline.Array) != 0 && !v.Empty()
}

func (r *reader) readText(content outline.Value) {
	r.out.Prose(model.Text, content.Text())
	for part := range content.Elements() { // Mistral
		switch kind := part.Get("type").Name(); kind {
		case "text":
			r.out.Prose(model.Text, part.Get(kind).Text())
		case "thinking":
			r.out.Prose(model.Reasoning, appendThinking(nil, part.Get(kind)).AsEscaped())
		case "reasoning": // Databricks
			r.out.Prose(model.Reasoning, appendThinking(nil, part.Get("summary")).AsEscaped())
		default:
			r.status.Lose(kind)
		}
	}
	r.status.Mended = r.status.Mended || content.Kind() == outline.Array // clients expect a string
}

func (r *reader) readAnnotations(annotations outline.Value) {
	for annotation := range annotations.Elements() {
		if c := annotation.Get("url_citation"); c.Given() {
			r.out.Annotate(event.Annotation{Citation: openai.ReadCitation(c, 0)})
		} else {
			r.status.Lose("annotations")
		}
	}
}
