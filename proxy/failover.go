package proxy

import (
	"net/http"
	"slices"
	"time"

	"github.com/triglot-proxy/triglot/proxy/internal/clock"
	"github.com/triglot-proxy/triglot/translate"
)

// maxRest bounds what one Retry-After can do to a target.
const maxRest = 10 * time.Minute

// A rest is a time during which a route that failed is passed over.
type rest struct {
	until clock.Instant
	asked bool // by Retry-After. Otherwise the route is still tried when all others have failed.
}

// plan appends the routes to try, in order. If there are none, it says why.
func (c *call) plan(routes []*route) ([]*route, *translate.Error) {
	var wait time.Duration
	awake := 0
	for _, t := range c.setup.targets[c.model] {
		r := t.route(c.request.Model())
		if c.history.held != nil {
			if ok, e := c.holdsHistory(r); e != nil {
				return nil, e
			} else if !ok {
				continue
			}
		}
		switch rest := r.rest.Load(); {
		case rest == nil || rest.until <= c.start:
			routes = slices.Insert(routes, awake, r)
			awake++
		case !rest.asked:
			routes = append(routes, r)
		case wait == 0 || rest.until.Sub(c.start) < wait:
			wait = rest.until.Sub(c.start)
		}
	}
	switch {
	case len(routes) > 0:
		return routes, nil
	case wait == 0:
		return nil, c.history.notFound()
	}
	c.retryAfter(wholeSeconds(wait))
	return nil, c.blame(faultUpstream, http.StatusTooManyRequests, "every upstream of %s has asked for a pause; try again in %ds", c.model.ID, wholeSeconds(wait))
}

// failOver notes how the current route did, and reports whether to try the next.
func (c *call) failOver(failure *translate.Error) bool {
	if len(c.model.Targets) == 1 { // the SDKs retry already
		return false
	}
	if failure == nil {
		if rest := c.route.rest.Load(); rest != nil && !rest.asked {
			c.route.rest.Store(nil)
		}
		return false
	}
	limited := failure.Status == http.StatusTooManyRequests || failure.Quota()
	upstreams := c.fault == faultUpstream || c.fault == faultConnection || c.fault == faultTimeout
	if !upstreams || !limited && failure.Status < http.StatusInternalServerError {
		return false
	}
	// A limit on one client's own key is no reason to turn the others away.
	if !limited || !c.passesKey(c.backend) {
		length, asked := c.setup.Timeouts.Rest, c.reply.retryDelay > 0
		if asked {
			length = min(c.reply.retryDelay, maxRest)
		}
		c.route.rest.Store(&rest{until: clock.Now().Add(length), asked: asked})
	}
	return !c.reply.started
}
