// Package observe logs and counts requests. It only reads what has happened.
package observe

import (
	"cmp"

	"go.uber.org/zap"

	"github.com/triglot-proxy/triglot/proxy/config"
	"github.com/triglot-proxy/triglot/proxy/internal/backend"
	"github.com/triglot-proxy/triglot/proxy/internal/clock"
	"github.com/triglot-proxy/triglot/proxy/internal/metrics"
	"github.com/triglot-proxy/triglot/proxy/internal/relay"
	"github.com/triglot-proxy/triglot/proxy/internal/route"
	"github.com/triglot-proxy/triglot/translate"
)

// A Request is what is known of one from the client's side.
type Request struct {
	ID          string
	Endpoint    string // its name
	UnknownPath string // if there is no such endpoint; borrowed
	Traceparent string // borrowed
	KeyName     string
	Model       *config.Model // nil if none was found

	Translated bool // it is a request in Format, for Operation
	Format     translate.Format
	Operation  translate.Operation

	Status           int
	Stream           bool
	Start, FirstByte clock.Instant
}

// An Observer writes one server's log and metrics.
type Observer struct {
	Log     *zap.Logger
	Metrics *metrics.Registry
	Tally   Tally
}

// Retrying notes that a failed attempt gives way to one on next.
func (o *Observer) Retrying(r *Request, failed *relay.Attempt, next *route.Route) {
	series := o.series(r, failed.Route.Backend)
	if next == failed.Route {
		series.Retry("heal")
		return
	}
	series.Retry("failover")
	o.Log.Warn("failing over",
		zap.String("id", r.ID), zap.String("to", next.Backend.Name), zap.String("cause", failed.Failure.Cause))
}

// Ended counts a request and writes its log line.
func (o *Observer) Ended(r *Request, outcome *relay.Outcome) {
	now, usage := clock.Now(), tokensUsed(r, outcome)
	series := o.series(r, outcome.Backend)
	series.Request(r.Status, r.FirstByte.Sub(r.Start), now.Sub(r.Start))
	if f := outcome.Failure; f != nil {
		series.Error(string(f.Fault))
	}
	series.Add(metrics.Counts{
		Input: usage.Input, CacheRead: usage.CacheRead, CacheWrite: usage.CacheWrite,
		Output: usage.Output, Reasoning: usage.Reasoning,
		Dropped: outcome.Losses.DroppedCount, Changed: outcome.Losses.ChangedCount,
	})
	o.Tally.add(r, outcome, usage)
	if entry := o.Log.Check(zap.InfoLevel, "request"); entry != nil {
		l := lines.Get().(*line)
		l.request(r, outcome)
		l.result(r, outcome, usage, now)
		entry.Write(l.fields...)
		l.release()
	}
}

// tokensUsed leaves out a count of tokens, and the estimate for a failure that generated nothing.
func tokensUsed(r *Request, o *relay.Outcome) translate.Usage {
	if r.Operation == translate.CountTokens || len(o.Attempts) == 0 {
		return translate.Usage{}
	}
	if o.Failure != nil && !o.Attempts[len(o.Attempts)-1].Generated {
		return translate.Usage{}
	}
	return o.Usage
}

func (o *Observer) series(r *Request, b *backend.Backend) *metrics.Series {
	labels := metrics.Labels{Endpoint: r.Endpoint}
	if b != nil {
		labels.Upstream = b.Name
	}
	if m := r.Model; m != nil {
		labels.Model = cmp.Or(m.ID, m.Targets[0].Model) // never the client's own word
	}
	return o.Metrics.Series(labels)
}
