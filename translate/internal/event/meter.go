package event

import (
	"github.com/triglot-proxy/triglot/translate/internal/jsonbuf"
	"github.com/triglot-proxy/triglot/translate/internal/model"
)

// Meter keeps one call's usage: the upstream's counts, and estimates for those that it does not give.
type Meter struct {
	InputEstimate  int
	HidesReasoning bool // the upstream shows reasoning only in its total
	// Final says that the upstream has had its last chance to count.
	Final bool

	reported model.Usage
	output   model.Tally
}

// Set takes the upstream's counts. They are running totals, and a count that it
// leaves out or gives as zero keeps its earlier value.
func (m *Meter) Set(u model.Usage) {
	known := &m.reported
	if u.Input > 0 {
		known.Input = u.Input
		known.CacheRead = max(0, min(u.CacheRead, u.Input))
		known.CacheWrite = max(0, min(u.CacheWrite, u.Input-known.CacheRead))
		known.CacheWrite1h = max(0, min(u.CacheWrite1h, known.CacheWrite))
	}
	if u.Output > 0 {
		known.Output, known.Reasoning = u.Output, max(0, u.Reasoning)
	}
}

// Count adds output to the estimate. Once the upstream's own count is final, there is no need.
func (m *Meter) Count(text jsonbuf.Escaped) {
	if !m.Final || m.reported.Output == 0 {
		m.output.Add(text)
	}
}

// Counted reports whether the estimate has any output in it.
func (m *Meter) Counted() bool { return m.output.Tokens() > 0 }

// Total is the usage so far.
func (m *Meter) Total() model.Usage {
	u := m.reported
	if u.Input == 0 {
		u.Input, u.Estimated = m.InputEstimate, true
	}
	if !m.Final || u.Output == 0 && (u.Estimated || m.Counted()) {
		u.Output, u.Estimated = max(u.Output, m.output.Tokens()), true
	}
	return u
}
