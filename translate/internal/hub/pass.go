package hub

import (
	"strings"

	"github.com/triglot-proxy/triglot/sse"
	"github.com/triglot-proxy/triglot/translate/internal/jsonbuf"
	"github.com/triglot-proxy/triglot/translate/internal/outline"
)

// Edited returns the upstream's JSON with the published model in place of its
// own. The result is valid until the next call.
func (h *Hub) Edited(root, modelName outline.Value) string {
	if !h.Published || modelName.Kind() != outline.String || modelName.Text() == h.Reply.Model {
		return root.Raw()
	}
	h.patch.Replace(modelName, `"`, h.Reply.Model, `"`)
	h.scratch = h.patch.Apply(h.scratch[:0], root)
	return strings.TrimSpace(jsonbuf.View(h.scratch))
}

// Passes reports whether the event that has just been read goes on to the client.
func (h *Hub) Passes() bool { return h.Passing && h.Err == nil }

// PassFrame writes one of the upstream's frames to the client.
func (h *Hub) PassFrame(event, data string) {
	h.Begin()
	h.Out = sse.AppendFrame(h.Out, event, jsonbuf.Bytes(data))
}
