package config

import (
	"cmp"
	"fmt"
	"slices"
)

// SideModels take some of a program's requests from the model that it asks for. Any may be empty.
type SideModels struct {
	Small  string // reaches the upstream as itself even where every name leads to one model
	Vision string // takes the requests that hold images
	Search string // takes web searches
}

// Private returns the configuration as it serves one local program: behind
// the given key alone, over plain HTTP, and with its state in memory.
func (c *Config) Private(key string, side SideModels) (*Config, error) {
	p := *c
	p.Keys, p.KeyRequired = []string{key}, true
	p.AdminListen, p.Certificate, p.ClientCAs, p.Store = "", nil, nil, ""
	if c.Store != "" {
		inMemory := defaults().Limits
		p.Limits.StoredResponses, p.Limits.ReasoningCache = inMemory.StoredResponses, inMemory.ReasoningCache
	}
	if side.Small != "" {
		if c.Model(side.Small) == nil {
			return nil, fmt.Errorf("unknown model: %s", side.Small)
		}
		p.exempt(side.Small)
	}
	vision, err := c.targetsFor(side.Vision, Vision)
	if err != nil {
		return nil, err
	}
	search, err := c.targetsFor(side.Search, Search)
	if err != nil {
		return nil, err
	}
	p.addTargets(slices.Concat(vision, search))
	return &p, nil
}

// exempt lets one name through where every name leads to one upstream model.
func (c *Config) exempt(name string) {
	if c.Passthrough == nil || c.Passthrough.Targets[0].Model == "" {
		return
	}
	forced := c.Passthrough.Targets[0]
	main := &Model{ID: forced.Model, Targets: c.Passthrough.Targets}
	c.Passthrough, c.Models = nil, []*Model{main}
	c.names.add(main.ID, main)
	c.names.add(anyName, main)
	exempted := &Model{ID: name, Targets: c.targetsLike(forced.Upstream, name)}
	if c.names.add(exempted.ID, exempted) == nil {
		c.Models = append(c.Models, exempted)
	}
}

// targetsFor returns targets that have a duty: those of a published model, or else one on the only upstream.
func (c *Config) targetsFor(name string, duty Duty) ([]*Target, error) {
	var targets []*Target
	switch m := c.Model(name); {
	case name == "":
	case m != nil && m.ID != "":
		targets = slices.Clone(m.Targets)
	case m != nil || c.OneUpstream():
		targets = c.targetsLike(c.Upstreams[0], name)
	default:
		return nil, fmt.Errorf("unknown model: %s", name)
	}
	for i, t := range targets {
		targets[i] = new(*t)
		targets[i].Model, targets[i].Duty = cmp.Or(t.Model, name), duty
	}
	return targets, nil
}

// addTargets replaces each model by a copy that has more targets.
func (c *Config) addTargets(more []*Target) {
	extended := func(m *Model) *Model {
		m = new(*m)
		m.Targets = slices.Concat(m.Targets, more)
		return m
	}
	if c.Passthrough != nil {
		c.Passthrough = extended(c.Passthrough)
	}
	copies := map[*Model]*Model{}
	c.Models = slices.Clone(c.Models)
	for i, m := range c.Models {
		c.Models[i] = extended(m)
		copies[m] = c.Models[i]
	}
	c.names = c.names.leadingTo(copies)
}
