// Package heal finds a form of a request that an upstream takes, and remembers it.
//
// A refusal is first read for what it names (package diagnose). If that does not
// help, the request climbs a ladder of ever plainer forms. Either way the
// changes are concessions (package concession), and those that led to an answer
// become a Lesson. Later requests take them back one at a time, until only
// what the server really refuses is left out.
package heal

import (
	"slices"

	"github.com/triglot-proxy/triglot/translate/internal/heal/concession"
	"github.com/triglot-proxy/triglot/translate/internal/model"
	"github.com/triglot-proxy/triglot/translate/internal/wire"
	"github.com/triglot-proxy/triglot/translate/profile"
)

// Terms are one request, its target, and what may not be conceded.
type Terms struct {
	Request *model.Request
	Format  wire.Format
	Rules   *model.UpstreamRules
	Base    *profile.Profile
	Betas   []string

	Strict  bool // only the spelling may change
	Metered bool // a balance rests on the output limit and the usage
	Splits  bool // it asks for several choices, and one of them can climb the ladder by itself

	// Render translates the request under a profile, or reports that it cannot be.
	Render func(*profile.Profile) (Form, bool)
}

// Form is a request as it would be sent.
type Form struct {
	Body     string // valid until the next Render
	Hash     uint64 // of all that is sent
	Limit    int
	Effort   profile.Effort
	Reasoned bool
	Passed   bool
}

func (t *Terms) permits(c concession.Concession) bool {
	switch {
	case t.Strict && !c.Spelling():
		return false
	case c == concession.NoLimit:
		return !t.Metered && !t.Rules.NeedsLimit
	}
	return !c.Forbidden(t.Request, t.Format)
}

func (t *Terms) render(list ...concession.Concession) (Form, bool) {
	return t.Render(concession.Apply(t.Base, list...))
}

// hash is that of the form under some concessions, or zero if there is none.
func (t *Terms) hash(list ...concession.Concession) uint64 {
	form, _ := t.render(list...)
	return form.Hash
}

// bearsOn reports whether c would change the request by itself.
func (t *Terms) bearsOn(c concession.Concession) bool { return t.hash(c) != t.hash() }

func (t *Terms) subject(c concession.Concession) uint64 { return c.Subject(t.Request, t.Format) }

func with(list []concession.Concession, more ...concession.Concession) []concession.Concession {
	return append(slices.Clip(list), more...)
}
