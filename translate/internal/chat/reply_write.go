package chat

import (
	"github.com/triglot-proxy/triglot/sse"
	"github.com/triglot-proxy/triglot/translate/internal/jsonbuf"
	"github.com/triglot-proxy/triglot/translate/internal/model"
	"github.com/triglot-proxy/triglot/translate/internal/openai"
)

// Writer writes replies.
type Writer struct{}

func (Writer) KeepsText() bool { return false }

func appendHead(dst jsonbuf.Buf, r *model.Reply, object jsonbuf.Escaped) jsonbuf.Buf {
	return dst.Add(`{"id":"chatcmpl-`, r.ID, `","object":"`, object, `","created":`).Int(r.Created).Add(`,"model":"`, r.Model, `","choices":[`)
}

func openChunk(dst jsonbuf.Buf, r *model.Reply) jsonbuf.Buf {
	return appendHead(dst.Add("data: "), r, "chat.completion.chunk")
}

func openDelta(dst jsonbuf.Buf, r *model.Reply) jsonbuf.Buf {
	return append(openChunk(dst, r), `{"index":0,"delta":{`...)
}

const closeDelta = "},\"finish_reason\":null}]}\n\n"

func (Writer) Begin(dst jsonbuf.Buf, r *model.Reply) jsonbuf.Buf {
	return openDelta(dst, r).Add(`"role":"assistant"`, closeDelta)
}

func (Writer) Open(dst jsonbuf.Buf, r *model.Reply, p *model.Piece) jsonbuf.Buf {
	switch {
	case p.Kind != model.Call:
		return dst
	case r.LegacyCalls:
		return appendCallBody(openDelta(dst, r).Key("function_call"), p, "").Add(closeDelta)
	}
	p.Number = r.Written
	r.Written++
	return appendCall(openDelta(dst, r).Add(`"tool_calls":[{"index":`).Int(p.Number), p, "").Add("]", closeDelta)
}

func callWords(p *model.Piece) (kind, textName jsonbuf.Escaped) {
	if p.Tool == model.Freeform {
		return "custom", "input"
	}
	return "function", "arguments"
}

// appendCall appends a call's members to an open object, and closes it.
func appendCall(dst jsonbuf.Buf, p *model.Piece, text jsonbuf.Escaped) jsonbuf.Buf {
	kind, _ := callWords(p)
	return appendCallBody(dst.Member("id", p.ID).Member("type", kind).Key(kind), p, text).Add("}")
}

func appendCallBody(dst jsonbuf.Buf, p *model.Piece, text jsonbuf.Escaped) jsonbuf.Buf {
	_, textName := callWords(p)
	return dst.Add(`{"name":"`, p.Name, `","`, textName, `":"`, text, `"}`)
}

var fieldOf = [...]jsonbuf.Escaped{model.Text: "content", model.Reasoning: "reasoning_content", model.Refusal: "refusal"}

func (Writer) Delta(dst jsonbuf.Buf, r *model.Reply, p *model.Piece, text jsonbuf.Escaped) jsonbuf.Buf {
	dst = openDelta(dst, r)
	switch {
	case p.Kind == model.Call && r.LegacyCalls:
		dst = dst.Add(`"function_call":{"arguments":"`, text, `"}`)
	case p.Kind == model.Call:
		kind, textName := callWords(p)
		dst = dst.Add(`"tool_calls":[{"index":`).Int(p.Number).Add(`,"`, kind, `":{"`, textName, `":"`, text, `"}}]`)
	case len(p.Logprobs) > p.LogprobsSent:
		return dst.Add(`"content":"`, text, `"},"logprobs":{"content":[`).Raw(p.NewLogprobs()).Add(`],"refusal":null`, closeDelta)
	default:
		dst = dst.Add(`"`, fieldOf[p.Kind], `":"`, text, `"`)
	}
	return append(dst, closeDelta...)
}

func (Writer) Close(dst jsonbuf.Buf, _ *model.Reply, _ *model.Piece) jsonbuf.Buf { return dst }

func (Writer) Finish(dst jsonbuf.Buf, r *model.Reply) jsonbuf.Buf {
	if cites(r) { // once and whole, since SDKs keep only the last value of this key
		dst = appendAnnotations(openDelta(dst, r), r).Add(closeDelta)
	}
	dst = openDelta(dst, r).Add(`},"finish_reason":"`, finishReason(r), `"}]`)
	if r.IncludeUsage {
		dst = openChunk(dst.Add("}\n\n"), r).Add("]")
	}
	return appendUsage(dst, r).Add("}\n\ndata: [DONE]\n\n")
}

