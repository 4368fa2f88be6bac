package proxy

import (
	"time"

	"github.com/triglot-proxy/triglot/proxy/internal/buffer"
	"github.com/triglot-proxy/triglot/proxy/internal/clock"
)

// watchAfter spares a quick reply the goroutine that watches for a hang-up.
const watchAfter = 50 * time.Millisecond

// timing is what a call's waits depend on. The flags stand in for reading the
// clock, which Wait does once for all of them.
type timing struct {
	heard, wrote bool // since the last Wait
	accepted     bool // a 2xx head has arrived since the last Wait

	silentAt    clock.Instant // when the upstream will have been idle for too long
	holdUntil   clock.Instant // when a stream opens at the latest; zero unless the client asked for one
	keepAliveAt clock.Instant // when that client must next hear from us
}

// Wait implements upstream.Waiter. It does all of a call's timed work, so that
// a call needs no timer of its own.
func (c *call) Wait() (clock.Instant, error) {
	t, limits, now := &c.timing, &c.setup.Timeouts, clock.Now()
	if t.heard {
		t.silentAt, t.heard = now.Add(limits.Idle), false
	}
	if now >= t.silentAt {
		return 0, errSilent
	}
	until := t.silentAt
	if watchAt := c.start.Add(watchAfter); now < watchAt {
		until = min(until, watchAt)
	} else {
		c.watch()
	}
	if t.keepAliveAt != 0 {
		until = min(until, c.keepAlive(now))
	}
	return until, nil
}

// keepAlive sends one if it is due, and returns when the next will be. The first
// opens the stream, which ends the hold on its headers.
func (c *call) keepAlive(now clock.Instant) clock.Instant {
	t, limits := &c.timing, &c.setup.Timeouts
	if t.accepted {
		t.keepAliveAt, t.accepted = min(t.keepAliveAt, now.Add(limits.Hold)), false
	}
	if !t.wrote && now >= t.keepAliveAt {
		m := buffer.NewMessage(0)
		m.B = c.exchange.KeepAlive(m.B)
		c.sendPart(m)
	}
	if t.wrote {
		// A little early, so that the limit holds by the client's clock too.
		t.keepAliveAt, t.wrote = now.Add(limits.KeepAlive-limits.KeepAlive/32), false
	}
	return t.keepAliveAt
}

func (c *call) watch() {
	if c.bodyRead || c.headers().ContentLength() == 0 || c.headers().ContentLength() < -1 {
		c.conn.Watch()
	}
}
