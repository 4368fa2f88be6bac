package config

import (
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"

	"github.com/tidwall/sjson"
)

const published = oneUpstream + `
models:
  Smart: {aliases: [gpt-4o, "claude-*", Größe]}
  fast: {aliases: [claude-haiku, "*-mini", "o?"], targets: [{model: qwen}, {model: "*"}]}
`

func TestModelNames(t *testing.T) {
	c := mustLoad(t, published, nil, nil)
	for name, want := range map[string]string{
		"smart": "Smart", "GPT-4o": "Smart", "GRÖßE": "Smart", "Claude-Opus-5": "Smart",
		"claude-haiku":  "fast", // a plain alias comes before an earlier pattern
		"claude-x-mini": "Smart",
		"org/gpt-mini":  "fast", "o3": "fast", "oé": "fast",
		strings.Repeat("x", 500) + "-MINI": "fast",
		"o":                                "", "o3x": "", "": "", "gpt-4o-": "", "\xff": "",
	} {
		var got string
		if m := c.Model(name); m != nil {
			got = m.ID
		}
		equal(t, "the model for "+name, got, want)
	}
	equal(t, "default target", c.Model("smart").Targets[0].Model, "Smart")
	equal(t, "target that keeps the client's name", c.Model("fast").Targets[1].Model, "")
}

func TestFindingAModelAllocatesNothing(t *testing.T) {
	c := mustLoad(t, published, nil, nil)
	for _, name := range []string{"smart", "GPT-4O", "Claude-Opus-5", "unknown"} {
		equal(t, "allocations for "+name, testing.AllocsPerRun(10, func() { c.Model(name) }), 0)
	}
}

func TestPatternsAgreeWithRegularExpressions(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	word := func(letters []rune) string {
		var w []rune
		for range random.IntN(7) {
			w = append(w, letters[random.IntN(len(letters))])
		}
		return string(w)
	}
	for range 5000 {
		glob, name := word([]rune("aéè/*?")), word([]rune("aéè/*"))
		want := regexp.MustCompile("^" + strings.NewReplacer("*", ".*", "?", ".").Replace(glob) + "$").MatchString(name)
		if matches(glob, []byte(name)) != want {
			t.Fatalf("matches(%q, %q) = %v", glob, name, !want)
		}
	}
}

func TestPricesAreExact(t *testing.T) {
	c := mustLoad(t, oneUpstream+"models: {a: {price: {input: 0.07, cached_input: .000001, output: 25}}, b: {}}", nil, nil)
	equal(t, "price", *c.Models[0].Price, Price{Input: 70_000, CachedInput: 1, CacheWrite: 87_500, CacheWrite1h: 140_000, Output: 25_000_000})
	equal(t, "no price", c.Models[1].Price, nil)
	for _, bad := range []string{"", ".", "0,5", "$5", "0.0000001", "1e3", "9999999999999"} {
		if n, err := ParseAmount(bad); err == nil {
			t.Errorf("%q was read as %d", bad, n)
		}
	}
}

func TestProfileLayers(t *testing.T) {
	c := mustLoad(t, `
upstreams:
  a:
    url: vllm
    profile:
      images: ${IMAGES}
      max_output: 1
      context_window: 7
      omit: [seed]
models:
  m:
    max_output: 200
    default_output: 100
    targets: [{}, {profile: {max_output: 300, images: true}}]
`, vars{"IMAGES": "false"}, nil)
	m := c.Models[0]
	first, second := m.Targets[0].Profile("m"), m.Targets[1].Profile("m")
	equal(t, "limits", []int{first.MaxOutput, first.DefaultOutput, second.MaxOutput, m.ContextWindow}, []int{200, 100, 300, 7})
	equal(t, "images", []bool{first.Images, second.Images}, []bool{false, true})
	equal(t, "omit", second.Omit, []string{"seed"})
	equal(t, "dialect", second.Dialect, "vllm")
}

func TestBodyOverridesMerge(t *testing.T) {
	c := mustLoad(t, `
upstreams:
  a:
    url: vllm
    body:
      store: null
      temperature: ${T}
      user: "${T}"
      day: 2026-01-02
      reasoning: {effort: high}
      logit_bias: {50256: -100}
      metadata: {a.b: [1, {c: d}], "@x*": {}}
models: {m: {targets: {body: {reasoning.effort: low}}}}
`, vars{"T": "0.5"}, nil)
	body := []byte(`{"store":true,"reasoning":{"summary":"auto"}}`)
	for _, edit := range c.Models[0].Targets[0].Overrides {
		var err error
		if edit.JSON == nil {
			body, err = sjson.DeleteBytes(body, edit.Path)
		} else {
			body, err = sjson.SetRawBytes(body, edit.Path, edit.JSON)
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	equal(t, "body", string(body), `{"reasoning":{"summary":"auto","effort":"low"},"temperature":0.5,"user":"0.5","day":"2026-01-02",`+
		`"logit_bias":{"50256":-100},"metadata":{"a.b":[1,{"c":"d"}],"@x*":{}}}`)
}

func BenchmarkModel(b *testing.B) {
	c, err := Parse([]byte(published))
	if err != nil {
		b.Fatal(err)
	}
	for b.Loop() {
		c.Model("claude-opus-5-6")
	}
}

func TestTargetHasItsOwnPriceOrTheModels(t *testing.T) {
	c, err := Parse([]byte(oneUpstream + `models:
  shared:
    price: {input: 4, cache_write: 9, output: 8}
    targets: [{model: x}, {model: y, price: {input: 2, cache_write: 0, cache_write_1h: 3, output: 1}}]
  own:
    targets: [{price: {input: 8, output: 6}}]`))
	if err != nil {
		t.Fatal(err)
	}
	shared, own := c.Models[0], c.Models[1]
	equal(t, "the model's", *shared.Targets[0].Price, Price{4e6, 4e6, 9e6, 9e6, 8e6})
	equal(t, "its own", *shared.Targets[1].Price, Price{2e6, 2e6, 0, 3e6, 1e6})
	equal(t, "as published", *own.Price, Price{8e6, 8e6, 10e6, 16e6, 6e6})
}
