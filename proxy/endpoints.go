package proxy

import (
	"net/http"
	"strings"

	"github.com/triglot-proxy/triglot/proxy/internal/fault"
	"github.com/triglot-proxy/triglot/proxy/internal/protocol"
	"github.com/triglot-proxy/triglot/translate"
)

// access says what a request must pass to reach an endpoint.
type access uint8

const (
	keyed  access = iota // the Origin and Host rules, and a key where keys are required
	probe                // nothing; it is not logged or counted
	scrape               // as keyed, unless on the admin listener; otherwise as probe
	static               // as probe, but it is not on the admin listener
)

// A handler sends the reply, or returns the failure that the request ends in.
type handler func(*request) *fault.Failure

// An endpoint is something that clients can call.
type endpoint struct {
	name    string // in logs and metrics
	access  access
	methods string // as in an Allow header
	serve   handler
	console bool // it serves the console
	polled  bool // a page calls it every second, so only its failures are logged and counted

	// For a request in one of the formats:
	translated bool
	format     translate.Format
	operation  translate.Operation
}

const (
	readMethods = "GET, HEAD"
	compactName = "compact"
)

// endpoints is keyed by the path below /v1. A * stands for an id.
var endpoints = func() map[string]*endpoint {
	stored := func(methods string, action storedAction) *endpoint {
		return &endpoint{name: "stored", methods: methods, serve: action.serve}
	}
	all := map[string]*endpoint{
		"":          {name: "root", access: probe, methods: readMethods, serve: greeting.serve},
		"/healthz":  {name: "healthz", access: probe, methods: readMethods, serve: healthy.serve},
		"/readyz":   {name: "readyz", access: probe, methods: readMethods, serve: serveReadiness},
		"/metrics":  {name: "metrics", access: scrape, methods: readMethods, serve: serveMetrics},
		"/models":   {name: "models", methods: readMethods, serve: serveModels},
		"/models/*": {name: "models", methods: readMethods, serve: serveModel},

		"/responses/*":             stored("GET, DELETE", retrieveOrDelete),
		"/responses/*/input_items": stored(http.MethodGet, listInputItems),
		"/responses/*/cancel":      stored(http.MethodPost, cancelStored),
	}
	for _, f := range translate.Formats {
		mountForwarded(all, f)
	}
	for _, f := range translate.ClientFormats {
		mountTranslated(all, f)
	}
	mountConsole(all)
	return all
}()

func mountForwarded(all map[string]*endpoint, f translate.Format) {
	if half := protocol.Upstream(f); half != nil {
		for _, path := range half.Forwards {
			name, _, _ := strings.Cut(path[1:], "/")
			all[path] = &endpoint{name: name, methods: http.MethodPost, serve: serveForwarded}
		}
	}
}

func mountTranslated(all map[string]*endpoint, f translate.Format) {
	names := map[translate.Operation]string{
		translate.Generate: f.String(), translate.CountTokens: "count_tokens", translate.Compact: compactName,
	}
	serve := serveTranslated
	if forwarded := all[f.Path(translate.Generate)]; forwarded != nil {
		serve = serveCompletion
	}
	for op, name := range names {
		if path := f.Path(op); path != "" && protocol.Client(f) != nil {
			all[path] = &endpoint{
				name: name, methods: http.MethodPost, serve: serve,
				translated: true, format: f, operation: op,
			}
		}
	}
}

var unknownEndpoint = &endpoint{name: "unknown"}

// generates reports whether the named endpoint has a model write a reply.
func generates(name string) bool {
	_, err := translate.ParseFormat(name)
	return err == nil || name == compactName
}

// belowVersion removes a trailing slash and any number of /v1 prefixes, since
// people give SDKs a base URL with one too many or too few.
func belowVersion(path string) string {
	for strings.HasPrefix(path, "/v1/") || path == "/v1" {
		path = path[len("/v1"):]
	}
	return strings.TrimSuffix(path, "/")
}

// findEndpoint returns the endpoint at a path below /v1, and the id in that path.
func findEndpoint(path string) (e *endpoint, id string) {
	if e := endpoints[path]; e != nil {
		return e, ""
	}
	if id, ok := strings.CutPrefix(path, "/models/"); ok {
		return endpoints["/models/*"], id // which may hold slashes
	}
	if rest, ok := strings.CutPrefix(path, "/responses/"); ok {
		id, _, _ := strings.Cut(rest, "/")
		if e := endpoints["/responses/*"+rest[len(id):]]; e != nil {
			return e, id
		}
	}
	if name, ok := strings.CutPrefix(path, consolePath+"/"); ok {
		return endpoints[consolePath+"/*"], name
	}
	return unknownEndpoint, ""
}

// isTraffic reports whether the endpoint's requests are listed, recorded and traced.
func (e *endpoint) isTraffic() bool { return e.access == keyed && !e.console }

func (e *endpoint) allows(method string) bool {
	for allowed := range strings.SplitSeq(e.methods, ", ") {
		if method == allowed {
			return true
		}
	}
	return false
}
