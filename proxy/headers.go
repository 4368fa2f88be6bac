package proxy

import (
	"bytes"
	"net/http"
	"slices"
	"strings"

	"github.com/valyala/fasthttp"

	"github.com/triglot-proxy/triglot/proxy/config"
	"github.com/triglot-proxy/triglot/translate"
)

// Header names here are spelt as fasthttp and net/http normalise them.
const (
	headerBeta    = "Anthropic-Beta"
	headerVersion = "Anthropic-Version"

	// The later version refuses sampling parameters, which other formats' clients send.
	anthropicVersion = "2023-06-01"
)

var (
	// vendorPrefixes start the headers that vendors and their clients exchange. They
	// cross only between a client and an upstream of one format. Everything else, such as
	// cookies and other gateways' credentials, stays on its own side.
	vendorPrefixes = []string{
		"Anthropic-", "Openai-", "X-Openai-", "X-Codex-", "X-Claude-", "X-Stainless-", "X-Opencode-", "X-Session-",
	}
	clientHeaders = []string{
		"X-App", "Originator", "Session-Id", "Session_id", "Thread-Id", "X-Client-Request-Id", "Http-Referer", "X-Title",
	}
	// accountHeaders choose or name who pays, so they belong with the key.
	accountHeaders = []string{
		"Openai-Organization", "Openai-Project", "Chatgpt-Account-Id",
		"Anthropic-Organization-Id", "Anthropic-Workspace-Id", "Anthropic-User-Profile-Id",
	}
)

func hasAnyPrefix(name string, prefixes []string) bool {
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(name, prefix) })
}

// sentHeaders are the client's headers that we act on, found in one pass. Nil is absent.
type sentHeaders struct {
	requestID, origin, upgrade, encoding      []byte
	traceparent, tracestate, anthropicVersion []byte
}

func (s *sentHeaders) read(h *fasthttp.RequestHeader) {
	for name, value := range h.All() {
		switch string(name) {
		case "X-Request-Id":
			s.requestID = value
		case "Origin":
			s.origin = value
		case "Upgrade":
			s.upgrade = value
		case "Content-Encoding":
			s.encoding = value
		case "Traceparent":
			s.traceparent = value
		case "Tracestate":
			s.tracestate = value
		case headerVersion:
			s.anthropicVersion = value
		}
	}
}

// fixedHeaders are an upstream's configured headers. They replace any others of
// the same name, except that beta flags add up.
type fixedHeaders struct {
	lines []byte
	names []string
	beta  string
}

func newFixedHeaders(configured []config.Header) fixedHeaders {
	var f fixedHeaders
	for _, h := range configured {
		if name := http.CanonicalHeaderKey(h.Name); name == headerBeta {
			f.beta = h.Value
		} else {
			f.lines, f.names = appendHeader(f.lines, h.Name, h.Value), append(f.names, name)
		}
	}
	return f
}

// add appends a header, unless it is empty or configured.
func (f *fixedHeaders) add(dst []byte, name, value string) []byte {
	if value == "" || slices.Contains(f.names, name) {
		return dst
	}
	return appendHeader(dst, name, value)
}

// An outbound describes a request to an upstream.
type outbound struct {
	method, path string
	query        []byte
	contentType  string // "" for no body
	keyHeader    string // "" for the format's own
	native       bool   // the client speaks the upstream's format
	verbatim     bool   // ...and the body is the client's own
}

// appendRequestHead appends what every request to b starts with, but for the empty line.
func (b *backend) appendRequestHead(dst []byte, o *outbound, key string, length int) []byte {
	f := &b.headers
	dst = append(b.pool.AppendRequestStart(dst, o.method, o.path, o.query), f.lines...)
	dst = f.add(dst, "Content-Type", o.contentType)
	if o.method == http.MethodPost {
		dst = appendLength(dst, length)
	}
	dst = f.add(dst, "Accept", "*/*")
	dst = f.add(dst, "Accept-Encoding", "identity")
	switch {
	case key == "":
	case o.keyHeader != "":
		dst = f.add(dst, http.CanonicalHeaderKey(o.keyHeader), key)
	case b.Format == translate.Messages && !strings.HasPrefix(key, "sk-ant-oat"): // an OAuth token works only as a bearer
		dst = f.add(dst, "X-Api-Key", key)
	case !slices.Contains(f.names, "Authorization"):
		dst = append(append(append(dst, "Authorization: Bearer "...), key...), "\r\n"...)
	}
	return dst
}

// appendIdentity appends the headers that have a default. A client of the upstream's format can have its own.
func (b *backend) appendIdentity(dst []byte, userAgent, version string, clientBetas [][]byte) []byte {
	f := &b.headers
	if userAgent == "" {
		userAgent = "triglot"
	}
	dst = f.add(dst, "User-Agent", userAgent)
	if version == "" && b.Format == translate.Messages {
		version = anthropicVersion
	}
	dst = f.add(dst, headerVersion, version)
	if len(clientBetas) == 0 {
		return f.add(dst, headerBeta, f.beta)
	}
	betas := string(bytes.Join(clientBetas, []byte(",")))
	for flag := range strings.SplitSeq(f.beta, ",") {
		flag = strings.TrimSpace(flag)
		if flag != "" && !slices.Contains(strings.Split(strings.ReplaceAll(betas, " ", ""), ","), flag) {
			betas += "," + flag
		}
	}
	return f.add(dst, headerBeta, betas)
}

// appendUpstreamHead appends the whole head of the current attempt's request.
func (c *call) appendUpstreamHead(dst []byte, o *outbound, length int) []byte {
	b, h := c.backend, c.headers()
	f := &b.headers
	dst = b.appendRequestHead(dst, o, c.keyFor(b), length)
	dst = f.add(dst, "X-Request-Id", c.id)
	dst = f.add(dst, "Traceparent", borrow(c.sent.traceparent))
	dst = f.add(dst, "Tracestate", borrow(c.sent.tracestate))

	var userAgent, version string
	var betas [][]byte
	ownAccount := c.passesKey(b)
	for key, value := range h.All() {
		switch name := borrow(key); {
		case slices.Contains(accountHeaders, name):
			if ownAccount {
				dst = f.add(dst, name, borrow(value))
			}
		case !o.native:
		case name == headerBeta:
			betas = append(betas, value)
		case name == headerVersion:
			if o.verbatim {
				version = borrow(value)
			}
		case name == "User-Agent":
			userAgent = borrow(value)
		case hasAnyPrefix(name, vendorPrefixes) || slices.Contains(clientHeaders, name):
			dst = f.add(dst, name, borrow(value))
		}
	}
	return append(b.appendIdentity(dst, userAgent, version, betas), "\r\n"...)
}

// clientQuery returns the client's query, without any key and without what the base URL sets.
func (c *call) clientQuery() []byte {
	query := c.http.URI().QueryString()
	if len(query) == 0 {
		return nil
	}
	reserved := c.backend.URL.Query()
	var kept fasthttp.Args
	for name, value := range c.http.QueryArgs().All() {
		if ourKey := c.caller.checked && bytes.Equal(value, c.caller.key); !ourKey && !reserved.Has(borrow(name)) {
			kept.AddBytesKV(name, value)
		}
	}
	return kept.QueryString()
}
