package complete

import (
	"cmp"

	"github.com/triglot-proxy/triglot/translate/internal/jsonbuf"
	"github.com/triglot-proxy/triglot/translate/internal/messages"
	"github.com/triglot-proxy/triglot/translate/internal/model"
)

// firstVersion is the API's version whose events have no names, and each hold all of the text so far.
const firstVersion = "2023-01-01"

// writer writes one reply. An event has the shape of a whole one.
type writer struct {
	model.TextOnly
	cumulative bool
	text       jsonbuf.Buf // so far, if cumulative
}

func (w *writer) Start(request *model.Request) { w.cumulative = request.Version == firstVersion }

func (w *writer) Reset() { *w = writer{text: w.text.Emptied()} }

func (w *writer) Begin(dst jsonbuf.Buf, _ *model.Reply) jsonbuf.Buf { return w.KeepAlive(dst, true) }

func (w *writer) KeepAlive(dst jsonbuf.Buf, _ bool) jsonbuf.Buf {
	return dst.Add("event: ping\ndata: {\"type\":\"ping\"}\n\n")
}

func openObject(dst jsonbuf.Buf, r *model.Reply) jsonbuf.Buf {
	return dst.Add(`{"type":"completion","id":"compl_`, r.ID, `","model":"`, r.Model, `","completion":"`)
}

// openEvent appends an event up to the end of its text.
func (w *writer) openEvent(dst jsonbuf.Buf, r *model.Reply, text jsonbuf.Escaped) jsonbuf.Buf {
	if !w.cumulative {
		return openObject(dst.Add("event: completion\ndata: "), r).Add(text)
	}
	w.text = w.text.Add(text)
	return openObject(dst.Add("data: "), r).Add(w.text.AsEscaped())
}

func (w *writer) Delta(dst jsonbuf.Buf, r *model.Reply, p *model.Piece, text jsonbuf.Escaped) jsonbuf.Buf {
	if !p.Speaks() {
		return dst
	}
	return w.openEvent(dst, r, text).Add(`","stop_reason":null,"stop":null}`, "\n\n")
}

func (w *writer) Finish(dst jsonbuf.Buf, r *model.Reply) jsonbuf.Buf {
	dst = closeObject(w.openEvent(dst, r, ""), r).Add("\n\n")
	if w.cumulative {
		dst = dst.Add("data: [DONE]\n\n")
	}
	return dst
}

func (w *writer) Fail(dst jsonbuf.Buf, _ *model.Reply, _ []model.Piece, e *model.Error) jsonbuf.Buf {
	return messages.AppendError(dst.Add("event: error\ndata: "), e).Add("\n\n")
}

func (w *writer) Whole(dst jsonbuf.Buf, r *model.Reply) jsonbuf.Buf {
	return closeObject(r.AppendSpeech(openObject(dst, r)), r)
}

// closeObject takes the end of a turn for the Human's next one, as the API did.
func closeObject(dst jsonbuf.Buf, r *model.Reply) jsonbuf.Buf {
	switch r.Stop {
	case model.StopLength:
		return dst.Add(`","stop_reason":"max_tokens","stop":null}`)
	case model.StopFiltered:
		return dst.Add(`","stop_reason":"refusal","stop":null}`)
	}
	return dst.Add(`","stop_reason":"stop_sequence","stop":"`, cmp.Or(r.StopSequence, `\n\nHuman:`), `"}`)
}
