package proxy

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/triglot-proxy/triglot/proxy/config"
	"github.com/triglot-proxy/triglot/proxy/internal/upstream"
	"github.com/triglot-proxy/triglot/proxy/store"
	"github.com/triglot-proxy/triglot/translate/profile"
)

// routesPerTarget bounds what is remembered where clients choose the model's name.
const routesPerTarget = 256

// A setup is one config and what has been learned under it.
type setup struct {
	*config.Config
	// Looking a key up by its SHA-256 takes the same time however much of it is right.
	keys     map[store.Scope]bool
	backends []*backend
	targets  map[*config.Model][]*target
}

// A backend is an upstream and the connections to it.
type backend struct {
	*config.Upstream
	pool    *upstream.Pool
	profile profile.Profile // for requests that name no model
	headers fixedHeaders
}

// A target is one way to serve a published model.
type target struct {
	*config.Target
	backend *backend
	fixed   *route                     // if the target names its model
	routes  *lru.Cache[string, *route] // otherwise, by the client's name for it
}

// A route is one model on one upstream.
type route struct {
	*target
	model   string
	profile atomic.Pointer[profile.Profile] // replaced when a refusal teaches something lasting
	rest    atomic.Pointer[rest]            // the latest, if any
}

func newSetup(cfg *config.Config) (*setup, error) {
	s := &setup{Config: cfg, keys: map[store.Scope]bool{}, targets: map[*config.Model][]*target{}}
	for _, key := range cfg.Keys {
		s.keys[store.ScopeOf([]byte(key))] = true
	}
	for _, u := range cfg.Upstreams {
		pool, err := upstream.NewPool(u.URL, u.RootCAs, cfg.Timeouts.Connect)
		if err != nil {
			return nil, fmt.Errorf("upstream %s: %w", u.Name, err)
		}
		anyModel := config.Target{Upstream: u}
		s.backends = append(s.backends, &backend{Upstream: u, pool: pool, profile: anyModel.Profile(""), headers: newFixedHeaders(u.Headers)})
	}
	for _, m := range s.models() {
		for _, t := range m.Targets {
			s.targets[m] = append(s.targets[m], newTarget(t, s.backends[slices.Index(cfg.Upstreams, t.Upstream)]))
		}
	}
	return s, nil
}

// models returns the published models, or else the one that takes every name.
func (s *setup) models() []*config.Model {
	if s.Passthrough != nil {
		return []*config.Model{s.Passthrough}
	}
	return s.Models
}

func (s *setup) close() {
	for _, b := range s.backends {
		b.pool.Close()
	}
}

func newTarget(settings *config.Target, b *backend) *target {
	t := &target{Target: settings, backend: b}
	if t.Model != "" {
		t.fixed = t.newRoute("")
	} else {
		t.routes, _ = lru.New[string, *route](routesPerTarget) // fails only for a size below 1
	}
	return t
}

// route returns where a request for the named model goes. It keeps nothing of name.
func (t *target) route(name string) *route {
	if t.fixed != nil {
		return t.fixed
	}
	r, ok := t.routes.Get(name)
	if !ok {
		r = t.newRoute(strings.Clone(name))
		t.routes.Add(r.model, r)
	}
	return r
}

func (t *target) newRoute(name string) *route {
	r := &route{target: t, model: cmp.Or(t.Model, name)}
	r.profile.Store(new(t.Profile(r.model)))
	return r
}
