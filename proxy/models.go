package proxy

import (
	"cmp"
	"net/http"
	"net/url"
	"slices"

	"github.com/triglot-proxy/triglot/proxy/config"
	"github.com/triglot-proxy/triglot/proxy/internal/backend"
	"github.com/triglot-proxy/triglot/proxy/internal/buffer"
	"github.com/triglot-proxy/triglot/proxy/internal/fault"
	"github.com/triglot-proxy/triglot/proxy/internal/header"
	"github.com/triglot-proxy/triglot/proxy/internal/modellist"
	"github.com/triglot-proxy/triglot/proxy/internal/protocol"
	"github.com/triglot-proxy/triglot/proxy/internal/relay"
	"github.com/triglot-proxy/triglot/translate/profile"
)

func serveModels(r *request) *fault.Failure {
	c := catalog{request: r}
	all, f := c.list()
	if f != nil {
		return f
	}
	all = slices.DeleteFunc(all, func(e modellist.Entry) bool { return !c.usable(r.setup.Model(e.ID), e.ID) })
	body, err := protocol.Client(r.in.format).Models.AppendList(nil, all, r.in.parameter)
	if err != nil {
		return fault.Refusal(err)
	}
	r.reply.respondJSON(relay.Head{Headers: c.headers}, body)
	return nil
}

func serveModel(r *request) *fault.Failure {
	c := catalog{request: r}
	found, f := c.find(r.in.resource)
	if f != nil && f.Status != http.StatusNotFound {
		return f
	}
	if len(found) != 1 {
		return fault.UnknownModel(http.StatusNotFound, r.in.resource)
	}
	body := protocol.Client(r.in.format).Models.AppendEntry(nil, found[0])
	r.reply.respondJSON(relay.Head{Headers: c.headers}, body)
	return nil
}

// A catalog looks models up for one request: in the config, or where that passes any name on, at the upstream.
type catalog struct {
	request *request
	headers header.Lines // for the client, from the upstream's latest reply
}

func (c *catalog) usable(m *config.Model, name string) bool {
	return c.request.client.Caller.CheckModel(m, name) == nil
}

// list returns the published models, or the one that every request is sent to, or the upstream's.
func (c *catalog) list() ([]modellist.Entry, *fault.Failure) {
	var all []modellist.Entry
	for _, m := range c.request.setup.routes.Models {
		all = append(all, c.describe(m))
	}
	if all[0].ID != "" {
		return all, nil
	}
	return c.fetch("/models", c.upstream().Protocol.ModelsQuery)
}

func (c *catalog) find(name string) ([]modellist.Entry, *fault.Failure) {
	m := c.request.setup.Model(name)
	if m == nil || !c.usable(m, name) {
		return nil, nil
	}
	if e := c.describe(m); e.ID != "" {
		return []modellist.Entry{e}, nil
	}
	// Local servers have only the list, and Anthropic resolves its aliases only one by one.
	all, f := c.list()
	if f != nil {
		return nil, f
	}
	if i := modellist.Index(all, name); i >= 0 {
		return all[i : i+1], nil
	}
	return c.fetch("/models/"+url.PathEscape(name), "")
}

// describe returns no id for a model that passes any name on.
func (c *catalog) describe(m *config.Model) modellist.Entry {
	id := cmp.Or(m.ID, m.Targets[0].Model)
	if id == "" {
		return modellist.Entry{}
	}
	p := c.profile(m, id)
	return modellist.Entry{ID: id, ContextWindow: p.ContextWindow, MaxOutput: p.MaxOutput}
}

func (c *catalog) profile(m *config.Model, name string) *profile.Profile {
	first := c.request.setup.routes.First(m, name)
	c.request.link.Renew(first)
	return first.Profile()
}

// addWindows gives an upstream's models the windows that requests to them will have.
// A long list is a vendor's or a gateway's, which is left to speak for itself.
func (c *catalog) addWindows(listed []modellist.Entry) {
	const longest = 64
	if len(listed) > longest {
		return
	}
	for i, e := range listed {
		listed[i].ContextWindow = cmp.Or(c.profile(c.request.setup.Passthrough, e.ID).ContextWindow, e.ContextWindow)
	}
}

// upstream is the only one that there can be where names are passed on, or its pool's first member.
func (c *catalog) upstream() *backend.Backend { return c.request.setup.routes.Backends[0] }

// fetch asks the upstream. Of a pool, it asks each member until one answers.
func (c *catalog) fetch(path, query string) (found []modellist.Entry, f *fault.Failure) {
	for _, b := range c.request.setup.routes.Backends {
		found, f = c.fetchFrom(b, path, query)
		if f == nil || b.Pool == nil || f.Is(fault.Client) {
			break
		}
	}
	return found, f
}

func (c *catalog) fetchFrom(b *backend.Backend, path, query string) ([]modellist.Entry, *fault.Failure) {
	r := c.request
	r.outcome.Backend = b
	get := backend.Request{Method: http.MethodGet, Path: path, Query: []byte(query), Body: buffer.NewMessage(0)}
	if f := r.link.Send(b, get); f != nil {
		return nil, f
	}
	document, f := r.link.Read()
	if f != nil {
		return nil, f
	}
	found, ok := modellist.Read(document.Body)
	if !ok {
		f = fault.New(fault.Upstream, http.StatusBadGateway, "upstream %s did not answer with a list of models", b.Name)
		f.Headers = document.Headers
	}
	c.headers = document.Headers
	c.addWindows(found)
	return found, f
}
