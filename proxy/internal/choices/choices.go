// Package choices serves a request for several choices. An upstream that may give them all is asked
// for them all. Those that are then missing are asked for in parallel, one a call, and merged into one reply.
package choices

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"slices"
	"strings"
	"sync"

	"github.com/triglot-proxy/triglot/proxy/internal/clock"
	"github.com/triglot-proxy/triglot/proxy/internal/fault"
	"github.com/triglot-proxy/triglot/proxy/internal/relay"
	"github.com/triglot-proxy/triglot/proxy/internal/route"
	"github.com/triglot-proxy/triglot/translate"
)

// A Job is a relay's, for a request in a format whose replies have a list of choices.
type Job struct {
	relay.Job
	Findings route.Findings
	Start    clock.Instant
}

// A Group is the calls of one Job: Run, then Finish.
type Group struct {
	ends relay.Ends
	job  Job

	callMemory int // what one call's copy of the request takes

	ctx    context.Context // of the calls
	cancel context.CancelCauseFunc

	// mu is held to use the job's Hooks and Request, the client's Sink, and what follows.
	mu      sync.Mutex
	merger  merger
	calls   []*call
	failure *fault.Failure // the first that ends the request
}

var errOtherFailed = errors.New("another of the request's choices failed")

// Run sends the client all of the reply but its last bytes, as relay.Relay.Run does.
func (g *Group) Run(ends relay.Ends, job Job) relay.Outcome {
	g.ends, g.job, g.callMemory = ends, job, ends.Share.Held()/job.Request.Prompts()
	g.merger = merger{client: ends.Sink, format: job.Format, stream: job.Request.Stream()}
	ends.Client.Conn.Watch()
	g.ctx, g.cancel = context.WithCancelCause(ends.Client.Conn.Context())
	defer g.cancel(nil)

	given, routes := g.askForAll(job.Plan.Routes)
	if g.failure == nil {
		g.askForEach(given, job.Request.Choices(), routes)
	}
	return g.outcome()
}

// Finish ends the reply as the outcome now stands, as relay.Relay.Finish does.
func (g *Group) Finish(o *relay.Outcome) {
	g.merger.finish(o)
	for _, c := range g.calls {
		c.share.Release()
	}
}

// askForAll sends the request as it is to the routes at the front of the plan that may take it.
// It returns how many choices the client has by then, and the routes to ask for the others.
func (g *Group) askForAll(routes []*route.Route) (given int, _ []*route.Route) {
	takers, splits := 0, g.checkLimits() == nil
	for takers < len(routes) && g.mayGiveAll(routes[takers]) {
		takers++
	}
	if splits { // so that a route is not passed over for what a call for each choice would mend
		takers = min(takers, 1)
	}
	if takers == 0 {
		return 0, routes
	}
	c := g.newCall(routes[:takers], part{all: true})
	c.splits = splits
	goesOn := splits && takers < len(routes)
	if goesOn {
		c.beyond = func() bool { return g.takesOne(routes[takers:]) }
	}
	c.run(g.job.Request)
	tried, f := c.outcome.Route, c.outcome.Failure
	from := routes[max(0, slices.Index(routes, tried)):]
	switch {
	case f == nil:
		if c.part.choices < g.job.Request.Choices() {
			g.noteLack(tried)
		}
		return max(1, c.part.choices), from
	case c.outcome.Delivered:
	case f.Is(fault.Request) && f.Param == "n": // the request had to be rebuilt
		return 0, routes
	case goesOn && tried == nil && (f.Status == http.StatusBadRequest || f.Is(fault.Upstream)): // it is to be skipped
		return 0, routes
	case mayRefuseChoices(f) && splits: // one call finds out, or a bad request would be multiplied
		g.askForEach(0, 1, from)
		single := &g.calls[len(g.calls)-1].outcome
		if g.failure == nil && single.Route == tried && len(single.Attempts) == 1 { // else it may have refused more
			g.noteLack(tried)
		}
		return 1, from
	case goesOn && tried != nil && g.job.Plan.Failed(tried, f, g.ends.Client.PassesKey(tried.Backend)):
		g.job.Hooks.Retrying(&c.outcome.Attempts[len(c.outcome.Attempts)-1], routes[takers])
		return g.askForAll(routes[takers:])
	}
	g.failure = f
	return 0, nil
}

