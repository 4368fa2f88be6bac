package profile

import (
	_ "embed"
	"slices"
	"strings"
	"sync"

	"go.yaml.in/yaml/v3"
)

//go:embed presets.yaml
var presetSource []byte

type presetRule struct {
	Preset `yaml:",inline"`
	Hosts  []string `yaml:"hosts"`
}

// Preset is a provider that can be named in place of a URL.
type Preset struct {
	Name    string `yaml:"name"`
	URL     string `yaml:"url"` // empty where each customer has a host of their own
	Format  string `yaml:"format"`
	Dialect string `yaml:"dialect"`
}

var presetRules = sync.OnceValue(func() (rules []presetRule) {
	must(yaml.Unmarshal(presetSource, &rules))
	return rules
})

// Presets lists the known providers.
func Presets() []Preset {
	var presets []Preset
	for _, rule := range presetRules() {
		presets = append(presets, rule.Preset)
	}
	return presets
}

// PresetNamed finds a provider by name, in any letter case.
func PresetNamed(name string) (Preset, bool) {
	return findPreset(func(rule presetRule) bool { return strings.EqualFold(rule.Name, name) })
}

// PresetForHost finds the provider that serves a host name, given without a port.
func PresetForHost(host string) (Preset, bool) {
	host = strings.ToLower(strings.TrimSuffix(host, "."))
	return findPreset(func(rule presetRule) bool { return matchesAny(rule.Hosts, host) })
}

func findPreset(match func(presetRule) bool) (Preset, bool) {
	presets := presetRules()
	if i := slices.IndexFunc(presets, match); i >= 0 {
		return presets[i].Preset, true
	}
	return Preset{}, false
}
