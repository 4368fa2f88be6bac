package relay

import (
	"cmp"

	"github.com/triglot-proxy/triglot/proxy/internal/backend"
	"github.com/triglot-proxy/triglot/proxy/internal/clock"
	"github.com/triglot-proxy/triglot/proxy/internal/fault"
	"github.com/triglot-proxy/triglot/proxy/internal/route"
	"github.com/triglot-proxy/triglot/translate"
	"github.com/triglot-proxy/triglot/translate/profile"
)

// An Attempt is one call to an upstream that has ended.
type Attempt struct {
	Route     *route.Route
	Failure   *fault.Failure // nil if it answered
	Usage     translate.Usage
	Generated bool // the upstream produced output
	Abandoned bool // we hung up while the upstream may still have been working

	Start, End clock.Instant
	Format     translate.Format
	Profile    *profile.Profile // that the request was fitted to
	Status     int              // as the upstream sent it; zero if there was no reply
	Losses     Losses           // only if it failed: an answer's are in the Outcome
}

// Covers reports whether the attempt was under way at an instant.
func (a *Attempt) Covers(at clock.Instant) bool { return a.Start <= at && at <= a.End }

// An Outcome is what came of a request. Its slices and its Turn are valid until the Relay's Release.
type Outcome struct {
	Failure  *fault.Failure // nil if it was answered
	Attempts []Attempt
	Backend  *backend.Backend // that had the last word, if any
	Route    *route.Route     // likewise; nil for a request that names no model

	Forwarded bool // it was not translated
	Delivered bool // the client has had some of the answer, and not only keep-alives
	Pending   bool // bytes of the upstream's answer wait for Finish

	Usage   translate.Usage
	Shares  []Share // of Usage, if several calls answered side by side
	Losses  Losses
	Turn    *translate.Turn // the response, if it is ours to store
	HeldIDs []string        // its ids, if the upstream stores it
}

// A Share is what one route did of a request's work.
type Share struct {
	Route *route.Route
	Usage translate.Usage
}

// Outdone returns the members of a pool that refused a request which another member then answered.
func (o *Outcome) Outdone() (members []*route.Route) {
	for i := 0; o.Failure == nil && i < len(o.Attempts)-1; i++ {
		a := &o.Attempts[i]
		lastOnItsRoute := a.Route != o.Attempts[i+1].Route
		isPeer := a.Route != o.Route && a.Route.Target.SharesPool(o.Route.Target)
		if lastOnItsRoute && isPeer && route.MayBeMembersFault(a.Failure) {
			members = append(members, a.Route)
		}
	}
	return members
}

// Blame makes the outcome that of the attempt whose failure the client is told, which need not be the last.
func (o *Outcome) Blame() {
	if o.Failure == nil {
		return
	}
	for i := range len(o.Attempts) - 1 {
		if a := &o.Attempts[i]; a.Failure == o.Failure {
			o.Route, o.Backend, o.Losses = a.Route, a.Route.Backend, a.Losses
		}
	}
}

// Overrule withholds the pending bytes because of f, unless f is nil. An earlier failure stays the one that is told.
func (o *Outcome) Overrule(f *fault.Failure) {
	if f != nil {
		o.Failure, o.Pending = cmp.Or(o.Failure, f), false
	}
}

// Losses name what translation dropped, and what it carried in another form.
type Losses struct {
	Dropped, Changed           string
	DroppedCount, ChangedCount int
}
