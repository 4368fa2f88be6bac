package relay

import (
	"cmp"
	"errors"
	"net/http"
	"slices"

	"github.com/triglot-proxy/triglot/proxy/internal/buffer"
	"github.com/triglot-proxy/triglot/proxy/internal/fault"
	"github.com/triglot-proxy/triglot/proxy/internal/route"
	"github.com/triglot-proxy/triglot/translate"
	"github.com/triglot-proxy/triglot/translate/profile"
)

// A Relay serves one Job: Run, Finish, Release. It can then serve another.
type Relay struct {
	link   *Link
	job    *Job
	out    output
	healer healer

	attempts []Attempt
	route    *route.Route        // the latest to be called or to be estimated for
	exchange *translate.Exchange // of the latest attempt
	turn     translate.Turn
}

// A candidate is the request, translated for a route.
type candidate struct {
	route    *route.Route
	exchange *translate.Exchange
	body     *buffer.Message
}

func (c candidate) release() {
	c.exchange.Release()
	c.body.Release()
}

// Run sends the client all of the reply but its last bytes. Those wait for
// Finish, so that a client that has seen a reply end can rely on what was recorded in between.
// What came of it goes in o.
func (r *Relay) Run(link *Link, job *Job, o *Outcome) {
	r.link, r.job = link, job
	r.out = output{link: link, reply: job.Request.NewReply(), stream: job.Request.Stream()}
	if r.out.stream {
		link.timer.keepAlive(&r.out)
	}
	failure := r.tryRoutes()
	r.job.Request = nil
	r.conclude(o, failure)
}

func (r *Relay) conclude(o *Outcome, failure *fault.Failure) {
	*o = Outcome{Failure: failure, Attempts: r.attempts, Delivered: r.out.delivered, Pending: r.out.last != nil}
	if r.route != nil {
		o.Route, o.Backend = r.route, r.route.Backend
	}
	if r.exchange != nil {
		o.Usage, o.Losses, o.HeldIDs = r.out.reply.Usage(), lossesOf(r.out.reply), r.out.reply.HeldIDs()
		if turn, ok := r.out.reply.Turn(); ok {
			r.turn, o.Turn = turn, &r.turn
		}
	}
	o.Blame()
}

// Finish ends the reply as the outcome now stands. If it failed before the client
// had anything, nothing is sent: the caller can still answer with the failure's status.
func (r *Relay) Finish(o *Outcome) { r.out.finish(o) }

// Release frees what the reply holds.
func (r *Relay) Release() {
	if r.exchange != nil {
		r.exchange.Release()
	}
	if r.out.reply != nil {
		r.out.reply.Release()
	}
	r.out.last.Release()
	clear(r.attempts)
	*r = Relay{attempts: r.attempts[:0]}
}

// tryRoutes goes through the plan, until a route has answered or has failed in a way that no other could mend.
//
// A route is skipped if it would have to refuse the request. One that would lose
// its media goes to the back, if another would not.
func (r *Relay) tryRoutes() *fault.Failure {
	var failure, refused *fault.Failure
	queue := r.job.Plan.Routes
	for i := 0; i < len(queue); i++ {
		next, later := queue[i], fallback{r.job, queue[i+1:]}
		r.link.RenewFor(next, r.job.Request)
		if r.estimates(next) {
			r.estimate(next)
			return nil
		}
		c, refusal := r.begin(next, later)
		switch {
		case refusal.Is(fault.Overload): // which says nothing of the route
			return refusal
		case refusal != nil:
			if refused == nil || next == r.job.Plan.Primary {
				refused = refusal
			}
			continue
		case c.exchange.LostMedia() && i < len(r.job.Plan.Routes) && later.takesWhole():
			c.release()
			queue = append(slices.Clip(queue), next)
			continue
		}
		c, refusal = r.admit(c)
		if refusal != nil && failure == nil {
			return refusal
		}
		if refusal != nil {
			continue // a fallback's refusal says less than why it was needed
		}
		var unfit bool
		failure, unfit = r.tryRoute(c, later)
		doubt(next, failure)
		if !unfit && !r.failsOver(next, failure) {
			return r.askPeers(next, failure)
		}
	}
	if failure == nil {
		return cmp.Or(r.awaitPause(), refused)
	}
	return failure
}

