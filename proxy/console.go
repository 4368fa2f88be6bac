package proxy

import (
	"bytes"
	"errors"
	"net/http"
	"net/url"

	"github.com/triglot-proxy/triglot/proxy/config"
	"github.com/triglot-proxy/triglot/proxy/console"
	"github.com/triglot-proxy/triglot/proxy/store"
	"github.com/triglot-proxy/triglot/translate"
)

const consolePath = "/console"

// mountConsole adds the console's page, its files and its API.
func mountConsole(all map[string]*endpoint) {
	mount := func(path string, a access, methods string, serve func(*call) *translate.Error) *endpoint {
		e := &endpoint{name: "console", access: a, methods: methods, serve: func(c *call) *translate.Error {
			for _, h := range console.Headers {
				c.addHeader(h.Name, h.Value)
			}
			return serve(c)
		}}
		all[consolePath+path] = e
		return e
	}
	mount("", static, readMethods, (*call).serveConsolePage)
	mount("/*", static, readMethods, (*call).serveConsoleFile)
	mount("/api/session", keyed, readMethods, consoleAPI(console.Request.Session))
	mount("/api/usage", keyed, readMethods, consoleAPI(console.Request.Usage))
	mount("/api/requests", keyed, readMethods, consoleAPI(console.Request.Requests))
	mount("/api/rotate", keyed, http.MethodPost, consoleAPI(console.Request.Rotate)).name = "rotate"
	for _, f := range translate.Formats {
		preview := mount("/api/preview/"+f.String(), keyed, http.MethodPost, (*call).servePreview)
		preview.name, preview.formatted, preview.format = "preview", true, f
	}
}

func (c *call) serveConsolePage() *translate.Error {
	if e := c.checkSite(); e != nil {
		return e
	}
	page := console.Page(bytes.HasSuffix(c.http.Path(), []byte("/")), c.door.requiresKey(c.setup))
	return c.respond(http.StatusOK, "text/html; charset=utf-8", page)
}

// serveConsoleFile serves any origin, so that a page whose calls are refused can run and say why.
func (c *call) serveConsoleFile() *translate.Error {
	contentType, content := console.File(c.resource)
	if content == nil {
		return refusal(http.StatusNotFound, "the console has nothing at %s", clip(c.path))
	}
	return c.respond(http.StatusOK, contentType, content)
}

func consoleAPI(answer func(console.Request) ([]byte, error)) func(*call) *translate.Error {
	return func(c *call) *translate.Error {
		query, err := url.ParseQuery(string(c.http.URI().QueryString()))
		if err != nil {
			return refusal(http.StatusBadRequest, "the query is not valid: %s", clip(err.Error()))
		}
		body, err := answer(console.Request{
			Config: c.setup.Config, Ledger: c.door.ledger, Key: c.caller.issued, Query: query,
			CanUse: func(m *config.Model) bool { return c.checkModel(m, m.ID) == nil },
		})
		if e, refused := errors.AsType[*translate.Error](err); refused {
			return e
		} else if err != nil {
			return c.ledgerRefusal(err, store.RateStatus{})
		}
		return c.respond(http.StatusOK, typeJSON, body)
	}
}

// servePreview answers with the body that the model's first target would be
// sent. It calls no upstream, and reserves and stores nothing.
func (c *call) servePreview() *translate.Error {
	if e := c.readRequest(); e != nil {
		return e
	}
	r := c.setup.targets[c.model][0].route(c.request.Model())
	c.aim(r, r.profile.Load())
	c.target.Overrides = console.Masked(c.target.Overrides)
	body, x, err := c.request.Translate(nil, &c.target)
	if err != nil {
		return asError(err)
	}
	defer x.Release()
	c.addHeader("X-Triglot-Upstream-Format", r.backend.Format.String())
	c.reply.own = appendLosses(c.reply.own, x)
	return c.respond(http.StatusOK, typeJSON, body)
}
