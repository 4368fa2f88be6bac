package chat

import (
	"github.com/tidwall/sjson"

	"github.com/triglot-proxy/triglot/sse"
	"github.com/triglot-proxy/triglot/translate/internal/hub"
	"github.com/triglot-proxy/triglot/translate/internal/jsonbuf"
)

// passer passes a stream on. Where we asked for usage and the client did not,
// it moves the usage into the finish chunk: such clients tend to fail on a
// chunk that has no choices.
type passer struct {
	first jsonbuf.Buf // a chunk to take the id from, should we have to write one
	usage jsonbuf.Buf
}

func (p *passer) pass(h *hub.Hub, data jsonbuf.Raw, c chunk) {
	if len(p.first) == 0 && !c.choices.Empty() {
		p.first = p.first.Raw(data)
	}
	switch {
	case h.AskedUsage && c.choices.Empty() && c.usage.Given():
		p.usage = p.usage[:0].Raw(c.usage.Raw())
	case c.finishes:
		h.Withhold("", data)
	case h.AskedUsage && c.choices.Empty():
		h.Out = sse.AppendFrame(h.Out, "", jsonbuf.Bytes(data)) // the finish chunk still waits for its usage
	default:
		h.PassFrame("", data)
	}
}

// end supplies the finish chunk if the upstream sent none, without which
// OpenCode repeats its request for ever. sjson fails only on a bad path.
func (p *passer) end(h *hub.Hub, finished bool) {
	if len(h.Withheld) == 0 && len(p.first) > 0 && (!finished || len(p.usage) > 0) {
		choices := jsonbuf.Buf(`[{"index":0,"delta":{},"finish_reason":"`).Add(finishReason(&h.Reply), `"}]`)
		last, _ := sjson.SetRawBytes(p.first, "choices", choices)
		h.Withhold("", jsonbuf.Buf(last).AsRaw())
	}
	if len(h.Withheld) > 0 && len(p.usage) > 0 {
		h.Withheld, _ = sjson.SetRawBytes(h.Withheld, "usage", p.usage)
	}
	h.PassFrame("", "[DONE]")
}
