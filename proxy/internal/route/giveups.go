package route

import (
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/triglot-proxy/triglot/proxy/internal/clock"
)

const (
	// giveUpsToFail is how many give-ups, with no sign of life between them, make a failure.
	giveUpsToFail = 3
	// leastPatience is the shortest wait that says anything about an upstream.
	leastPatience = 500 * time.Millisecond
	giveUpsKept   = 32
)

// A Caller tells apart the credentials that clients present.
type Caller = [16]byte

// giveUps notices a route that keeps being given up on, although no single failure shows it to be down. It may
// be silent for longer than its clients will wait, or refuse what the other members of its pool answer.
type giveUps struct {
	// How long the route has lately taken at most: to send a whole reply, and to begin a stream.
	slowestWhole, slowestStream atomic.Int64

	noted  atomic.Bool // spares a healthy route the lock
	mu     sync.Mutex
	recent []giveUp // since the last sign of life, oldest first
}

type giveUp struct {
	caller Caller
	at     clock.Instant
}

func (g *giveUps) slowest(stream bool) *atomic.Int64 {
	if stream {
		return &g.slowestStream
	}
	return &g.slowestWhole
}

// heard notes a sign of life, and how long it was in coming.
func (g *giveUps) heard(waited time.Duration, stream bool) {
	slowest := g.slowest(stream)
	before := slowest.Load()
	slowest.Store(max(int64(waited), before-before/16)) // an update that a race loses does no harm
	if g.noted.Load() {
		g.mu.Lock()
		defer g.mu.Unlock()
		g.recent = nil
		g.noted.Store(false)
	}
}

// isLong reports whether a wait is longer than the route has often needed.
func (g *giveUps) isLong(waited time.Duration, stream bool) bool {
	return waited >= max(leastPatience, 2*time.Duration(g.slowest(stream).Load()))
}

// add reports whether the route is now failing for everyone, which no one caller can show.
func (g *giveUps) add(caller Caller, now clock.Instant) bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.recent = append(g.recent[max(0, len(g.recent)-giveUpsKept+1):], giveUp{caller, now})
	g.noted.Store(true)
	others := slices.ContainsFunc(g.recent, func(other giveUp) bool { return other.caller != caller })
	return others && len(g.recent) >= giveUpsToFail
}

// failing reports whether one caller has kept giving up, and did so last after since.
func (g *giveUps) failing(caller Caller, since clock.Instant) bool {
	if !g.noted.Load() {
		return false
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	count, lately := 0, false
	for _, one := range g.recent {
		if one.caller == caller {
			count, lately = count+1, one.at > since
		}
	}
	return count >= giveUpsToFail && lately
}

// GiveUp notes that a caller's request had to do without r. If that keeps happening,
// r cools down for the given time: for this caller, or for all if it happens to several.
func (r *Route) GiveUp(caller Caller, rest time.Duration) {
	now := clock.Now()
	if r.giveUps.add(caller, now) && !r.coolsDown(now) {
		r.cooldown.Store(&cooldown{until: now.Add(rest)})
	}
}
