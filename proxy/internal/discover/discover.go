// Package discover asks a server what it is and what its models take, and keeps
// the answers until they may have changed. No answer is no error.
//
// A Server is asked for its list of models, whose shape tells most kinds apart.
// An Inquiry decides when to ask about one model, and whether a request waits for that.
package discover

import (
	"cmp"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/triglot-proxy/triglot/proxy/internal/clock"
	"github.com/triglot-proxy/triglot/proxy/internal/fault"
	"github.com/triglot-proxy/triglot/translate/profile"
)

// An Ability is what a server says of something that a model may be able to do.
type Ability uint8

const (
	Unsaid Ability = iota
	Has
	Lacks
)

func (a Ability) or(assumed bool) bool { return a == Has || a == Unsaid && assumed }

// Facts are what a server says of one model. A zero is something that it has not said.
type Facts struct {
	Answered bool   // it replied, if only to say that it has no such endpoint
	Dialect  string // the kind of server that it is
	Missing  bool   // it is sure not to have the model

	ContextWindow, MaxOutput int
	// WindowToAsk is the window to ask for, of a server that lets each request choose.
	WindowToAsk int

	Images, Tools, Reasoning Ability
	UserAfterTool            Ability // its template takes a user's message straight after a tool's
	ReasonsUnasked           bool
}

// Apply lays the facts over a profile.
func (f Facts) Apply(p *profile.Profile) {
	p.ContextWindow, p.MaxOutput = cmp.Or(f.ContextWindow, p.ContextWindow), cmp.Or(f.MaxOutput, p.MaxOutput)
	p.Images, p.Tools = f.Images.or(p.Images), f.Tools.or(p.Tools)
	p.UserAfterTool = f.UserAfterTool.or(p.UserAfterTool)
	p.Reasons = p.Reasons || f.ReasonsUnasked
	if f.Reasoning == Lacks {
		p.Reasons, p.Efforts = false, nil
	}
}

// A Model is one that a server lists.
type Model struct {
	ID     string
	Loaded bool

	facts Facts
}

// A Survey is what a server says of itself. It is never changed.
type Survey struct {
	Dialect string         // "" if it is of no kind that we know
	Models  []Model        // without those that only embed
	Failure *fault.Failure // why it could not be asked, if so

	kind    *kind
	expires clock.Instant
}

func (s *Survey) find(id string) (Model, bool) {
	i := slices.IndexFunc(s.Models, func(m Model) bool { return m.ID == id })
	if i < 0 {
		return Model{}, false
	}
	return s.Models[i], true
}

// A Server keeps one upstream's Survey for all of its models. It is safe for concurrent use.
type Server struct {
	Dialect   string // as configured, if it is
	ListQuery string // asks for the whole list of models
	Hosted    bool   // a vendor runs it
	Familiar  bool   // its dialect or its port suggests that it has something to say

	asking sync.Mutex
	trial  templateTrial // guarded by asking
	survey atomic.Pointer[Survey]
}

// Survey returns the latest survey, and makes a new one if that has expired.
func (s *Server) Survey(fetch Fetch) *Survey {
	s.asking.Lock()
	defer s.asking.Unlock()
	if latest := s.survey.Load(); latest != nil && clock.Now() < latest.expires {
		return latest
	}
	q := &questioner{fetch: fetch, server: s}
	survey := identify(q)
	survey.Failure = q.failure
	survey.expires = clock.Now().Add(scheduleAfter(survey.Dialect, q.failure).askIn)
	s.survey.Store(survey)
	return survey
}

// Forget makes the next Survey a new one.
func (s *Server) Forget() { s.survey.Store(nil) }

// Describe returns what the server says of a model. If it fails, what it said before stands.
func (s *Server) Describe(fetch Fetch, survey *Survey, model string, before Facts) (Facts, *fault.Failure) {
	if survey.Failure != nil {
		return before, survey.Failure
	}
	listed, _ := survey.find(model)
	facts := listed.facts
	if survey.kind != nil && model != "" {
		q := &questioner{fetch: fetch, server: s}
		facts = survey.kind.describe(q, survey, model, before)
		if q.failure != nil {
			return before, q.failure
		}
	}
	facts.Answered, facts.Dialect = true, survey.Dialect
	return facts, nil
}
