// Package downstream wraps the connections that clients open, adding what
// fasthttp's server lacks: noticing a hang-up while a request is served, timeouts
// that spare a healthy stream, a reply written by the handler itself, and a
// close that lets a refusal reach a client that is still sending.
package downstream

import (
	"context"
	"crypto/tls"
	"errors"
	"io"
	"maps"
	"net"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

// Timeouts limit a client's slowness.
type Timeouts struct {
	Header time.Duration // to send a request's headers
	Idle   time.Duration // between requests
	Write  time.Duration // without reading anything
}

// A Group is the listeners and connections of one server.
type Group struct {
	Timeouts atomic.Pointer[Timeouts] // set before the first Accept
	hangups  hangups

	mu        sync.Mutex
	listeners []net.Listener
	conns     map[*Conn]struct{}
	refusing  bool // the listeners are closed, or about to be
	closed    bool // and so are the connections
}

// Listen returns a listener that yields *Conn, with TLS if secure is not nil. It
// outlives failures to accept, such as running out of descriptors, and reports them.
func (g *Group) Listen(inner net.Listener, secure *tls.Config, report func(error)) net.Listener {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.refusing {
		_ = inner.Close()
	}
	g.listeners = append(g.listeners, inner)
	return &listener{Listener: inner, group: g, secure: secure, report: report}
}

// handshakeTime is ample for a load balancer's handshake to finish, and for its connection to be accepted.
const handshakeTime = 50 * time.Millisecond

// StopAccepting closes the listeners, so that a load balancer is refused and tries another replica.
// It first takes the connections that the system has queued: they would be reset with their requests sent.
func (g *Group) StopAccepting(ctx context.Context) {
	g.mu.Lock()
	g.refusing = true
	listeners := slices.DeleteFunc(slices.Clone(g.listeners), isClosed)
	g.mu.Unlock()
	if len(listeners) == 0 {
		return
	}
	for _, l := range listeners {
		stopHandshakes(l)
	}
	select {
	case <-time.After(handshakeTime):
	case <-ctx.Done():
	}
	for _, l := range listeners {
		_ = l.Close()
	}
}

// isClosed reports whether the listener's owner has closed it, so that no connection can be on its way.
func isClosed(l net.Listener) bool {
	socket, ok := l.(interface{ SetDeadline(time.Time) error })
	return ok && errors.Is(socket.SetDeadline(time.Time{}), net.ErrClosed)
}

// Connected reports whether any client has a connection open.
func (g *Group) Connected() bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	return len(g.conns) > 0
}

// Abort aborts every connection's request, but leaves it able to say so.
func (g *Group) Abort(cause error) {
	for _, c := range g.snapshot() {
		c.Abort(cause)
	}
}

// Close closes every listener and connection.
func (g *Group) Close() {
	g.mu.Lock()
	g.refusing, g.closed = true, true
	for _, l := range g.listeners {
		_ = l.Close()
	}
	g.mu.Unlock()
	for _, c := range g.snapshot() {
		_ = c.socket.Close()
	}
	g.hangups.close()
}

func (g *Group) snapshot() []*Conn {
	g.mu.Lock()
	defer g.mu.Unlock()
	return slices.Collect(maps.Keys(g.conns))
}

func (g *Group) add(c *Conn) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.closed {
		_ = c.socket.Close()
	}
	if g.conns == nil {
		g.conns = make(map[*Conn]struct{})
	}
	g.conns[c] = struct{}{}
}

func (g *Group) remove(c *Conn) {
	if c.inHangups {
		g.hangups.remove(c.hangupID)
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	delete(g.conns, c)
}

type listener struct {
	net.Listener
	group  *Group
	secure *tls.Config
	report func(error)
}

func (l *listener) Accept() (net.Conn, error) {
	for pause := 5 * time.Millisecond; ; pause = min(2*pause, time.Second) {
		raw, err := l.Listener.Accept()
		if err == nil {
			return newConn(raw, l), nil
		}
		if errors.Is(err, net.ErrClosed) {
			return nil, io.EOF // on which fasthttp's Serve returns nil
		}
		l.report(err)
		time.Sleep(pause)
	}
}
