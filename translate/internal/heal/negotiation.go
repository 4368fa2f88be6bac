package heal

import (
	"net/http"
	"slices"

	"github.com/triglot-proxy/triglot/translate/internal/heal/concession"
	"github.com/triglot-proxy/triglot/translate/internal/heal/diagnose"
	"github.com/triglot-proxy/triglot/translate/internal/model"
	"github.com/triglot-proxy/triglot/translate/internal/outline"
	"github.com/triglot-proxy/triglot/translate/internal/wire"
	"github.com/triglot-proxy/triglot/translate/profile"
)

// MaxRequests bounds how often one client's request is sent to one target.
const MaxRequests = 8

// A Negotiation chooses the forms in which one request is sent to one target.
type Negotiation struct {
	Terms
	Lesson *Lesson
	// MayResend is asked before a 500 that names no cause is put to the test. Nil is no.
	MayResend func() bool
	// Unfit is set if the server has said that it lacks something that cannot be conceded.
	Unfit bool

	recalled recall
	gained   []gain // conceded since
	tested   int    // how many of those were there before the latest form
	onTrial  int    // how many of the last stay only if they bring an answer
	climb    climb

	fieldsCured int // the refusals that were met by leaving out a field

	sent     int
	first    *model.Error // the first refusal that we did not bring about
	last     uint64       // the words of the latest
	refusing bool         // the server has shown that it objects to the request, and is not just down
	resent   bool
}

// gain is a concession made in this negotiation.
type gain struct {
	finding
	once bool
}

// Recall applies the Lesson, and returns the first form to try. Without it, the
// first form is taken to have been the Base.
func (n *Negotiation) Recall() *profile.Profile {
	n.recalled = recallFor(&n.Terms, n.Lesson)
	return n.profile()
}

// Relax is for a request that cannot be translated as Recall said. It keeps as
// much of the Lesson as it can, and lets the server judge the rest.
func (n *Negotiation) Relax() *profile.Profile {
	var kept []concession.Concession
	for _, c := range n.recalled.conceded {
		if n.hash(with(kept, c)...) != 0 {
			kept = append(kept, c)
		}
	}
	n.recalled = recall{conceded: kept}
	return n.profile()
}

func (n *Negotiation) conceded() []concession.Concession {
	list := slices.Clone(n.recalled.concessions())
	for _, g := range n.gained {
		list = append(list, g.Concession)
	}
	return list
}

func (n *Negotiation) profile() *profile.Profile { return concession.Apply(n.Base, n.conceded()...) }

// Accepted says that the upstream took the latest form. It does not need the request.
func (n *Negotiation) Accepted() {
	if n.resent {
		n.Lesson.unmarkDeadEnd(outage)
	}
	if len(n.gained) == 0 {
		n.recalled.settle(n.Lesson)
	}
	for _, g := range n.gained {
		if !g.once {
			n.Lesson.record(g.finding)
		}
	}
}

// Refused returns the next form to try, or else the error that the client is to get.
func (n *Negotiation) Refused(e *model.Error) (*profile.Profile, *model.Error) {
	n.sent++
	if !diagnose.MayBeRefusal(e) && !e.Overflow() {
		return nil, n.interruptedBy(e)
	}
	if n.recalled.probing() {
		n.recalled.probeRefused = true
		return n.profile(), nil
	}
	if n.first == nil {
		n.first = e
		if n.Lesson.isDeadEnd(n.deadEnd()) {
			return nil, e
		}
	}
	switch outcome := n.respond(e); {
	case outcome == changed:
		return n.profile(), nil
	case outcome == tooLarge:
		return nil, asOverflow(e)
	case e.Overflow():
		return nil, e
	case outcome == exhausted && (len(n.gained) > 0 || n.climb.begun):
		n.Lesson.markDeadEnd(n.deadEnd())
	}
	return nil, n.first
}

// interruptedBy prefers an error that the client can act on to the first refusal.
func (n *Negotiation) interruptedBy(e *model.Error) *model.Error {
	if n.first == nil || e.Retryable() || e.Quota() || e.RateLimited() || e.Filtered() {
		return e
	}
	return n.first
}

type outcome uint8

const (
	changed outcome = iota
	exhausted
	tooLarge
	noRefusal
)

// respond decides what to do about an error that may be a refusal.
func (n *Negotiation) respond(e *model.Error) outcome {
	repeated := n.noteWords(e)
	cures := n.diagnose(e, repeated)
	n.gained, n.onTrial = n.gained[:len(n.gained)-n.onTrial], 0
	n.tested = len(n.gained)
	left, overWindow := MaxRequests-n.sent, n.exceedsWindow()
	if overWindow {
		cures = slices.DeleteFunc(cures, func(c diagnose.Cure) bool { return c.Scope >= diagnose.Guess })
	}
	if left > 0 && n.applyCure(n.worthTrying(cures, repeated, left)) {
		return changed
	}
	switch {
	case e.Overflow(), e.Status == http.StatusNotFound && !n.climb.begun:
		return noRefusal
	case e.Status == http.StatusInternalServerError && !n.refusing && !n.resent:
		return n.resend()
	case overWindow:
		return tooLarge
	case e.Status == http.StatusRequestEntityTooLarge && !n.climb.begun: // no plainer form is much smaller
		return exhausted
	}
	n.refusing, n.Unfit = true, n.asksTooMuch(cures) || diagnose.Incurable(e)
	if left > 0 && !n.Unfit && !n.Splits && n.stepUp(left) {
		return changed
	}
	return exhausted
}

