package proxy

import (
	"context"
	"net/http"
	"slices"
	"strings"

	"github.com/triglot-proxy/triglot/proxy/config"
	"github.com/triglot-proxy/triglot/proxy/internal/discover"
	"github.com/triglot-proxy/triglot/proxy/internal/fault"
	"github.com/triglot-proxy/triglot/proxy/internal/route"
)

// Preflight is Discover for a program that is about to start: a model that is missing, or a key that is refused,
// is a Problem too. A server's list leaves out aliases, and a key that may not list models can still use them,
// so where the list casts doubt, the model is asked one short question.
func Preflight(ctx context.Context, cfg *config.Config, name string) []Discovery {
	return discoverTargets(ctx, cfg, name, preflightRoute)
}

func preflightRoute(ctx context.Context, cfg *config.Config, r *route.Route) Discovery {
	d := discoverRoute(ctx, cfg, r)
	switch {
	case d.Problem != "" || d.Model == "":
	case d.Missing:
		d.Problem = "does not have the model " + fault.Clip(d.Model) + ". Its models: " + d.ListModels()
	case d.keyRefused || d.unlisted():
		k := &check{backend: r.Backend, route: r, found: d}
		k.open(ctx, cfg)
		defer k.link.Close()
		if _, f := k.ask(checkQuestion); f != nil && lasts(f) {
			keyless, text := k.explain(f)
			if keyless {
				text = "wants a key, and none is set: set api_key, or TRIGLOT_UPSTREAM_KEY"
			}
			d.Problem = text
		}
	}
	return d
}

func (d *Discovery) unlisted() bool {
	// Ollama has said whether it has the model, under any of its names, and llama.cpp answers to every name.
	if len(d.Models) == 0 || d.Server == discover.Ollama || d.Server == discover.LlamaCpp {
		return false
	}
	return !slices.ContainsFunc(d.Models, func(m ServedModel) bool { return m.ID == d.Model })
}

// lasts reports whether a failure is about the key or the model, so that every request would meet it.
func lasts(f *fault.Failure) bool {
	refused := f.Status == http.StatusBadRequest && strings.Contains(strings.ToLower(f.Code+f.Message), "model")
	return f.Is(fault.Upstream) && (refused || f.Status == http.StatusNotFound || refusesKey(f))
}

func refusesKey(f *fault.Failure) bool {
	return f.UpstreamStatus == http.StatusUnauthorized || f.UpstreamStatus == http.StatusForbidden
}
