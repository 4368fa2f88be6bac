package discover

import (
	"errors"
	"math"
	"net"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/triglot-proxy/triglot/proxy/internal/clock"
	"github.com/triglot-proxy/triglot/proxy/internal/fault"
)

// Patience is the longest that asking holds a request up.
const Patience = time.Second

// A schedule says how long after an answer the server is asked again, and from when requests wait for that.
type schedule struct{ askIn, waitIn time.Duration }

const never = math.MaxInt64 / 2

var (
	// A route in steady use is renewed before any request has to wait.
	selfHosted = schedule{time.Minute, 70 * time.Second}
	vendor     = schedule{time.Hour, never}
	notRunning = schedule{}
	starting   = schedule{2 * time.Second, 2 * time.Second}
	busy       = schedule{10 * time.Second, never}
	unwilling  = schedule{time.Minute, never}
)

func scheduleAfter(dialect string, f *fault.Failure) schedule {
	if f == nil && dialect != "" {
		return selfHosted
	}
	if f == nil {
		return vendor
	}
	if op, ok := errors.AsType[*net.OpError](f.Err); ok && op.Op == "dial" && !op.Timeout() {
		return notRunning
	}
	if f.UpstreamStatus == http.StatusServiceUnavailable || f.UpstreamStatus == http.StatusBadGateway {
		return starting // llama.cpp while it loads, or a gateway before it
	}
	if !f.Is(fault.Upstream) {
		return busy
	}
	return unwilling
}

// An Inquiry keeps one model's facts current. Its zero value has not asked yet. It is safe for concurrent use.
type Inquiry struct {
	askAt  atomic.Int64 // a clock.Instant
	wanted atomic.Bool

	mu     sync.Mutex
	waitAt clock.Instant
	asking chan struct{} // closed when the answer has come; nil between questions
	began  clock.Instant
}

// Due reports whether Renew has anything to do.
func (q *Inquiry) Due(now clock.Instant) bool { return now >= clock.Instant(q.askAt.Load()) }

// Want says that the facts matter from now on.
func (q *Inquiry) Want() { q.wanted.Store(true) }

// Wanted reports whether Want or Renew has been called.
func (q *Inquiry) Wanted() bool { return q.wanted.Load() }

// Doubt makes the next request wait for a new answer.
func (q *Inquiry) Doubt() {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.askAt.Store(0)
	q.waitAt = 0
}

// Renew runs ask in the background, unless it is running already. If the facts at hand
// are not to be relied on, it waits for ask, but not past the deadline or the question's first second.
func (q *Inquiry) Renew(deadline clock.Instant, ask func() (Facts, *fault.Failure)) {
	q.Want()
	q.mu.Lock()
	now := clock.Now()
	if q.asking == nil && q.Due(now) {
		q.asking, q.began = make(chan struct{}), now
		go q.run(ask)
	}
	asking, waits, deadline := q.asking, now >= q.waitAt, min(deadline, q.began.Add(Patience))
	q.mu.Unlock()
	if asking == nil || !waits {
		return
	}
	select {
	case <-asking:
	case <-time.After(deadline.Sub(now)):
	}
}

func (q *Inquiry) run(ask func() (Facts, *fault.Failure)) {
	defer fault.Recover(func(bug *fault.Failure) { q.answered(Facts{}, bug) }) // no answer is no error
	q.answered(ask())
}

func (q *Inquiry) answered(facts Facts, failure *fault.Failure) {
	next, now := scheduleAfter(facts.Dialect, failure), clock.Now()
	q.mu.Lock()
	defer q.mu.Unlock()
	q.askAt.Store(int64(now.Add(next.askIn)))
	q.waitAt = now.Add(next.waitIn)
	close(q.asking)
	q.asking = nil
}
