// Package upstream is an HTTP/1.1 client made for relaying streams. Unlike
// fasthttp's own, which lends it the header parser, a call can be cancelled at
// any point, waits on a deadline that moves, holds no buffer while it waits, and
// hands over in one piece all of the body that has arrived.
package upstream

import (
	"crypto/x509"
	"errors"
	"io"
	"net/url"
	"slices"
	"sync"
	"time"

	"github.com/triglot-proxy/triglot/proxy/internal/clock"
)

const (
	maxIdle       = 256
	sweepInterval = 15 * time.Second
	maxSweeps     = 4 // an idle connection is closed by the fourth sweep to find it

	// A stream's last event is often followed by the body's end in a later packet.
	drainTime  = time.Second
	drainBytes = 64 << 10
)

// A Pool holds the idle connections to one server. The most recently used goes
// out first, so that those left over from a peak grow old and are closed.
type Pool struct {
	*Dialer

	mu      sync.Mutex
	idle    []*Conn
	sweeper *time.Timer // nil while nothing is idle
	closed  bool
}

// NewPool returns a pool for the server at base. Nil roots are the system's.
func NewPool(base *url.URL, roots *x509.CertPool, connectTimeout time.Duration) (*Pool, error) {
	dialer, err := newDialer(base, roots, connectTimeout)
	return &Pool{Dialer: dialer}, err
}

// Idle returns a connection that is still open, or nil if the caller must Dial.
func (p *Pool) Idle() *Conn {
	for {
		p.mu.Lock()
		last := len(p.idle) - 1
		if last < 0 {
			p.mu.Unlock()
			return nil
		}
		c := p.idle[last]
		p.idle = slices.Delete(p.idle, last, last+1)
		p.mu.Unlock()
		// Anything to read is the server's goodbye, or a 408 that the next
		// request would take for its reply.
		if c.socket.quiet() {
			return c
		}
		c.Discard()
	}
}

// Put takes back a connection whose reply has ended or is about to.
func (p *Pool) Put(c *Conn) {
	switch {
	case c.closing:
		c.Discard()
	case !c.body.ended:
		go p.drain(c)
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

func (p *Pool) keep(c *Conn) bool {
	c.reset()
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
	p.idle = slices.DeleteFunc(p.idle, func(c *Conn) bool {
		if c.sweeps++; c.sweeps < maxSweeps {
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
