package proxy

import (
	"errors"
	"net/http"
	"os"
	"strings"

	"github.com/valyala/fasthttp"

	"github.com/triglot-proxy/triglot/translate"
)

// A door is the server as one listener sees it. Its methods are fasthttp's hooks.
type door struct {
	*Server
	admin bool
}

func (d door) handle(ctx *fasthttp.RequestCtx) {
	c := d.begin(ctx)
	defer c.end()
	if e := c.serve(); e != nil {
		c.fail(e)
	}
}

func (c *call) serve() *translate.Error {
	if c.door.admin && (c.endpoint.access == keyed || c.endpoint.access == static) {
		return refusal(http.StatusNotFound, "this listener serves only /healthz, /readyz and /metrics")
	}
	guarded := c.endpoint.access != probe && c.endpoint.access != static && !c.door.admin
	if guarded {
		if e := c.checkSite(); e != nil {
			return e
		}
		if c.isPreflight() {
			return c.servePreflight()
		}
	}
	if e := c.checkRequestLine(); e != nil {
		return e
	}
	if guarded {
		var e *translate.Error
		if c.caller, e = c.door.authenticate(c.setup, c.headers()); e != nil {
			if e.Status == http.StatusServiceUnavailable {
				return c.unavailable(faultStore, storeUnavailable)
			}
			return e
		}
	}
	if c.endpoint.access == keyed {
		if e := c.admit(); e != nil {
			return e
		}
	}
	return c.endpoint.serve(c)
}

func (c *call) checkRequestLine() *translate.Error {
	switch method := borrow(c.http.Method()); {
	case c.endpoint == unknownEndpoint:
		return refusal(http.StatusNotFound, "unknown endpoint: %s %s", clip(method), clip(borrow(c.http.Path())))
	case strings.EqualFold(borrow(c.sent.upgrade), "websocket"):
		// Codex falls back to HTTP at once on this status, and on no other.
		return refusal(http.StatusUpgradeRequired, "WebSocket is not supported; use HTTP")
	case !c.endpoint.allows(method):
		c.addHeader("Allow", c.endpoint.methods)
		return refusal(http.StatusMethodNotAllowed, "%s is not allowed here; use %s", clip(method), c.endpoint.methods)
	}
	return nil
}

// admit counts the request as open, or sheds it.
func (c *call) admit() *translate.Error {
	open := c.door.open.Add(1) // first, so that Shutdown cannot miss it
	c.admitted = true
	switch {
	case c.door.draining.Load():
		return c.unavailable(faultShutdown, errShutdown.Error())
	case open > int64(c.setup.Limits.OpenRequests):
		return c.unavailable(faultOverload, "the proxy is at its limit of open requests")
	}
	return nil
}

func (d door) headerReceived(h *fasthttp.RequestHeader) fasthttp.RequestConfig {
	if h.ContentLength() > maxUnreadBody && d.refusesBody(h) {
		// fasthttp waits for a body's first byte before it calls a handler, unless it sees this.
		h.Set(fasthttp.HeaderExpect, "100-continue")
	}
	return fasthttp.RequestConfig{ReadTimeout: d.setup.Load().Timeouts.ClientBody}
}

// expect answers Expect: 100-continue, with the refusal itself if there will be one.
func (d door) expect(ctx *fasthttp.RequestCtx) int {
	if !d.refusesBody(&ctx.Request.Header) {
		return http.StatusContinue
	}
	ctx.SetConnectionClose()
	d.handle(ctx)
	return ctx.Response.StatusCode()
}

func (d door) refusesBody(h *fasthttp.RequestHeader) bool {
	s := d.setup.Load()
	_, e := d.authenticate(s, h)
	return e != nil || h.ContentLength() > s.Limits.Body
}

// malformed answers a request that fasthttp could not read.
func (d door) malformed(ctx *fasthttp.RequestCtx, err error) {
	ctx.SetConnectionClose()
	c := d.begin(ctx)
	defer c.end()
	if c.endpoint.access != keyed {
		c.endpoint = unknownEndpoint // an unread path looks like "/"
	}
	c.conn.Linger()
	if _, tooLarge := errors.AsType[*fasthttp.ErrSmallBuffer](err); tooLarge {
		c.fail(refusal(http.StatusRequestHeaderFieldsTooLarge, "the request's headers are larger than %d bytes", maxRequestHead))
	} else {
		c.fail(unreadable(err))
	}
}

// unreadable does not quote err, which can quote the request.
func unreadable(err error) *translate.Error {
	if errors.Is(err, os.ErrDeadlineExceeded) {
		return refusal(http.StatusRequestTimeout, "the request took too long to arrive")
	}
	return refusal(http.StatusBadRequest, "the request is not valid HTTP/1, or was cut short")
}
