package proxy

import (
	"net/http"
	"strings"

	"github.com/triglot-proxy/triglot/translate"
)

// access says what a request must pass to reach an endpoint.
type access uint8

const (
	keyed  access = iota // the Origin and Host rules, and a key where keys are required
	probe                // nothing; it is not logged or counted, and is served while draining
	scrape               // as keyed, unless on the admin listener; otherwise as probe
	static               // as probe, but it is not on the admin listener
)

// An endpoint is something that clients can call.
type endpoint struct {
	name   string // in logs and metrics
	access access
	// serve sends the reply, or returns the error to send.
	serve   func(*call) *translate.Error
	methods string // as in an Allow header

	// For a request in one of the formats:
	formatted bool
	format    translate.Format
	operation translate.Operation
}

const (
	readMethods = "GET, HEAD"
	compactName = "compact"
)

// forwardedPaths are an OpenAI-style server's other stateless endpoints. Its
// files, batches, fine-tuning and account endpoints stay out of reach.
var forwardedPaths = []string{
	"/embeddings", "/completions", "/moderations",
	"/images/generations", "/images/edits", "/images/variations",
	"/audio/speech", "/audio/transcriptions", "/audio/translations",
}

// endpoints is keyed by the path below /v1. A * stands for an id.
var endpoints = func() map[string]*endpoint {
	all := map[string]*endpoint{
		"":                         {name: "root", access: probe, methods: readMethods, serve: (*call).serveRoot},
		"/healthz":                 {name: "healthz", access: probe, methods: readMethods, serve: (*call).serveHealth},
		"/readyz":                  {name: "readyz", access: probe, methods: readMethods, serve: (*call).serveReadiness},
		"/metrics":                 {name: "metrics", access: scrape, methods: readMethods, serve: (*call).serveMetrics},
		"/models":                  {name: "models", methods: readMethods, serve: (*call).serveModels},
		"/models/*":                {name: "models", methods: readMethods, serve: (*call).serveModel},
		"/responses/*":             {name: "stored", methods: "GET, DELETE", serve: (*call).serveStored},
		"/responses/*/input_items": {name: "stored", methods: http.MethodGet, serve: (*call).serveInputItems},
		"/responses/*/cancel":      {name: "stored", methods: http.MethodPost, serve: (*call).serveCancel},
	}
	for _, path := range forwardedPaths {
		name, _, _ := strings.Cut(path[1:], "/")
		all[path] = &endpoint{name: name, methods: http.MethodPost, serve: (*call).serveForwarded}
	}
	for _, f := range translate.Formats {
		names := map[translate.Operation]string{translate.Generate: f.String(), translate.CountTokens: "count_tokens", translate.Compact: compactName}
		for op, name := range names {
			if path := f.Path(op); path != "" {
				all[path] = &endpoint{name: name, methods: http.MethodPost, serve: (*call).serveFormatted, formatted: true, format: f, operation: op}
			}
		}
	}
	mountConsole(all)
	return all
}()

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

func (e *endpoint) allows(method string) bool {
	for allowed := range strings.SplitSeq(e.methods, ", ") {
		if method == allowed {
			return true
		}
	}
	return false
}
