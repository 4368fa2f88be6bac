package proxy

import (
	"net/http"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/valyala/fasthttp"

	"github.com/triglot-proxy/triglot/proxy/internal/buffer"
	"github.com/triglot-proxy/triglot/proxy/internal/clock"
	"github.com/triglot-proxy/triglot/proxy/internal/fault"
	"github.com/triglot-proxy/triglot/proxy/internal/header"
	"github.com/triglot-proxy/triglot/proxy/internal/intake"
	"github.com/triglot-proxy/triglot/proxy/internal/protocol"
	"github.com/triglot-proxy/triglot/proxy/internal/relay"
	"github.com/triglot-proxy/triglot/proxy/store"
)

// maxUnreadBody is the most that is read and thrown away to keep a refused client's connection.
const maxUnreadBody = 64 << 10

// A replyWriter writes the client's reply as HTTP/1. It is the relay's Sink.
type replyWriter struct {
	in       *incoming
	draining *atomic.Bool
	streams  *atomic.Int64

	head      relay.Head
	own       header.Lines // the headers that the proxy adds
	hasRate   bool         // among them
	firstByte clock.Instant

	started     bool // the head has been sent
	streaming   bool // ...before the body's end
	chunked     bool
	ended       bool
	undelivered bool // the latest write failed
}

func (w *replyWriter) release() {
	if w.streaming {
		w.streams.Add(-1)
	}
	*w = replyWriter{own: w.own[:0]}
}

// addHeader adds a header to the reply, whatever that turns out to be. The value must be fit for one.
func (w *replyWriter) addHeader(name, value string) { w.own = w.own.Add(name, value) }

// setRate adds the key's rate limit once, as the client's own vendor writes it.
func (w *replyWriter) setRate(rate store.RateStatus) {
	if rate.Limit > 0 && !w.hasRate {
		w.own = protocol.Client(w.in.format).AppendRate(w.own, rate.Limit, rate.Remaining, rate.Reset)
		w.hasRate = true
	}
}

// respond sends a whole reply.
func (w *replyWriter) respond(status int, contentType string, body []byte) {
	w.SetHead(relay.Head{Status: status, ContentType: contentType})
	w.Send(buffer.MessageOf(body), true)
}

// respondJSON sends a whole reply that succeeds, with the losses and the headers that head has.
func (w *replyWriter) respondJSON(head relay.Head, body []byte) {
	head.Status, head.ContentType = http.StatusOK, header.JSON
	w.SetHead(head)
	w.Send(buffer.MessageOf(body), true)
}

// fail answers with a failure's status. Once a reply has started, there is no way left but to cut its body short.
func (w *replyWriter) fail(f *fault.Failure, losses relay.Losses) {
	if w.started {
		if !w.ended {
			w.in.http.SetConnectionClose()
		}
		return
	}
	w.adviseRetry(f)
	if f.Status == http.StatusUnauthorized {
		w.addHeader("WWW-Authenticate", "Bearer")
	}
	m := buffer.NewMessage(len(f.Message))
	m.B = f.Told().AppendBody(m.B, w.in.format)
	w.SetHead(relay.Head{Status: f.Status, ContentType: header.JSON, Headers: f.Headers, Losses: losses})
	w.Send(m, true)
}

// adviseRetry steers the clients' retries: Codex gives up on a 429 that has no
// Retry-After, and the SDKs retry one that waiting cannot cure.
func (w *replyWriter) adviseRetry(f *fault.Failure) {
	const shouldRetry = "X-Should-Retry"
	switch {
	case f.Quota() || f.ProxyKey:
		if !f.Headers.Has(shouldRetry) {
			w.addHeader(shouldRetry, "false")
		}
	case f.Status == http.StatusTooManyRequests && !f.Headers.Has("Retry-After"):
		w.own = w.own.AddInt("Retry-After", header.Seconds(f.RetryAfter))
	case f.GenerationFailed() && !f.Headers.Has(shouldRetry): // even under a status that the SDKs take as final
		w.addHeader(shouldRetry, "true")
	}
}

