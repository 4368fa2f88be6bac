// Package route decides where a request goes. A published model has targets, a
// target and a model's name make a route, and a plan is one request's routes in
// the order to try them. A route remembers its cooldown and what it has been found to take.
package route

import (
	"net/http"
	"slices"
	"strings"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/triglot-proxy/triglot/proxy/config"
	"github.com/triglot-proxy/triglot/proxy/internal/backend"
	"github.com/triglot-proxy/triglot/proxy/internal/cloud"
	"github.com/triglot-proxy/triglot/proxy/internal/fault"
	"github.com/triglot-proxy/triglot/proxy/internal/lessons"
)

// routesPerTarget bounds what is remembered where clients choose the model's name.
const routesPerTarget = 256

// A Table holds the backends and targets of one config. It is safe for concurrent use.
type Table struct {
	Backends []*backend.Backend
	Models   []*config.Model // the published ones, or else the one that takes every name

	config   *config.Config
	targets  map[*config.Model][]*target
	unlisted []*target // one for each upstream, to forward a model that is not published
}

// NewTable returns a table that has learned nothing yet.
func NewTable(cfg *config.Config) (*Table, error) {
	t := &Table{Models: cfg.Models, config: cfg, targets: map[*config.Model][]*target{}}
	if cfg.Passthrough != nil {
		t.Models = []*config.Model{cfg.Passthrough}
	}
	for _, u := range cfg.Upstreams {
		b, err := backend.New(u, &cfg.Timeouts)
		if err != nil {
			return nil, err
		}
		cloud.Equip(b)
		t.Backends = append(t.Backends, b)
	}
	book := lessons.NewBook()
	for _, b := range t.Backends {
		t.unlisted = append(t.unlisted, newTarget(&config.Target{Upstream: b.Upstream}, b, book))
	}
	for _, m := range t.Models {
		for _, settings := range m.Targets {
			b := t.Backends[slices.Index(cfg.Upstreams, settings.Upstream)]
			t.targets[m] = append(t.targets[m], newTarget(settings, b, book))
		}
	}
	return t, nil
}

// Close closes every backend.
func (t *Table) Close() {
	for _, b := range t.Backends {
		b.Close()
	}
}

// AppendRoutes appends a route for each of m's targets, in the configured order.
// Name is the client's word for m, and is not kept.
func (t *Table) AppendRoutes(dst []*Route, m *config.Model, name string) []*Route {
	for _, target := range t.targets[m] {
		dst = append(dst, target.route(name))
	}
	return dst
}

// First returns the route of m's first target.
func (t *Table) First(m *config.Model, name string) *Route { return t.targets[m][0].route(name) }

// StoresResponses reports whether b resolves ids itself, for any of its models.
func (t *Table) StoresResponses(b *backend.Backend) bool {
	for _, targets := range t.targets {
		for _, target := range targets {
			if target.backend == b && target.route("").StoresResponses() {
				return true
			}
		}
	}
	return false
}

// A Forwarding is where a request goes that is not translated.
type Forwarding struct {
	Model  *config.Model // nil unless the request names a published one
	Routes []*Route      // in the configured order
}

// Forward chooses the routes for an untranslated request to path that names a model, or none.
func (t *Table) Forward(path, name string) (Forwarding, *fault.Failure) {
	isName := func(published string) bool { return strings.EqualFold(published, name) }
	if m := t.config.Model(name); m != nil && m.ID != "" {
		// A pattern such as * is meant for chat models, and does not turn an embedding model into one.
		exact := isName(m.ID) || slices.ContainsFunc(m.Aliases, isName)
		routes := slices.DeleteFunc(t.AppendRoutes(nil, m, name), func(r *Route) bool {
			return !r.Forwards(path) || !exact && r.Target.Model != "" || r.Target.Duty != config.General
		})
		if len(routes) > 0 {
			return Forwarding{m, routes}, nil
		}
		if exact {
			return Forwarding{Model: m}, fault.Refuse(http.StatusNotFound, "no upstream of %s has /v1%s", m.ID, path)
		}
	}
	able := slices.DeleteFunc(slices.Clone(t.unlisted), func(to *target) bool {
		return !slices.Contains(to.backend.Protocol.Forwards, path)
	})
	if len(able) == 0 {
		return Forwarding{}, fault.Refuse(http.StatusNotFound, "no upstream has /v1%s", path)
	}
	if slices.ContainsFunc(able[1:], func(to *target) bool { return !to.SharesPool(able[0].Target) }) {
		// We do not guess which vendor may see the data.
		return Forwarding{}, fault.UnknownModel(http.StatusBadRequest, name)
	}
	routes := make([]*Route, len(able))
	for i, to := range able {
		routes[i] = to.route(name)
	}
	return Forwarding{Routes: routes}, nil
}

// A target is one way to serve a published model.
type target struct {
	*config.Target
	backend *backend.Backend
	book    *lessons.Book
	fixed   *Route                     // if the target names its model
	routes  *lru.Cache[string, *Route] // otherwise, by the client's name for it
}

func newTarget(settings *config.Target, b *backend.Backend, book *lessons.Book) *target {
	t := &target{Target: settings, backend: b, book: book}
	if t.Model != "" {
		t.fixed = t.newRoute("")
	} else {
		t.routes, _ = lru.New[string, *Route](routesPerTarget) // fails only for a size below 1
	}
	return t
}

func (t *target) route(name string) *Route {
	if t.fixed != nil {
		return t.fixed
	}
	r, ok := t.routes.Get(name)
	if !ok {
		r = t.newRoute(strings.Clone(name))
		t.routes.Add(r.Model, r)
	}
	return r
}

func (t *target) newRoute(name string) *Route {
	r := New(t.backend, t.Target, name)
	r.book = t.book
	return r
}
