package responses

import (
	"cmp"
	"net/http"

	"github.com/triglot-proxy/triglot/sse"
	"github.com/triglot-proxy/triglot/translate/internal/jsonbuf"
	"github.com/triglot-proxy/triglot/translate/internal/model"
	"github.com/triglot-proxy/triglot/translate/internal/openai"
)

// Writer writes one reply. Each piece is one item, with at most one part.
type Writer struct {
	object object

	sequence     int
	keepAlives   int         // by which the numbers of passed events are moved on
	number       int         // of the item that is open, or else of the next
	place        jsonbuf.Buf // the members that say where in that item an event belongs, once one has
	partOpen     bool
	logprobsSent int
}

func (w *Writer) Start(request *model.Request) { w.object.start(request) }

func (w *Writer) Reset() {
	w.object.reset()
	*w = Writer{object: w.object, place: w.place.Emptied()}
}

// openEvent begins the event whose type is stem and suffix joined.
func (w *Writer) openEvent(dst jsonbuf.Buf, stem, suffix jsonbuf.Escaped) jsonbuf.Buf {
	return w.appendSequence(appendEventHead(dst, stem, suffix))
}

func appendEventHead(dst jsonbuf.Buf, stem, suffix jsonbuf.Escaped) jsonbuf.Buf {
	return dst.Add("event: ", stem, suffix, "\ndata: {\"type\":\"", stem, suffix, `","sequence_number":`)
}

func (w *Writer) appendSequence(dst jsonbuf.Buf) jsonbuf.Buf {
	w.sequence++
	return dst.Int(w.sequence - 1)
}

const closeEvent = "}\n\n"

// wording is how the events inside one kind of item are spelt.
type wording struct {
	part, text, textName, place jsonbuf.Escaped
	deltaHead                   jsonbuf.Raw // spelt once, since nearly every event is a delta
}

func newWording(part, text, textName, place jsonbuf.Escaped) wording {
	return wording{part, text, textName, place, appendEventHead(nil, text, ".delta").AsRaw()}
}

var (
	proseWordings = [...]wording{
		model.Text:    newWording("response.content_part", "response.output_text", "text", `,"content_index":0`),
		model.Refusal: newWording("response.content_part", "response.refusal", "refusal", `,"content_index":0`),
		model.Reasoning: newWording(
			"response.reasoning_summary_part", "response.reasoning_summary_text", "text", `,"summary_index":0`),
		model.Search: {},
	}
	callWordings = [...]wording{
		model.Function:   newWording("", "response.function_call_arguments", "arguments", ""),
		model.Freeform:   newWording("", "response.custom_tool_call_input", "input", ""),
		model.ToolSearch: {},
	}
)

func wordingOf(p *model.Piece) *wording {
	if p.Kind == model.Call {
		return &callWordings[p.Tool]
	}
	return &proseWordings[p.Kind]
}

func (w *Writer) openInner(dst jsonbuf.Buf, r *model.Reply, p *model.Piece, stem, suffix jsonbuf.Escaped) jsonbuf.Buf {
	return w.appendPlace(w.openEvent(dst, stem, suffix), r, p)
}

func (w *Writer) appendPlace(dst jsonbuf.Buf, r *model.Reply, p *model.Piece) jsonbuf.Buf {
	if len(w.place) == 0 {
		w.place = w.object.appendItemID(w.place.Add(`,"item_id":"`), r, p, w.number)
		w.place = w.place.Add(`","output_index":`).Int(w.number).Add(wordingOf(p).place)
	}
	return append(dst, w.place...)
}

func (w *Writer) appendItemEvent(dst jsonbuf.Buf, r *model.Reply, p *model.Piece, whole bool) jsonbuf.Buf {
	var suffix jsonbuf.Escaped = ".added"
	if whole {
		suffix = ".done"
	}
	dst = w.openEvent(dst, "response.output_item", suffix).Key("output_index").Int(w.number)
	return w.object.appendItem(dst.Key("item"), r, p, w.number, whole).Add(closeEvent)
}

func (w *Writer) Begin(dst jsonbuf.Buf, r *model.Reply) jsonbuf.Buf {
	for _, name := range [...]jsonbuf.Escaped{"created", "in_progress"} {
		dst = w.object.open(w.openEvent(dst, "response.", name).Key("response"), r, "in_progress")
		dst = w.object.closeUnfinished(dst.Add(`],"error":null`)).Add(closeEvent)
	}
	return dst
}

func (w *Writer) Open(dst jsonbuf.Buf, r *model.Reply, p *model.Piece) jsonbuf.Buf {
	return w.appendItemEvent(dst, r, p, false)
}