// SetHead implements relay.Sink.
func (w *replyWriter) SetHead(head relay.Head) { w.head = head }

// Send implements relay.Sink. It makes one system call, which carries the head
// with the first part and the body's end with the last.
func (w *replyWriter) Send(m *buffer.Message, last bool) {
	defer m.Release()
	w.in.capture.Replied(m.Body())
	if w.started {
		var prefix [20]byte
		w.write(m, prefix[:0], last)
		return
	}
	w.firstByte, w.started = clock.Now(), true
	w.in.capture.Replying(&w.head)
	if last {
		w.head.Length = len(m.Body())
	} else {
		w.streaming, w.chunked = true, w.head.Length == 0 && w.in.http.Request.Header.IsHTTP11()
		w.streams.Add(1)
	}
	if w.in.http.IsHead() {
		m.Reset()
	}
	head := buffer.Get(0)
	head.B = w.appendHead(head.B)
	w.write(m, head.B, last)
	head.Release()
}

func (w *replyWriter) write(m *buffer.Message, prefix []byte, last bool) {
	if size := len(m.Body()); w.chunked && size > 0 {
		prefix = append(strconv.AppendInt(prefix, int64(size), 16), "\r\n"...)
		m.B = append(m.B, "\r\n"...)
	}
	if w.chunked && last {
		m.B = append(m.B, "0\r\n\r\n"...)
	}
	w.ended = last
	w.undelivered = !w.in.Send(m.Seal(prefix))
}

func (w *replyWriter) appendHead(dst header.Lines) header.Lines {
	h := &w.head
	dst = strconv.AppendInt(append(dst, "HTTP/1.1 "...), int64(h.Status), 10)
	dst = append(append(append(dst, ' '), fasthttp.StatusMessage(h.Status)...), "\r\n"...)
	dst = append(dst, dateLine(w.firstByte)...)
	if h.ContentType != "" {
		dst = dst.Add("Content-Type", h.ContentType)
	}
	if h.ContentType == header.Stream {
		dst = append(dst, "Cache-Control: no-cache\r\nX-Accel-Buffering: no\r\n"...) // nginx must not hold frames
	}
	switch {
	case w.chunked:
		dst = append(dst, "Transfer-Encoding: chunked\r\n"...)
	case w.streaming && h.Length == 0:
		w.in.http.SetConnectionClose() // HTTP/1.0 has no other way to end it
	case h.Status != http.StatusNoContent:
		dst = dst.AddInt("Content-Length", h.Length)
	}
	dst = w.appendConnection(dst).Add("X-Request-Id", w.in.id)
	if name := protocol.Client(w.in.format).RequestIDHeader; name != "" {
		dst = dst.Add(name, w.in.id)
	}
	if h.Losses.Dropped != "" {
		dst = dst.Add("X-Triglot-Dropped", h.Losses.Dropped)
	}
	if h.Losses.Changed != "" {
		dst = dst.Add("X-Triglot-Changed", h.Losses.Changed)
	}
	return append(append(append(dst, w.own...), h.Headers...), "\r\n"...)
}

// appendConnection decides whether the connection outlives the reply, and says so.
func (w *replyWriter) appendConnection(dst header.Lines) header.Lines {
	ctx, unread := w.in.http, w.in.unread()
	closing := ctx.Request.Header.ConnectionClose() || ctx.Response.ConnectionClose() || w.draining.Load() ||
		unread > maxUnreadBody || unread < 0 || w.in.body.Progress() == intake.Broken
	switch {
	case closing:
		ctx.SetConnectionClose()
		if unread != 0 {
			w.in.Linger()
		}
		return append(dst, "Connection: close\r\n"...)
	case !ctx.Request.Header.IsHTTP11():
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
