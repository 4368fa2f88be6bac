package proxy

import (
	"errors"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/triglot-proxy/triglot/proxy/internal/buffer"
	"github.com/triglot-proxy/triglot/proxy/internal/clock"
	"github.com/triglot-proxy/triglot/proxy/internal/upstream"
	"github.com/triglot-proxy/triglot/translate"
)

const (
	// watchAfter spares a quick reply the goroutine that watches for a hang-up.
	watchAfter   = 50 * time.Millisecond
	maxErrorBody = 256 << 10
)

var errTooLarge = errors.New("the reply is larger than the limit")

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

// roundTrip sends a request to c.backend, taking over body, and returns the head
// of the reply, which the caller releases. A redirect is an error.
func (c *call) roundTrip(o *outbound, body *buffer.Message) (*upstream.Head, *translate.Error) {
	c.dropUpstream()
	c.reply.forgetPassed()
	c.fault, c.cause = "", ""
	conn := c.backend.pool.Idle()
	if conn == nil {
		c.watch()
		var err error
		if conn, err = c.backend.pool.Dial(c.conn.Context()); err != nil {
			body.Release()
			return nil, c.broken("cannot connect to", err)
		}
	}
	c.upstream = conn
	c.conn.Guard(conn)

	if o.verbatim {
		o.query = c.clientQuery()
	}
	request := buffer.Get(0)
	request.B = c.appendUpstreamHead(request.B, o, len(body.Body()))
	conn.Send(request.B, body)
	request.Release()

	c.timing = timing{heard: true, holdUntil: c.timing.holdUntil, keepAliveAt: c.timing.holdUntil}
	head, err := conn.ReadHead(c)
	if err != nil {
		return nil, c.broken("no reply from", err)
	}
	c.timing.heard = true
	if status := head.StatusCode(); status/100 == 3 {
		head.Release()
		return nil, c.blame(faultUpstream, http.StatusBadGateway, "upstream %s answered %d, and redirects are not followed; check its URL", c.backend.Name, status)
	}
	c.passHeaders(head, o.native)
	return head, nil
}

// next returns what has arrived of the upstream's body, like upstream.Conn.Next.
func (c *call) next() ([]byte, error) {
	data, err := c.upstream.Next()
	c.timing.heard = true
	return data, err
}

// A gathering is a body put together from the pieces in which it arrives.
type gathering struct {
	body   []byte
	pooled *buffer.Buffer // nil if the body came in one piece and is still the connection's
}

// gather reads on from a first result of next. On an error the body is what there was.
func gather(data []byte, err error, next func() ([]byte, error), limit, length int) (gathering, error) {
	g := gathering{body: data}
	if err == nil {
		b := buffer.Get(min(len(data)+max(length, 0), limit))
		for b.B = append(b.B, data...); err == nil && len(b.B) <= limit; b.B = append(b.B, data...) {
			data, err = next()
		}
		g = gathering{b.B, b}
	}
	switch {
	case len(g.body) > limit:
		return g, errTooLarge
	case errors.Is(err, io.EOF):
		return g, nil
	}
	return g, err
}

// readWhole reads the rest of the upstream's body and hands it to use, which must not keep it.
func (c *call) readWhole(data []byte, err error, use func(body []byte) *translate.Error) *translate.Error {
	g, err := gather(data, err, c.next, c.setup.Limits.Reply, c.upstream.Length())
	defer g.pooled.Release()
	if errors.Is(err, errTooLarge) {
		return c.blame(faultUpstream, http.StatusBadGateway, "the reply of upstream %s is larger than the limit of %d bytes", c.backend.Name, c.setup.Limits.Reply)
	} else if err != nil {
		return c.broken("lost the reply of", err)
	}
	return use(g.body)
}

// readError reads the body of a reply whose status is not 2xx.
func (c *call) readError(status int) *translate.Error {
	data, err := c.next()
	g, err := gather(data, err, c.next, maxErrorBody, c.upstream.Length())
	defer g.pooled.Release()
	if e := c.aborted(); e != nil {
		return e
	}
	var e *translate.Error // the status counts even if the body broke off
	if c.exchange != nil {
		e = c.exchange.ReadError(status, g.body)
	} else {
		e = translate.ReadError(status, g.body, c.secrets...)
	}
	if err == nil {
		c.keepUpstream()
	}
	return c.reported(e)
}

// keepUpstream pools the connection, whose reply has ended or is about to.
func (c *call) keepUpstream() {
	if c.upstream != nil {
		c.conn.Guard(nil)
		c.backend.pool.Put(c.upstream)
		c.upstream = nil
	}
}

// dropUpstream closes the connection, which tells the upstream to stop generating.
func (c *call) dropUpstream() {
	if c.upstream != nil {
		c.conn.Guard(nil)
		c.upstream.Discard()
		c.upstream = nil
	}
}

// isEventStream goes by a body's first bytes where they tell, since servers mislabel both kinds.
func isEventStream(start []byte, labelled bool) bool {
	text := strings.TrimLeft(borrow(start), "\r\n ")
	return strings.HasPrefix(text, "data:") || strings.HasPrefix(text, "event:") || labelled && !strings.HasPrefix(text, "{")
}
