package hub

import (
	"github.com/triglot-proxy/triglot/sse"
	"github.com/triglot-proxy/triglot/translate/internal/jsonbuf"
	"github.com/triglot-proxy/triglot/translate/internal/outline"
)

// Edited returns the upstream's JSON with the published model in place of its
// own, and with any edits in h.Patch. The result is valid until the next call.
func (h *Hub) Edited(root, modelName outline.Value) jsonbuf.Raw {
	if h.Published && modelName.Kind() == outline.String && modelName.Text() != h.Reply.Model {
		h.Patch.ReplaceText(modelName, h.Reply.Model)
	}
	if h.Patch.Empty() {
		return root.Raw()
	}
	h.scratch = h.Patch.Apply(h.scratch[:0], root)
	return h.scratch.AsRaw()
}

// Passes reports whether the event that has just been read goes on to the client.
func (h *Hub) Passes() bool { return h.Passing && h.Err == nil }

// Withhold keeps back a frame that gives a stop reason until another follows
// it, so that a stream that then breaks has not claimed to end well.
func (h *Hub) Withhold(event string, data jsonbuf.Raw) {
	h.release()
	h.Withheld, h.withheldEvent = h.Withheld.Raw(data), event
}

func (h *Hub) release() {
	if len(h.Withheld) > 0 {
		h.Out, h.Withheld = sse.AppendFrame(h.Out, h.withheldEvent, h.Withheld), h.Withheld[:0]
	}
}

// PassFrame writes one of the upstream's frames to the client.
func (h *Hub) PassFrame(event string, data jsonbuf.Raw) {
	h.Begin()
	h.release()
	h.Out = sse.AppendFrame(h.Out, event, jsonbuf.Bytes(data))
}
