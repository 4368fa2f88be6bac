package heal

import (
	"slices"

	"github.com/triglot-proxy/triglot/translate/internal/heal/concession"
)

// A climb is one request's way up the ladder.
type climb struct {
	above []rung // the rungs that have not been reached, in full
	plan  []step // those of them that change this request, or nil if that is not worked out
	begun bool
}

// A step is a rung with only the concessions that change the request.
type step struct {
	rung
	height int // how many rungs lie above it
}

// replan says that the request has changed in some other way.
func (c *climb) replan() { c.plan = nil }

// next returns what to concede next, given what has been and how many requests
// are left. It takes several rungs at once where that is the only way to reach the top.
func (c *climb) next(t *Terms, conceded []concession.Concession, left int) (_ []concession.Concession, isTrial bool) {
	if !c.begun {
		c.above, c.begun = ladder(t, conceded), true
	}
	if c.plan == nil {
		c.plan = plan(t, conceded, c.above)
	}
	var list []concession.Concession
	for len(c.plan) > 0 {
		s := c.plan[0]
		c.plan, c.above = c.plan[1:], c.above[len(c.above)-s.height:]
		affordable := left > majors(c.plan)
		if s.role == trial && affordable {
			return s.concessions, true
		}
		if s.role != trial {
			list = append(list, s.concessions...)
			if affordable {
				break
			}
		}
	}
	return list, false
}

func majors(steps []step) (n int) {
	for _, s := range steps {
		if s.role == major {
			n++
		}
	}
	return n
}

// plan leaves out whatever would change no byte, or could not be sent.
func plan(t *Terms, conceded []concession.Concession, rungs []rung) []step {
	steps, top := []step{}, -1
	hash := t.hash(conceded...)
	for i, r := range rungs {
		added, after := effective(t, r, conceded, hash)
		if after == hash {
			continue
		}
		r.concessions = added
		steps = append(steps, step{r, len(rungs) - 1 - i})
		if r.role != trial {
			conceded, hash, top = with(conceded, added...), after, len(steps)-1
		}
	}
	if top >= 0 {
		steps[top].role = major // the plainest form is always reached
	}
	return steps
}

// effective returns those of a rung's concessions that change the form with a hash, and the new hash.
func effective(t *Terms, r rung, conceded []concession.Concession, hash uint64) ([]concession.Concession, uint64) {
	list := slices.Clone(conceded)
	for _, c := range r.concessions {
		if !t.permits(c) || slices.Contains(list, c) {
			continue
		}
		after := t.hash(with(list, c)...)
		if after != 0 && (after != hash || r.overlapping && t.bearsOn(c)) {
			list, hash = append(list, c), after
		}
	}
	return list[len(conceded):], hash
}
