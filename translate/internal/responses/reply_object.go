package responses

import (
	"cmp"

	"github.com/triglot-proxy/triglot/translate/internal/jsonbuf"
	"github.com/triglot-proxy/triglot/translate/internal/model"
	"github.com/triglot-proxy/triglot/translate/internal/openai"
	"github.com/triglot-proxy/triglot/translate/internal/outline"
	"github.com/triglot-proxy/triglot/translate/internal/wire"
)

type echoed struct{ name, absent jsonbuf.Escaped }

var (
	briefEchoes = []echoed{
		{"metadata", "{}"}, {"tool_choice", `"auto"`}, {"parallel_tool_calls", "true"}, {"temperature", "1"}, {"top_p", "1"},
		{"max_output_tokens", "null"}, {"previous_response_id", "null"}, {"store", "true"}, {"reasoning", ""},
	}
	// An agent's are tens of kilobytes, so they are repeated only at the end.
	bulkyEchoes = []echoed{{"instructions", "null"}, {"tools", "[]"}, {"text", ""}}
)

// Echo keeps what a response object repeats from its request, whose Root may be missing.
func Echo(reply *model.Reply, request *model.Request) {
	if reply.CompactOnly = request.Operation == wire.Compact; reply.CompactOnly {
		reply.Echo = appendKeptMessages(reply.Echo, request.Root.Get("input"))
		return
	}
	reply.Echo = appendEchoes(reply.Echo, briefEchoes, request.Root)
	reply.EchoBrief = len(reply.Echo)
	reply.Echo = appendEchoes(reply.Echo, bulkyEchoes, request.Root)
}

func appendEchoes(dst jsonbuf.Buf, fields []echoed, request outline.Value) jsonbuf.Buf {
	for _, field := range fields {
		if v := request.Get(string(field.name)); v.Given() {
			dst = dst.Add(`,"`, field.name, `":`).Compact(v.Raw())
		} else if field.absent != "" {
			dst = dst.Add(`,"`, field.name, `":`, field.absent)
		}
	}
	return dst
}

// appendKeptMessages appends the messages that outlast a compaction, and leaves their array open.
func appendKeptMessages(dst jsonbuf.Buf, input outline.Value) jsonbuf.Buf {
	dst = dst.Add("[")
	for v := range input.Elements() {
		if role := v.Get("role").Name(); role != "" && role != "assistant" {
			dst = appendListed(dst.Comma(), v, "")
		}
	}
	return dst
}

// ID is the id that the client knows a reply by, escaped.
func ID(r *model.Reply) jsonbuf.Escaped { return cmp.Or(r.PassedID, "resp_"+r.ID) }

// openResponse leaves the response's output open.
func openResponse(dst jsonbuf.Buf, r *model.Reply, status jsonbuf.Escaped) jsonbuf.Buf {
	if dst = dst.Add(`{"id":"`); r.PassedID != "" {
		dst = dst.Add(r.PassedID)
	} else {
		dst = dst.Add("resp_", r.ID)
	}
	return dst.Add(`","object":"response","created_at":`).Int(r.Created).Add(`,"status":"`, status, `","model":"`, r.Model, `","output":[`)
}

// closeUnfinished ends a response that has no usage, after its error member.
func closeUnfinished(dst jsonbuf.Buf, r *model.Reply) jsonbuf.Buf {
	dst = append(dst.Add(`,"incomplete_details":null,"usage":null`), r.Echo[:r.EchoBrief]...)
	return appendEchoes(dst, bulkyEchoes, outline.Value{}).Add("}")
}

func statusOf(cutShort bool) jsonbuf.Escaped {
	if cutShort {
		return "incomplete"
	}
	return "completed"
}

var incompleteDetails = [...]jsonbuf.Escaped{
	model.StopEnd: "null", model.StopToolUse: "null", model.StopSequence: "null",
	model.StopLength: `{"reason":"max_output_tokens"}`, model.StopFiltered: `{"reason":"content_filter"}`,
}

func (Writer) Whole(dst jsonbuf.Buf, r *model.Reply) jsonbuf.Buf {
	if r.CompactOnly {
		dst = dst.Add(`{"id":"resp_`, r.ID, `","object":"response.compaction","created_at":`).Int(r.Created).Add(`,"output":`).Raw(r.Echo.AsRaw())
		for i := range r.Pieces {
			if p := &r.Pieces[i]; p.Kind == model.Compaction {
				dst = appendItem(dst.Comma(), r, p, true)
			}
		}
		return openai.AppendUsage(dst.Add(`],"usage":`), r.Usage, inputTokens, outputTokens).Add("}")
	}
	dst = appendItems(openResponse(dst, r, statusOf(r.Stop.CutShort())), r, r.Pieces)
	dst = dst.Add(`],"error":null,"incomplete_details":`, incompleteDetails[r.Stop], `,"usage":`)
	return append(openai.AppendUsage(dst, r.Usage, inputTokens, outputTokens), r.Echo...).Add("}")
}

