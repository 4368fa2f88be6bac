package route

import (
	"sync/atomic"

	"github.com/triglot-proxy/triglot/proxy/config"
	"github.com/triglot-proxy/triglot/proxy/internal/backend"
	"github.com/triglot-proxy/triglot/translate"
	"github.com/triglot-proxy/triglot/translate/profile"
)

// A Route is one model on one upstream. It is safe for concurrent use.
type Route struct {
	Backend *backend.Backend
	Target  *config.Target
	Model   string // as the upstream knows it

	profile  atomic.Pointer[profile.Profile]
	cooldown atomic.Pointer[cooldown] // the latest, if any
	giveUps  giveUps
}

// Profile is what the route is known to take. It must not be changed.
func (r *Route) Profile() *profile.Profile { return r.profile.Load() }

// Learn replaces the profile, for every request that follows.
func (r *Route) Learn(p *profile.Profile) { r.profile.Store(p) }

// CountsTokens reports whether the upstream is worth asking to count tokens.
func (r *Route) CountsTokens() bool {
	return r.Profile().CountsTokens && r.Backend.Format.Path(translate.CountTokens) != ""
}

// StoresResponses reports whether the upstream resolves the ids of earlier responses itself.
func (r *Route) StoresResponses() bool {
	return r.Backend.Protocol.StoresResponses && r.Profile().StoresResponses
}

// HoldsThreads reports whether the upstream keeps the history of a Messages thread.
func (r *Route) HoldsThreads() bool {
	return r.Backend.Format == translate.Messages && r.Profile().Threads
}

// Describe sets the fields of t that depend on the route.
func (r *Route) Describe(t *translate.Target) {
	t.Format, t.Origin = r.Backend.Format, r.Backend.Origin
	t.Model, t.Overrides, t.Profile = r.Target.Model, r.Target.Overrides, r.Profile()
}
