package chat

import (
	"github.com/tidwall/sjson"

	"github.com/triglot-proxy/triglot/sse"
	"github.com/triglot-proxy/triglot/translate/internal/hub"
	"github.com/triglot-proxy/triglot/translate/internal/jsonbuf"
)

// pass passes a chunk on. Where we asked for usage and the client did not, it
// moves the usage into the finish chunk: such clients tend to fail on a chunk
// that has no choices.
func pass(h *hub.Hub, data string, c chunk) {
	switch {
	case h.AskedUsage && c.choices.Empty() && c.usage.Given():
		if len(h.Withheld) > 0 {
			h.Withheld, _ = sjson.SetRawBytes(h.Withheld, "usage", jsonbuf.Bytes(c.usage.Raw())) // fails only on a bad path
		}
	case c.finishes:
		h.Withhold("", data)
	case h.AskedUsage && c.choices.Empty() && len(h.Withheld) > 0:
		h.Out = sse.AppendFrame(h.Out, "", jsonbuf.Bytes(data)) // the usage is still to come
	default:
		h.PassFrame("", data)
	}
}
