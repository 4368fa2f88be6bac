package proxy

import (
	"net/http"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/valyala/fasthttp"

	"github.com/triglot-proxy/triglot/proxy/internal/buffer"
	"github.com/triglot-proxy/triglot/proxy/internal/clock"
	"github.com/triglot-proxy/triglot/translate"
)

const (
	typeJSON   = "application/json"
	typeStream = "text/event-stream"
	typeText   = "text/plain; charset=utf-8"
)

// reply is the state of the answer to the client.
type reply struct {
	status      int
	contentType string
	length      int // of a body sent in parts, if it is known; else 0

	own    []byte // header lines of ours
	passed []byte // header lines from the current attempt's upstream
	// What passed holds, or what we say in its place.
	retryDelay     time.Duration
	hasRetryAfter  bool
	hasShouldRetry bool

	started     bool // the head has been sent
	streaming   bool // ...before the body's end
	chunked     bool
	ended       bool
	undelivered bool // the latest write failed
}

func (r *reply) forgetPassed() {
	r.passed, r.retryDelay, r.hasRetryAfter, r.hasShouldRetry = r.passed[:0], 0, false, false
}

func appendHeader(dst []byte, name, value string) []byte {
	return append(append(append(append(dst, name...), ": "...), value...), "\r\n"...)
}

func appendLength(dst []byte, length int) []byte {
	return append(strconv.AppendInt(append(dst, "Content-Length: "...), int64(length), 10), "\r\n"...)
}

// addHeader adds a header to the reply. The value must be fit for one.
func (c *call) addHeader(name, value string) { c.reply.own = appendHeader(c.reply.own, name, value) }

func (c *call) retryAfter(seconds int) {
	c.reply.passed = appendHeader(c.reply.passed, "Retry-After", strconv.Itoa(seconds))
	c.reply.hasRetryAfter = true
}

// respond sends a whole reply. It returns nil, for an endpoint to return in turn.
func (c *call) respond(status int, contentType string, body []byte) *translate.Error {
	m := buffer.NewMessage(len(body))
	m.B = append(m.B, body...)
	c.reply.status, c.reply.contentType = status, contentType
	c.send(m, true)
	return nil
}

// fail ends the request in an error: as its status if that is still open, else inside the stream.
func (c *call) fail(e *translate.Error) {
	if c.fault == "" {
		c.fault, c.cause = faultRequest, ""
	}
	_ = c.finish() // the client is about to hear of a failure already
	m := buffer.NewMessage(len(e.Message))
	switch {
	case !c.reply.started:
		c.adviseRetry(e)
		if e.Status == http.StatusUnauthorized {
			c.addHeader("WWW-Authenticate", "Bearer")
		}
		c.reply.status, c.reply.contentType = e.Status, typeJSON
		m.B = e.AppendBody(m.B, c.client)
	case c.exchange != nil && !c.reply.ended:
		m.B = c.exchange.Retract(m.B, e) // if it is done, its last bytes were withheld
	default:
		// There is no way left to say it but a body that is cut short.
		c.http.SetConnectionClose()
		m.Release()
		return
	}
	c.send(m, true)
}

// adviseRetry steers the clients' retries: Codex gives up on a 429 that has no
// Retry-After, and the SDKs retry one that waiting cannot cure.
func (c *call) adviseRetry(e *translate.Error) {
	switch {
	case e.Quota():
		if !c.reply.hasShouldRetry {
			c.addHeader("X-Should-Retry", "false")
		}
	case e.Status == http.StatusTooManyRequests && !c.reply.hasRetryAfter:
		c.retryAfter(wholeSeconds(c.reply.retryDelay))
	}
}

func wholeSeconds(d time.Duration) int { return max(1, int((d+time.Second-1)/time.Second)) }

