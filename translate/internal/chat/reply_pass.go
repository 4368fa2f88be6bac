package chat

import (
	"github.com/tidwall/sjson"

	"github.com/triglot-proxy/triglot/translate/internal/hub"
	"github.com/triglot-proxy/triglot/translate/internal/jsonbuf"
)

// passer passes a stream on. Where we asked for usage and the client did not,
// it moves the usage into the finish chunk: such clients tend to fail on a
// chunk that has no choices.
type passer struct{ held jsonbuf.Buf }

func (p *passer) pass(h *hub.Hub, data string, c chunk) {
	switch {
	case !h.AskedUsage:
		h.PassFrame("", data)
	case c.choices.Empty() && c.usage.Given():
		if len(p.held) > 0 {
			p.held, _ = sjson.SetRawBytes(p.held, "usage", jsonbuf.Bytes(c.usage.Raw())) // fails only on a bad path
		}
	case c.finishes:
		p.release(h)
		p.held = p.held.Add(data)
	case c.choices.Empty():
		h.PassFrame("", data)
	default:
		p.release(h)
		h.PassFrame("", data)
	}
}

func (p *passer) release(h *hub.Hub) {
	if len(p.held) > 0 {
		h.PassFrame("", jsonbuf.View(p.held))
		p.held = p.held[:0]
	}
}

func (p *passer) end(h *hub.Hub) {
	p.release(h)
	h.PassFrame("", "[DONE]")
}
