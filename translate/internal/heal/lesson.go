package heal

import (
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/triglot-proxy/triglot/translate/internal/heal/concession"
)

const (
	maxFindings = 64
	maxDeadEnds = 16

	// findingLife is how long a finding stands before it is doubted, and a doubt before it is forgotten.
	findingLife = time.Hour
	// deadEndLife is how long a refusal that nothing mended is left alone.
	deadEndLife = 2 * time.Minute
)

// standing is how sure a finding is.
type standing uint8

const (
	suspected standing = iota // it was among the concessions that led to an answer
	likely                    // it is needed for one subject, and perhaps for all
	confirmed                 // it is needed
	confined                  // it is needed for one subject, and not for another
)

// A finding is what is known of one concession.
type finding struct {
	concession.Concession
	standing standing
	subject  uint64
	since    time.Time
	// alibi: a suspect for which the cause has been found among the others, though there may be two.
	alibi bool
}

type deadEnd struct {
	refusal uint64
	since   time.Time
}

// A Lesson is what one credential's requests have shown of one model on one
// upstream. The zero value is empty. It is safe for concurrent use.
type Lesson struct {
	mu       sync.Mutex
	findings []finding // in the order in which they are applied
	deadEnds []deadEnd
}

// String lists the concessions, with a question mark after each that is not settled.
func (l *Lesson) String() string {
	var names []string
	for _, f := range l.current() {
		name := f.String()
		if f.standing == suspected {
			name += "?"
		}
		names = append(names, name)
	}
	return strings.Join(names, ", ")
}

// current returns a copy of the findings that have not expired.
func (l *Lesson) current() []finding {
	l.mu.Lock()
	defer l.mu.Unlock()
	for i := range l.findings {
		f := &l.findings[i]
		if (f.standing == likely || f.standing == confirmed) && time.Since(f.since) >= findingLife {
			f.standing, f.since = suspected, f.since.Add(findingLife)
		}
	}
	l.findings = slices.DeleteFunc(l.findings, func(f finding) bool { return time.Since(f.since) >= findingLife })
	return slices.Clone(l.findings)
}

// record adds a finding, or replaces the one about the same concession.
func (l *Lesson) record(f finding) {
	l.mu.Lock()
	defer l.mu.Unlock()
	f.since = time.Now()
	if f.Local() && f.standing != suspected {
		f.standing = confined
	}
	if i := l.index(f.Concession); i >= 0 {
		l.findings[i] = f
		return
	}
	l.findings = appendBounded(l.findings, f, maxFindings)
}

// clear forgets a concession that was not needed. The other suspects are then
// being worked through, so they do not expire meanwhile.
func (l *Lesson) clear(c concession.Concession) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if i := l.index(c); i >= 0 {
		l.findings = slices.Delete(l.findings, i, i+1)
	}
	for i := range l.findings {
		if f := &l.findings[i]; f.standing == suspected {
			f.since = time.Now()
		}
	}
}

// setAlibis gives every suspect an alibi, or takes it away.
func (l *Lesson) setAlibis(alibi bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for i := range l.findings {
		l.findings[i].alibi = alibi && l.findings[i].standing == suspected
	}
}

func (l *Lesson) index(c concession.Concession) int {
	return slices.IndexFunc(l.findings, func(f finding) bool { return f.Concession == c })
}

func (l *Lesson) isDeadEnd(refusal uint64) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.hasDeadEnd(refusal)
}

func (l *Lesson) hasDeadEnd(refusal uint64) bool {
	l.deadEnds = slices.DeleteFunc(l.deadEnds, func(d deadEnd) bool { return time.Since(d.since) >= deadEndLife })
	return slices.ContainsFunc(l.deadEnds, func(d deadEnd) bool { return d.refusal == refusal })
}

// markDeadEnd reports whether the refusal was not one already.
func (l *Lesson) markDeadEnd(refusal uint64) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	isNew := !l.hasDeadEnd(refusal)
	if isNew {
		l.deadEnds = appendBounded(l.deadEnds, deadEnd{refusal, time.Now()}, maxDeadEnds)
	}
	return isNew
}

func (l *Lesson) unmarkDeadEnd(refusal uint64) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.deadEnds = slices.DeleteFunc(l.deadEnds, func(d deadEnd) bool { return d.refusal == refusal })
}

// appendBounded makes room by forgetting the oldest.
func appendBounded[T finding | deadEnd](list []T, item T, most int) []T {
	if len(list) == most {
		list = slices.Delete(list, 0, 1)
	}
	return append(list, item)
}
