package proxy

import (
	"bytes"
	"net/http"

	"github.com/triglot-proxy/triglot/translate"
)

// serveRoot answers Claude Code's HEAD probe, and a person who opens the address.
func (c *call) serveRoot() *translate.Error {
	return c.respond(http.StatusOK, typeText, []byte("triglot: POST /v1/chat/completions, /v1/messages or /v1/responses, or open /console\n"))
}

func (c *call) serveHealth() *translate.Error {
	return c.respond(http.StatusOK, typeText, []byte("ok\n"))
}

// serveReadiness ignores the upstreams: if one is down, it is down for every
// replica, and clients are better served by its error than by no proxy.
func (c *call) serveReadiness() *translate.Error {
	if c.door.draining.Load() {
		return c.unavailable(faultShutdown, errShutdown.Error())
	}
	if c.door.ledger != nil && !c.door.ledger.Reachable() {
		return c.unavailable(faultStore, storeUnavailable)
	}
	return c.serveHealth()
}

func (c *call) serveMetrics() *translate.Error {
	if c.setup.AdminListen != "" && !c.door.admin {
		return refusal(http.StatusNotFound, "metrics are served on admin_listen")
	}
	var text bytes.Buffer
	c.door.metrics.Expose(&text)
	return c.respond(http.StatusOK, "text/plain; version=0.0.4; charset=utf-8", text.Bytes())
}
