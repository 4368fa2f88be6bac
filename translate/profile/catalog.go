package profile

import (
	_ "embed"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"

	"go.yaml.in/yaml/v3"
)

//go:embed profiles.yaml
var source []byte

type catalog struct {
	Defaults yaml.Node            `yaml:"defaults"`
	Dialects map[string]yaml.Node `yaml:"dialects"`
	Models   []modelRule          `yaml:"models"`
	Presets  []presetRule         `yaml:"presets"`
}

type modelRule struct {
	Match    []string  `yaml:"match"`
	Dialects []string  `yaml:"dialects"`
	Profile  yaml.Node `yaml:"profile"`
}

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

var embedded = sync.OnceValue(func() *catalog {
	var c catalog
	must(yaml.Unmarshal(source, &c))
	return &c
})

// must is for the embedded file, which the tests decode in full.
func must(err error) {
	if err != nil {
		panic("profile: " + err.Error())
	}
}

// For returns the profile of a model on a server of the given dialect. An empty
// or unlisted dialect is an unknown server. It decodes YAML, so keep the result.
func For(dialect, model string) Profile {
	c := embedded()
	var p Profile
	must(c.Defaults.Decode(&p))
	if overlay, ok := c.Dialects[dialect]; ok {
		p.Dialect = dialect
		must(overlay.Decode(&p))
	}
	name := bareName(model)
	for _, rule := range c.Models {
		if matchesAny(rule.Match, name) && (rule.Dialects == nil || slices.Contains(rule.Dialects, dialect)) {
			must(rule.Profile.Decode(&p))
		}
	}
	return p
}

// bareName undoes the ways in which gateways respell a model:
// "anthropic/claude-opus-4.6:nitro" and "us.anthropic.claude-opus-4-6" are one.
func bareName(model string) string {
	name := strings.ToLower(model[strings.LastIndexByte(model, '/')+1:])
	if i := strings.Index(name, "claude-"); i >= 0 {
		name, _, _ = strings.Cut(name[i:], ":")
		return strings.NewReplacer(".", "-", "@", "-").Replace(cloudSuffix().ReplaceAllString(name, ""))
	}
	return bedrockPrefix().ReplaceAllString(name, "$1")
}

var (
	// cloudSuffix is Bedrock's revision, or the version that stands for none on Vertex.
	cloudSuffix = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(-v\d+|@default|@latest)$`) })
	// bedrockPrefix is a geography and a vendor, as in "us.openai.gpt-oss-20b".
	bedrockPrefix = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^(?:[a-z-]+\.)+([a-z])`) })
)

func matchesAny(patterns []string, name string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		matched, err := path.Match(pattern, name)
		must(err)
		return matched
	})
}

// Dialects lists the known server dialects, sorted.
func Dialects() []string { return slices.Sorted(maps.Keys(embedded().Dialects)) }

// Presets lists the known providers.
func Presets() []Preset {
	var presets []Preset
	for _, rule := range embedded().Presets {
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
	presets := embedded().Presets
	if i := slices.IndexFunc(presets, match); i >= 0 {
		return presets[i].Preset, true
	}
	return Preset{}, false
}
