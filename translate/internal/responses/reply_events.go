package responses

import (
	"cmp"
	"net/http"

	"github.com/triglot-proxy/triglot/sse"
	"github.com/triglot-proxy/triglot/translate/internal/jsonbuf"
	"github.com/triglot-proxy/triglot/translate/internal/model"
	"github.com/triglot-proxy/triglot/translate/internal/openai"
)

// Writer writes replies. Each piece is one item, with at most one part.
type Writer struct{}

func (Writer) KeepsText() bool { return true }

// openEvent begins the event whose type is stem and suffix joined.
func openEvent(dst jsonbuf.Buf, r *model.Reply, stem, suffix jsonbuf.Escaped) jsonbuf.Buf {
	r.Sequence++
	return dst.Add("event: ", stem, suffix, "\ndata: {\"type\":\"", stem, suffix, `","sequence_number":`).Int(r.Sequence - 1)
}

const closeEvent = "}\n\n"

// wording is how the events inside one kind of item are spelt.
type wording struct{ part, text, textName, place jsonbuf.Escaped }

var (
	proseWordings = [...]wording{
		model.Text:      {"response.content_part", "response.output_text", "text", `,"content_index":0`},
		model.Refusal:   {"response.content_part", "response.refusal", "refusal", `,"content_index":0`},
		model.Reasoning: {"response.reasoning_summary_part", "response.reasoning_summary_text", "text", `,"summary_index":0`},
		model.Search:    {},
	}
	callWordings = [...]wording{
		model.Function:   {text: "response.function_call_arguments", textName: "arguments"},
		model.Freeform:   {text: "response.custom_tool_call_input", textName: "input"},
		model.ToolSearch: {},
	}
)

func wordingOf(p *model.Piece) *wording {
	if p.Kind == model.Call {
		return &callWordings[p.Tool]
	}
	return &proseWordings[p.Kind]
}

func openInner(dst jsonbuf.Buf, r *model.Reply, p *model.Piece, stem, suffix jsonbuf.Escaped) jsonbuf.Buf {
	dst = appendItemID(openEvent(dst, r, stem, suffix).Add(`,"item_id":"`), r, p)
	return dst.Add(`","output_index":`).Int(p.Number).Add(wordingOf(p).place)
}

func appendItemEvent(dst jsonbuf.Buf, r *model.Reply, p *model.Piece, suffix jsonbuf.Escaped, whole bool) jsonbuf.Buf {
	dst = openEvent(dst, r, "response.output_item", suffix).Key("output_index").Int(p.Number)
	return appendItem(dst.Key("item"), r, p, whole).Add(closeEvent)
}

func (Writer) Begin(dst jsonbuf.Buf, r *model.Reply) jsonbuf.Buf {
	for _, name := range [...]jsonbuf.Escaped{"created", "in_progress"} {
		dst = openResponse(openEvent(dst, r, "response.", name).Key("response"), r, "in_progress")
		dst = closeUnfinished(dst.Add(`],"error":null`), r).Add(closeEvent)
	}
	return dst
}

func (Writer) Open(dst jsonbuf.Buf, r *model.Reply, p *model.Piece) jsonbuf.Buf {
	p.Number = r.Written
	r.Written++
	return appendItemEvent(dst, r, p, ".added", false)
}

func (Writer) Delta(dst jsonbuf.Buf, r *model.Reply, p *model.Piece, text jsonbuf.Escaped) jsonbuf.Buf {
	w := wordingOf(p)
	if w.text == "" {
		return dst
	}
	if w.part != "" && !p.PartOpen { // only now, since reasoning may have no text at all
		p.PartOpen = true
		dst = appendPart(openInner(dst, r, p, w.part, ".added").Key("part"), p, false).Add(closeEvent)
	}
	if dst = openInner(dst, r, p, w.text, ".delta").Add(`,"delta":"`, text); p.Kind == model.Text {
		return dst.Add(`","logprobs":[`).Raw(p.NewLogprobs()).Add("]" + closeEvent)
	}
	return dst.Add(`"` + closeEvent)
}

func (w Writer) Close(dst jsonbuf.Buf, r *model.Reply, p *model.Piece) jsonbuf.Buf {
	words := wordingOf(p)
	if !p.PartOpen && (p.Kind == model.Text || p.Kind == model.Refusal) {
		dst = w.Delta(dst, r, p, "")
	}
	switch p.Kind {
	case model.Text:
		for i, c := range p.Citations {
			dst = openInner(dst, r, p, words.text, ".annotation.added").Key("annotation_index").Int(i)
			dst = appendAnnotation(dst.Key("annotation"), c).Add(closeEvent)
		}
	case model.Search:
		for _, stage := range [...]jsonbuf.Escaped{"in_progress", "searching", "completed"} {
			dst = openInner(dst, r, p, "response.web_search_call.", stage).Add(closeEvent)
		}
	}
	if words.text != "" && (p.PartOpen || words.part == "") {
		dst = openInner(dst, r, p, words.text, ".done").Key(words.textName).Add(`"`, p.Text.AsEscaped(), `"`)
		if p.Kind == model.Text {
			dst = dst.Add(`,"logprobs":[`).Raw(p.Logprobs.AsRaw()).Add("]")
		} else if p.Tool == model.Function {
			dst = dst.Member("name", p.Name)
		}
		dst = dst.Add(closeEvent)
	}
	if p.PartOpen {
		dst = appendPart(openInner(dst, r, p, words.part, ".done").Key("part"), p, true).Add(closeEvent)
	}
	return appendItemEvent(dst, r, p, ".done", true)
}

func (w Writer) Finish(dst jsonbuf.Buf, r *model.Reply) jsonbuf.Buf {
	return w.Whole(openEvent(dst, r, "response.", statusOf(r.Stop.CutShort())).Key("response"), r).Add(closeEvent)
}

// Fail writes both events, and the first in both its shapes: SDKs throw on the
// first, and Codex goes by the second.
func (Writer) Fail(dst jsonbuf.Buf, r *model.Reply, written []model.Piece, e *model.Error) jsonbuf.Buf {
	code, message := failureCode(e), jsonbuf.Encoded(e.Message)
	dst = openEvent(dst, r, "error", "").Member("code", jsonbuf.Encoded(code)).Add(`,"message":"`, message, `","param":`).StringOrNull(jsonbuf.Encoded(e.Param))
	dst = openai.AppendErrorObject(dst.Key("error"), e, code).Add(closeEvent)

	dst = appendItems(openResponse(openEvent(dst, r, "response.failed", "").Key("response"), r, "failed"), r, written)
	return closeUnfinished(openai.AppendErrorObject(dst.Add(`],"error":`), e, code), r).Add(closeEvent)
}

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
func (Writer) KeepAlive(dst jsonbuf.Buf, r *model.Reply, begun bool) jsonbuf.Buf {
	if !begun {
		return sse.AppendComment(dst, "ping")
	}
	r.KeepAlives++
	return openEvent(dst, r, "keepalive", "").Add(closeEvent)
}
