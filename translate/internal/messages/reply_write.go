package messages

import (
	"github.com/triglot-proxy/triglot/translate/internal/jsonbuf"
	"github.com/triglot-proxy/triglot/translate/internal/model"
)

// Writer writes replies.
type Writer struct{}

// searchIDPrefix marks a web search that another vendor ran.
const searchIDPrefix = "srvtoolu_triglot"

func (Writer) KeepsText() bool { return false }

func openEvent(dst jsonbuf.Buf, name jsonbuf.Escaped) jsonbuf.Buf {
	return dst.Add("event: ", name, "\ndata: {\"type\":\"", name, `"`)
}

const closeEvent = "}\n\n"

func openMessage(dst jsonbuf.Buf, r *model.Reply) jsonbuf.Buf {
	return dst.Add(`{"id":"msg_`, r.ID, `","type":"message","role":"assistant","model":"`, r.Model, `","content":[`)
}

func (Writer) Begin(dst jsonbuf.Buf, r *model.Reply) jsonbuf.Buf {
	dst = openMessage(openEvent(dst, "message_start").Key("message"), r).Add(`],"stop_reason":null,"stop_sequence":null`)
	return appendUsage(dst, r.Usage).Add("}", closeEvent)
}

func openBlockEvent(dst jsonbuf.Buf, r *model.Reply) jsonbuf.Buf {
	return openEvent(dst, "content_block_start").Key("index").Int(r.Written).Key("content_block")
}

func openDelta(dst jsonbuf.Buf, r *model.Reply) jsonbuf.Buf {
	return append(dst, "event: content_block_delta\ndata: {\"type\":\"content_block_delta\",\"index\":"...).Int(r.Written)
}

func closeBlock(dst jsonbuf.Buf, r *model.Reply) jsonbuf.Buf {
	r.Written++
	return openEvent(dst, "content_block_stop").Key("index").Int(r.Written - 1).Add(closeEvent)
}

func (Writer) Open(dst jsonbuf.Buf, r *model.Reply, p *model.Piece) jsonbuf.Buf {
	switch p.Kind {
	case model.Text, model.Refusal:
		return openBlockEvent(dst, r).Add(`{"type":"text","text":""}`, closeEvent)
	case model.Reasoning:
		return openBlockEvent(dst, r).Add(`{"type":"thinking","thinking":"","signature":""}`, closeEvent)
	case model.Call:
		return openCall(openBlockEvent(dst, r), p).Add("{}}", closeEvent)
	case model.Search:
		p.Number = r.Written
		dst = openSearch(openBlockEvent(dst, r), r, p).Add("{}}", closeEvent)
		dst = openDelta(dst, r).Add(deltaHeads[model.Call], `{\"query\":\"`).Escape(string(p.Name)).Add(`\"}"}`, closeEvent)
		return appendSearchResult(openBlockEvent(closeBlock(dst, r), r), r, p).Add(closeEvent)
	}
	return dst
}

var deltaHeads = [...]jsonbuf.Escaped{
	model.Text:      `,"delta":{"type":"text_delta","text":"`,
	model.Refusal:   `,"delta":{"type":"text_delta","text":"`,
	model.Reasoning: `,"delta":{"type":"thinking_delta","thinking":"`,
	model.Call:      `,"delta":{"type":"input_json_delta","partial_json":"`,
}

func (Writer) Delta(dst jsonbuf.Buf, r *model.Reply, p *model.Piece, text jsonbuf.Escaped) jsonbuf.Buf {
	return openDelta(dst, r).Add(deltaHeads[p.Kind], text, `"}`+closeEvent)
}

func (Writer) Close(dst jsonbuf.Buf, r *model.Reply, p *model.Piece) jsonbuf.Buf {
	switch p.Kind {
	case model.Reasoning:
		dst = p.Seal.Append(openDelta(dst, r).Add(`,"delta":{"type":"signature_delta","signature":"`)).Add(`"}`, closeEvent)
	case model.Text:
		for _, c := range p.Citations {
			dst = appendCitation(openDelta(dst, r).Add(`,"delta":{"type":"citations_delta","citation":`), c).Add("}", closeEvent)
		}
	}
	return closeBlock(dst, r)
}

