package hub

import (
	"math/rand/v2"

	"github.com/zeebo/xxh3"

	"github.com/triglot-proxy/triglot/translate/internal/jsonbuf"
	"github.com/triglot-proxy/triglot/translate/internal/model"
)

// OpenCall starts a tool call, and returns the handle that the other methods
// take. If the name is not known yet, NameCall gives it later.
func (h *Hub) OpenCall(tool model.ToolKind, id, namespace, name jsonbuf.Escaped) int {
	if h.ignoring() {
		return none
	}
	first := len(h.callIDs) == 0
	if h.Reply.LegacyCalls && !first {
		h.Lost("parallel_calls")
		return none
	}
	id = h.clientCallID(id)
	if first && !h.Reply.LegacyCalls { // whose calls come back with no id
		h.firstID = id
	}
	call := h.open(model.Piece{Kind: model.Call, Tool: tool, ID: id, Namespace: h.Keep(namespace)})
	h.NameCall(call, name)
	h.advance()
	return call
}

// clientCallID makes an id legal for the client and new to the conversation.
// Claude Code deletes a call whose id it has seen before, and then loops.
func (h *Hub) clientCallID(id jsonbuf.Escaped) jsonbuf.Escaped {
	if len(h.callIDs) == 0 {
		for _, hash := range h.Plan.CallIDs {
			h.callIDs[hash] = struct{}{}
		}
	}
	used := func(id jsonbuf.Escaped) bool { _, ok := h.callIDs[xxh3.HashString(string(id))]; return ok }
	given := h.Keep(id)
	if !h.Passing {
		if id != "" && h.Client.PlainCallIDs && !model.Plain(id) {
			given = h.arena.Keep(model.AppendDisguisedID(h.arena.Buf, id, model.NoNonce))
		}
		if id != "" && used(given) {
			nonce := h.arena.Keep(h.arena.Buf.Hex(rand.Uint64() | 1<<63))[:model.NonceSize]
			given = h.arena.Keep(model.AppendDisguisedID(h.arena.Buf, id, nonce))
		}
		if given == "" || h.Client.UniqueCallIDs && !h.Client.TakesCallID(given) {
			given = h.arena.Keep(h.arena.Buf.Add("call_").Hex(rand.Uint64()).Hex(rand.Uint64()))
		}
	}
	h.callIDs[xxh3.HashString(string(given))] = struct{}{}
	return given
}

// Named reports whether a call has its name.
func (h *Hub) Named(call int) bool { return call == none || h.Reply.Pieces[call].Name != "" }

// NameCall gives a call the name that the client knows the tool by.
func (h *Hub) NameCall(call int, name jsonbuf.Escaped) {
	if name == "" || h.Named(call) {
		return
	}
	p := &h.Reply.Pieces[call]
	alias, aliased := h.Plan.Aliases[name]
	if !aliased {
		alias = model.Alias{Kind: p.Tool, Name: h.Keep(name), Namespace: p.Namespace}
	}
	wrapped := alias.Wrapped && p.Tool == model.Function
	p.Name, p.Namespace, p.Tool = alias.Name, alias.Namespace, alias.Kind
	if p.Tool == model.Freeform && !h.Client.FreeformCalls {
		p.Tool, h.states[call].wrapping = model.Function, true
		p.Text = jsonbuf.Buf(`{\"input\":\"`).Escape(jsonbuf.View(p.Text))
	}
	if h.states[call].wrapped = wrapped; wrapped && len(p.Text) > 0 {
		early := p.Text.AsEscaped().Clone()
		p.Text = p.Text[:0]
		h.unwrap(call, early)
	}
	h.advance()
}

// Arguments adds a fragment of a call's arguments, or of its bare input.
func (h *Hub) Arguments(call int, text jsonbuf.Escaped) {
	h.Count(text)
	switch {
	case call == none || h.Done || text == "":
	case text == "{}" && h.awaitsObject(call):
		h.states[call].placeholder = true
	case h.states[call].wrapped:
		h.unwrap(call, text)
	case h.states[call].wrapping && !h.states[call].closed:
		h.scratch = h.scratch[:0].Escape(string(text))
		h.deliver(call, h.scratch.AsEscaped())
	case !h.states[call].closed:
		h.deliver(call, text)
	case !h.Passing && !jsonbuf.Blank(text):
		h.Fail(model.BadGateway("the upstream sent more arguments for a tool call that was complete"))
	}
}