// worthTrying makes words that have misled once leave the ladder some requests.
// Media go a part at a time, so the same words are to be expected of those.
func (n *Negotiation) worthTrying(cures []diagnose.Cure, repeated bool, left int) []diagnose.Cure {
	switch {
	case !repeated || left > MaxRequests/2:
		return cures
	case left == 1 || n.profile().MaxMedia == 0:
		return nil
	}
	return slices.DeleteFunc(slices.Clone(cures), func(c diagnose.Cure) bool { return !c.DropsMedia() })
}

// noteWords reports whether a refusal is the same as the one before. What was
// conceded for that one is then no longer known to have helped.
func (n *Negotiation) noteWords(e *model.Error) (repeated bool) {
	words := Fingerprint(e)
	repeated, n.last = words == n.last, words
	for i := n.tested; repeated && i < len(n.gained); i++ {
		n.gained[i].standing = suspected
	}
	return repeated
}

func (n *Negotiation) diagnose(e *model.Error, repeated bool) []diagnose.Cure {
	p := n.profile()
	form, _ := n.Render(p)
	sent, _ := new(outline.Doc).Parse(form.Body)
	return diagnose.Cures(diagnose.Refusal{
		Error: e, Format: n.Format, Rules: n.Rules, Profile: p, Sent: sent, Passed: form.Passed, Betas: n.Betas,
		Limit: max(form.Limit, 0), Effort: form.Effort, Reasoned: form.Reasoned,
		History: n.Request.Blocks, Repeated: repeated,
	})
}

// applyCure makes the first of the cures that changes the request. If that is one
// of several fields that the server says it lacks, or of the latest turn's media, they all go.
func (n *Negotiation) applyCure(cures []diagnose.Cure) bool {
	if n.fieldsCured >= mostFieldCures {
		cures = slices.DeleteFunc(slices.Clone(cures), diagnose.Cure.OmitsField)
	}
	first := slices.IndexFunc(cures, n.tryCure)
	if first < 0 {
		return false
	}
	if cures[first].OmitsField() {
		n.fieldsCured++
	}
	for _, other := range cures[first+1:] {
		if goTogether(cures[first], other) {
			n.tryCure(other)
		}
	}
	n.climb.replan()
	return true
}

func goTogether(a, b diagnose.Cure) bool {
	lacked := a.Scope == diagnose.Always && a.OmitsField() && b.OmitsField()
	return a.Scope == b.Scope && (lacked || a.Scope == diagnose.Among)
}

// mostFieldCures keeps a server that names one field at a time from using up
// the requests. The ladder then leaves out the rest together.
const mostFieldCures = 3

func (n *Negotiation) tryCure(cure diagnose.Cure) bool {
	conceded := n.conceded()
	if !n.permits(cure.Concession) || slices.Contains(conceded, cure.Concession) {
		return false
	}
	after := n.hash(with(conceded, cure.Concession)...)
	if after == 0 || after == n.hash(conceded...) {
		return false
	}
	n.concede(cure.Concession, standingOf[cure.Scope], cure.Scope == diagnose.Once || cure.Scope == diagnose.GuessOnce)
	return true
}

var standingOf = map[diagnose.Scope]standing{diagnose.Always: confirmed, diagnose.Guess: likely}

// asksTooMuch reports whether the server has said that it lacks something without
// which the request cannot be translated, such as the image that it opens with.
func (n *Negotiation) asksTooMuch(cures []diagnose.Cure) bool {
	return slices.ContainsFunc(cures, func(c diagnose.Cure) bool {
		return c.Scope == diagnose.Always && !c.Spelling() && n.hash(with(n.conceded(), c.Concession)...) == 0
	})
}

func (n *Negotiation) concede(c concession.Concession, s standing, once bool) {
	once = once || n.Request.Operation != wire.Generate
	n.gained = append(n.gained, gain{finding{Concession: c, standing: s, subject: n.subject(c)}, once})
}

func (n *Negotiation) stepUp(left int) bool {
	list, isTrial := n.climb.next(&n.Terms, n.conceded(), left)
	for _, c := range list {
		n.concede(c, suspected, false)
	}
	if isTrial {
		n.onTrial = len(list)
	}
	return len(list) > 0
}

// outage stands for any 500 that names no cause. It is marked as a dead end from
// the start, so that a server that is down sees one such negotiation at a time.
const outage = 1

// resend tells a chat template's objection from a passing fault, by the same request again.
func (n *Negotiation) resend() outcome {
	selfHosted := n.Base.SelfHosted || !n.Base.Known()
	if !selfHosted || n.sent == MaxRequests || n.MayResend == nil ||
		n.Lesson.isDeadEnd(outage) || !n.MayResend() || !n.Lesson.markDeadEnd(outage) {
		return noRefusal
	}
	n.resent = true
	return changed
}

func (n *Negotiation) exceedsWindow() bool {
	const sample = 1 << 20
	return n.Base.ContextWindow > 0 && n.Request.EstimateTokens(sample) > n.Base.ContextWindow
}

func asOverflow(e *model.Error) *model.Error {
	return &model.Error{Status: http.StatusBadRequest, Code: model.OverflowCode, Message: e.Message}
}

// deadEnd names the first refusal, together with what the request uses. Some
// servers refuse everything in the same words.
func (n *Negotiation) deadEnd() uint64 { return Fingerprint(n.first) ^ shape(n.Request) }
