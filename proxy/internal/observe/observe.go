// Package observe logs and counts requests. It only reads what has happened.
package observe

import (
	"net/http"

	"go.uber.org/zap"

	"github.com/triglot-proxy/triglot/proxy/internal/backend"
	"github.com/triglot-proxy/triglot/proxy/internal/fault"
	"github.com/triglot-proxy/triglot/proxy/internal/metrics"
	"github.com/triglot-proxy/triglot/proxy/internal/relay"
	"github.com/triglot-proxy/triglot/proxy/internal/route"
)

// An Observer writes one server's log and metrics.
type Observer struct {
	Log     *zap.Logger
	Metrics *metrics.Registry
	Tally   Tally
}

// Retrying notes that a failed attempt gives way to one on next.
func (o *Observer) Retrying(r *Request, failed *relay.Attempt, next *route.Route) {
	o.noteHealth(failed)
	series := o.series(r, failed.Route.Backend)
	if next == failed.Route {
		series.Retry("heal")
		return
	}
	series.Retry("failover")
	o.Log.Warn("failing over",
		zap.String("id", r.ID), zap.String("to", next.Backend.Name), zap.String("cause", failed.Failure.Cause))
}

// Ended counts a request that has been concluded, and writes its log line.
func (o *Observer) Ended(r *Request, outcome *relay.Outcome) {
	usage := r.Usage
	series := o.series(r, outcome.Backend)
	series.Request(r.Status, r.FirstByte.Sub(r.Start), r.End.Sub(r.Start))
	if f := outcome.Failure; f != nil {
		series.Error(string(f.Fault))
	}
	series.Add(metrics.Counts{
		Input: usage.Input, CacheRead: usage.CacheRead, CacheWrite: usage.CacheWrite,
		Output: usage.Output, Reasoning: usage.Reasoning, Cost: r.Cost.Float(),
		Dropped: outcome.Losses.DroppedCount, Changed: outcome.Losses.ChangedCount,
	})
	if n := len(outcome.Attempts); n > 0 {
		o.noteHealth(&outcome.Attempts[n-1])
	}
	for _, member := range outcome.Outdone() {
		o.Metrics.Targets.Note(member.Target, false)
	}
	o.Tally.add(r, outcome)
	if entry := o.Log.Check(zap.InfoLevel, "request"); entry != nil {
		l := lines.Get().(*line)
		l.request(r, outcome)
		l.result(r, outcome)
		entry.Write(l.fields...)
		l.release()
	}
}

// noteHealth takes a refusal as a sign of life. A failure that is not the upstream's says nothing.
func (o *Observer) noteHealth(a *relay.Attempt) {
	switch f := a.Failure; {
	case f == nil:
		o.Metrics.Targets.Note(a.Route.Target, true)
	case f.Is(fault.Upstream) || f.Is(fault.Connection) || f.Is(fault.Timeout):
		outage := f.Status >= http.StatusInternalServerError && !f.GenerationFailed()
		down := outage || f.RateLimited() || f.Quota() || f.ProxyKey
		o.Metrics.Targets.Note(a.Route.Target, !down)
	}
}

func (o *Observer) series(r *Request, b *backend.Backend) *metrics.Series {
	labels := metrics.Labels{Endpoint: r.Endpoint}
	if b != nil {
		labels.Upstream = b.Name
	}
	if m := r.Model; m != nil {
		labels.Model = metrics.ModelLabel(m)
	}
	return o.Metrics.Series(labels)
}
