package downstream

import (
	"context"
	"errors"
	"io"
	"os"
	"time"

	"github.com/triglot-proxy/triglot/proxy/internal/fault"
)

// Context ends, with its cause, when the connection is aborted.
func (c *Conn) Context() context.Context { return c.ctx }

// Abort ends the connection's context and closes what it guards. The first cause stays.
func (c *Conn) Abort(cause error) {
	c.cancel(cause)
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.guarded != nil {
		_ = c.guarded.Close()
	}
}

// Guard names what to close on an abort, even one that has already happened. Nil is nothing.
func (c *Conn) Guard(call io.Closer) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.guarded = call
	if call != nil && c.ctx.Err() != nil {
		_ = call.Close()
	}
}

// Watch aborts the connection as soon as the client hangs up, at least until Unwatch.
// The request's body must have been read. It can cost a goroutine, so a caller
// that expects a quick answer waits a little before it asks.
func (c *Conn) Watch() {
	if c.inHangups || c.watching || c.hasEarly {
		return
	}
	c.hangupID, c.inHangups = c.socket.group.hangups.add(c)
	if !c.inHangups {
		c.watchByReading()
	}
}

func (c *Conn) watchByReading() {
	if c.watched == nil {
		c.watched = make(chan struct{}, 1)
	}
	c.watching = true
	c.deadline.Forget()
	_ = c.socket.SetReadDeadline(time.Time{})
	go c.watch()
}

func (c *Conn) watch() {
	n, err := c.Conn.Read(c.early[:])
	c.hasEarly = n > 0
	if !c.hasEarly && !errors.Is(err, os.ErrDeadlineExceeded) {
		c.Abort(fault.ErrClientGone)
	}
	c.watched <- struct{}{}
}

// Unwatch ends Watch. It must come before the next request is read.
func (c *Conn) Unwatch() {
	if c.watching {
		_ = c.socket.SetReadDeadline(time.Unix(1, 0))
		<-c.watched
		c.watching = false
	}
}
