package completions

import (
	"github.com/triglot-proxy/triglot/sse"
	"github.com/triglot-proxy/triglot/translate/internal/jsonbuf"
	"github.com/triglot-proxy/triglot/translate/internal/model"
	"github.com/triglot-proxy/triglot/translate/internal/openai"
)

// writer writes one reply. A chunk has the shape of a whole one.
type writer struct {
	model.TextOnly
	includeUsage bool        // in a chunk of its own
	echo         jsonbuf.Buf // the prompt, if the reply is to begin with it
}

func (w *writer) Start(request *model.Request) {
	w.includeUsage = request.IncludeUsage
	if request.Root.Get("echo").True() {
		w.echo = model.AppendText(w.echo, request.Blocks)
	}
}

func (w *writer) Reset() { *w = writer{echo: w.echo.Emptied()} }

func openObject(dst jsonbuf.Buf, r *model.Reply) jsonbuf.Buf {
	dst = dst.Add(`{"id":"cmpl-`, r.ID, `","object":"text_completion","created":`).Int(r.Created)
	return dst.Add(`,"model":"`, r.Model, `","choices":[`)
}

// The text goes between these two, and the finish reason after them.
const (
	openChoice  = `{"text":"`
	closeChoice = `","index":0,"logprobs":null,"finish_reason":`
)

func appendChunk(dst jsonbuf.Buf, r *model.Reply, text jsonbuf.Escaped) jsonbuf.Buf {
	return openObject(dst.Add("data: "), r).Add(openChoice, text, closeChoice, "null}]}\n\n")
}

func (w *writer) Begin(dst jsonbuf.Buf, r *model.Reply) jsonbuf.Buf {
	return appendChunk(dst, r, w.echo.AsEscaped())
}

func (w *writer) Delta(dst jsonbuf.Buf, r *model.Reply, p *model.Piece, text jsonbuf.Escaped) jsonbuf.Buf {
	if !p.Speaks() {
		return dst
	}
	return appendChunk(dst, r, text)
}

func (w *writer) Finish(dst jsonbuf.Buf, r *model.Reply) jsonbuf.Buf {
	dst = openObject(dst.Add("data: "), r).Add(openChoice, closeChoice, `"`, finishReason(r), `"}]`)
	if w.includeUsage {
		dst = openObject(dst.Add("}\n\ndata: "), r).Add("]")
	}
	return appendUsage(dst, r).Add("}\n\ndata: [DONE]\n\n")
}

func (w *writer) Fail(dst jsonbuf.Buf, _ *model.Reply, _ []model.Piece, e *model.Error) jsonbuf.Buf {
	return openai.AppendError(dst.Add("data: "), e).Add("\n\n")
}

func (w *writer) KeepAlive(dst jsonbuf.Buf, _ bool) jsonbuf.Buf {
	return sse.AppendComment(dst, "ping")
}

func (w *writer) Whole(dst jsonbuf.Buf, r *model.Reply) jsonbuf.Buf {
	dst = r.AppendSpeech(openObject(dst, r).Add(openChoice, w.echo.AsEscaped()))
	return appendUsage(dst.Add(closeChoice, `"`, finishReason(r), `"}]`), r).Add("}")
}

func appendUsage(dst jsonbuf.Buf, r *model.Reply) jsonbuf.Buf {
	return openai.AppendUsage(dst.Key("usage"), r.Usage, "prompt_tokens", "completion_tokens")
}

func finishReason(r *model.Reply) jsonbuf.Escaped {
	switch r.Stop {
	case model.StopLength:
		return "length"
	case model.StopFiltered:
		return "content_filter"
	}
	return "stop"
}
