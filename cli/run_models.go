package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/triglot-proxy/triglot/proxy"

	"github.com/triglot-proxy/triglot/cli/internal/agent"
	"github.com/triglot-proxy/triglot/proxy/config"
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
	case c.config.Passthrough == nil && (name == "" || c.config.Model(name) != nil || !c.config.OneUpstream()):
		c.name = cmp.Or(name, c.config.Models[0].ID)
	case name != "":
		if err := c.force(name); err != nil {
			return nil, err
		}
	}
	if c.config.Model(c.name) == nil {
		return nil, unknownModel(c.name)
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

// settle finds a known agent its model, if the flags and the config have not. Asked is what its own arguments name.
func (c *modelChoice) settle(ctx context.Context, a *agent.Agent, asked string) error {
	switch published := c.config.Passthrough == nil; {
	case published && asked != "" && c.config.Model(asked) != nil:
		c.name = asked
	case published && asked != "" && !a.HasDefault(): // the others have words of their own, such as "opus"
		return unknownModel(asked)
	case c.name != "":
	case asked != "" && !a.HasDefault():
		return c.force(asked)
	default:
		name, err := chooseModel(&proxy.Discover(ctx, c.config, "")[0], a, asked)
		if err != nil {
			return err
		}
		return c.force(name)
	}
	return nil
}

// chooseModel picks among a server's models. It returns "" where the agent's own choice will do.
func chooseModel(server *proxy.Discovery, a *agent.Agent, asked string) (string, error) {
	lists := func(is func(id string) bool) bool {
		return slices.ContainsFunc(server.Models, func(m proxy.ServedModel) bool { return is(m.ID) })
	}
	switch {
	case server.Problem != "":
		return "", errors.New(printable(server.Upstream + " " + server.Problem))
	case len(server.Models) > 1 && lists(a.Owns), server.Server == "" && server.Models == nil && a.HasDefault():
		return "", nil
	case lists(func(id string) bool { return id == asked || id == asked+":latest" }):
		return asked, nil
	case server.LikelyModel() != "":
		return server.LikelyModel(), nil
	case len(server.Models) == 0:
		return "", usageError{fmt.Errorf("%s lists no models: add one there, or name one with --model",
			server.Upstream)}
	}
	return "", usageError{fmt.Errorf("%s has several models, so name one with --model: %s",
		server.Upstream, printable(server.ListModels()))}
}
