// Package clock keeps time cheaply: an instant costs one read of the monotonic
// clock, and a deadline touches the runtime's timers only when it must.
package clock

import (
	"net"
	"time"
)

var epoch = time.Now()

// An Instant is a point on the monotonic clock. Zero is before any other.
type Instant int64

// Now returns the current instant.
func Now() Instant { return Instant(time.Since(epoch)) }

// At returns the instant of t.
func At(t time.Time) Instant { return Instant(t.Sub(epoch)) }

func (i Instant) Add(d time.Duration) Instant { return i + Instant(d) }

func (i Instant) Sub(earlier Instant) time.Duration { return time.Duration(i - earlier) }

// A ReadDeadline remembers the read deadline set on a connection. Moving it
// later is skipped, so a read can time out early: the reader then calls Forget,
// looks at the clock and goes on.
type ReadDeadline struct{ set Instant }

// NoLaterThan makes reads on conn end at limit, or before.
func (d *ReadDeadline) NoLaterThan(conn net.Conn, limit Instant) {
	if d.set == 0 || limit < d.set {
		d.set = limit
		_ = conn.SetReadDeadline(epoch.Add(time.Duration(limit))) // on a closed connection the read fails too
	}
}

// Forget notes that the deadline has passed, or was changed by other means.
func (d *ReadDeadline) Forget() { d.set = 0 }
