package hub

import (
	"github.com/triglot-proxy/triglot/translate/internal/jsonbuf"
	"github.com/triglot-proxy/triglot/translate/internal/model"
)

type usage struct {
	reported model.Usage
	said     model.Tally
	final    bool
}

// SetUsage takes the upstream's counts. They are running totals, and a count
// that it leaves out or gives as zero keeps its earlier value.
func (h *Hub) SetUsage(u model.Usage) {
	known := &h.usage.reported
	if u.Input > 0 {
		known.Input = u.Input
		known.CacheRead = max(0, min(u.CacheRead, u.Input))
		known.CacheWrite = max(0, min(u.CacheWrite, u.Input-known.CacheRead))
	}
	if u.Output > 0 {
		known.Output, known.Reasoning = u.Output, max(0, u.Reasoning)
	}
}

// Count adds output to the estimate, unless a whole reply has given its own count.
func (h *Hub) Count(text jsonbuf.Escaped) {
	if h.Streamed || h.usage.reported.Output == 0 {
		h.usage.said.Add(text)
	}
}

// Generated reports whether the upstream has produced any output.
func (h *Hub) Generated() bool { return h.usage.said.Tokens() > 0 || len(h.states) > 0 }

// Usage is the upstream's counts, with estimates for those it has not given.
func (h *Hub) Usage() model.Usage {
	u := h.usage.reported
	if u.Input == 0 {
		u.Input, u.Estimated = h.InputEstimate, true
	}
	if cutOff := !h.usage.final || h.Cut && h.Streamed; cutOff || u.Output == 0 && (u.Estimated || h.usage.said.Tokens() > 0) {
		u.Output, u.Estimated = max(u.Output, h.usage.said.Tokens()), true
	}
	return u
}
