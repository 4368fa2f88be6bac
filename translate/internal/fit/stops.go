package fit

import (
	"strings"

	"github.com/triglot-proxy/triglot/translate/internal/jsonbuf"
	"github.com/triglot-proxy/triglot/translate/internal/loss"
	"github.com/triglot-proxy/triglot/translate/internal/wire"
)

const (
	maxWatchedStops    = 64
	maxWatchedStopSize = 1024
)

// sendStops sends the sequences that the format takes, and leaves the rest for
// the reply side to watch for.
func sendStops(d *draft) {
	p := &d.prompt
	if p.Operation == wire.CountTokens {
		return
	}
	for _, stop := range d.Request.Stops {
		if len(p.Stops) < d.Upstream.MaxStops && !isBlank(d, stop) {
			p.Stops = append(p.Stops, stop)
		} else {
			watchStop(d, stop)
		}
	}
}

func omitsStops(d *draft) bool { return d.omits(loss.Stop) }

func watchAllStops(d *draft) {
	for _, stop := range d.prompt.Stops {
		watchStop(d, stop)
	}
	d.prompt.Stops = jsonbuf.Recycled(d.prompt.Stops)
}

func watchStop(d *draft, stop jsonbuf.Escaped) {
	if len(d.Plan.Stops) == maxWatchedStops || len(stop) > maxWatchedStopSize {
		d.refuse(d.label(loss.Stop), "is too much to watch for: at most 64 sequences of 1,024 bytes")
		return
	}
	d.Plan.Stops = append(d.Plan.Stops, strings.Clone(jsonbuf.Decoded(stop)))
	d.change(loss.Stop)
}
