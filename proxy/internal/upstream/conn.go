package upstream

import (
	"errors"
	"io"
	"net"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"github.com/klauspost/compress/gzip"

	"github.com/triglot-proxy/triglot/proxy/internal/buffer"
	"github.com/triglot-proxy/triglot/proxy/internal/clock"
)

// inlineWrite fits an idle socket's send buffer, so writing it never blocks.
const inlineWrite = 32 << 10

// A Conn carries one request at a time: Send, ReadHead, Next until the body
// ends, then Pool.Put, or Discard at any point.
type Conn struct {
	socket    *socket
	stream    net.Conn // socket, or TLS over it
	encrypted bool
	request   request
	writing   sync.WaitGroup
	unsent    atomic.Bool // the request has not been written in full

	waiter   Waiter
	received []byte         // from the server, decrypted; valid until the next receive
	consumed int            // of received
	plain    *buffer.Buffer // holds received, if encrypted
	err      error          // what follows received

	body     framing
	closing  bool // the server will not take another request
	gzipped  bool
	gunzip   *gzip.Reader
	inflated *buffer.Buffer

	idleLimit time.Duration // by the last reply's head
	idleSince clock.Instant // zero on a new connection
	idleFor   time.Duration // before the present request
}

// Send takes over a request's message, and ReadHead must follow. A large request is
// written in the background, so that a refusal is seen even if the server stops reading.
// A failed write shows as ReadHead's error, unless the server has said why.
func (c *Conn) Send(head []byte, body *buffer.Message) {
	c.unsent.Store(true)
	c.writing.Add(1)
	request, reused := body.Seal(head), c.idleSince != 0
	c.request.start(body, request, reused)
	switch {
	case len(request) > inlineWrite:
		go c.write(request, body)
	case reused: // and so it has just been found quiet
		c.socket.due = dueWrite{c, request, body}
	default:
		c.write(request, body)
	}
}

// A dueWrite saves a system call. The runtime reads a socket before it waits for it, in case something
// has come already. A request that is written in place of that read cannot have been answered yet.
type dueWrite struct {
	conn    *Conn // nil if none is due
	request []byte
	message *buffer.Message
}

// run reports whether it has written a request.
func (w *dueWrite) run() bool {
	if w.conn == nil {
		return false
	}
	due := *w
	*w = dueWrite{}
	due.conn.write(due.request, due.message)
	return !due.conn.unsent.Load()
}

func (c *Conn) write(request []byte, m *buffer.Message) {
	_, err := c.stream.Write(request)
	c.request.release(m)
	c.unsent.Store(err != nil)
	c.writing.Done()
}

// Close makes the call in progress fail. Unlike the other methods, it may be
// called from any goroutine.
func (c *Conn) Close() error { return c.socket.Close() }

// Discard closes the connection and frees its buffers.
func (c *Conn) Discard() {
	_ = c.Close()
	c.reset()
}

func (c *Conn) reusable() bool {
	return c.consumed == len(c.received) && len(c.socket.unread) == 0 && c.err == nil
}

func (c *Conn) reset() {
	c.forget()
	c.socket.release()
	c.inflated.Release()
	c.request.drop()
	c.request.waiter, c.waiter, c.gunzip, c.inflated = nil, nil, nil, nil
}

func (c *Conn) forget() {
	c.plain.Release()
	c.plain, c.received, c.consumed = nil, nil, 0
}

// pending returns the bytes not yet consumed, waiting for some if there are none.
func (c *Conn) pending() ([]byte, error) {
	for c.consumed == len(c.received) {
		if c.err != nil {
			return nil, c.err
		}
		c.forget()
		if c.encrypted && c.decrypt() {
			continue
		}
		c.err = c.socket.fill(c.waiter)
		if c.err == nil && !c.encrypted {
			c.received, c.socket.unread, c.err = c.socket.unread, nil, c.socket.err
		}
	}
	return c.received[c.consumed:], nil
}

// decrypt gathers every record that has arrived, and reports whether there was news.
func (c *Conn) decrypt() bool {
	b := buffer.Get(readSize)
	var err error
	for err == nil && len(b.B) < readSize {
		var n int
		n, err = c.stream.Read(b.B[len(b.B):readSize])
		b.B = b.B[:len(b.B)+n]
	}
	if !errors.Is(err, os.ErrDeadlineExceeded) {
		c.err = err
	}
	if len(b.B) == 0 {
		b.Release()
		return c.err != nil
	}
	c.plain, c.received = b, b.B
	return true
}

// unexpected turns the end of the connection into an error that says it came early.
func unexpected(err error) error {
	if errors.Is(err, io.EOF) {
		return io.ErrUnexpectedEOF
	}
	return err
}