// askPeers puts a request that one member of a pool has refused to others. Unless one answers, the refusal stands.
func (r *Relay) askPeers(refuser *route.Route, refusal *fault.Failure) *fault.Failure {
	if refusal == nil || r.out.committed() || r.healer.lacksAbility() {
		return refusal
	}
	for _, peer := range r.job.Plan.SecondOpinions(refuser, refusal) {
		last := fallback{job: r.job}
		c, failure := r.begin(peer, last)
		if failure == nil {
			c, failure = r.admit(c)
		}
		if failure != nil {
			continue
		}
		r.healer.lastResort, r.healer.peersRefusal = false, refusal
		failure, _ = r.tryRoute(c, last)
		r.failsOver(peer, failure)
		if failure == nil || r.out.committed() || failure.Is(fault.Client) || failure.Overflow() {
			return failure
		}
	}
	return refusal
}

// begin turns to a route, and translates the request as that route's lessons advise.
func (r *Relay) begin(to *route.Route, later fallback) (candidate, *fault.Failure) {
	r.describe(to)
	credential := r.link.Client.Caller.Scope
	r.healer = healer{job: r.job, route: to, credential: credential, lastResort: later.isEmpty()}
	c, refusal := r.translate(to, r.healer.begin())
	if refusal != nil && r.healer.negotiation != nil && !later.takesWhole() {
		return r.translate(to, r.healer.negotiation.Relax())
	}
	return c, refusal
}

// tryRoute sends a candidate, and then other forms of the request for as long as the healer has one.
// Unfit says that the upstream turned out not to take media that one of the later routes does.
func (r *Relay) tryRoute(c candidate, later fallback) (_ *fault.Failure, unfit bool) {
	for {
		hadMedia := !c.exchange.LostMedia()
		failure := r.attemptRenewing(&c, later)
		if failure == nil || r.out.committed() || c.exchange.Generated() { // then it was no refusal
			r.healer.accepted()
			return failure, false
		}
		if r.job.Operation == translate.CountTokens && lacksEndpoint(failure) {
			r.estimate(c.route)
			return nil, false
		}
		healed, final := r.healer.retry(failure)
		if healed == nil {
			return final, r.healer.lacksAbility() && later.takesWhole()
		}
		var refusal *fault.Failure
		c, refusal = r.translate(c.route, healed)
		if refusal != nil {
			return failure, later.takesWhole()
		}
		if hadMedia && c.exchange.LostMedia() && later.unlike(c.route).takesWhole() {
			c.release()
			return failure, true
		}
		c, refusal = r.admit(c)
		if refusal != nil {
			return failure, false
		}
	}
}

// describe points the job's Target at a route.
func (r *Relay) describe(to *route.Route) {
	target := &r.job.Target
	to.Describe(target)
	target.Betas = ""
	if r.job.Format == target.Format {
		target.Betas = r.link.Client.Betas()
	}
}

// translate fits the request to the route that is described, taking the profile as the truth about it.
func (r *Relay) translate(to *route.Route, p *profile.Profile) (candidate, *fault.Failure) {
	target := &r.job.Target
	target.Profile, target.Secrets = p, r.link.call.Begin(to.Backend, r.link.Client)
	body := buffer.NewMessage(r.job.Size + min(r.job.Size/8, 1<<20))
	translated, x, err := r.job.Request.TranslateFor(r.out.reply, body.B, target)
	if err != nil {
		body.Release()
		return candidate{}, fault.Refusal(err)
	}
	body.B = translated
	return candidate{to, x, body}, nil
}

