package profile

import (
	"bytes"
	"slices"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"
)

func TestEmbeddedFileHasOnlyKnownKeys(t *testing.T) {
	var file struct {
		Defaults Profile
		Dialects map[string]Profile
		Models   []struct {
			Match, Dialects []string
			Profile         Profile
		}
	}
	decodeStrictly := func(text []byte, into any) { // as the decoder takes it
		decoder := yaml.NewDecoder(bytes.NewReader(text))
		decoder.KnownFields(true)
		if err := decoder.Decode(into); err != nil {
			t.Fatal(err)
		}
	}
	decodeStrictly(source, &file)
	decodeStrictly(presetSource, new([]presetRule))
	for _, preset := range Presets() {
		if !slices.Contains(Dialects(), preset.Dialect) {
			t.Errorf("preset %s has the unknown dialect %q", preset.Name, preset.Dialect)
		}
	}
}

func TestModelsAreFoundUnderAnySpelling(t *testing.T) {
	for _, c := range []struct {
		model    string
		ceiling  int
		thinking Thinking
		sampling Sampling
		canStop  bool
	}{
		{"claude-opus-5-6", 128000, ThinkingAdaptive, SamplingNever, false},
		{"claude-opus-5", 128000, ThinkingAdaptive, SamplingNever, true},
		{"Anthropic/Claude-Sonnet-4.6", 128000, ThinkingAdaptive, SamplingWithoutReasoning, true},
		{"us.anthropic.claude-haiku-4-5-20251001-v1:0", 64000, ThinkingBudget, SamplingWithoutReasoning, true},
		{"claude-opus-4-20250514", 32000, ThinkingBudget, SamplingWithoutReasoning, true},
		{"gpt-6.2-sol", 128000, ThinkingBudget, SamplingNever, false},
		{"gpt-6-sol", 128000, ThinkingBudget, SamplingWithoutReasoning, true},
		{"openai/gpt-5-mini", 128000, ThinkingBudget, SamplingNever, false},
		{"gpt-4o-mini", 16384, ThinkingBudget, SamplingAlways, false},
		{"[odd", 0, ThinkingBudget, SamplingAlways, true},
	} {
		p := For("", c.model)
		if p.MaxOutput != c.ceiling || p.Thinking != c.thinking || p.Sampling != c.sampling || slices.Contains(p.Efforts, EffortNone) != c.canStop {
			t.Errorf("%s: ceiling %d, thinking %s, sampling %s, efforts %v", c.model, p.MaxOutput, p.Thinking, p.Sampling, p.Efforts)
		}
	}
}

func TestOverridesAreChecked(t *testing.T) {
	p := For("groq", "any")
	if err := yaml.Unmarshal([]byte("{images: false, efforts: [LOW]}"), &p); err != nil || p.Images || p.JSONWithTools || !slices.Equal(p.Efforts, []Effort{EffortLow}) {
		t.Errorf("overlaid badly: %+v, %v", p, err)
	}
	if err := yaml.Unmarshal([]byte("sampling: sometimes"), &p); err == nil || !strings.Contains(err.Error(), "without_reasoning") {
		t.Errorf("a bad value gave %v", err)
	}
}

func TestHostsImplyPresets(t *testing.T) {
	for host, want := range map[string]string{"API.OpenAI.com.": "openai", "mine.openai.azure.com": "azure", "api.openai.com.example": ""} {
		if got, _ := PresetForHost(host); got.Name != want {
			t.Errorf("%s is %q, want %q", host, got.Name, want)
		}
	}
}

func TestAWindowIsKnownOnlyWhereItHolds(t *testing.T) {
	for _, c := range []struct {
		dialect, model string
		window         int
	}{
		{"anthropic", "claude-haiku-4-5-20251001", 200000},
		{"", "us.anthropic.claude-opus-4-7", 1000000},
		{"openai", "gpt-5.4-mini", 272000},
		{"openai", "gpt-5.4", 922000},
		{"groq", "openai/gpt-oss-20b", 131072},
		{"", "gpt-oss-20b", 0},
		{"ollama", "gpt-4o", 0},
		{"chatgpt", "gpt-5.5", 0},
	} {
		if got := For(c.dialect, c.model).ContextWindow; got != c.window {
			t.Errorf("%s on %q has the window %d, want %d", c.model, c.dialect, got, c.window)
		}
	}
}
