// Package forward sends a request upstream without translating it, and its reply back as it arrives.
// It fails over as the relay does, and reads what the reply cost in passing.
package forward

import (
	"net/http"

	"github.com/triglot-proxy/triglot/proxy/internal/backend"
	"github.com/triglot-proxy/triglot/proxy/internal/buffer"
	"github.com/triglot-proxy/triglot/proxy/internal/clock"
	"github.com/triglot-proxy/triglot/proxy/internal/fault"
	"github.com/triglot-proxy/triglot/proxy/internal/relay"
	"github.com/triglot-proxy/triglot/proxy/internal/route"
)

// A Job is a client's request, and where it may go.
type Job struct {
	Path, ContentType string
	Plan              *route.Plan
	// Estimate is nil unless the reply says how many tokens it took.
	Estimate *Estimate

	// Beyond is nil unless the reply is a stream. It reports whether a route after this one would take the request.
	Beyond func(*route.Route) bool

	// Prepare admits an attempt, and returns the body for its route.
	Prepare func(*route.Route) (*buffer.Message, *fault.Failure)
	// Retrying and Committed are as in relay.Hooks.
	Retrying  func(failed *relay.Attempt, next *route.Route)
	Committed func()
}

// A Forwarder serves one Job: Run, or Try for each route; then Outcome and Finish.
type Forwarder struct {
	link     *relay.Link
	job      Job
	tap      *tap // of the latest attempt
	attempts []relay.Attempt
	failure  *fault.Failure
}

// New returns a forwarder that has sent nothing yet.
func New(link *relay.Link, job Job) *Forwarder {
	return &Forwarder{link: link, job: job, tap: new(tap)}
}

// Run goes through the plan, until a route has answered or has failed in a way that no other could mend.
func (f *Forwarder) Run() {
	plan := f.job.Plan
	if len(plan.Routes) == 0 {
		f.failure = plan.Wait(plan.Paused[0])
	}
	for _, next := range plan.Routes {
		if !f.FailsOver(next, f.Try(next)) {
			f.askPeers(next)
			return
		}
	}
}

// askPeers puts a request that one member of a pool has refused to others. Unless one answers, the refusal stands.
func (f *Forwarder) askPeers(refuser *route.Route) {
	refusal := f.failure
	for _, peer := range f.job.Plan.SecondOpinions(refuser, refusal) {
		failure := f.Try(peer)
		f.FailsOver(peer, failure)
		if failure == nil || f.Delivered() || failure.Is(fault.Client) {
			return
		}
		f.failure = refusal
	}
}

// Try calls one route, and sends the client all of its answer but the last bytes.
func (f *Forwarder) Try(to *route.Route) *fault.Failure {
	failure := f.attempt(to)
	if failure.Is(fault.Upstream) && f.link.Renewed() {
		return f.attempt(to)
	}
	return failure
}

func (f *Forwarder) attempt(to *route.Route) *fault.Failure {
	body, refusal := f.job.Prepare(to)
	if refusal != nil {
		if len(f.attempts) == 0 { // a fallback's refusal says less than why it was needed
			f.failure = refusal
		}
		return refusal
	}
	if n := len(f.attempts); n > 0 {
		f.job.Retrying(&f.attempts[n-1], to)
	}
	f.tap = &tap{client: f.link.Sink, committed: f.job.Committed, gauge: newGauge(f.job.Estimate)}
	start := clock.Now()
	if f.job.Beyond != nil && f.job.Plan.FailsOver() {
		f.link.AwaitFirstEvent(to.Backend.FirstEvent, func() bool { return f.job.Beyond(to) })
		defer f.link.AwaitFirstEvent(0, nil)
	}
	f.failure = f.call(to.Backend, body)
	f.noteWait(to, start)
	if f.failure != nil {
		f.tap.discard()
	}
	f.attempts = append(f.attempts, relay.Attempt{
		Route: to, Failure: f.failure, Usage: f.tap.gauge.usage(),
		Generated: f.failure == nil || f.tap.delivered, Abandoned: f.failure.Is(fault.Client),
		Start: start, End: clock.Now(), Format: to.Format(), Profile: to.Profile(), Status: f.status(),
	})
	return f.failure
}

// noteWait tells the plan how long a route took to answer, or that the client did not wait for that.
func (f *Forwarder) noteWait(on *route.Route, start clock.Instant) {
	plan, stream := f.job.Plan, f.job.Beyond != nil
	switch {
	case !plan.FailsOver():
	case f.tap.heardAt != 0:
		plan.Heard(on, f.tap.heardAt.Sub(start), stream)
	case f.failure.Is(fault.Client):
		plan.GaveUp(on, clock.Now().Sub(start), stream)
	}
}

func (f *Forwarder) call(b *backend.Backend, body *buffer.Message) *fault.Failure {
	failure := f.link.Send(b, backend.Request{
		Method: http.MethodPost, Path: f.job.Path, ContentType: f.job.ContentType, Body: body,
		Native: true, Verbatim: true,
	})
	if failure != nil {
		return failure
	}
	f.link.Sink = f.tap
	defer func() { f.link.Sink = f.tap.client }()
	if failure := f.link.Pipe(); failure != nil && !f.tap.complete {
		return failure
	}
	return f.tap.disguisedError(b)
}

func (f *Forwarder) status() int {
	if f.failure != nil {
		return f.failure.UpstreamStatus
	}
	return f.tap.head.Status
}

// Delivered reports whether the client has had some of an answer.
func (f *Forwarder) Delivered() bool { return f.tap.delivered }

// FailsOver tells the plan how a route did, and reports whether to try the next.
func (f *Forwarder) FailsOver(tried *route.Route, failure *fault.Failure) bool {
	switch {
	case failure == nil:
		f.job.Plan.Answered(tried)
		return false
	case failure.UpstreamStatus == http.StatusNotImplemented: // no reason to cool its other endpoints down
		return true
	}
	return f.job.Plan.Failed(tried, failure, f.link.Client.PassesKey(tried.Backend)) && !f.Delivered()
}

// Outcome is what has come of the job so far.
func (f *Forwarder) Outcome() relay.Outcome {
	o := relay.Outcome{
		Failure: f.failure, Attempts: f.attempts, Delivered: f.Delivered(), Pending: f.failure == nil, Forwarded: true,
	}
	if n := len(f.attempts); n > 0 {
		last := &f.attempts[n-1]
		o.Route, o.Backend, o.Usage = last.Route, last.Route.Backend, last.Usage
	}
	o.Blame()
	return o
}

// Finish sends the last bytes, unless the outcome has been overruled.
func (f *Forwarder) Finish(o *relay.Outcome) {
	if o.Pending {
		f.tap.flush(true)
	}
	f.tap.discard()
}
