package config

import (
	"bytes"
	"cmp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/triglot-proxy/triglot/proxy/internal/protocol"
	"github.com/triglot-proxy/triglot/translate"
	"github.com/triglot-proxy/triglot/translate/profile"
)

// Model is a name that clients can ask for, and where it leads.
type Model struct {
	ID            string    // as published; "" for Config.Passthrough
	Aliases       []string  // as written; * and ? make one a pattern
	Targets       []*Target // tried in order; never empty
	Price         *Price    // its own, or else its first target's; nil if no target has one
	ContextWindow int       // in tokens, as configured or else by the first target's profile; 0 if unknown
}

// Target is one way to serve a model.
type Target struct {
	Upstream  *Upstream
	Model     string               // the upstream's name for it; "" sends the client's
	Overrides []translate.Override // the upstream's, then the target's own
	Price     *Price               // its own, or else the model's; nil if it has none
	Duty      Duty                 // General, but for the targets that Private adds

	position int // among the model's targets as written
	limits   tokenLimits
	profile  *yaml.Node
}

// A Duty is the kind of request that a target is for.
type Duty uint8

// The duties.
const (
	General Duty = iota // whatever no other target of the model is for
	Vision              // requests that hold images
	Search              // web searches
)

// MaskedOverrides returns the overrides to show. Their text may be a credential; numbers and switches are not.
func (t *Target) MaskedOverrides() []translate.Override {
	masked := slices.Clone(t.Overrides)
	for i, o := range masked {
		if bytes.ContainsRune(o.JSON, '"') {
			masked[i].JSON = []byte(`"(set by the proxy's config)"`)
		}
	}
	return masked
}

// tokenLimits are a model's configured limits; zero leaves the profile's.
type tokenLimits struct{ contextWindow, maxOutput, defaultOutput int }

// Profile returns what the target takes when it is sent the given model name:
// the built-in profile, overlaid with the upstream's settings, the model's and
// the target's. It is not cheap, so callers cache it.
func (t *Target) Profile(model string) profile.Profile {
	return t.ProfileGiven(model, t.Upstream.Dialect, func(*profile.Profile) {})
}

// ProfileGiven is Profile for a server that has been asked. Its answer comes just after the built-in profile.
func (t *Target) ProfileGiven(model, dialect string, answer func(*profile.Profile)) profile.Profile {
	p := profile.For(dialect, model)
	// Whoever names a model for a duty says that it can do it, and only its server knows better.
	p.Images, p.WebSearch = p.Images || t.Duty == Vision, p.WebSearch || t.Duty == Search
	answer(&p)
	if half := protocol.Upstream(t.Upstream.Format); half != nil && half.KeyHeader != "" {
		p.KeyHeader = "" // a dialect's header stands in for a bearer token: Claude on Azure takes its usual one
	}
	overlay(&p, t.Upstream.profile)
	p.ContextWindow = cmp.Or(t.limits.contextWindow, p.ContextWindow)
	p.MaxOutput = cmp.Or(t.limits.maxOutput, p.MaxOutput)
	p.DefaultOutput = cmp.Or(t.limits.defaultOutput, p.DefaultOutput)
	overlay(&p, t.profile)
	p.ContextWindow = cmp.Or(t.Upstream.contextWindow, p.ContextWindow)
	return p
}

func overlay(p *profile.Profile, settings *yaml.Node) {
	if settings != nil {
		_ = settings.Decode(p) // loading has decoded it once, without error
	}
}

// anyName as a target's model sends upstream whatever name the client used.
const anyName = "*"

func (l *loader) readModels(section value) {
	c := l.config
	if len(c.Upstreams) == 0 {
		return
	}
	// The file's models describe the file's routing, which these two replace.
	forced := l.override("model").text()
	if forced == "" && !l.override("upstream").given() {
		for _, e := range section.entries() {
			c.Models = append(c.Models, l.readModel(e))
		}
	}
	if len(c.Models) == 0 {
		if len(c.Upstreams) > 1 && forced == "" {
			l.upstreams.fail("with several upstreams, add models to say which serves what")
		}
		c.Passthrough = &Model{Targets: []*Target{c.Upstreams[0].target(forced)}}
	}
}

func (u *Upstream) target(model string) *Target {
	return &Target{Upstream: u, Model: model, Overrides: u.overrides}
}

func (l *loader) readModel(e entry) *Model {
	m := &Model{ID: e.name}
	if m.ID == "" || isPattern(m.ID) {
		e.fail("a published id is a plain name; put patterns under aliases")
	}
	var aliases, targets value
	var limits tokenLimits
	e.read(fields{
		"aliases":        keep(&aliases),
		"targets":        keep(&targets),
		"price":          func(v value) { m.Price = readPrice(v) },
		"context_window": into(&limits.contextWindow, parseCount),
		"max_output":     into(&limits.maxOutput, parseCount),
		"default_output": into(&limits.defaultOutput, parseCount),
	})
	if limits.maxOutput > 0 && limits.defaultOutput > limits.maxOutput {
		e.fail("default_output is above max_output")
	}

	l.publish(m.ID, m, e.value)
	if aliases.given() {
		listInto(&m.Aliases, parseName)(aliases)
	}
	for _, alias := range m.Aliases {
		l.publish(alias, m, aliases)
	}

	if !targets.given() {
		targets = e.child(&yaml.Node{Kind: yaml.MappingNode}, e.key+".targets", e.line)
	}
	for _, item := range targets.items() {
		m.Targets = append(m.Targets, l.readTarget(item, m.ID, limits))
	}
	if len(m.Targets) == 0 {
		targets.fail("needs at least one target")
		return m
	}
	sharePrices(m, targets)
	first := m.Targets[0]
	m.ContextWindow = first.Profile(cmp.Or(first.Model, m.ID)).ContextWindow
	return m
}

func (l *loader) publish(name string, m *Model, at value) {
	if other := l.config.names.add(name, m); other != nil {
		at.fail("%q already names the model %s (case does not count)", name, other.ID)
	}
}

func (l *loader) readTarget(v value, id string, limits tokenLimits) *Target {
	var upstream, body, overlay value
	var price *Price
	model := id
	v.read(fields{
		"upstream": keep(&upstream),
		"model":    into(&model, parseName),
		"body":     keep(&body),
		"profile":  keep(&overlay),
		"price":    func(v value) { price = readPrice(v) },
	})
	if model == anyName {
		model = ""
	}
	t := l.upstreamNamed(upstream.text(), cmp.Or(upstream, v)).target(model)
	t.Overrides = slices.Concat(t.Overrides, readOverrides(body))
	t.Price, t.limits, t.profile = price, limits, readProfile(overlay)
	return t
}

// upstreamNamed finds an upstream. The only one need not be named.
func (l *loader) upstreamNamed(name string, at value) *Upstream {
	all := l.config.Upstreams
	var names []string
	for _, u := range all {
		if u.WrittenName() == name {
			return u
		}
		names = append(names, u.WrittenName())
	}
	if name != "" {
		at.fail("no upstream is named %q; there are %s", name, strings.Join(names, ", "))
	} else if len(all) > 1 {
		at.fail("needs an upstream, one of %s", strings.Join(names, ", "))
	}
	return all[0]
}
