package route

import (
	"cmp"
	"slices"
	"sync/atomic"

	"github.com/triglot-proxy/triglot/proxy/config"
	"github.com/triglot-proxy/triglot/proxy/internal/backend"
	"github.com/triglot-proxy/triglot/proxy/internal/discover"
	"github.com/triglot-proxy/triglot/proxy/internal/fault"
	"github.com/triglot-proxy/triglot/proxy/internal/lessons"
	"github.com/triglot-proxy/triglot/proxy/store"
	"github.com/triglot-proxy/triglot/translate"
	"github.com/triglot-proxy/triglot/translate/profile"
)

// A Route is one model on one upstream. It is safe for concurrent use.
type Route struct {
	Backend *backend.Backend
	Target  *config.Target
	Model   string           // as the upstream knows it
	Inquiry discover.Inquiry // says when to Ask

	Outages lessons.Gate

	book     *lessons.Book // nil outside a Table
	known    atomic.Pointer[knowledge]
	cooldown atomic.Pointer[cooldown] // the latest, if any
	giveUps  giveUps
}

// knowledge is what the server has said, and what follows from that and the config. It is never changed.
type knowledge struct {
	facts   discover.Facts
	format  translate.Format
	profile *profile.Profile
}

// New returns a route that has learned nothing yet. Name is the client's for the model, if the target has none.
func New(b *backend.Backend, t *config.Target, name string) *Route {
	r := &Route{Backend: b, Target: t, Model: cmp.Or(t.Model, name)}
	r.adopt(discover.Facts{})
	return r
}

// Profile is what the route is known to take. It must not be changed.
func (r *Route) Profile() *profile.Profile { return r.known.Load().profile }

// Format is the one in which the route is called.
func (r *Route) Format() translate.Format { return r.known.Load().format }

// Facts are what the server has said of the model.
func (r *Route) Facts() discover.Facts { return r.known.Load().facts }

// Ask asks the server about the model, and goes by the answer from then on.
func (r *Route) Ask(fetch discover.Fetch) (discover.Facts, *fault.Failure) {
	survey := r.Backend.Server.Survey(fetch)
	// The kind of server counts at once, since a model's details may take longer than a request waits.
	if survey.Dialect != "" && survey.Dialect != r.Facts().Dialect {
		r.adopt(discover.Facts{Dialect: survey.Dialect})
	}
	before := r.Facts()
	facts, failure := r.Backend.Server.Describe(fetch, survey, r.Model, before)
	if facts != before {
		r.adopt(facts)
	}
	return facts, failure
}

// IsStranger reports whether nothing suggests a kind of server that we know. Such a server may count
// or dislike a request that it does not expect, so it is not asked what it is until the answer matters.
func (r *Route) IsStranger() bool { return !r.Backend.Server.Familiar && !r.Inquiry.Wanted() }

// Doubt says that the server may have changed since it was asked.
func (r *Route) Doubt() {
	r.Backend.Server.Forget()
	r.Inquiry.Doubt()
}

func (r *Route) adopt(facts discover.Facts) {
	format := r.formatGiven(facts)
	answer := facts
	if format == translate.Ollama {
		answer.ContextWindow = facts.WindowToAsk
	}
	p := r.Target.ProfileGiven(r.Model, cmp.Or(r.Backend.Dialect, facts.Dialect), answer.Apply)
	r.known.Store(&knowledge{facts, format, &p})
}

// formatGiven takes a server to be what the config says, until it answers otherwise.
func (r *Route) formatGiven(facts discover.Facts) translate.Format {
	if facts.Answered || facts.Dialect == discover.Ollama {
		return r.Backend.FormatAs(facts.Dialect)
	}
	return r.Backend.FormatAs(r.Backend.Dialect)
}

// Lesson returns what the route's refusals have taught a credential, or nil.
func (r *Route) Lesson(credential store.Scope) *translate.Lesson {
	return r.book.Find(r.key(credential))
}

// OpenLesson is Lesson, but starts one if there is none.
func (r *Route) OpenLesson(credential store.Scope) *translate.Lesson {
	return r.book.Open(r.key(credential))
}

func (r *Route) key(credential store.Scope) lessons.Key {
	return lessons.Key{Credential: credential, Target: r.Target, Model: r.Model}
}

// Forwards reports whether the upstream may have an endpoint that is not translated.
func (r *Route) Forwards(path string) bool { return slices.Contains(r.Backend.Protocol.Forwards, path) }

// CountsTokens reports whether the upstream is worth asking to count tokens.
func (r *Route) CountsTokens() bool {
	return r.Profile().CountsTokens && r.Format().Path(translate.CountTokens) != ""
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
	k := r.known.Load()
	t.Format, t.Profile, t.Origin = k.format, k.profile, r.Backend.Origin
	t.Model, t.Overrides = r.Target.Model, r.Target.Overrides
	t.Framing, t.CountField = r.Backend.Framing, r.Backend.CountField
}
