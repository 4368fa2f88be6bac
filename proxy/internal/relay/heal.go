package relay

import (
	"github.com/triglot-proxy/triglot/proxy/internal/fault"
	"github.com/triglot-proxy/triglot/proxy/internal/route"
	"github.com/triglot-proxy/triglot/translate"
	"github.com/triglot-proxy/triglot/translate/profile"
)

const maxHeals = 4

// A healer decides in what forms one request is sent to one route, and what the route learns from that.
type healer struct {
	route   *route.Route
	healed  *profile.Profile // the latest form, once there has been a retry
	heals   int
	lasting bool // every change so far holds for the route, and not for this request alone
}

// begin turns to a route, and returns the first form to try.
func (h *healer) begin(r *route.Route) *profile.Profile {
	*h = healer{route: r, lasting: true}
	return r.Profile()
}

// retry returns the form in which the route may be tried again after x has failed, or nil.
func (h *healer) retry(x *translate.Exchange, f *fault.Failure) *profile.Profile {
	if !f.Is(fault.Upstream) || h.heals == maxHeals {
		return nil
	}
	healed, lasts := x.Heal(f.Error)
	if healed != nil {
		h.healed, h.lasting = healed, h.lasting && lasts // each builds on the one before
		h.heals++
	}
	return healed
}

// accepted says that the upstream took the latest form.
func (h *healer) accepted() {
	if h.healed != nil && h.lasting {
		h.route.Learn(h.healed)
	}
}
