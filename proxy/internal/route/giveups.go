package route

import (
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/triglot-proxy/triglot/proxy/internal/clock"
)

const (
	// giveUpsToFail is how many clients' hang-ups, with no sign of life between them, make a failure.
	giveUpsToFail = 3
	// leastPatience is the shortest wait that says anything about an upstream.
	leastPatience = 500 * time.Millisecond
	giveUpsKept   = 32
)

// A Caller tells apart the credentials that clients present.
type Caller = [16]byte

// giveUps notices a route that is silent for longer than its clients will wait,
// so that no timeout of ours ever sees it fail.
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

// add notes a hang-up, unless the route has often needed that long. It reports
// whether the route is failing for everyone, which no one caller can show.
func (g *giveUps) add(caller Caller, waited time.Duration, stream bool, now clock.Instant) bool {
	if waited < max(leastPatience, 2*time.Duration(g.slowest(stream).Load())) {
		return false
	}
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
