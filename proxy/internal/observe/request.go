package observe

import (
	"cmp"
	"time"

	"github.com/triglot-proxy/triglot/proxy/config"
	"github.com/triglot-proxy/triglot/proxy/internal/clock"
	"github.com/triglot-proxy/triglot/proxy/internal/fault"
	"github.com/triglot-proxy/triglot/proxy/internal/meter"
	"github.com/triglot-proxy/triglot/proxy/internal/relay"
	"github.com/triglot-proxy/triglot/proxy/store"
	"github.com/triglot-proxy/triglot/translate"
)

// A Request is what is known of one from the client's side.
type Request struct {
	ID           string
	Endpoint     string // its name
	UnknownPath  string // if there is no such endpoint; borrowed
	Traceparent  string // borrowed
	Address      string // the client's, without a port
	ForwardedFor string // borrowed
	KeyName      string
	AskedModel   string        // the client's own word, of any length
	Model        *config.Model // nil if none was found

	Translated bool // it is a request in Format, for Operation
	Format     translate.Format
	Operation  translate.Operation

	Status           int
	Stream           bool
	UpstreamID       string // of the last call; borrowed
	Start, FirstByte clock.Instant

	// Conclude sets these.
	End    clock.Instant
	Usage  translate.Usage
	Cost   store.Money
	Priced bool
	ended  time.Time
}

// Conclude notes that the request ends now, and what it used.
func (r *Request) Conclude(o *relay.Outcome) {
	r.ended = time.Now()
	r.End, r.Usage = clock.At(r.ended), tokensUsed(r, o)
	r.Priced = o.Route != nil && o.Route.Target.Price != nil && r.Operation != translate.CountTokens
	if r.Priced && meter.Billable(o) {
		r.Cost = meter.Cost(o.Route.Target.Price, o)
	}
}

// Time returns the time of day at an instant of the request.
func (r *Request) Time(at clock.Instant) time.Time { return r.ended.Add(at.Sub(r.End)) }

// tokensUsed leaves out a count of tokens, and the estimate for a failure that neither generated nor costs anything.
func tokensUsed(r *Request, o *relay.Outcome) translate.Usage {
	if r.Operation == translate.CountTokens || len(o.Attempts) == 0 {
		return translate.Usage{}
	}
	if !meter.Billable(o) && !o.Attempts[len(o.Attempts)-1].Generated {
		return translate.Usage{}
	}
	return o.Usage
}

// Cause returns why f happened, in words that hold no prompt or reply. A refusal
// of ours names a field, a model or an id, and quotes nothing else of the client's.
func Cause(f *fault.Failure) string {
	if f.Is(fault.Request) {
		return cmp.Or(f.Cause, fault.Clip(f.Message))
	}
	return f.Cause
}
