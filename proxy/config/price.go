package config

// Price is what a million tokens cost, in millionths of the currency: 2.5 in
// the file is 2_500_000 here.
type Price struct {
	Input, CachedInput int64
	CacheWrite         int64
	CacheWrite1h       int64 // for what is cached for an hour
	Output             int64
}

func readPrice(v value) *Price {
	const unset = -1
	p := &Price{unset, unset, unset, unset, unset}
	before := len(v.loader.mistakes)
	v.read(fields{
		"input":          into(&p.Input, ParseAmount),
		"cached_input":   into(&p.CachedInput, ParseAmount),
		"cache_write":    into(&p.CacheWrite, ParseAmount),
		"cache_write_1h": into(&p.CacheWrite1h, ParseAmount),
		"output":         into(&p.Output, ParseAmount),
	})
	if (p.Input == unset || p.Output == unset) && len(v.loader.mistakes) == before {
		v.fail("needs both input and output; write 0 for what is free")
	}
	if p.CachedInput == unset { // vendors' discounts differ, so none is assumed
		p.CachedInput = p.Input
	}
	// Anthropic and OpenAI, which report writes, both add a quarter. An hour at Anthropic costs double.
	if p.CacheWrite == unset {
		p.CacheWrite = p.Input + (p.Input+3)/4
	}
	if p.CacheWrite1h == unset {
		p.CacheWrite1h = max(2*p.Input, p.CacheWrite)
	}
	return p
}

// sharePrices gives a model's price to the targets that have none. Either all of them end up with one
// or none does, so that a failover cannot lead to a reply that has no price.
func sharePrices(m *Model, at value) {
	priced := 0
	for _, t := range m.Targets {
		if t.Price == nil {
			t.Price = m.Price
		}
		if t.Price != nil {
			priced++
		}
	}
	if priced > 0 && priced < len(m.Targets) {
		at.fail("only some targets have a price; give one to the others, or to the model")
	}
	if m.Price == nil {
		m.Price = m.Targets[0].Price
	}
}
