package proxy

import (
	"bytes"
	"net/http"

	"github.com/triglot-proxy/triglot/proxy/internal/fault"
	"github.com/triglot-proxy/triglot/proxy/internal/header"
)

// A fixedText is an endpoint that always says the same.
type fixedText string

const (
	// greeting answers Claude Code's HEAD probe, and a person who opens the address.
	greeting fixedText = "triglot: POST /v1/chat/completions, /v1/messages or /v1/responses, or open /console\n"
	healthy  fixedText = "ok\n"
)

func (text fixedText) serve(r *request) *fault.Failure {
	r.reply.respond(http.StatusOK, header.Text, []byte(text))
	return nil
}

// serveReadiness ignores the upstreams: if one is down, it is down for every
// replica, and clients are better served by its error than by no proxy.
func serveReadiness(r *request) *fault.Failure {
	if r.server.draining.Load() {
		return fault.Unavailable(fault.Shutdown, errShutdown.Error())
	}
	if ledger := r.server.ledger; ledger != nil && !ledger.Reachable() {
		return fault.StoreDown(nil)
	}
	return healthy.serve(r)
}

func serveMetrics(r *request) *fault.Failure {
	if r.setup.AdminListen != "" && !r.admin {
		return fault.Refuse(http.StatusNotFound, "metrics are served on admin_listen")
	}
	var text bytes.Buffer
	r.server.observer.Metrics.Expose(&text)
	r.reply.respond(http.StatusOK, "text/plain; version=0.0.4; charset=utf-8", text.Bytes())
	return nil
}
