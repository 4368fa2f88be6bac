package hub

import (
	"strings"

	"github.com/triglot-proxy/triglot/translate/internal/jsonbuf"
	"github.com/triglot-proxy/triglot/translate/internal/model"
)

// Prose adds text, reasoning or a refusal. It continues the running piece if
// that is of the same kind.
func (h *Hub) Prose(kind model.Kind, text jsonbuf.Escaped) {
	if h.Plan.Echo != "" && kind == model.Text {
		text = h.withoutEcho(text)
	}
	if text == "" {
		return
	}
	h.Count(text)
	if h.ignoring() {
		if h.Plan.Summarize && kind == model.Text {
			h.scratch = append(h.scratch, text...)
			h.Hold(len(text))
		}
		return
	}
	h.runProse(kind)
	if kind != model.Text || len(h.Plan.Stops) == 0 {
		h.deliver(h.prose, text)
		return
	}
	h.scratch, h.Cut = h.stopper.feed(h.scratch[:0], text, h.Plan.Stops)
	if h.deliver(h.prose, h.scratch.AsEscaped()); h.Cut && h.Streamed {
		h.Finish()
	}
}

// withoutEcho takes off the prefill that the upstream repeats before it goes on.
func (h *Hub) withoutEcho(text jsonbuf.Escaped) jsonbuf.Escaped {
	plain, echo := jsonbuf.Decoded(text), h.Plan.Echo
	if rest, within := strings.CutPrefix(echo, plain); within {
		h.Plan.Echo = rest
		return ""
	}
	h.Plan.Echo = ""
	return jsonbuf.Encoded(strings.TrimPrefix(plain, echo))
}

func (h *Hub) runProse(kind model.Kind) {
	if h.prose != none && h.Reply.Pieces[h.prose].Kind == kind {
		return
	}
	h.EndProse()
	h.prose = h.open(model.Piece{Kind: kind, Start: h.length, Seal: model.Envelope{Origin: h.Origin, Kind: model.SealPlain}})
	if kind == model.Text {
		h.lastText = h.prose
	}
	h.advance()
}

// EndProse ends the running piece, so that more of its kind starts another.
func (h *Hub) EndProse() {
	if h.prose == none {
		return
	}
	if len(h.stopper.tail) > 0 {
		h.scratch = h.stopper.flush(h.scratch[:0])
		h.deliver(h.prose, h.scratch.AsEscaped())
	}
	h.states[h.prose].closed, h.prose = true, none
}

// Reasoning reports whether a piece of reasoning is running.
func (h *Hub) Reasoning() bool {
	return h.prose != none && h.Reply.Pieces[h.prose].Kind == model.Reasoning
}

// Seal ends the running reasoning with its opaque state. State with no
// reasoning before it makes a piece of its own.
func (h *Hub) Seal(kind model.SealKind, itemID, state jsonbuf.Escaped) {
	if h.ignoring() || state == "" && !h.Reasoning() {
		return
	}
	h.runProse(model.Reasoning)
	if kind == model.SealSigned && h.states[h.prose].size == 0 {
		kind = model.SealSignedNil
	}
	if (state != "" || kind == model.SealRaw) && (!h.Passing || h.Plan.Remember) {
		h.Reply.Pieces[h.prose].Seal = model.Envelope{Origin: h.Origin, Kind: kind, ItemID: h.Keep(itemID), State: h.Keep(state)}
	}
	h.EndProse()
}

// Length is how many characters of text the reply has so far.
func (h *Hub) Length() int { return h.length }

// Cite ties a web page to the characters from start to end of all the reply's text.
func (h *Hub) Cite(url, title jsonbuf.Escaped, start, end int) {
	if h.ignoring() || h.Passing {
		return
	}
	if h.lastText == none || h.Stream && h.lastText < h.head {
		h.Lost("citations")
		return
	}
	p := &h.Reply.Pieces[h.lastText]
	p.Citations = append(p.Citations, model.Citation{URL: h.Keep(url), Title: h.Keep(title), Start: max(0, start-p.Start), End: max(0, end-p.Start)})
}

// Logprobs takes a JSON array of log probabilities for the text that comes next.
func (h *Hub) Logprobs(array jsonbuf.Raw) {
	if h.ignoring() || h.Passing {
		return
	}
	h.runProse(model.Text)
	p := &h.Reply.Pieces[h.prose]
	if len(p.Logprobs) > 0 {
		p.Logprobs = p.Logprobs.Add(",")
	}
	p.Logprobs = p.Logprobs.Compact(array[1 : len(array)-1])
	h.Hold(len(array))
}
