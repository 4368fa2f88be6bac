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
}

type modelRule struct {
	Match    []string  `yaml:"match"`
	Dialects []string  `yaml:"dialects"`
	Profile  yaml.Node `yaml:"profile"`
}

var embedded = sync.OnceValue(func() *catalog {
	var c catalog
	must(yaml.Unmarshal(source, &c))
	return &c
})

// must is for the embedded files, which the tests decode in full.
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
