package proxy

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/triglot-proxy/triglot/proxy/config"
	"github.com/triglot-proxy/triglot/proxy/internal/fault"
	"github.com/triglot-proxy/triglot/proxy/internal/relay"
	"github.com/triglot-proxy/triglot/proxy/internal/route"
	"github.com/triglot-proxy/triglot/translate/profile"
)

const discoverTimeout = 5 * time.Second

// A Discovery is what is known of one target, once its server has been asked.
type Discovery struct {
	Upstream string
	Model    string // as sent upstream; "" if any name is passed on and none was given
	// Problem is "" if the server can be reached. Otherwise it is a sentence that follows the upstream's name.
	Problem string

	Server  string        // the dialect that it has shown itself to be, or ""
	Models  []ServedModel // nil if it gave no list
	Missing bool          // it is sure not to have Model

	// Profile is the built-in one, overlaid with the server's answer, and that with the config.
	Profile profile.Profile

	keyRefused bool // when it was asked for its list
}

// A ServedModel is one that a server lists, and that is not known only to embed.
type ServedModel struct {
	ID     string
	Loaded bool
}

// Discover asks about each target of the model that clients reach by name, which may be "" if
// the config passes any name on. It generates nothing, and takes at most five seconds.
func Discover(ctx context.Context, cfg *config.Config, name string) []Discovery {
	return discoverTargets(ctx, cfg, name, discoverRoute)
}

func discoverTargets(
	ctx context.Context, cfg *config.Config, name string,
	discover func(context.Context, *config.Config, *route.Route) Discovery,
) []Discovery {
	m := cfg.Model(name)
	if m == nil {
		return nil
	}
	table, err := route.NewTable(cfg)
	if err != nil {
		return []Discovery{{Upstream: m.Targets[0].Upstream.Name, Problem: "cannot be reached: " + err.Error()}}
	}
	defer table.Close()
	routes := table.AppendRoutes(nil, m, name)
	found := make([]Discovery, len(routes))
	var group sync.WaitGroup
	for i, r := range routes {
		group.Go(func() { found[i] = discover(ctx, cfg, r) })
	}
	group.Wait()
	return found
}

func discoverRoute(ctx context.Context, cfg *config.Config, r *route.Route) Discovery {
	ctx, cancel := context.WithTimeout(ctx, discoverTimeout)
	defer cancel()
	b := r.Backend
	fetch := relay.Asker{Limits: &cfg.Limits, Timeouts: &cfg.Timeouts}.Fetch(ctx, b)
	survey := b.Server.Survey(fetch)
	if b.AskServer {
		_, _ = r.Ask(fetch) // no answer is no error
	}
	d := Discovery{
		Upstream: b.Name, Model: r.Model, Server: survey.Dialect, Missing: r.Facts().Missing, Profile: *r.Profile(),
	}
	for _, m := range survey.Models {
		d.Models = append(d.Models, ServedModel{m.ID, m.Loaded})
	}
	// Any reply will do: a key that may not list models can still use them.
	if f := survey.Failure; f != nil && !f.Is(fault.Upstream) {
		d.Problem = explainTransport(b, cmp.Or(ctx.Err(), f.Err))
	}
	d.keyRefused = survey.Failure != nil && refusesKey(survey.Failure)
	return d
}

// LikelyModel returns the server's only model, or its only loaded one, or "".
func (d *Discovery) LikelyModel() string {
	models := d.Models
	if len(models) > 1 {
		models = slices.DeleteFunc(slices.Clone(models), func(m ServedModel) bool { return !m.Loaded })
	}
	if len(models) != 1 {
		return ""
	}
	return models[0].ID
}

// ListModels names the first few of the server's models.
func (d *Discovery) ListModels() string {
	const most = 20
	models := d.Models
	var names []string
	for _, m := range models[:min(len(models), most)] {
		names = append(names, fault.Clip(m.ID))
	}
	if len(models) > most {
		names = append(names, fmt.Sprintf("and %d more", len(models)-most))
	}
	return cmp.Or(strings.Join(names, ", "), "none listed")
}