// send writes the next part of the reply in one system call, with the head if
// it is the first and the body's end if it is the last. It takes over m.
func (c *call) send(m *buffer.Message, last bool) {
	defer m.Release()
	size := len(m.Body())
	if c.reply.started {
		var prefix [20]byte
		c.write(m, prefix[:0], last)
		return
	}
	c.firstByte = clock.Now()
	c.reply.started = true
	if last {
		c.reply.length = size
	} else {
		c.reply.streaming = true
		c.reply.chunked = c.reply.length == 0 && c.headers().IsHTTP11()
		c.door.streams.Add(1)
	}
	if c.http.IsHead() {
		m.Reset()
	}
	head := buffer.Get(0)
	head.B = c.appendHead(head.B)
	c.write(m, head.B, last)
	head.Release()
}

func (c *call) write(m *buffer.Message, prefix []byte, last bool) {
	if size := len(m.Body()); c.reply.chunked && size > 0 {
		prefix = append(strconv.AppendInt(prefix, int64(size), 16), "\r\n"...)
		m.B = append(m.B, "\r\n"...)
	}
	if c.reply.chunked && last {
		m.B = append(m.B, "0\r\n\r\n"...)
	}
	c.reply.ended = last
	c.timing.wrote = true
	c.reply.undelivered = !c.conn.Send(m.Seal(prefix))
}

func (c *call) appendHead(dst []byte) []byte {
	r := &c.reply
	dst = strconv.AppendInt(append(dst, "HTTP/1.1 "...), int64(r.status), 10)
	dst = append(append(append(dst, ' '), fasthttp.StatusMessage(r.status)...), "\r\n"...)
	dst = append(dst, dateLine(c.firstByte)...)
	if r.contentType != "" {
		dst = appendHeader(dst, "Content-Type", r.contentType)
	}
	if r.contentType == typeStream {
		dst = append(dst, "Cache-Control: no-cache\r\nX-Accel-Buffering: no\r\n"...) // nginx in front must not hold frames
	}
	switch {
	case r.chunked:
		dst = append(dst, "Transfer-Encoding: chunked\r\n"...)
	case r.streaming && r.length == 0:
		c.http.SetConnectionClose() // HTTP/1.0 has no other way to end it
	case r.status != http.StatusNoContent:
		dst = appendLength(dst, r.length)
	}
	dst = c.appendConnection(dst)
	dst = appendHeader(dst, "X-Request-Id", c.id)
	if c.client == translate.Messages {
		dst = appendHeader(dst, "Request-Id", c.id)
	}
	if c.exchange != nil {
		dst = appendLosses(dst, c.exchange)
	}
	return append(append(append(dst, r.own...), r.passed...), "\r\n"...)
}

func appendLosses(dst []byte, x *translate.Exchange) []byte {
	if dropped := x.Dropped(); dropped != "" {
		dst = appendHeader(dst, "X-Triglot-Dropped", dropped)
	}
	if changed := x.Changed(); changed != "" {
		dst = appendHeader(dst, "X-Triglot-Changed", changed)
	}
	return dst
}

// appendConnection decides whether the connection outlives the reply, and says so.
func (c *call) appendConnection(dst []byte) []byte {
	h := c.headers()
	length := h.ContentLength()
	unread := !c.bodyRead && (length > 0 || length == -1)
	closing := h.ConnectionClose() || c.http.Response.ConnectionClose() || c.door.draining.Load() ||
		unread && (length > maxUnreadBody || length == -1)
	switch {
	case closing:
		c.http.SetConnectionClose()
		if unread {
			c.conn.Linger()
		}
		return append(dst, "Connection: close\r\n"...)
	case !h.IsHTTP11():
		return append(dst, "Connection: keep-alive\r\n"...)
	}
	return dst
}

type date struct {
	line    []byte
	expires clock.Instant
}

var today atomic.Pointer[date]

func dateLine(now clock.Instant) []byte {
	d := today.Load()
	if d == nil || now >= d.expires {
		d = &date{append(fasthttp.AppendHTTPDate([]byte("Date: "), time.Now()), "\r\n"...), now.Add(time.Second)}
		today.Store(d)
	}
	return d.line
}
