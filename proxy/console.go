package proxy

import (
	"bytes"
	"errors"
	"net/http"
	"net/url"

	"github.com/triglot-proxy/triglot/proxy/config"
	"github.com/triglot-proxy/triglot/proxy/console"
	"github.com/triglot-proxy/triglot/proxy/internal/fault"
	"github.com/triglot-proxy/triglot/proxy/internal/header"
	"github.com/triglot-proxy/triglot/proxy/internal/meter"
	"github.com/triglot-proxy/triglot/proxy/internal/protocol"
	"github.com/triglot-proxy/triglot/proxy/internal/recent"
	"github.com/triglot-proxy/triglot/proxy/internal/relay"
	"github.com/triglot-proxy/triglot/proxy/store"
	"github.com/triglot-proxy/triglot/translate"
)

const consolePath = "/console"

// mountConsole adds the console's page, its files and its API.
func mountConsole(all map[string]*endpoint) {
	mount := func(path string, a access, methods string, serve handler) *endpoint {
		e := &endpoint{name: "console", access: a, methods: methods, serve: func(r *request) *fault.Failure {
			for _, h := range console.Headers {
				r.reply.addHeader(h.Name, h.Value)
			}
			return serve(r)
		}}
		e.console, all[consolePath+path] = true, e
		return e
	}
	mount("", static, readMethods, serveConsolePage)
	mount("/*", static, readMethods, serveConsoleFile)
	mount("/api/session", keyed, readMethods, consoleAPI(console.Request.Session).serve).polled = true
	mount("/api/usage", keyed, readMethods, consoleAPI(console.Request.Usage).serve).polled = true
	mount("/api/requests", keyed, readMethods, consoleAPI(console.Request.Requests).serve).polled = true
	mount("/api/recent", keyed, readMethods, consoleAPI(console.Request.RecentRequests).serve).polled = true
	mount("/api/recent/request", keyed, readMethods, consoleAPI(console.Request.RecentRequest).serve)
	mount("/api/recent/bodies", keyed, readMethods, consoleAPI(console.Request.RecentBodies).serve)
	mount("/api/rotate", keyed, http.MethodPost, consoleAPI(console.Request.Rotate).serve).name = "rotate"
	for _, f := range translate.Formats {
		if protocol.Client(f) != nil {
			preview := mount("/api/preview/"+f.String(), keyed, http.MethodPost, servePreview)
			preview.name, preview.translated, preview.format = "preview", true, f
		}
	}
}

func serveConsolePage(r *request) *fault.Failure {
	if f := checkSite(r); f != nil {
		return f
	}
	page := console.Page(bytes.HasSuffix(r.in.http.Path(), []byte("/")), r.setup.keys.Required())
	r.reply.respond(http.StatusOK, "text/html; charset=utf-8", page)
	return nil
}

// serveConsoleFile serves any origin, so that a page whose calls are refused can run and say why.
func serveConsoleFile(r *request) *fault.Failure {
	contentType, content := console.File(r.in.resource)
	if content == nil {
		return fault.Refuse(http.StatusNotFound, "the console has nothing at %s", fault.Clip(r.in.path))
	}
	r.reply.respond(http.StatusOK, contentType, content)
	return nil
}

// A consoleAPI is one call of the console's API.
type consoleAPI func(console.Request) ([]byte, error)

func (answer consoleAPI) serve(r *request) *fault.Failure {
	query, err := url.ParseQuery(string(r.in.http.URI().QueryString()))
	if err != nil {
		return fault.Refuse(http.StatusBadRequest, "the query is not valid: %s", fault.Clip(err.Error()))
	}
	var sent []byte
	if r.in.method() == http.MethodPost {
		if f := r.in.readBody(); f != nil {
			return f
		}
		sent = r.in.body.Bytes()
	}
	caller := &r.client.Caller
	body, err := answer(console.Request{
		Config: r.setup.Config, Ledger: r.server.ledger, Key: caller.Issued, Query: query,
		Body: sent, Unchecked: caller.Key != "" && !caller.Checked,
		CanUse: func(m *config.Model) bool { return caller.CheckModel(m, m.ID) == nil },
		Recent: console.Recent{
			List: &r.server.recent, Viewer: recent.ViewerOf(caller, r.setup.Config), Open: !r.setup.keys.Required(),
			Recorder: r.setup.recorder,
		},
	})
	if _, refused := errors.AsType[*translate.Error](err); refused {
		return fault.Refusal(err)
	}
	if err != nil {
		return meter.Refusal(err, store.RateStatus{})
	}
	r.reply.respond(http.StatusOK, header.JSON, body)
	return nil
}

// servePreview answers with the body that the model's first target would be
// sent. It calls no upstream, and reserves and stores nothing.
func servePreview(r *request) *fault.Failure {
	t := &r.translation
	if f := t.read(r); f != nil {
		return f
	}
	target := t.target()
	first := r.setup.routes.First(t.model, t.parsed.Model())
	first.Describe(&target)
	target.Overrides = first.Target.MaskedOverrides()
	body, x, err := t.parsed.Translate(nil, &target)
	if err != nil {
		return fault.Refusal(err)
	}
	defer x.Release()
	r.reply.addHeader("X-Triglot-Upstream-Format", target.Format.String())
	if len(target.Overrides) > 0 {
		r.reply.addHeader("X-Triglot-Overridden", console.Overridden(target.Overrides))
	}
	r.reply.respondJSON(relay.Head{Losses: relay.Losses{Dropped: x.Dropped(), Changed: x.Changed()}}, body)
	return nil
}
