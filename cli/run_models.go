package cli

import (
	"cmp"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/triglot-proxy/triglot/cli/internal/agent"
	"github.com/triglot-proxy/triglot/proxy/config"
	"github.com/triglot-proxy/triglot/translate"
)

// A modelChoice is the model that a tool starts with, and the configuration that serves it.
type modelChoice struct {
	sources config.Sources
	config  *config.Config
	name    string // "" leaves it to the tool
	byFlag  bool   // --model named it
}

// loadChoice loads the configuration for a free port. Here --model may also pick a published model.
func (o *runOptions) loadChoice() (*modelChoice, error) {
	c := &modelChoice{sources: o.sources()}
	name := cmp.Or(c.sources.Flags["model"], os.Getenv(config.VariablePrefix+"MODEL"))
	c.sources.Flags["listen"], c.byFlag = "127.0.0.1:0", name != ""
	err := c.force("")
	switch {
	case err != nil:
		return nil, err
	case c.config.Passthrough == nil && (name == "" || c.config.Model(name) != nil || len(c.config.Upstreams) > 1):
		c.name = cmp.Or(name, c.config.Models[0].ID)
	case name != "":
		if err := c.force(name); err != nil {
			return nil, err
		}
	}
	for _, name := range []string{c.name, o.smallModel} {
		if name != "" && c.config.Model(name) == nil {
			return nil, unknownModel(name)
		}
	}
	return c, nil
}

func unknownModel(name string) error { return usageError{fmt.Errorf("unknown model: %s", name)} }

// force sends every request to one upstream model, or with "", to none in particular.
func (c *modelChoice) force(name string) (err error) {
	c.sources.Flags["model"], c.name = name, name
	c.config, err = load(c.sources)
	return err
}

// settle takes into account the model that an agent's own arguments ask for.
func (c *modelChoice) settle(a *agent.Agent, asked string) error {
	switch published := c.config.Passthrough == nil; {
	case asked == "":
	case published && c.config.Model(asked) != nil:
		c.name = asked
	case a.HasDefault(): // it has words of its own for models, such as "opus"
	case published:
		return unknownModel(asked)
	case c.name == "":
		return c.force(asked)
	}
	return nil
}

// describe returns what a tool is told of the models that served serves.
func (c *modelChoice) describe(served *config.Config, small string, window int) *agent.Proxy {
	describe := func(name string) agent.Model {
		m := describeModel(served.Model(name), name)
		m.Window = cmp.Or(window, m.Window)
		return m
	}
	told := &agent.Proxy{Main: describe(c.name), Secrets: slices.Clone(c.config.Keys)}
	for _, u := range served.Upstreams {
		told.Secrets = append(told.Secrets, u.Secrets...)
	}
	if small != "" {
		told.Small = describe(small)
	}
	for _, m := range served.Models {
		told.Others = append(told.Others, describe(m.ID))
	}
	if !c.byFlag {
		told.Tiers = tiers(c.config.Models)
	}
	return told
}

// describeModel counts media and search that any target takes, since a request that has them finds that target.
func describeModel(m *config.Model, name string) agent.Model {
	told := agent.Model{Name: name}
	for i, t := range m.Targets {
		p := t.Profile(cmp.Or(t.Model, name))
		if i == 0 {
			told.Format, told.Window, told.MaxOutput = t.Upstream.Format, p.ContextWindow, p.MaxOutput
			told.Reasoning = p.Reasons || len(p.Efforts) > 0
		}
		told.Images, told.Files = told.Images || p.Images, told.Files || p.Files
		told.Search = told.Search || p.WebSearch && hostsSearch(t.Upstream.Format)
	}
	return told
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