func appendItems(dst jsonbuf.Buf, r *model.Reply, pieces []model.Piece) jsonbuf.Buf {
	for i := range pieces {
		pieces[i].Number = i
		dst = appendItem(dst.Comma(), r, &pieces[i], true)
	}
	return dst
}

var (
	idPrefixes     = [...]jsonbuf.Escaped{model.Text: "msg_", model.Refusal: "msg_", model.Reasoning: "rs_", model.Compaction: "cmp_", model.Search: "ws_"}
	callIDPrefixes = [...]jsonbuf.Escaped{model.Function: "fc_", model.Freeform: "ctc_", model.ToolSearch: "tsc_"}
)

func appendItemID(dst jsonbuf.Buf, r *model.Reply, p *model.Piece) jsonbuf.Buf {
	prefix := idPrefixes[p.Kind]
	if p.Kind == model.Call {
		prefix = callIDPrefixes[p.Tool]
	}
	return dst.Add(prefix, r.ID).Int(p.Number)
}

// MintedIDs returns the ids under which a reply and its items were written.
func MintedIDs(r *model.Reply) (id string, items []string) {
	const idSize = 40
	arena := jsonbuf.Arena{Buf: make([]byte, 0, idSize*(1+len(r.Pieces)))}
	items = make([]string, len(r.Pieces))
	for i := range r.Pieces {
		items[i] = jsonbuf.Decoded(arena.Keep(appendItemID(arena.Buf, r, &r.Pieces[i])))
	}
	return jsonbuf.Decoded(arena.Join("resp_", r.ID)), items
}

// appendItem appends a piece as an item: whole, or empty as it is announced.
func appendItem(dst jsonbuf.Buf, r *model.Reply, p *model.Piece, whole bool) jsonbuf.Buf {
	var status, text jsonbuf.Escaped = "in_progress", ""
	if whole {
		status, text = statusOf(p.CutShort), p.Text.AsEscaped()
	}
	dst = appendItemID(dst.Add(`{"id":"`), r, p).Add(`","type":"`)
	switch p.Kind {
	case model.Call:
		dst = dst.Add(callTypes[p.Tool], `","status":"`, status, `","call_id":"`, p.ID, `"`)
		if p.Tool == model.ToolSearch {
			start := len(dst)
			dst = model.AppendObject(dst.Add(`,"execution":"client","arguments":`), text, &r.Scratch)
			return dst[:start].Compact(dst[start:].AsRaw()).Add("}")
		}
		return dst.Member("namespace", p.Namespace).Add(`,"name":"`, p.Name, `","`, callTexts[p.Tool], `":"`, text, `"}`)
	case model.Reasoning:
		if dst = dst.Add(`reasoning","summary":[`); text != "" {
			dst = appendPart(dst, p, true)
		}
		if dst = dst.Add("]"); whole {
			dst = p.Seal.Append(dst.Add(`,"encrypted_content":"`)).Add(`"`)
		}
		return dst.Add("}")
	case model.Compaction:
		return dst.Add(`compaction","encrypted_content":"`, p.Seal.State, `"}`)
	case model.Search:
		dst = dst.Add(`web_search_call","status":"`, status, `","action":{"type":"search","query":"`, p.Name, `","sources":[`)
		for _, page := range p.Citations {
			dst = dst.Comma().Add(`{"type":"url","url":"`, page.URL, `"}`)
		}
		return dst.Add("]}}")
	}
	if dst = dst.Add(`message","status":"`, status, `","role":"assistant","content":[`); whole {
		dst = appendPart(dst, p, true)
	}
	return dst.Add("]}")
}

func appendPart(dst jsonbuf.Buf, p *model.Piece, whole bool) jsonbuf.Buf {
	if !whole {
		p = &model.Piece{Kind: p.Kind}
	}
	text := p.Text.AsEscaped()
	switch p.Kind {
	case model.Reasoning:
		return dst.Add(`{"type":"summary_text","text":"`, text, `"}`)
	case model.Refusal:
		return dst.Add(`{"type":"refusal","refusal":"`, text, `"}`)
	}
	dst = dst.Add(`{"type":"output_text","text":"`, text, `","logprobs":[`).Raw(p.Logprobs.AsRaw()).Add(`],"annotations":[`)
	for _, c := range p.Citations {
		dst = appendAnnotation(dst.Comma(), c)
	}
	return dst.Add("]}")
}

func appendAnnotation(dst jsonbuf.Buf, c model.Citation) jsonbuf.Buf {
	return openai.AppendCitation(dst.Add(`{"type":"url_citation",`), c, 0).Add("}")
}
