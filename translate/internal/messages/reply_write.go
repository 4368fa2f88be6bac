package messages

import (
	"github.com/triglot-proxy/triglot/translate/internal/jsonbuf"
	"github.com/triglot-proxy/triglot/translate/internal/model"
	"github.com/triglot-proxy/triglot/translate/internal/outline"
)

// Writer writes one reply.
type Writer struct {
	index   int // of the block that is open, or else of the next
	scratch outline.Doc
}

// searchIDPrefix marks a web search that another vendor ran.
const searchIDPrefix = "srvtoolu_triglot"

func (w *Writer) Start(*model.Request) {}

func (w *Writer) Reset() {
	w.index = 0
	w.scratch.Reset()
}

func openEvent(dst jsonbuf.Buf, name jsonbuf.Escaped) jsonbuf.Buf {
	return dst.Add("event: ", name, "\ndata: {\"type\":\"", name, `"`)
}

const closeEvent = "}\n\n"

// Members that the SDKs type as always there.
const (
	noDetails     = `,"stop_details":null,"container":null`
	noDiagnostics = `,"diagnostics":null`
)

func openMessage(dst jsonbuf.Buf, r *model.Reply) jsonbuf.Buf {
	return dst.Add(`{"id":"msg_`, r.ID, `","type":"message","role":"assistant","model":"`, r.Model, `","content":[`)
}

func (w *Writer) Begin(dst jsonbuf.Buf, r *model.Reply) jsonbuf.Buf {
	dst = openMessage(openEvent(dst, "message_start").Key("message"), r)
	dst = dst.Add(`],"stop_reason":null,"stop_sequence":null`, noDetails, noDiagnostics)
	return appendUsage(dst, r.Usage).Add("}", closeEvent)
}

func (w *Writer) openBlockEvent(dst jsonbuf.Buf) jsonbuf.Buf {
	return openEvent(dst, "content_block_start").Key("index").Int(w.index).Key("content_block")
}

func (w *Writer) openDelta(dst jsonbuf.Buf) jsonbuf.Buf {
	return append(dst, "event: content_block_delta\ndata: {\"type\":\"content_block_delta\",\"index\":"...).Int(w.index)
}

func (w *Writer) closeBlock(dst jsonbuf.Buf) jsonbuf.Buf {
	w.index++
	return openEvent(dst, "content_block_stop").Key("index").Int(w.index - 1).Add(closeEvent)
}

func (w *Writer) Open(dst jsonbuf.Buf, r *model.Reply, p *model.Piece) jsonbuf.Buf {
	switch p.Kind {
	case model.Text, model.Refusal:
		return w.openBlockEvent(dst).Add(`{"type":"text","text":""}`, closeEvent)
	case model.Reasoning:
		return w.openBlockEvent(dst).Add(`{"type":"thinking","thinking":"","signature":""}`, closeEvent)
	case model.Call:
		return openCall(w.openBlockEvent(dst), p).Add("{}}", closeEvent)
	case model.Search:
		return w.openSearchBlocks(dst, r, p)
	}
	return dst
}

// openSearchBlocks writes a search's call, and leaves its result open.
func (w *Writer) openSearchBlocks(dst jsonbuf.Buf, r *model.Reply, p *model.Piece) jsonbuf.Buf {
	number := w.index
	dst = openSearch(w.openBlockEvent(dst), r, number).Add("{}}", closeEvent)
	dst = w.openDelta(dst).Add(deltaHeads[model.Call], `{\"query\":\"`)
	dst = dst.Escape(string(p.Name)).Add(`\"}"}`, closeEvent)
	return appendSearchResult(w.openBlockEvent(w.closeBlock(dst)), r, p, number).Add(closeEvent)
}

var deltaHeads = [...]jsonbuf.Escaped{
	model.Text:      `,"delta":{"type":"text_delta","text":"`,
	model.Refusal:   `,"delta":{"type":"text_delta","text":"`,
	model.Reasoning: `,"delta":{"type":"thinking_delta","thinking":"`,
	model.Call:      `,"delta":{"type":"input_json_delta","partial_json":"`,
}

func (w *Writer) Delta(dst jsonbuf.Buf, _ *model.Reply, p *model.Piece, text jsonbuf.Escaped) jsonbuf.Buf {
	return w.openDelta(dst).Add(deltaHeads[p.Kind], text, `"}`+closeEvent)
}

func (w *Writer) Close(dst jsonbuf.Buf, _ *model.Reply, p *model.Piece) jsonbuf.Buf {
	switch p.Kind {
	case model.Reasoning:
		dst = w.openDelta(dst).Add(`,"delta":{"type":"signature_delta","signature":"`)
		dst = p.Seal.Append(dst).Add(`"}`, closeEvent)
	case model.Text:
		for _, c := range p.Citations {
			dst = w.openDelta(dst).Add(`,"delta":{"type":"citations_delta","citation":`)
			dst = appendCitation(dst, c).Add("}", closeEvent)
		}
	}
	return w.closeBlock(dst)
}

