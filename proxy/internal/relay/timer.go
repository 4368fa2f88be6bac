package relay

import (
	"time"

	"github.com/triglot-proxy/triglot/proxy/config"
	"github.com/triglot-proxy/triglot/proxy/internal/backend"
	"github.com/triglot-proxy/triglot/proxy/internal/clock"
)

// watchAfter spares a quick reply the goroutine that watches for a hang-up.
const watchAfter = 50 * time.Millisecond

// A timer does all of a request's timed work from inside its waits for the
// upstream, so that a request needs no timer of the runtime's. The flags stand
// in for reading the clock, which Wait does once for all of them.
type timer struct {
	limits *config.Timeouts
	client backend.ClientConn
	out    *output // nil unless the client asked for a stream

	received bool // the request has gone or bytes have come, since the last Wait
	accepted bool // a 2xx head has come, since the last Wait
	watching bool // for a hang-up

	watchAt     clock.Instant // when to start watching for a hang-up
	silentAt    clock.Instant // when the upstream will have been idle for too long
	holdUntil   clock.Instant // when the stream opens at the latest
	keepAliveAt clock.Instant // when the client must next hear from us

	first firstEvent
}

// A firstEvent is the wait for the start of an upstream's stream. The zero value is no wait.
type firstEvent struct {
	limit    time.Duration
	due      clock.Instant
	fallback fallback
}

// keepAlive makes the timer open out when the hold on its head ends, and keep it alive from then on.
func (t *timer) keepAlive(out *output) {
	t.out, t.holdUntil = out, clock.Now().Add(t.limits.HoldTotal)
}

// restart is for a new call. The hold after an earlier call's 200 no longer applies.
func (t *timer) restart() {
	t.received, t.accepted, t.watching = true, false, false
	if t.out != nil && !t.out.started {
		t.keepAliveAt = t.holdUntil
	}
}

// Wait implements upstream.Waiter.
func (t *timer) Wait() (clock.Instant, error) { return t.tick(clock.Now()) }

// tick does what is due, and returns when something next will be.
func (t *timer) tick(now clock.Instant) (clock.Instant, error) {
	if t.received {
		t.silentAt, t.received = now.Add(t.limits.Idle), false
	}
	if now >= t.silentAt {
		return 0, backend.Silence(t.limits.Idle)
	}
	if t.first.limit > 0 && now >= t.first.due {
		if t.first.fallback.takesRequest() {
			return 0, backend.Silence(t.first.limit)
		}
		t.first = firstEvent{}
	}
	until := t.silentAt
	if t.first.limit > 0 {
		until = min(until, t.first.due)
	}
	switch {
	case t.watching:
	case now < t.watchAt:
		until = min(until, t.watchAt)
	default:
		t.watching = true
		t.client.Watch()
	}
	if t.out != nil {
		t.tickStream(now)
		until = min(until, t.keepAliveAt)
	}
	return until, nil
}

func (t *timer) tickStream(now clock.Instant) {
	if t.accepted {
		t.keepAliveAt, t.accepted = min(t.keepAliveAt, now.Add(t.limits.Hold)), false
	}
	due := now >= t.keepAliveAt
	if due && !t.out.wrote {
		t.out.keepAlive()
	}
	if due || t.out.wrote {
		// A little early, so that the limit holds by the client's clock too.
		t.keepAliveAt, t.out.wrote = now.Add(t.limits.KeepAlive-t.limits.KeepAlive/32), false
	}
}