// admit asks the job's owner, and returns the candidate to send. One that is refused is released.
func (r *Relay) admit(c candidate) (candidate, *fault.Failure) {
	const maxLowerings = 3 // the key's other requests may be quicker to the money
	target := &r.job.Target
	for lowerings := 0; ; lowerings++ {
		refusal := r.job.Hooks.Admit(Prepared{
			Route: c.route, Body: c.body.Body(), Passthrough: c.exchange.Passthrough(),
			OutputLimit:   cmp.Or(c.exchange.OutputLimit(), target.Profile.MaxOutput),
			ContextWindow: target.Profile.ContextWindow,
		})
		if refusal == nil {
			return c, nil
		}
		limit, lowers := errors.AsType[LowerLimit](refusal.Err)
		lowers = lowers && c.exchange.LimitIsDefault() && lowerings < maxLowerings
		c.release()
		if !lowers {
			return candidate{}, refusal
		}
		var failure *fault.Failure
		target.MaxDefaultLimit = int(limit)
		c, failure = r.translate(c.route, target.Profile)
		target.MaxDefaultLimit = 0
		if failure != nil {
			return candidate{}, refusal
		}
	}
}

// attemptRenewing attempts c, and the same request once more if its credential was refused and has been replaced.
func (r *Relay) attemptRenewing(c *candidate, later fallback) *fault.Failure {
	failure := r.attempt(*c, later)
	if !r.link.Renewed() {
		return failure
	}
	again, refusal := r.translate(c.route, r.job.Target.Profile)
	if refusal == nil {
		again, refusal = r.admit(again)
	}
	if refusal != nil {
		return failure
	}
	*c = again
	return r.attempt(again, later)
}

// attempt takes over a candidate, calls its upstream, and records what came of that.
func (r *Relay) attempt(c candidate, later fallback) *fault.Failure {
	if r.exchange != nil {
		r.job.Hooks.Retrying(&r.attempts[len(r.attempts)-1], c.route)
		r.exchange.Release()
	}
	r.route, r.exchange = c.route, c.exchange
	c.exchange.Attach()
	if r.out.started {
		r.out.keepAlive() // none can be sent while a connection is being made
	}
	t := transfer{link: r.link, job: r.job, out: &r.out, candidate: c, later: later}
	failure := t.run()
	r.attempts = t.appendAttempt(r.attempts, failure)
	return failure
}

// failsOver tells the plan how a route did, and reports whether to try the next.
func (r *Relay) failsOver(tried *route.Route, failure *fault.Failure) bool {
	plan, committed := r.job.Plan, r.out.committed()
	if failure == nil || committed && failure.Is(fault.Upstream) { // an error inside an answer is about that answer
		plan.Answered(tried)
		return false
	}
	return plan.Failed(tried, failure, r.link.Client.PassesKey(tried.Backend)) && !committed
}

// awaitPause returns the wait for the first paused route that can take the request, or nil if none can.
func (r *Relay) awaitPause() *fault.Failure {
	for _, pause := range r.job.Plan.Paused {
		if len(r.job.Plan.Routes) == 0 || r.estimates(pause.Route) {
			return r.job.Plan.Wait(pause)
		}
		r.describe(pause.Route)
		if c, refusal := r.translate(pause.Route, pause.Route.Profile()); refusal == nil {
			c.release()
			return r.job.Plan.Wait(pause)
		}
	}
	return nil
}

// estimates reports whether the request is a count of tokens that the route cannot give.
func (r *Relay) estimates(on *route.Route) bool {
	return r.job.Operation == translate.CountTokens && !on.CountsTokens()
}

func (r *Relay) estimate(on *route.Route) {
	m := buffer.NewMessage(0)
	m.B = translate.AppendTokenCount(m.B, r.job.Format, r.job.Request.EstimateTokens())
	r.route, r.out.last = on, m
}

func lacksEndpoint(f *fault.Failure) bool {
	return f.Is(fault.Upstream) && (f.Status == http.StatusNotFound ||
		f.Status == http.StatusMethodNotAllowed || f.Status == http.StatusNotImplemented)
}
