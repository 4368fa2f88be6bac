package proxy

import (
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/triglot-proxy/triglot/proxy/internal/upstream"
)

var limitPrefixes = []string{"X-Ratelimit-", "Anthropic-Ratelimit-"}

// passHeaders keeps those of the upstream's headers that the client is to get.
func (c *call) passHeaders(h *upstream.Head, native bool) {
	r := &c.reply
	var id string
	for key, raw := range h.All() {
		name, value := borrow(key), borrow(raw)
		switch {
		case name == "X-Request-Id" || name == "Request-Id" || name == "Apim-Request-Id":
			if id == "" || id == c.id { // a server can echo ours beside its own
				id = value
			}
			continue
		case name == "Retry-After":
			r.hasRetryAfter = true
			if r.retryDelay == 0 {
				r.retryDelay = parseRetryAfter(value)
			}
		case name == "Retry-After-Ms":
			r.retryDelay = parseDelay(value, time.Millisecond)
		case name == "X-Should-Retry":
			r.hasShouldRetry = true
		case hasAnyPrefix(name, limitPrefixes):
			if c.hasRate() {
				continue
			}
		case native && hasAnyPrefix(name, vendorPrefixes) && (c.passesKey(c.backend) || !slices.Contains(accountHeaders, name)):
		default:
			continue
		}
		c.passHeader(name, value)
	}
	if id != "" {
		c.passHeader("X-Upstream-Request-Id", id)
	}
}

func (c *call) passHeader(name, value string) {
	if !slices.ContainsFunc(c.secrets, func(secret string) bool { return strings.Contains(value, secret) }) {
		c.reply.passed = appendHeader(c.reply.passed, name, value)
	}
}

func parseRetryAfter(value string) time.Duration {
	if when, err := http.ParseTime(value); err == nil {
		return max(time.Until(when), 0)
	}
	return parseDelay(value, time.Second)
}

// parseDelay returns zero for anything but a sane number.
func parseDelay(value string, unit time.Duration) time.Duration {
	if n, err := strconv.ParseFloat(value, 64); err == nil && 0 < n && n < 1e9 {
		return time.Duration(n * float64(unit))
	}
	return 0
}