func (Writer) Fail(dst jsonbuf.Buf, _ *model.Reply, _ []model.Piece, e *model.Error) jsonbuf.Buf {
	return openai.AppendError(dst.Add("data: "), e).Add("\n\n")
}

func (Writer) KeepAlive(dst jsonbuf.Buf, _ *model.Reply, _ bool) jsonbuf.Buf {
	return sse.AppendComment(dst, "ping")
}

func (Writer) Whole(dst jsonbuf.Buf, r *model.Reply) jsonbuf.Buf {
	dst = appendHead(dst, r, "chat.completion").Add(`{"index":0,"message":{"role":"assistant"`)
	for _, kind := range [...]model.Kind{model.Text, model.Reasoning, model.Refusal} {
		dst = appendProse(dst.Key(fieldOf[kind]), r, kind)
	}
	if cites(r) {
		dst = appendAnnotations(dst, r)
	}
	dst = appendLogprobs(appendWholeCalls(dst, r).Add(`},"logprobs":`), r)
	return appendUsage(dst.Add(`,"finish_reason":"`, finishReason(r), `"}]`), r).Add("}")
}

func appendProse(dst jsonbuf.Buf, r *model.Reply, kind model.Kind) jsonbuf.Buf {
	start := len(dst)
	dst = dst.Add(`"`)
	for i := range r.Pieces {
		if r.Pieces[i].Kind == kind {
			dst = append(dst, r.Pieces[i].Text...)
		}
	}
	// Content is null only beside something else; old applications expect a string.
	if len(dst) == start+1 && (kind != model.Text || r.Has(model.Call) || r.Has(model.Refusal)) {
		return dst[:start].Add("null")
	}
	return dst.Add(`"`)
}

func appendWholeCalls(dst jsonbuf.Buf, r *model.Reply) jsonbuf.Buf {
	opened := false
	for i := range r.Pieces {
		p := &r.Pieces[i]
		switch {
		case p.Kind != model.Call:
			continue
		case r.LegacyCalls:
			return appendCallBody(dst.Key("function_call"), p, p.Text.AsEscaped())
		case !opened:
			dst, opened = dst.Key("tool_calls").Add("["), true
		}
		dst = appendCall(dst.Comma().Add("{"), p, p.Text.AsEscaped())
	}
	if opened {
		dst = dst.Add("]")
	}
	return dst
}

func appendLogprobs(dst jsonbuf.Buf, r *model.Reply) jsonbuf.Buf {
	start := len(dst)
	dst = dst.Add(`{"content":[`)
	for i := range r.Pieces {
		if logprobs := r.Pieces[i].Logprobs; len(logprobs) > 0 {
			dst = append(dst.Comma(), logprobs...)
		}
	}
	if dst[len(dst)-1] == '[' {
		return dst[:start].Add("null")
	}
	return dst.Add(`],"refusal":null}`)
}

func cites(r *model.Reply) bool {
	for i := range r.Pieces {
		if len(r.Pieces[i].Citations) > 0 {
			return true
		}
	}
	return false
}

func appendAnnotations(dst jsonbuf.Buf, r *model.Reply) jsonbuf.Buf {
	dst = dst.Key("annotations").Add("[")
	for i := range r.Pieces {
		for _, c := range r.Pieces[i].Citations {
			dst = openai.AppendCitation(dst.Comma().Add(`{"type":"url_citation","url_citation":{`), c, r.Pieces[i].Start).Add("}}")
		}
	}
	return dst.Add("]")
}

func appendUsage(dst jsonbuf.Buf, r *model.Reply) jsonbuf.Buf {
	return openai.AppendUsage(dst.Key("usage"), r.Usage, inputTokens, outputTokens)
}

func finishReason(r *model.Reply) jsonbuf.Escaped {
	switch {
	case r.Stop == model.StopToolUse && r.LegacyCalls:
		return "function_call"
	case r.Stop == model.StopToolUse:
		return "tool_calls"
	case r.Stop == model.StopLength:
		return "length"
	case r.Stop == model.StopFiltered:
		return "content_filter"
	}
	return "stop"
}
