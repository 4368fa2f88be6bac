package hub

import (
	"slices"

	"github.com/triglot-proxy/triglot/translate/internal/jsonbuf"
	"github.com/triglot-proxy/triglot/translate/internal/model"
)

// Upstreams may interleave pieces, and clients need them one after another. So
// the piece at the head is written as it comes, and the others wait in memory.

type pieceState struct {
	started, closed bool
	size            int // of all its text, kept or not

	nesting     nesting
	placeholder bool // "{}" has come, which some gateways send ahead of the arguments

	wrapped   bool
	unwrapper unwrapper
	wrapping  bool // bare text is being made into {"input":"..."}
}

const pieceOverhead = 256

// open adds a piece, reusing the buffers of one from an earlier reply.
func (h *Hub) open(piece model.Piece) int {
	h.Begin()
	h.EndProse()
	i := len(h.states)
	if last := i - 1; last >= 0 && !h.states[last].closed && h.Complete(last) {
		h.CloseCall(last)
	}
	h.Reply.Pieces, h.states = slices.Grow(h.Reply.Pieces, 1)[:i+1], slices.Grow(h.states, 1)[:i+1]
	old := &h.Reply.Pieces[i]
	piece.Text, piece.Logprobs = old.Text[:0], old.Logprobs[:0]
	if piece.Citations == nil {
		piece.Citations = old.Citations[:0]
	}
	*old, h.states[i] = piece, pieceState{unwrapper: unwrapper{pending: h.states[i].unwrapper.pending[:0]}}
	h.Hold(pieceOverhead)
	return i
}

// deliver adds text that is in its final form.
func (h *Hub) deliver(i int, text jsonbuf.Escaped) {
	if text == "" {
		return
	}
	p, state := &h.Reply.Pieces[i], &h.states[i]
	state.size += len(text)
	if p.Kind == model.Text {
		characters := jsonbuf.CodePoints(text)
		p.Length += characters
		h.length += characters
	}
	if state.started && h.writes() {
		h.Out = h.Writer.Delta(h.Out, &h.Reply, p, text)
	}
	needed := p.Kind == model.Call || p.Kind == model.Reasoning && h.Plan.Remember
	if needed || !h.Passing && (!state.started || !h.Stream || h.Writer.KeepsText()) {
		p.Text = append(p.Text, text...)
		h.Hold(len(text))
	}
}

// advance writes all that can be written. The last piece is closed only when
// something follows it, since the finish may show that it was cut short.
func (h *Hub) advance() {
	for ; h.head < len(h.states) && !h.Done; h.head++ {
		p, state := &h.Reply.Pieces[h.head], &h.states[h.head]
		if !state.started {
			if p.Kind == model.Call && p.Name == "" {
				return
			}
			if state.started = true; h.writes() {
				if h.Out = h.Writer.Open(h.Out, &h.Reply, p); len(p.Text) > 0 {
					h.Out = h.Writer.Delta(h.Out, &h.Reply, p, p.Text.AsEscaped())
				}
			}
		}
		last := h.head == len(h.states)-1
		if !state.closed || last && !h.finishing {
			return
		}
		p.CutShort = last && h.Reply.Stop.CutShort()
		if p.Kind == model.Call && p.Tool != model.Freeform && !p.CutShort && jsonbuf.Blank(p.Text.AsEscaped()) {
			h.deliver(h.head, "{}")
		}
		if h.writes() {
			h.Out = h.Writer.Close(h.Out, &h.Reply, p)
		}
	}
}

// addWhole adds a piece that has no deltas.
func (h *Hub) addWhole(piece model.Piece) {
	h.states[h.open(piece)].closed = true
	h.advance()
}

// AddCompaction adds a compacted history.
func (h *Hub) AddCompaction(state jsonbuf.Escaped) {
	if h.Client.Compactions {
		h.addWhole(model.Piece{Kind: model.Compaction, Seal: model.Envelope{State: h.Keep(state)}})
	} else {
		h.Lost("compaction")
	}
}

// AddSearch adds a web search that the upstream ran, and the pages it found.
func (h *Hub) AddSearch(query jsonbuf.Escaped, found []model.Citation) {
	if h.ignoring() || h.Passing {
		return
	}
	if !h.Client.WebSearch {
		h.Lost("web_search")
		return
	}
	for i := range found {
		found[i].URL, found[i].Title = h.Keep(found[i].URL), h.Keep(found[i].Title)
	}
	h.addWhole(model.Piece{Kind: model.Search, Name: h.Keep(query), Citations: found})
}

// ignoring reports whether the client is to get none of what the upstream says now.
func (h *Hub) ignoring() bool { return h.Done || h.Cut || h.Plan.Summarize }