func (w *Writer) Finish(dst jsonbuf.Buf, r *model.Reply) jsonbuf.Buf {
	dst = appendStop(openEvent(dst, "message_delta").Add(`,"delta":{`), r).Add("}")
	return openEvent(appendUsage(dst, r.Usage).Add(closeEvent), "message_stop").Add(closeEvent)
}

// Fail leaves an open block open: Claude Code runs any call whose block has closed.
func (w *Writer) Fail(dst jsonbuf.Buf, _ *model.Reply, _ []model.Piece, e *model.Error) jsonbuf.Buf {
	return appendErrorOfType(dst.Add("event: error\ndata: "), e, streamErrorType(e)).Add("\n\n")
}

func (w *Writer) KeepAlive(dst jsonbuf.Buf, _ bool) jsonbuf.Buf {
	return openEvent(dst, "ping").Add(closeEvent)
}

func (w *Writer) Whole(dst jsonbuf.Buf, r *model.Reply) jsonbuf.Buf {
	dst = openMessage(dst, r)
	for i := range r.Pieces {
		p := &r.Pieces[i]
		text := p.Text.AsEscaped()
		dst = dst.Comma()
		switch p.Kind {
		case model.Reasoning:
			dst = p.Seal.Append(dst.Add(`{"type":"thinking","thinking":"`, text, `","signature":"`)).Add(`"}`)
		case model.Call:
			dst = model.AppendObject(openCall(dst, p), text, &w.scratch).Add("}")
		case model.Search:
			dst = appendSearchResult(openSearch(dst, r, i).Add(`{"query":"`, p.Name, `"}},`), r, p, i)
		default:
			dst = appendText(dst, p)
		}
	}
	return appendUsage(appendStop(dst.Add("]"), r).Add(noDiagnostics), r.Usage).Add("}")
}

func appendText(dst jsonbuf.Buf, p *model.Piece) jsonbuf.Buf {
	dst = dst.Add(`{"type":"text","text":"`, p.Text.AsEscaped(), `"`)
	if len(p.Citations) == 0 {
		return dst.Add("}")
	}
	dst = dst.Key("citations").Add("[")
	for _, c := range p.Citations {
		dst = appendCitation(dst.Comma(), c)
	}
	return dst.Add("]}")
}

func appendCitation(dst jsonbuf.Buf, c model.Citation) jsonbuf.Buf {
	dst = dst.Add(`{"type":"web_search_result_location","url":"`, c.URL, `","title":"`, c.Title)
	return dst.Add(`","cited_text":"","encrypted_index":"` + standIn + `"}`)
}

func openCall(dst jsonbuf.Buf, p *model.Piece) jsonbuf.Buf {
	return dst.Add(`{"type":"tool_use","id":"`, p.ID, `","name":"`, p.Name, `","input":`)
}

func openSearch(dst jsonbuf.Buf, r *model.Reply, number int) jsonbuf.Buf {
	dst = dst.Add(`{"type":"server_tool_use","id":"`+searchIDPrefix, r.ID).Int(number)
	return dst.Add(`","name":"web_search","input":`)
}

func appendSearchResult(dst jsonbuf.Buf, r *model.Reply, p *model.Piece, number int) jsonbuf.Buf {
	dst = dst.Add(`{"type":"web_search_tool_result","tool_use_id":"`+searchIDPrefix, r.ID).Int(number)
	dst = dst.Add(`","content":[`)
	for _, page := range p.Citations {
		dst = dst.Comma().Add(`{"type":"web_search_result","url":"`, page.URL, `","title":"`, page.Title)
		dst = dst.Add(`","page_age":null,"encrypted_content":"` + standIn + `"}`)
	}
	return dst.Add("]}")
}

var stopWords = [...]jsonbuf.Escaped{
	model.StopEnd: "end_turn", model.StopToolUse: "tool_use", model.StopSequence: "stop_sequence",
	model.StopLength: "max_tokens", model.StopFiltered: "refusal",
}

func appendStop(dst jsonbuf.Buf, r *model.Reply) jsonbuf.Buf {
	stop := r.Stop
	if stop == model.StopEnd && r.Has(model.Refusal) {
		stop = model.StopFiltered
	}
	return dst.Member("stop_reason", stopWords[stop]).Key("stop_sequence").StringOrNull(r.StopSequence).Add(noDetails)
}

func appendUsage(dst jsonbuf.Buf, u model.Usage) jsonbuf.Buf {
	dst = dst.Add(`,"usage":{"input_tokens":`).Int(u.Input - u.CacheRead - u.CacheWrite)
	dst = dst.Add(`,"cache_creation_input_tokens":`).Int(u.CacheWrite)
	dst = dst.Add(`,"cache_read_input_tokens":`).Int(u.CacheRead)
	dst = dst.Add(`,"output_tokens":`).Int(u.Output)
	if u.Reasoning > 0 {
		dst = dst.Add(`,"output_tokens_details":{"thinking_tokens":`).Int(u.Reasoning).Add("}")
	}
	return dst.Add("}")
}
