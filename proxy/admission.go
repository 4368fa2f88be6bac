package proxy

import (
	"net/http"
	"strings"

	"github.com/triglot-proxy/triglot/proxy/internal/buffer"
	"github.com/triglot-proxy/triglot/proxy/internal/fault"
)

// admit decides on a request by its head alone. It returns the handler that is to serve it, or why none will.
func admit(r *request) (handler, *fault.Failure) {
	e := r.in.endpoint
	if r.admin && (e.access == keyed || e.access == static) {
		return nil, fault.Refuse(http.StatusNotFound, "this listener serves only /healthz, /readyz and /metrics")
	}
	guarded := e.access != probe && e.access != static && !r.admin
	if guarded {
		if f := checkSite(r); f != nil {
			return nil, f
		}
		if isPreflight(&r.in) {
			return servePreflight, nil
		}
	}
	if f := checkRequestLine(&r.in); f != nil {
		return nil, f
	}
	if guarded {
		caller, f := r.in.known.authenticate(r.setup.keys)
		if f != nil {
			return nil, f
		}
		r.client.Caller, r.meter.Key = caller, caller.Issued
	}
	if e.access == keyed {
		return e.serve, countOpen(r)
	}
	return e.serve, nil
}

func checkRequestLine(in *incoming) *fault.Failure {
	switch method := in.method(); {
	case in.endpoint == unknownEndpoint:
		path := buffer.View(in.http.Path())
		return fault.Refuse(http.StatusNotFound, "unknown endpoint: %s %s", fault.Clip(method), fault.Clip(path))
	case strings.EqualFold(in.known.upgrade, "websocket"):
		// Codex falls back to HTTP at once on this status, and on no other.
		return fault.Refuse(http.StatusUpgradeRequired, "WebSocket is not supported; use HTTP")
	case !in.endpoint.allows(method):
		allowed := in.endpoint.methods
		f := fault.Refuse(http.StatusMethodNotAllowed, "%s is not allowed here; use %s", fault.Clip(method), allowed)
		f.Headers = f.Headers.Add("Allow", allowed)
		return f
	}
	return nil
}

// countOpen counts the request as open, and sheds it if there is no room.
func countOpen(r *request) *fault.Failure {
	open := r.server.open.Add(1)
	r.admitted = true
	if open > int64(r.setup.Limits.OpenRequests) {
		return fault.Unavailable(fault.Overload, "the proxy is at its limit of open requests")
	}
	return fault.Aborted(r.in.Context()) // as it is once the drain has run out
}

// checkRate counts a request that costs nothing against its key's rate.
func checkRate(r *request) *fault.Failure {
	f := r.meter.Admit()
	r.reply.setRate(r.meter.Rate())
	return f
}
