//go:build linux

package main

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/triglot-proxy/triglot/bench/internal/traffic"
)

// patience is how long a proxy may take to start, or to make the next step of a reply.
const patience = 30 * time.Second

// A call is a request as it goes on the wire, and the check of its reply's body.
type call struct {
	wire   []byte
	check  func(reply string) error
	stamps []int // where in wire each sending has its own serial number
}

var sendings atomic.Int64

// An endpoint is a proxy, or the mock, as a client sees it.
type endpoint struct {
	address, key string
	forwards     bool // replies come in the upstream's format
}

// once makes one call on a connection of its own.
func (e endpoint) once(c call) (string, error) {
	conn := client{address: e.address}
	defer conn.close()
	_, err := conn.do(c)
	return conn.reply.String(), err
}

type statusError struct {
	code int
	body string
}

func (e statusError) Error() string { return fmt.Sprintf("status %d: %.200s", e.code, e.body) }

// A client is one kept-alive connection. Unlike net/http's, it does all its work on the caller's goroutine.
type client struct {
	address  string
	conn     net.Conn
	reader   *bufio.Reader
	response *http.Response
	reply    bytes.Buffer
	stamped  []byte
}

// do makes a call and checks the reply. It returns when the reply ended, which is before the check.
func (c *client) do(call call) (time.Time, error) {
	if err := c.send(call); err != nil {
		return time.Time{}, err
	}
	return c.finish(call)
}

// send writes the request and reads the reply's headers.
func (c *client) send(call call) (err error) {
	if c.conn == nil {
		c.conn, err = net.DialTimeout("tcp", c.address, patience)
		if err != nil {
			return err
		}
		c.reader = bufio.NewReader(c.conn)
	}
	c.reply.Reset()
	c.extend()
	if _, err := c.conn.Write(c.stamp(call)); err != nil {
		return err
	}
	c.response, err = http.ReadResponse(c.reader, nil)
	if err != nil {
		return err
	}
	if c.response.StatusCode != http.StatusOK {
		body, _ := io.ReadAll(c.response.Body) // the status is the error either way
		return statusError{c.response.StatusCode, string(body)}
	}
	return nil
}

func (c *client) stamp(call call) []byte {
	if len(call.stamps) == 0 {
		return call.wire
	}
	c.stamped = append(c.stamped[:0], call.wire...)
	serial := fmt.Sprintf("%0*d", len(traffic.Stamp), sendings.Add(1))
	for _, at := range call.stamps {
		copy(c.stamped[at:], serial)
	}
	return c.stamped
}

// await reads the reply until it holds a word.
func (c *client) await(word string) error {
	c.extend()
	for seen := 0; !bytes.Contains(c.reply.Bytes()[seen:], []byte(word)); {
		seen = max(0, c.reply.Len()-len(word))
		c.reply.Grow(1024)
		free := c.reply.AvailableBuffer()
		n, err := c.response.Body.Read(free[:cap(free)])
		c.reply.Write(free[:n])
		if n == 0 && err != nil {
			return fmt.Errorf("waiting for %q in a stream: %w", word, err)
		}
	}
	return nil
}

func (c *client) finish(call call) (time.Time, error) {
	_, err := c.reply.ReadFrom(c.response.Body)
	end := time.Now()
	if c.response.Close {
		c.close()
	}
	return end, errors.Join(err, call.check(c.reply.String()))
}

func (c *client) extend() {
	_ = c.conn.SetDeadline(time.Now().Add(patience)) // fails only on a closed connection, as the next read will
}

func (c *client) close() {
	if c.conn != nil {
		_ = c.conn.Close()
		c.conn = nil
	}
}
