package proxy

import (
	"errors"
	"net/http"

	"github.com/valyala/fasthttp"

	"github.com/triglot-proxy/triglot/proxy/internal/fault"
	"github.com/triglot-proxy/triglot/proxy/internal/intake"
)

// A listener is the server as one of its addresses sees it. Its methods are fasthttp's hooks.
type listener struct {
	server *Server
	admin  bool
}

func (l listener) handle(ctx *fasthttp.RequestCtx) {
	r := beginRequest(l, ctx)
	defer r.end()
	serve, failure := admit(r)
	watch(r)
	if failure == nil {
		failure = serve(r)
	}
	if failure != nil {
		r.fail(failure)
	}
}

func (l listener) headerReceived(h *fasthttp.RequestHeader) fasthttp.RequestConfig {
	if h.ContentLength() > maxUnreadBody && l.refusesBody(h) {
		// fasthttp waits for a body's first byte before it calls a handler, unless it sees this.
		h.Set(fasthttp.HeaderExpect, "100-continue")
	}
	return fasthttp.RequestConfig{ReadTimeout: l.server.setup.Load().Timeouts.ClientBody}
}

// expect answers Expect: 100-continue, with the refusal itself if there will be one.
func (l listener) expect(ctx *fasthttp.RequestCtx) int {
	if !l.refusesBody(&ctx.Request.Header) {
		return http.StatusContinue
	}
	ctx.SetConnectionClose()
	l.handle(ctx)
	return ctx.Response.StatusCode()
}

func (l listener) refusesBody(h *fasthttp.RequestHeader) bool {
	s := l.server.setup.Load()
	var known knownHeaders
	for name, value := range h.All() {
		known.note(name, value)
	}
	_, failure := known.authenticate(s.keys)
	return failure != nil || h.ContentLength() > s.Limits.Body
}

// malformed answers a request that fasthttp could not read.
func (l listener) malformed(ctx *fasthttp.RequestCtx, err error) {
	ctx.SetConnectionClose()
	r := beginRequest(l, ctx)
	defer r.end()
	if r.in.endpoint.access != keyed {
		r.in.endpoint = unknownEndpoint // an unread path looks like "/"
	}
	r.in.Linger()
	if _, tooLarge := errors.AsType[*fasthttp.ErrSmallBuffer](err); tooLarge {
		r.fail(fault.Refuse(http.StatusRequestHeaderFieldsTooLarge,
			"the request's headers are larger than %d bytes", maxRequestHead))
		return
	}
	r.fail(intake.Unreadable(err))
}