func (w *Writer) Delta(dst jsonbuf.Buf, r *model.Reply, p *model.Piece, text jsonbuf.Escaped) jsonbuf.Buf {
	words := wordingOf(p)
	if words.text == "" {
		return dst
	}
	if words.part != "" && !w.partOpen { // only now, since reasoning may have no text at all
		w.partOpen = true
		dst = appendPart(w.openInner(dst, r, p, words.part, ".added").Key("part"), p, false).Add(closeEvent)
	}
	dst = w.appendPlace(w.appendSequence(dst.Raw(words.deltaHead)), r, p).Raw(`,"delta":"`).Add(text)
	switch {
	case p.Kind != model.Text:
		return dst.Raw(`"` + closeEvent)
	case len(p.Logprobs) == w.logprobsSent:
		return dst.Raw(`","logprobs":[]` + closeEvent)
	}
	dst = dst.Add(`","logprobs":[`).Raw(p.LogprobsAfter(w.logprobsSent))
	w.logprobsSent = len(p.Logprobs)
	return dst.Add("]" + closeEvent)
}

func (w *Writer) Close(dst jsonbuf.Buf, r *model.Reply, p *model.Piece) jsonbuf.Buf {
	words := wordingOf(p)
	if !w.partOpen && (p.Kind == model.Text || p.Kind == model.Refusal) {
		dst = w.Delta(dst, r, p, "")
	}
	switch p.Kind {
	case model.Text:
		for i, c := range p.Citations {
			dst = w.openInner(dst, r, p, words.text, ".annotation.added").Key("annotation_index").Int(i)
			dst = appendAnnotation(dst.Key("annotation"), c).Add(closeEvent)
		}
	case model.Search:
		for _, stage := range [...]jsonbuf.Escaped{"in_progress", "searching", "completed"} {
			dst = w.openInner(dst, r, p, "response.web_search_call.", stage).Add(closeEvent)
		}
	}
	if words.text != "" && (w.partOpen || words.part == "") {
		dst = w.openInner(dst, r, p, words.text, ".done").Key(words.textName).Add(`"`, p.Text.AsEscaped(), `"`)
		if p.Kind == model.Text {
			dst = dst.Add(`,"logprobs":[`).Raw(p.Logprobs.AsRaw()).Add("]")
		} else if p.Tool == model.Function {
			dst = dst.Member("name", p.Name)
		}
		dst = dst.Add(closeEvent)
	}
	if w.partOpen {
		dst = appendPart(w.openInner(dst, r, p, words.part, ".done").Key("part"), p, true).Add(closeEvent)
	}
	dst = w.appendItemEvent(dst, r, p, true)
	w.number, w.place, w.partOpen, w.logprobsSent = w.number+1, w.place[:0], false, 0
	return dst
}

func (w *Writer) Finish(dst jsonbuf.Buf, r *model.Reply) jsonbuf.Buf {
	return w.Whole(w.openEvent(dst, "response.", statusOf(r.Stop.CutShort())).Key("response"), r).Add(closeEvent)
}

func (w *Writer) Whole(dst jsonbuf.Buf, r *model.Reply) jsonbuf.Buf {
	return w.object.appendFinished(dst, r)
}

// Fail writes both events, and the first in both its shapes: SDKs throw on the
// first, and Codex goes by the second.
func (w *Writer) Fail(dst jsonbuf.Buf, r *model.Reply, closed []model.Piece, e *model.Error) jsonbuf.Buf {
	code := failureCode(e)
	dst = w.openEvent(dst, "error", "").Member("code", jsonbuf.Encoded(code)).Add(`,"message":"`).Escape(e.Message)
	dst = dst.Add(`","param":`).StringOrNull(jsonbuf.Encoded(e.Param))
	dst = openai.AppendErrorObject(dst.Key("error"), e, code).Add(closeEvent)

	dst = w.object.open(w.openEvent(dst, "response.failed", "").Key("response"), r, "failed")
	dst = openai.AppendErrorObject(w.object.appendItems(dst, r, closed).Add(`],"error":`), e, code)
	return w.object.closeUnfinished(dst).Add(closeEvent)
}

// Record returns what there is to store of the reply.
func (w *Writer) Record() *Record { return &w.object.record }

// EchoSize is how much is kept of the request, to be repeated.
func (w *Writer) EchoSize() int { return len(w.object.echo) + len(w.object.bulk.Raw()) }

// failureCode tells Codex whether to retry. It gives up on server_is_overloaded.
func failureCode(e *model.Error) string {
	switch {
	case e.Overflow() || !e.Retryable():
		return cmp.Or(openai.ErrorCode(e), "invalid_prompt")
	case e.Status == http.StatusTooManyRequests:
		return "rate_limit_exceeded"
	}
	return "server_error"
}

// KeepAlive writes an event, since Codex ignores comments. Before the
// upstream's own response.created only a comment will do, since SDKs throw on
// any other first event.
func (w *Writer) KeepAlive(dst jsonbuf.Buf, begun bool) jsonbuf.Buf {
	if !begun {
		return sse.AppendComment(dst, "ping")
	}
	w.keepAlives++
	return w.openEvent(dst, "keepalive", "").Add(closeEvent)
}
