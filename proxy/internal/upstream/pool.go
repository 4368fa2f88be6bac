// Package upstream is an HTTP/1.1 client made for relaying streams. Unlike
// fasthttp's own, which lends it the header parser, a call can be cancelled at
// any point, waits on a deadline that moves, holds no buffer while it waits, and
// hands over in one piece all of the body that has arrived.
package upstream

import (
	"context"
	"crypto/x509"
	"errors"
	"io"
	"net/url"
	"slices"
	"sync"
	"time"

	"github.com/triglot-proxy/triglot/proxy/internal/buffer"
	"github.com/triglot-proxy/triglot/proxy/internal/clock"
)

const (
	maxIdle       = 256
	sweepInterval = 15 * time.Second

	// A stream's last event is often followed by the body's end in a later packet.
	drainTime  = time.Second
	drainBytes = 64 << 10

	// A quick reply can end before the goroutine that wrote its request has run again.
	writeGrace = 250 * time.Millisecond
)

// A Pool holds the idle connections to one server. The most recently used goes
// out first, so that those left over from a peak grow old and are closed.
type Pool struct {
	*Dialer

	mu      sync.Mutex
	idle    []*Conn
	sweeper *time.Timer // nil while nothing is idle
	learned learnedLimit
	closed  bool
}

// NewPool returns a pool for the server at base. Nil roots are the system's.
func NewPool(base *url.URL, roots *x509.CertPool, connectTimeout time.Duration) (*Pool, error) {
	dialer, err := newDialer(base, roots, connectTimeout)
	return &Pool{Dialer: dialer}, err
}

// Idle returns a connection that is still open, or nil if the caller must Dial.
func (p *Pool) Idle() *Conn {
	now := clock.Now()
	for {
		c, tooOld := p.pop(now)
		if c == nil {
			return nil
		}
		c.idleFor = now.Sub(c.idleSince)
		if !tooOld {
			// Anything to read is the server's goodbye, or a 408 that the next
			// request would take for its reply.
			if c.socket.quiet() {
				return c
			}
			p.learnFrom(c)
		}
		c.Discard()
	}
}

func (p *Pool) pop(now clock.Instant) (c *Conn, tooOld bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	last := len(p.idle) - 1
	if last < 0 {
		return nil, false
	}
	c = p.idle[last]
	p.idle = slices.Delete(p.idle, last, last+1)
	return c, p.tooOld(c, now)
}

// tooOld reports whether the server may be about to close an idle connection. The caller holds the lock.
func (p *Pool) tooOld(c *Conn, now clock.Instant) bool {
	return max(now.Sub(c.idleSince), 0) >= min(c.idleLimit, p.learned.at(now))
}

// learnFrom takes note of a connection that the server closed while it was idle.
func (p *Pool) learnFrom(c *Conn) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.learned.closedAfter(c.idleFor, clock.Now())
}

// Resend sends the request of a connection whose ReadHead returned ErrStale on a new one, which cannot
// be stale. It discards the old one.
func (p *Pool) Resend(ctx context.Context, stale *Conn) (*Conn, error) {
	p.learnFrom(stale)
	// A copy, since the old connection's write may not have ended.
	m := buffer.NewMessage(len(stale.request.bytes))
	m.B = append(m.B, stale.request.bytes...)
	stale.Discard()
	c, err := p.Dial(ctx)
	if err != nil {
		m.Release()
		return nil, err
	}
	c.Send(nil, m)
	return c, nil
}

// Put takes back a connection whose reply has ended or is about to.
func (p *Pool) Put(c *Conn) {
	switch {
	case c.closing:
		c.Discard()
	case !c.body.ended:
		go p.drain(c)
	case c.unsent.Load():
		go p.awaitWrite(c)
	case !c.reusable() || !p.keep(c):
		c.Discard()
	}
}

func (p *Pool) drain(c *Conn) {
	c.waiter = Until(clock.Now().Add(drainTime))
	for left := drainBytes; left > 0; {
		data, err := c.nextFramed()
		if errors.Is(err, io.EOF) {
			p.Put(c)
			return
		}
		if err != nil {
			break
		}
		left -= len(data)
	}
	c.Discard()
}

// awaitWrite keeps a connection if its request turns out to have been written in full.
func (p *Pool) awaitWrite(c *Conn) {
	giveUp := time.AfterFunc(writeGrace, func() { _ = c.Close() })
	c.writing.Wait()
	if giveUp.Stop() && !c.unsent.Load() {
		p.Put(c)
	} else {
		c.Discard()
	}
}

func (p *Pool) keep(c *Conn) bool {
	c.reset()
	c.idleSince = clock.Now()
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.closed || len(p.idle) >= maxIdle {
		return false
	}
	p.idle = append(p.idle, c)
	if p.sweeper == nil {
		p.sweeper = time.AfterFunc(sweepInterval, p.sweep)
	}
	return true
}

func (p *Pool) sweep() {
	p.mu.Lock()
	defer p.mu.Unlock()
	now := clock.Now()
	p.idle = slices.DeleteFunc(p.idle, func(c *Conn) bool {
		if !p.tooOld(c, now) {
			return false
		}
		c.Discard()
		return true
	})
	if len(p.idle) == 0 {
		p.sweeper = nil
	} else {
		p.sweeper.Reset(sweepInterval)
	}
}

// Close closes the idle connections, and those in use as they come back.
func (p *Pool) Close() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, c := range p.idle {
		c.Discard()
	}
	if p.sweeper != nil {
		p.sweeper.Stop()
	}
	p.idle, p.closed = nil, true
}
