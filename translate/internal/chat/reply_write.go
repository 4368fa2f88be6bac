package chat

import (
	"slices"

	"github.com/triglot-proxy/triglot/sse"
	"github.com/triglot-proxy/triglot/translate/internal/jsonbuf"
	"github.com/triglot-proxy/triglot/translate/internal/model"
	"github.com/triglot-proxy/triglot/translate/internal/openai"
)

// Writer writes one reply.
type Writer struct {
	includeUsage bool // in a chunk of its own
	legacyCalls  bool

	head         jsonbuf.Buf // what every chunk begins with
	calls        int         // how many have been opened
	logprobsSent int
	signature    jsonbuf.Escaped // for the next call
}

func (w *Writer) Start(request *model.Request) {
	w.includeUsage, w.legacyCalls = request.IncludeUsage, request.LegacyCalls
}

func (w *Writer) Reset() { *w = Writer{head: w.head.Emptied()} }

const (
	idPrefix    = "chatcmpl-"
	chunkObject = "chat.completion.chunk"
	closeDelta  = "},\"finish_reason\":null}]}\n\n"
)

func appendHead(dst jsonbuf.Buf, idStart, idEnd, object jsonbuf.Escaped) jsonbuf.Buf {
	return dst.Add(`{"id":"`, idStart, idEnd, `","object":"`, object, `"`)
}

func appendModel(dst jsonbuf.Buf, created int, name jsonbuf.Escaped) jsonbuf.Buf {
	return dst.Add(`,"created":`).Int(created).Add(`,"model":"`, name, `","choices":[`)
}

func (w *Writer) openDelta(dst jsonbuf.Buf) jsonbuf.Buf {
	return append(append(dst, w.head...), `{"index":0,"delta":{`...)
}

func (w *Writer) Begin(dst jsonbuf.Buf, r *model.Reply) jsonbuf.Buf {
	w.head = appendModel(appendHead(w.head[:0].Add("data: "), idPrefix, r.ID, chunkObject), r.Created, r.Model)
	return w.openDelta(dst).Add(`"role":"assistant"`, closeDelta)
}

func (w *Writer) Open(dst jsonbuf.Buf, _ *model.Reply, p *model.Piece) jsonbuf.Buf {
	w.logprobsSent = 0
	switch {
	case p.Kind != model.Call:
		return dst
	case w.legacyCalls:
		return appendCallBody(w.openDelta(dst).Key("function_call"), p, "").Add(closeDelta)
	}
	dst = w.openDelta(dst).Add(`"tool_calls":[{"index":`).Int(w.calls)
	w.calls++
	return w.appendCall(dst, p, "").Add("]", closeDelta)
}

func callWords(p *model.Piece) (kind, textName jsonbuf.Escaped) {
	if p.Tool == model.Freeform {
		return "custom", "input"
	}
	return "function", "arguments"
}

// appendCall appends a call's members to an open object, and closes it.
func (w *Writer) appendCall(dst jsonbuf.Buf, p *model.Piece, text jsonbuf.Escaped) jsonbuf.Buf {
	kind, _ := callWords(p)
	dst = appendCallBody(dst.Member("id", p.ID).Member("type", kind).Key(kind), p, text)
	if w.signature != "" {
		dst, w.signature = appendThoughtSignature(dst, w.signature), ""
	}
	return dst.Add("}")
}

func appendCallBody(dst jsonbuf.Buf, p *model.Piece, text jsonbuf.Escaped) jsonbuf.Buf {
	_, textName := callWords(p)
	return dst.Add(`{"name":"`, p.Name, `","`, textName, `":"`, text, `"}`)
}

var fieldOf = [...]jsonbuf.Escaped{
	model.Text: "content", model.Reasoning: "reasoning_content", model.Refusal: "refusal",
}

func (w *Writer) Delta(dst jsonbuf.Buf, _ *model.Reply, p *model.Piece, text jsonbuf.Escaped) jsonbuf.Buf {
	dst = w.openDelta(dst)
	switch {
	case p.Kind == model.Call && w.legacyCalls:
		dst = dst.Add(`"function_call":{"arguments":"`, text, `"}`)
	case p.Kind == model.Call:
		kind, textName := callWords(p)
		dst = dst.Add(`"tool_calls":[{"index":`).Int(w.calls - 1)
		dst = dst.Add(`,"`, kind, `":{"`, textName, `":"`, text, `"}}]`)
	case len(p.Logprobs) > w.logprobsSent:
		dst = dst.Add(`"content":"`, text, `"},"logprobs":{"content":[`).Raw(p.LogprobsAfter(w.logprobsSent))
		w.logprobsSent = len(p.Logprobs)
		return dst.Add(`],"refusal":null`, closeDelta)
	default:
		dst = dst.Add(`"`, fieldOf[p.Kind], `":"`, text, `"`)
	}
	return append(dst, closeDelta...)
}

