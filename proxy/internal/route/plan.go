package route

import (
	"cmp"
	"net/http"
	"slices"
	"time"

	"github.com/triglot-proxy/triglot/proxy/config"
	"github.com/triglot-proxy/triglot/proxy/internal/clock"
	"github.com/triglot-proxy/triglot/proxy/internal/fault"
	"github.com/triglot-proxy/triglot/proxy/internal/header"
)

// maxPause bounds what one Retry-After can do to a route.
const maxPause = 10 * time.Minute

// A cooldown is a time during which a route that failed is tried only after the others.
type cooldown struct {
	until  clock.Instant
	paused bool // the upstream asked for it with Retry-After, so the route is not tried at all
}

// A Pause is a route that has asked to be left alone.
type Pause struct {
	Route *Route
	Left  time.Duration
}

// A Plan is the routes of one request. With only Routes set, nothing fails over or cools down.
type Plan struct {
	Routes  []*Route // to try, in order: those that are ready, then those that are cooling down
	Paused  []Pause  // the soonest to end first
	Primary *Route   // the first in the configured order, wherever its health has put it
	Caller  Caller   // whose request it is; set it before Make

	model    *config.Model
	cooldown time.Duration
}

// Make orders the candidates, which are some of m's routes in the configured order.
// One that fails cools down for the given time, unless its upstream names another.
func (p *Plan) Make(m *config.Model, candidates []*Route, cooldown time.Duration, now clock.Instant) {
	caller := p.Caller
	p.Reset()
	p.Caller = caller
	p.model, p.cooldown, p.Primary = m, cooldown, candidates[0]
	ready := 0
	for _, r := range candidates {
		c := r.cooldown.Load()
		switch cooling := c != nil && now < c.until; {
		case cooling && c.paused:
			p.Paused = append(p.Paused, Pause{r, c.until.Sub(now)})
		case cooling || r.giveUps.failing(caller, now.Add(-p.cooldown)):
			p.Routes = append(p.Routes, r)
		default:
			p.Routes = slices.Insert(p.Routes, ready, r)
			ready++
		}
	}
	if len(p.Paused) > 1 {
		slices.SortFunc(p.Paused, func(a, b Pause) int { return cmp.Compare(a.Left, b.Left) })
	}
}

// Reset empties the plan, but keeps its memory.
func (p *Plan) Reset() {
	clear(p.Routes)
	clear(p.Paused)
	*p = Plan{Routes: p.Routes[:0], Paused: p.Paused[:0]}
}

// Wait is the failure of a request that only paused routes can serve.
func (p *Plan) Wait(pause Pause) *fault.Failure {
	name := pause.Route.Backend.WrittenName()
	if p.model != nil {
		name = cmp.Or(p.model.ID, name)
	}
	f := fault.New(fault.Upstream, http.StatusTooManyRequests,
		"every upstream of %s has asked for a pause; try again in %ds", name, header.Seconds(pause.Left))
	f.RetryAfter = pause.Left
	return f
}

// Answered notes that r is well, which ends a cooldown that its upstream did not ask for.
func (p *Plan) Answered(r *Route) {
	if c := r.cooldown.Load(); c != nil && !c.paused {
		r.cooldown.Store(nil)
	}
}

// FailsOver reports whether the model has another target for the request. If not, the SDKs' own retries serve.
func (p *Plan) FailsOver() bool {
	if p.Primary != nil && p.Primary.Backend.Pool != nil {
		return true
	}
	return p.model != nil && slices.ContainsFunc(p.model.Targets, func(t *config.Target) bool {
		return t != p.Primary.Target && t.Duty == p.Primary.Target.Duty
	})
}

// Heard notes how long r took to send a stream's first event, or a whole reply.
func (p *Plan) Heard(r *Route, waited time.Duration, stream bool) { r.giveUps.heard(waited, stream) }

// GaveUp notes that the client hung up before r was heard.
func (p *Plan) GaveUp(r *Route, waited time.Duration, stream bool) {
	if r.giveUps.isLong(waited, stream) {
		r.GiveUp(p.Caller, p.cooldown)
	}
}

// Failed notes how r failed, and reports whether another route could do better.
// OwnKey says that the upstream was sent the client's own key.
func (p *Plan) Failed(r *Route, f *fault.Failure, ownKey bool) (failOver bool) {
	if !p.FailsOver() {
		return false
	}
	limited := isLimit(f)
	upstreams := f.Is(fault.Upstream) || f.Is(fault.Connection) || f.Is(fault.Timeout)
	switch {
	case NotFound(f) && p.hasPeerAfter(r):
	case !upstreams || !limited && !f.ProxyKey && f.Status < http.StatusInternalServerError:
		return false
	case limited && ownKey: // a limit on one client's key is no reason to turn the others away
	case f.GenerationFailed(): // chance, or one client's tools
	case blamesRequest(f.UpstreamStatus): // only its words say otherwise, and those can be one client's own
	case f.ProxyKey && f.UpstreamStatus == http.StatusForbidden: // a firewall says that of one client's text too
	case f.RetryAfter > 0:
		r.cooldown.Store(&cooldown{until: clock.Now().Add(min(f.RetryAfter, maxPause)), paused: true})
	default:
		r.cooldown.Store(&cooldown{until: clock.Now().Add(p.cooldown)})
	}
	return true
}

// hasPeerAfter reports whether the route that follows r is another member of its pool.
func (p *Plan) hasPeerAfter(r *Route) bool {
	next := slices.Index(p.Routes, r) + 1
	return next < len(p.Routes) && p.Routes[next].Target.SharesPool(r.Target)
}

// mostOpinions bounds what a bad request costs a large pool.
const mostOpinions = 2

// SecondOpinions returns the members of r's pool to ask when r has refused a request for no known cause.
// A closed account, in words of its vendor's own, looks just like a bad request.
func (p *Plan) SecondOpinions(r *Route, f *fault.Failure) (peers []*Route) {
	if !f.Is(fault.Upstream) || !blamesRequest(f.Status) || f.BeyondSimplifying() || NotFound(f) {
		return nil
	}
	for _, other := range p.Routes[slices.Index(p.Routes, r)+1:] {
		if other.Target.SharesPool(r.Target) && len(peers) < mostOpinions {
			peers = append(peers, other)
		}
	}
	return peers
}

func isLimit(f *fault.Failure) bool {
	return f.Status == http.StatusTooManyRequests || f.Quota() || f.RateLimited()
}

func blamesRequest(status int) bool {
	return status == http.StatusBadRequest || status == http.StatusRequestEntityTooLarge ||
		status == http.StatusUnprocessableEntity
}