func (Writer) Finish(dst jsonbuf.Buf, r *model.Reply) jsonbuf.Buf {
	dst = appendStop(openEvent(dst, "message_delta").Add(`,"delta":{`), r).Add("}")
	return openEvent(appendUsage(dst, r.Usage).Add(closeEvent), "message_stop").Add(closeEvent)
}

// Fail leaves an open block open: Claude Code runs any call whose block has closed.
func (Writer) Fail(dst jsonbuf.Buf, _ *model.Reply, _ []model.Piece, e *model.Error) jsonbuf.Buf {
	return appendErrorOfType(dst.Add("event: error\ndata: "), e, streamErrorType(e)).Add("\n\n")
}

func (Writer) KeepAlive(dst jsonbuf.Buf, _ *model.Reply, _ bool) jsonbuf.Buf {
	return openEvent(dst, "ping").Add(closeEvent)
}

func (Writer) Whole(dst jsonbuf.Buf, r *model.Reply) jsonbuf.Buf {
	dst = openMessage(dst, r)
	for i := range r.Pieces {
		p := &r.Pieces[i]
		text := p.Text.AsEscaped()
		switch dst = dst.Comma(); p.Kind {
		case model.Reasoning:
			dst = p.Seal.Append(dst.Add(`{"type":"thinking","thinking":"`, text, `","signature":"`)).Add(`"}`)
		case model.Call:
			dst = model.AppendObject(openCall(dst, p), text, &r.Scratch).Add("}")
		case model.Search:
			p.Number = i
			dst = appendSearchResult(openSearch(dst, r, p).Add(`{"query":"`, p.Name, `"}},`), r, p)
		default:
			dst = appendText(dst, p)
		}
	}
	return appendUsage(appendStop(dst.Add("]"), r), r.Usage).Add("}")
}

func appendText(dst jsonbuf.Buf, p *model.Piece) jsonbuf.Buf {
	if dst = dst.Add(`{"type":"text","text":"`, p.Text.AsEscaped(), `"`); len(p.Citations) == 0 {
		return dst.Add("}")
	}
	dst = dst.Key("citations").Add("[")
	for _, c := range p.Citations {
		dst = appendCitation(dst.Comma(), c)
	}
	return dst.Add("]}")
}

func appendCitation(dst jsonbuf.Buf, c model.Citation) jsonbuf.Buf {
	return dst.Add(`{"type":"web_search_result_location","url":"`, c.URL, `","title":"`, c.Title, `","cited_text":"","encrypted_index":"`+standIn+`"}`)
}

func openCall(dst jsonbuf.Buf, p *model.Piece) jsonbuf.Buf {
	return dst.Add(`{"type":"tool_use","id":"`, p.ID, `","name":"`, p.Name, `","input":`)
}

func openSearch(dst jsonbuf.Buf, r *model.Reply, p *model.Piece) jsonbuf.Buf {
	return dst.Add(`{"type":"server_tool_use","id":"`+searchIDPrefix, r.ID).Int(p.Number).Add(`","name":"web_search","input":`)
}

func appendSearchResult(dst jsonbuf.Buf, r *model.Reply, p *model.Piece) jsonbuf.Buf {
	dst = dst.Add(`{"type":"web_search_tool_result","tool_use_id":"`+searchIDPrefix, r.ID).Int(p.Number).Add(`","content":[`)
	for _, page := range p.Citations {
		dst = dst.Comma().Add(`{"type":"web_search_result","url":"`, page.URL, `","title":"`, page.Title, `","page_age":null,"encrypted_content":"`+standIn+`"}`)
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
	return dst.Member("stop_reason", stopWords[stop]).Key("stop_sequence").StringOrNull(r.StopSequence)
}

func appendUsage(dst jsonbuf.Buf, u model.Usage) jsonbuf.Buf {
	dst = dst.Add(`,"usage":{"input_tokens":`).Int(u.Input - u.CacheRead - u.CacheWrite)
	dst = dst.Add(`,"cache_creation_input_tokens":`).Int(u.CacheWrite).Add(`,"cache_read_input_tokens":`).Int(u.CacheRead)
	if dst = dst.Add(`,"output_tokens":`).Int(u.Output); u.Reasoning > 0 {
		dst = dst.Add(`,"output_tokens_details":{"thinking_tokens":`).Int(u.Reasoning).Add("}")
	}
	return dst.Add("}")
}
