package metrics

import (
	"fmt"
	"sync/atomic"

	"github.com/VictoriaMetrics/metrics"

	"github.com/triglot-proxy/triglot/proxy/config"
)

// health is the gauges of one config's targets.
type health struct {
	set *metrics.Set
	up  map[*config.Target]*metrics.Gauge
}

// Targets holds each target's health. It is safe for concurrent use.
type Targets struct{ current atomic.Pointer[health] }

// Reset replaces the targets with those of the models. Each is up until it fails.
func (t *Targets) Reset(models []*config.Model) {
	h := &health{metrics.NewSet(), map[*config.Target]*metrics.Gauge{}}
	for _, m := range models {
		for _, target := range m.Targets {
			h.up[target] = h.set.GetOrCreateGauge(fmt.Sprintf(
				`triglot_target_up{upstream="%s",model="%s",upstream_model="%s"}`,
				escapeLabel.Replace(target.Upstream.Name), escapeLabel.Replace(ModelLabel(m)),
				escapeLabel.Replace(target.Model)), nil)
			h.up[target].Set(1)
		}
	}
	t.current.Store(h)
}

// Note sets a target's health, unless the target is of an earlier config.
func (t *Targets) Note(target *config.Target, up bool) {
	gauge := t.current.Load().up[target]
	switch {
	case gauge == nil:
	case up:
		gauge.Set(1)
	default:
		gauge.Set(0)
	}
}
