package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/triglot-proxy/triglot/cli/internal/agent"
	"github.com/triglot-proxy/triglot/proxy"
	"github.com/triglot-proxy/triglot/proxy/config"
	"github.com/triglot-proxy/triglot/translate"
)

// otherModelsWait is how long the start waits to hear about models that the agent may never use.
const otherModelsWait = time.Second

// describeModels asks the upstreams about the models that cfg serves, and fills in what an agent is told of them.
// It fails if the main or the small one cannot work, since agents retry such a failure in silence.
func describeModels(ctx context.Context, cfg *config.Config, told *agent.Proxy) error {
	var group sync.WaitGroup
	needed := []*agent.Model{&told.Main}
	if told.Small.Name != "" {
		needed = append(needed, &told.Small)
	}
	problems := make([]error, len(needed))
	for i, m := range needed {
		group.Go(func() {
			found := proxy.Preflight(ctx, cfg, m.Name)
			*m, problems[i] = describeModel(m.Name, cfg.Model(m.Name).Targets, found)
		})
	}

	brief, cancel := context.WithTimeout(ctx, otherModelsWait)
	defer cancel()
	told.Others = make([]agent.Model, len(cfg.Models))
	for i, m := range cfg.Models {
		group.Go(func() { told.Others[i], _ = describeModel(m.ID, m.Targets, proxy.Discover(brief, cfg, m.ID)) })
	}
	group.Wait()
	return cmp.Or(problems...)
}

// describeModel counts media and search that any target takes, since a request that has them finds that target.
// The error says why the targets of a duty cannot work, if none of them can.
func describeModel(name string, targets []*config.Target, found []proxy.Discovery) (agent.Model, error) {
	first := &found[0].Profile
	m := agent.Model{
		Name: name, Format: targets[0].Upstream.Format, Window: first.ContextWindow, MaxOutput: first.MaxOutput,
		Reasoning: first.Reasons || len(first.Efforts) > 0,
	}
	problems, works := make([]string, len(found)), map[config.Duty]bool{}
	for i, d := range found {
		duty := targets[i].Duty
		searches := d.Profile.WebSearch && hostsSearch(targets[i].Upstream.Format)
		m.Images = m.Images || d.Profile.Images && duty != config.Search
		m.Search = m.Search || searches && duty != config.Vision
		m.Files = m.Files || d.Profile.Files && duty == config.General
		switch {
		case d.Problem != "":
			problems[i] = d.Upstream + " " + d.Problem
		case duty == config.Vision && !d.Profile.Images:
			problems[i] = fmt.Sprintf("--vision-model: %s on %s does not take images", d.Model, d.Upstream)
		case duty == config.Search && !searches:
			problems[i] = fmt.Sprintf("--search-model: %s on %s has no web search, "+
				"which needs an upstream in the messages or responses format", d.Model, d.Upstream)
		default:
			works[duty] = true
		}
	}
	var errs []error
	for i, problem := range problems {
		if !works[targets[i].Duty] && slices.Index(problems, problem) == i {
			errs = append(errs, errors.New(printable(problem)))
		}
	}
	return m, errors.Join(errs...)
}

func hostsSearch(f translate.Format) bool { return f == translate.Messages || f == translate.Responses }

// tiers gives each of Claude Code's tiers to the first model that has the tier's name in its id or an alias.
func tiers(published []*config.Model) map[string]string {
	found := map[string]string{}
	for _, tier := range agent.Tiers {
		mentions := func(name string) bool { return strings.Contains(strings.ToLower(name), tier) }
		i := slices.IndexFunc(published, func(m *config.Model) bool {
			return mentions(m.ID) || slices.ContainsFunc(m.Aliases, mentions)
		})
		if i >= 0 {
			found[tier] = published[i].ID
		}
	}
	return found
}