// awaitsObject reports whether a call takes a JSON object, and none of it has come.
func (h *Hub) awaitsObject(call int) bool {
	state := &h.states[call]
	if state.wrapped {
		return !state.unwrapper.fed
	}
	return state.size == 0 && !state.wrapping && h.Reply.Pieces[call].Tool != model.Freeform
}

// ObjectArguments adds arguments that came as a JSON object.
func (h *Hub) ObjectArguments(call int, object jsonbuf.Raw) {
	h.spare = h.spare[:0].EscapeRaw(object)
	h.Arguments(call, h.spare.AsEscaped())
}

// FinalArguments takes all of a call's arguments, as some formats repeat them
// at its end, and adds whatever the fragments left out.
func (h *Hub) FinalArguments(call int, text jsonbuf.Escaped) {
	if call == none || h.states[call].closed {
		return
	}
	state, sofar := &h.states[call], h.Reply.Pieces[call].Text.AsEscaped()
	switch {
	case state.wrapped && state.unwrapper.fed:
	case state.wrapping:
		if state.size == 0 {
			h.Arguments(call, text)
		}
	case text.HasPrefix(sofar):
		h.Arguments(call, text[len(sofar):])
	}
}

func (h *Hub) unwrap(call int, text jsonbuf.Escaped) {
	h.Hold(len(text))
	h.scratch = h.states[call].unwrapper.feed(h.scratch[:0], text)
	h.deliver(call, h.scratch.AsEscaped())
}

// Complete reports whether a call's arguments so far are a whole JSON object.
// That is the only sign of a call's end in a format that marks none.
func (h *Hub) Complete(call int) bool {
	if call == none {
		return true
	}
	p, state := &h.Reply.Pieces[call], &h.states[call]
	switch {
	case p.Name == "":
		return false
	case h.awaitsObject(call):
		return state.placeholder
	case state.wrapped:
		return state.unwrapper.phase == phaseDone
	case p.Tool == model.Freeform:
		return false
	}
	// Only what is new is looked at, until the braces say that the end has come.
	if n := &state.nesting; n.read < len(p.Text) {
		h.spare = h.spare[:0].Unescape(p.Text[n.read:].AsEscaped())
		n.read = len(p.Text)
		if n.follow(h.spare); n.ended && !n.invalid {
			h.spare = h.spare[:0].Unescape(p.Text.AsEscaped())
			n.invalid = !h.Reply.Scratch.IsObject(jsonbuf.View(h.spare))
		}
	}
	return state.nesting.ended && !state.nesting.invalid
}

// nesting finds where a JSON object that comes in fragments ends.
type nesting struct {
	read, depth      int
	quoted, escaping bool
	ended, invalid   bool
}

func (n *nesting) follow(text []byte) {
	for _, c := range text {
		switch {
		case n.escaping:
			n.escaping = false
		case c == '\\':
			n.escaping = true
		case c == '"':
			n.quoted = !n.quoted
		case n.quoted:
		case c == '{':
			n.depth++
		case c == '}':
			n.depth--
			n.ended = n.ended || n.depth == 0
		}
	}
}

// CloseCall ends a call.
func (h *Hub) CloseCall(call int) {
	if call == none || h.states[call].closed {
		return
	}
	switch state := &h.states[call]; {
	case state.wrapped:
		h.scratch = state.unwrapper.finish(h.scratch[:0], &h.Reply.Scratch)
		h.deliver(call, h.scratch.AsEscaped())
	case state.wrapping:
		h.deliver(call, `\"}`)
	case state.placeholder && h.awaitsObject(call):
		h.deliver(call, "{}")
	}
	if h.states[call].closed = true; !h.finishing {
		h.advance()
	}
}

// Unfinished reports whether some call stops in the middle of its arguments.
func (h *Hub) Unfinished() bool {
	for i := range h.states {
		if p := &h.Reply.Pieces[i]; p.Kind == model.Call && p.Tool != model.Freeform && len(p.Text) > 0 && !h.Complete(i) {
			return true
		}
	}
	return false
}

// refuseCutInput fails a reply that claims to be whole, but whose freeform input
// stops in mid-string or at a stray quote. Unwrapped, half of a script would
// pass for all of it.
func (h *Hub) refuseCutInput() {
	for i := range h.states {
		if phase := h.states[i].unwrapper.phase; (phase == phaseInside || phase == phaseBroken) && !h.Reply.Stop.CutShort() {
			h.Fail(model.BadGateway("the upstream sent a tool call whose input is cut off or malformed"))
		}
	}
}
