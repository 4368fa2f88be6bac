package downstream

import (
	"context"
	"crypto/tls"
	"errors"
	"io"
	"net"
	"os"
	"sync"
	"time"

	"github.com/valyala/fasthttp"

	"github.com/triglot-proxy/triglot/proxy/internal/clock"
	"github.com/triglot-proxy/triglot/proxy/internal/fault"
	"github.com/triglot-proxy/triglot/proxy/internal/netio"
)

// A refused client may go on sending for lingerTime, unless it pauses for lingerPause.
const (
	lingerTime  = 30 * time.Second
	lingerPause = 5 * time.Second
)

// A Conn is one client's connection. Only Abort may be called from a goroutine
// other than the one that serves it.
type Conn struct {
	net.Conn // socket, or TLS over it
	socket   socket
	loopback bool
	address  string // once it has been asked for

	readTimeout time.Duration // for what is being read now, counted from the first Read
	readBy      clock.Instant // zero until that Read
	deadline    clock.ReadDeadline

	answered bool // through Send
	linger   bool

	inHangups bool // the kernel watches it for the rest of its life
	hangupID  int32

	watching bool          // a goroutine does, for one request
	watched  chan struct{} // receives when the watcher has ended
	early    [1]byte       // a pipelined request's first byte, which the watcher took
	hasEarly bool

	ctx     context.Context
	cancel  context.CancelCauseFunc
	mu      sync.Mutex
	guarded io.Closer
}

func newConn(raw net.Conn, l *listener) *Conn {
	c := &Conn{
		socket:      socket{Conn: netio.Wrap(raw), accepted: raw, group: l.group},
		readTimeout: l.group.Timeouts.Load().Header,
	}
	c.Conn = &c.socket
	if l.secure != nil {
		c.Conn = tls.Server(&c.socket, l.secure)
	}
	if bound, ok := l.Addr().(*net.TCPAddr); ok {
		c.loopback = bound.IP.IsLoopback()
	}
	c.ctx, c.cancel = context.WithCancelCause(context.Background())
	_ = raw.SetWriteDeadline(time.Now()) // the first write renews it
	l.group.add(c)
	return c
}

// Address is the client's IP address, or "" on a Unix socket.
func (c *Conn) Address() string {
	if peer, ok := c.RemoteAddr().(*net.TCPAddr); ok && c.address == "" {
		c.address = peer.IP.String()
	}
	return c.address
}

// OnState is the server's ConnState hook, which tells a Conn what it is reading.
func OnState(conn net.Conn, state fasthttp.ConnState) {
	c := conn.(*Conn)
	switch state {
	case fasthttp.StateActive:
		c.readTimeout, c.readBy = c.socket.group.Timeouts.Load().Header, 0
	case fasthttp.StateIdle:
		c.readTimeout, c.readBy, c.answered = c.socket.group.Timeouts.Load().Idle, 0, false
	}
}

// Loopback reports whether the listener is bound to a loopback address.
func (c *Conn) Loopback() bool { return c.loopback }

// SetReadDeadline serves fasthttp, which sets the deadline for a request's body.
func (c *Conn) SetReadDeadline(t time.Time) error {
	c.readBy = clock.At(t)
	return nil
}

func (c *Conn) Read(p []byte) (int, error) {
	if c.hasEarly && len(p) > 0 {
		p[0], c.hasEarly = c.early[0], false
		return 1, nil
	}
	if c.readBy == 0 {
		c.readBy = clock.Now().Add(c.readTimeout)
	}
	for {
		c.deadline.NoLaterThan(c.socket.Conn, c.readBy)
		n, err := c.Conn.Read(p)
		if !errors.Is(err, os.ErrDeadlineExceeded) {
			return n, err
		}
		c.deadline.Forget()
		if n > 0 {
			return n, nil
		}
		if clock.Now() >= c.readBy {
			return 0, err
		}
	}
}

// Send writes a reply, or part of one, at once. fasthttp cannot do so from a
// handler: it sends a stream's head and end in writes of their own, splits at
// its buffer's size, and chunks for HTTP/1.0. A failure aborts the connection.
func (c *Conn) Send(p []byte) (ok bool) {
	c.answered = true
	_, err := c.Conn.Write(p)
	if err == nil {
		return true
	}
	if errors.Is(err, os.ErrDeadlineExceeded) {
		c.Abort(fault.ErrClientStalled)
	} else {
		c.Abort(fault.ErrClientGone)
	}
	_ = c.socket.Close() // nothing may follow half a write
	return false
}

// Write serves fasthttp. Its own reply to a request that has been answered is dropped.
func (c *Conn) Write(p []byte) (int, error) {
	if c.answered {
		return len(p), nil
	}
	return c.Conn.Write(p)
}

// Linger makes Close wait for the client to stop sending. Closing with bytes
// unread resets the connection, and the client may then never see the reply.
func (c *Conn) Linger() { c.linger = true }

func (c *Conn) Close() error {
	defer c.socket.group.remove(c)
	if c.ctx.Err() != nil {
		return c.socket.Close() // TLS's goodbye could wait on a stalled client
	}
	c.cancel(net.ErrClosed)
	if half, ok := c.Conn.(halfCloser); ok && c.linger && half.CloseWrite() == nil {
		c.socket.discard()
	}
	return c.Conn.Close()
}

type halfCloser interface{ CloseWrite() error }

// A socket is the connection below any TLS, where a write can be taken up again.
type socket struct {
	net.Conn
	accepted net.Conn
	group    *Group
}

// Write fails once the client has read nothing for the write timeout. The
// deadline is renewed only after it has passed, so most writes touch no timer.
func (s *socket) Write(p []byte) (written int, err error) {
	const periods = 4
	for stalls := 0; ; stalls++ {
		n, err := s.Conn.Write(p[written:])
		written += n
		if n > 0 {
			stalls = 0
		}
		if !errors.Is(err, os.ErrDeadlineExceeded) || stalls == periods {
			return written, err
		}
		_ = s.SetWriteDeadline(time.Now().Add(s.group.Timeouts.Load().Write / periods))
	}
}

func (s *socket) discard() {
	var err error
	for end := time.Now().Add(lingerTime); err == nil && time.Now().Before(end); {
		_ = s.SetReadDeadline(time.Now().Add(lingerPause))
		_, err = io.CopyN(io.Discard, s, 64<<10)
	}
}

func (s *socket) CloseWrite() error {
	if half, ok := s.accepted.(halfCloser); ok {
		return half.CloseWrite()
	}
	return errors.ErrUnsupported
}