// Close hands a chat server's own reasoning state to the client, in the field that it came in.
func (w *Writer) Close(dst jsonbuf.Buf, _ *model.Reply, p *model.Piece) jsonbuf.Buf {
	switch p.Seal.Kind {
	case model.SealThought:
		w.signature = p.Seal.State
	case model.SealDetails:
		return w.openDelta(dst).Key("reasoning_details").Compact(detailsOf(p)).Add(closeDelta)
	}
	return dst
}

func detailsOf(p *model.Piece) jsonbuf.Raw { return jsonbuf.Raw(jsonbuf.Decoded(p.Seal.State)) }

func (w *Writer) Finish(dst jsonbuf.Buf, r *model.Reply) jsonbuf.Buf {
	if cites(r) { // once and whole, since SDKs keep only the last value of this key
		dst = appendAnnotations(w.openDelta(dst), r).Add(closeDelta)
	}
	dst = w.openDelta(dst).Add(`},"finish_reason":"`, w.finishReason(r), `"}]`)
	if w.includeUsage {
		dst = dst.Add("}\n\n").Raw(w.head.AsRaw()).Add("]")
	}
	return appendUsage(dst, r).Add("}\n\ndata: [DONE]\n\n")
}

func (w *Writer) Fail(dst jsonbuf.Buf, _ *model.Reply, _ []model.Piece, e *model.Error) jsonbuf.Buf {
	return openai.AppendError(dst.Add("data: "), e).Add("\n\n")
}

func (w *Writer) KeepAlive(dst jsonbuf.Buf, _ bool) jsonbuf.Buf {
	return sse.AppendComment(dst, "ping")
}

func (w *Writer) Whole(dst jsonbuf.Buf, r *model.Reply) jsonbuf.Buf {
	dst = appendModel(appendHead(dst, idPrefix, r.ID, "chat.completion"), r.Created, r.Model)
	dst = dst.Add(`{"index":0,"message":{"role":"assistant"`)
	for _, kind := range [...]model.Kind{model.Text, model.Reasoning, model.Refusal} {
		dst = appendProse(dst.Key(fieldOf[kind]), r, kind)
	}
	if cites(r) {
		dst = appendAnnotations(dst, r)
	}
	if i := slices.IndexFunc(r.Pieces, func(p model.Piece) bool { return p.Seal.Kind == model.SealDetails }); i >= 0 {
		dst = dst.RawMember("reasoning_details", detailsOf(&r.Pieces[i]))
	}
	dst = appendLogprobs(w.appendWholeCalls(dst, r).Add(`},"logprobs":`), r)
	return appendUsage(dst.Add(`,"finish_reason":"`, w.finishReason(r), `"}]`), r).Add("}")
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

func (w *Writer) appendWholeCalls(dst jsonbuf.Buf, r *model.Reply) jsonbuf.Buf {
	opened := false
	for i := range r.Pieces {
		p := &r.Pieces[i]
		switch {
		case p.Seal.Kind == model.SealThought:
			w.signature = p.Seal.State
			continue
		case p.Kind != model.Call:
			continue
		case w.legacyCalls:
			return appendCallBody(dst.Key("function_call"), p, p.Text.AsEscaped())
		case !opened:
			dst, opened = dst.Key("tool_calls").Add("["), true
		}
		dst = w.appendCall(dst.Comma().Add("{"), p, p.Text.AsEscaped())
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
			dst = dst.Comma().Add(`{"type":"url_citation","url_citation":{`)
			dst = openai.AppendCitation(dst, c, r.Pieces[i].Offset).Add("}}")
		}
	}
	return dst.Add("]")
}

func appendUsage(dst jsonbuf.Buf, r *model.Reply) jsonbuf.Buf {
	return openai.AppendUsage(dst.Key("usage"), r.Usage, inputTokens, outputTokens)
}

func (w *Writer) finishReason(r *model.Reply) jsonbuf.Escaped {
	switch {
	case r.Stop == model.StopToolUse && w.legacyCalls:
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
