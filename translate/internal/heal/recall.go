package heal

import (
	"slices"

	"github.com/triglot-proxy/triglot/translate/internal/heal/concession"
	"github.com/triglot-proxy/triglot/translate/internal/wire"
)

// recall is a Lesson as it bears on one request.
type recall struct {
	conceded []concession.Concession
	// probe is what this request puts to the test, by going without it: one
	// finding, or all that have an alibi.
	probe        []finding
	probeSubject uint64 // of the one
	probeRefused bool
}

// recallFor applies a lesson, but for one thing that is in doubt.
func recallFor(t *Terms, l *Lesson) (r recall) {
	var doubts []finding
	for _, f := range l.current() {
		if !t.permits(f.Concession) {
			continue
		}
		subject := f.subject
		if f.standing == likely || f.standing == confined {
			subject = t.subject(f.Concession)
		}
		if f.standing == confined && subject != f.subject {
			continue
		}
		r.conceded = append(r.conceded, f.Concession)
		if f.standing == suspected || subject != f.subject && subject != 0 {
			doubts = append(doubts, f)
		}
	}
	// The counting endpoints take other fields, so they prove nothing.
	for t.Request.Operation == wire.Generate && len(doubts) > 0 && !r.chooseProbe(t, doubts) {
		// No doubt shows by itself. One that bears on the request is then covered by the others.
		i := lastIndex(doubts, func(f finding) bool {
			return f.alibi || f.standing == suspected && t.bearsOn(f.Concession)
		})
		if i < 0 {
			break
		}
		l.clear(doubts[i].Concession)
		r.conceded = r.without(doubts[i : i+1])
		doubts = slices.Delete(doubts, i, i+1)
	}
	return r
}

// chooseProbe picks the harshest doubt that changes this request. Usage goes
// before any, since what a reply costs is known by it. Once a cause has been
// found, the rest go together: each change of form costs a prompt cache its hits.
func (r *recall) chooseProbe(t *Terms, doubts []finding) bool {
	full := t.hash(r.conceded...)
	shows := func(probe ...finding) bool {
		hash := t.hash(r.without(probe)...)
		return hash != 0 && hash != full
	}
	excused := slices.DeleteFunc(slices.Clone(doubts), func(f finding) bool { return !f.alibi })
	if len(excused) > 1 && shows(excused...) {
		r.probe = excused
		return true
	}
	i := lastIndex(doubts, func(f finding) bool { return f.Concession == concession.NoUsage && shows(f) })
	if i < 0 {
		i = lastIndex(doubts, func(f finding) bool { return shows(f) })
	}
	if i >= 0 {
		r.probe, r.probeSubject = doubts[i:i+1], t.subject(doubts[i].Concession)
	}
	return i >= 0
}

func (r *recall) without(findings []finding) []concession.Concession {
	return slices.DeleteFunc(slices.Clone(r.conceded), func(c concession.Concession) bool {
		return slices.ContainsFunc(findings, func(f finding) bool { return f.Concession == c })
	})
}

func lastIndex(findings []finding, match func(finding) bool) int {
	for i, f := range slices.Backward(findings) {
		if match(f) {
			return i
		}
	}
	return -1
}

func (r *recall) probing() bool { return r.probe != nil && !r.probeRefused }

func (r *recall) concessions() []concession.Concession {
	if r.probing() {
		return r.without(r.probe)
	}
	return r.conceded
}

// settle records what the probe showed, given that nothing else had to change for an answer.
func (r *recall) settle(l *Lesson) {
	switch {
	case !r.probeRefused:
		for _, f := range r.probe {
			if f.standing == suspected {
				l.clear(f.Concession)
			} else {
				f.standing = confined
				l.record(f)
			}
		}
	case len(r.probe) > 1:
		l.setAlibis(false)
	default:
		f := r.probe[0]
		f.standing = confirmed
		if r.probeSubject != 0 && r.probeSubject == f.subject {
			f.standing = likely
		}
		if f.Local() {
			f.subject = r.probeSubject
		}
		l.record(f)
		l.setAlibis(true)
	}
}
