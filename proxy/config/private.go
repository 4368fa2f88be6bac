package config

// Private returns the configuration as it serves one local program: behind
// the given key alone, over plain HTTP, and with its state in memory.
//
// Where every name leads to one upstream model, smallModel still reaches the
// upstream as itself, for an agent's background calls. It may be empty.
func (c *Config) Private(key, smallModel string) *Config {
	p := *c
	p.Keys, p.KeyRequired = []string{key}, true
	p.AdminListen, p.Certificate, p.ClientCAs, p.Store = "", nil, nil, ""
	if c.Store != "" {
		inMemory := defaults().Limits
		p.Limits.StoredResponses, p.Limits.ReasoningCache = inMemory.StoredResponses, inMemory.ReasoningCache
	}
	if c.Passthrough != nil && c.Passthrough.Targets[0].Model != "" && smallModel != "" {
		forced := c.Passthrough.Targets[0]
		main := &Model{ID: forced.Model, Targets: []*Target{forced}}
		p.Passthrough, p.Models = nil, []*Model{main}
		p.names.add(main.ID, main)
		p.names.add(anyName, main)
		small := &Model{ID: smallModel, Targets: []*Target{forced.Upstream.target(smallModel)}}
		if p.names.add(small.ID, small) == nil {
			p.Models = append(p.Models, small)
		}
	}
	return &p
}