// takesOne reports whether any of the routes could be asked for one of the choices.
func (g *Group) takesOne(routes []*route.Route) bool {
	request, err := g.parseChoice(g.job.Request.AppendChoice(nil, 0))
	if err != nil {
		return false
	}
	defer request.Release()
	one := g.job.Job
	one.Request = request
	return one.TakenByAny(routes)
}

func (g *Group) parseChoice(body []byte) (*translate.Request, error) {
	return translate.ParseRequest(g.job.Format, body, translate.ParseOptions{MaxDepth: g.ends.Limits.Depth})
}

func (g *Group) mayGiveAll(to *route.Route) bool {
	return to.Format() == g.job.Format && !to.Profile().Omits("n") &&
		!g.job.Findings.Has(to, g.job.Plan.Caller, route.LacksChoices)
}

func (g *Group) noteLack(to *route.Route) {
	g.job.Findings.Note(to, g.job.Plan.Caller, route.LacksChoices)
}

func mayRefuseChoices(f *fault.Failure) bool {
	if !f.Is(fault.Upstream) || f.BeyondSimplifying() {
		return false
	}
	return f.Status == http.StatusBadRequest || f.Status == http.StatusUnprocessableEntity ||
		strings.Contains(f.Message, "completion choice") // llama.cpp's 500
}

// askForEach makes one call for each choice with an index from first up to end, and waits for them all.
func (g *Group) askForEach(first, end int, routes []*route.Route) {
	if first >= end {
		return
	}
	g.failure = g.checkLimits()
	if g.failure == nil && !g.ends.Share.Take((end-first)*g.callMemory, g.ends.Limits.Buffered) {
		g.failure = fault.NoRoom()
	}
	if g.failure != nil {
		return
	}
	g.merger.several = true
	var running sync.WaitGroup
	for index := first; index < end; index++ {
		g.mu.Lock()
		c, body := g.newCall(routes, part{index: index}), g.job.Request.AppendChoice(nil, index)
		g.mu.Unlock()
		running.Go(func() { g.fail(c.runChoice(body)) })
	}
	running.Wait()
}

func (g *Group) checkLimits() *fault.Failure {
	limits, choices := g.ends.Limits, g.job.Request.Choices()
	var f *fault.Failure
	switch {
	case choices > limits.Choices:
		f = fault.Refuse(http.StatusBadRequest, "`n`: this upstream gives one choice a call, and a request may make "+
			"%d calls (limits.choices), not %d", limits.Choices, choices)
	case choices*g.callMemory > limits.Buffered:
		f = fault.Refuse(http.StatusRequestEntityTooLarge, "`n`: this upstream gives one choice a call, and together "+
			"the calls would hold more than %d bytes (limits.buffered)", limits.Buffered)
	default:
		return nil
	}
	f.Param = "n"
	return f
}

// fail ends the other calls, unless f is nil.
func (g *Group) fail(f *fault.Failure) {
	if f != nil {
		g.mu.Lock()
		defer g.mu.Unlock()
		g.failure = cmp.Or(g.failure, f)
		g.cancel(errOtherFailed)
	}
}

// outcome sums the calls up. Its last attempt stands for the last of each of them.
func (g *Group) outcome() relay.Outcome {
	o := relay.Outcome{Failure: g.failure, Pending: g.failure == nil, Losses: g.merger.losses()}
	var last relay.Attempt
	for _, c := range g.calls {
		attempts := c.outcome.Attempts
		if len(attempts) == 0 {
			continue
		}
		own := attempts[len(attempts)-1]
		o.Attempts = append(o.Attempts, attempts[:len(attempts)-1]...)
		if last.Route == nil || c.outcome.Failure == g.failure {
			last = own
		}
		if own.Failure == nil || own.Generated || own.Abandoned && own.Failure.Is(fault.Client) {
			o.Shares = append(o.Shares, relay.Share{Route: own.Route, Usage: c.outcome.Usage})
			o.Usage = o.Usage.Plus(c.outcome.Usage)
		}
		o.Delivered = o.Delivered || c.outcome.Delivered || g.merger.stream && c.outcome.Failure == nil
	}
	if last.Route != nil {
		last.Failure, last.Usage, last.Generated = g.failure, o.Usage, len(o.Shares) > 0
		o.Attempts, o.Route, o.Backend = append(o.Attempts, last), last.Route, last.Route.Backend
	}
	return o
}
