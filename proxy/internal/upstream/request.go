package upstream

import (
	"errors"
	"net"
	"sync/atomic"
	"time"

	"github.com/triglot-proxy/triglot/proxy/internal/buffer"
	"github.com/triglot-proxy/triglot/proxy/internal/clock"
)

// staleWithin is longer than a round trip. A connection that lives longer has had its request read.
const staleWithin = time.Second

// ErrStale means that a reused connection ended at once, with no reply: the server was closing it as
// the request arrived. [Pool.Resend] may follow.
var ErrStale = errors.New("the server closed the connection as it was reused")

// A request is what a connection is sending. On a reused connection its bytes are kept for as long as
// they may have to be sent again, and it is the Waiter that sees to that.
type request struct {
	message *buffer.Message // nil unless kept
	bytes   []byte          // in message
	holders atomic.Int32    // of the message: the write, and the keeping
	until   clock.Instant
	waiter  Waiter // the caller's
}

// start takes over the message. The write must end by calling release.
func (r *request) start(m *buffer.Message, bytes []byte, keep bool) {
	r.holders.Store(1)
	if keep {
		r.holders.Add(1)
		r.message, r.bytes, r.until = m, bytes, clock.Now().Add(staleWithin)
	}
}

func (r *request) release(m *buffer.Message) {
	if r.holders.Add(-1) == 0 {
		m.Release()
	}
}

func (r *request) kept() bool { return r.message != nil }

// drop stops keeping the bytes.
func (r *request) drop() {
	if r.kept() {
		r.release(r.message)
		r.message, r.bytes = nil, nil
	}
}

func (r *request) Wait() (clock.Instant, error) {
	until, err := r.waiter.Wait()
	if err != nil || !r.kept() || clock.Now() >= r.until {
		r.drop()
		return until, err
	}
	return min(until, r.until), nil
}

// noReply explains the error that came in place of a reply's first byte.
func (r *request) noReply(err error) error {
	if r.kept() && !errors.Is(err, net.ErrClosed) {
		return ErrStale
	}
	return unexpected(err)
}
