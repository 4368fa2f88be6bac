package responses

import (
	"slices"

	"github.com/triglot-proxy/triglot/translate/internal/jsonbuf"
	"github.com/triglot-proxy/triglot/translate/internal/model"
	"github.com/triglot-proxy/triglot/translate/internal/openai"
)

// appendItemBody appends an item from the value of its type on, and leaves it open.
func (o *object) appendItemBody(dst jsonbuf.Buf, p *model.Piece, whole bool) jsonbuf.Buf {
	var status, text jsonbuf.Escaped = "in_progress", ""
	if whole {
		status, text = statusOf(p.CutShort), p.Text.AsEscaped()
	}
	switch p.Kind {
	case model.Call:
		dst = dst.Add(callTypes[p.Tool], `","status":"`, status, `","call_id":"`, p.ID, `"`)
		if p.Tool == model.ToolSearch {
			start := len(dst)
			dst = model.AppendObject(dst.Add(`,"execution":"client","arguments":`), text, &o.scratch)
			return dst[:start].Compact(dst[start:].AsRaw())
		}
		return dst.Member("namespace", p.Namespace).Add(`,"name":"`, p.Name, `","`, callTexts[p.Tool], `":"`, text, `"`)
	case model.Reasoning:
		return appendReasoningBody(dst, p, text, whole)
	case model.Compaction:
		return dst.Add(o.compactionType, `","encrypted_content":"`, p.Seal.State, `"`)
	case model.Search:
		dst = dst.Add(`web_search_call","status":"`, status, `","action":{"type":"search","query":"`, p.Name)
		dst = dst.Add(`","sources":[`)
		for _, page := range p.Citations {
			dst = dst.Comma().Add(`{"type":"url","url":"`, page.URL, `"}`)
		}
		return dst.Add("]}")
	}
	dst = dst.Add(`message","status":"`, status, `","role":"assistant","content":[`)
	if whole {
		dst = appendPart(dst, p, true)
	}
	return dst.Add("]")
}

// rawReasoning are the kinds whose text is the reasoning itself, and not a vendor's summary of it.
var rawReasoning = []model.SealKind{model.SealPlain, model.SealRaw, model.SealTagged, model.SealDetails}

func appendReasoningBody(dst jsonbuf.Buf, p *model.Piece, text jsonbuf.Escaped, whole bool) jsonbuf.Buf {
	dst = dst.Add(`reasoning","summary":[`)
	if text != "" {
		dst = appendPart(dst, p, true)
	}
	dst = dst.Add("]")
	// Codex shows only the summary, and gpt-oss clients read only the content.
	if text != "" && slices.Contains(rawReasoning, p.Seal.Kind) {
		dst = dst.Add(`,"content":[{"type":"reasoning_text","text":"`, text, `"}]`)
	}
	if whole {
		dst = p.Seal.Append(dst.Add(`,"encrypted_content":"`)).Add(`"`)
	}
	return dst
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
	dst = dst.Add(`{"type":"output_text","text":"`, text, `","logprobs":[`).Raw(p.Logprobs.AsRaw())
	dst = dst.Add(`],"annotations":[`)
	for _, c := range p.Citations {
		dst = appendAnnotation(dst.Comma(), c)
	}
	return dst.Add("]}")
}

func appendAnnotation(dst jsonbuf.Buf, c model.Citation) jsonbuf.Buf {
	return openai.AppendCitation(dst.Add(`{"type":"url_citation",`), c, 0).Add("}")
}
