package backend

import (
	"slices"
	"strings"
	"time"

	"github.com/triglot-proxy/triglot/proxy/internal/buffer"
	"github.com/triglot-proxy/triglot/proxy/internal/header"
	"github.com/triglot-proxy/triglot/proxy/internal/upstream"
)

// A Response is what matters of a reply's head. It is valid until its Call's next round trip.
type Response struct {
	Status     int
	Headers    header.Lines // those that the client is to get
	RetryAfter time.Duration
	ByLlamaCpp bool // as its Server header says
	Renewed    bool // the credential was refused, and the next call gets another

	contentType []byte
}

// OK reports whether the status is one of success.
func (r *Response) OK() bool { return r.Status/100 == 2 }

// ContentType borrows the Response.
func (r *Response) ContentType() string { return buffer.View(r.contentType) }

func (r *Response) reset() { *r = Response{Headers: r.Headers[:0], contentType: r.contentType[:0]} }

var limitPrefixes = []string{"X-Ratelimit-", "Anthropic-Ratelimit-"}

func (r *Response) read(h *upstream.Head, sent *Request, client *Client, secrets []string) {
	r.Status, r.contentType = h.StatusCode(), append(r.contentType, h.ContentType()...)
	var id string
	for key, raw := range h.All() {
		name, value := buffer.View(key), buffer.View(raw)
		switch name {
		case "X-Request-Id", "Request-Id", "Apim-Request-Id", "X-Amzn-Requestid":
			if id == "" || id == client.RequestID { // a server can echo ours beside its own
				id = value
			}
		case "Server":
			r.ByLlamaCpp = value == "llama.cpp"
		case "Retry-After":
			if r.RetryAfter == 0 {
				r.RetryAfter = header.ParseRetryAfter(value)
			}
		case "Retry-After-Ms":
			r.RetryAfter = header.ParseDelay(value, time.Millisecond)
		}
		if reachesClient(name, sent, client) {
			r.pass(name, value, secrets)
		}
	}
	if id != "" {
		r.pass(header.UpstreamID, id, secrets) // last, where observers look for it
	}
}

func reachesClient(name string, sent *Request, client *Client) bool {
	switch {
	case name == "Retry-After" || name == "Retry-After-Ms" || name == "X-Should-Retry":
		return true
	case header.HasPrefix(name, limitPrefixes):
		return !client.Caller.HasRate() // else ours take their place
	case !sent.Native || !header.HasPrefix(name, vendorPrefixes):
		return false
	}
	return client.PassesKey(sent.Backend) || !namesAccount(name)
}

func (r *Response) pass(name, value string, secrets []string) {
	if !slices.ContainsFunc(secrets, func(s string) bool { return s != "" && strings.Contains(value, s) }) {
		r.Headers = r.Headers.Add(name, value)
	}
}
