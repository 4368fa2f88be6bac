package config

import (
	"fmt"
	"strings"
	"testing"
)

func parsePool(t *testing.T, settings string) *Config {
	t.Helper()
	c, err := Parse([]byte("upstreams: {p: " + settings + "}"))
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func TestAListIsAPool(t *testing.T) {
	for settings, want := range map[string]string{
		`[http://a, http://b]`:                          "p/a= p/b= ",
		`{url: "http://a, http://b", api_key: k}`:       "p/a=k p/b=k ",
		`{url: [http://a, http://b], api_keys: [k, l]}`: "p/a=k p/b=l ",
		`{url: anthropic, api_key: [k, l]}`:             "p/1=k p/2=l ",
		`{url: anthropic, api_keys: "k, l,"}`:           "p/1=k p/2=l ",
		`{url: [http://a], api_keys: [k]}`:              "p=k ",
		`{url: "http://a/v1?tags=x,y", api_key: "k,l"}`: "p=k,l ",
	} {
		c, got := parsePool(t, settings), ""
		for _, target := range c.Passthrough.Targets {
			got += target.Upstream.Name + "=" + target.Upstream.APIKey + " "
			if target.Upstream.Origin != c.Upstreams[0].Origin {
				t.Errorf("%s: the members do not take each other's reasoning", settings)
			}
		}
		if got != want || !c.OneUpstream() {
			t.Errorf("%s gave %q, want %q", settings, got, want)
		}
	}
}

func TestAMemberKeepsItsIdentity(t *testing.T) {
	for before, after := range map[string]string{
		`{url: [http://a, http://b], api_key: old}`: `{url: [http://c, "http://A/v1/"], api_key: new}`,
		`{url: openai, api_keys: [k, l]}`:           `{url: openai, api_keys: [m, k, l]}`,
	} {
		was, is := parsePool(t, before).Upstreams, parsePool(t, after).Upstreams
		if was[0].MemberID != is[1].MemberID || was[0].MemberID == is[0].MemberID || was[0].Origin != is[1].Origin {
			t.Errorf("%s is not the same member in %s", before, after)
		}
	}
	if got := parsePool(t, `{url: openai, api_keys: [k, l]}`).Upstreams[1].Origin; got != "api.openai.com" {
		t.Errorf("a second key changed the origin to %s", got)
	}
}

func TestSideModelsUseTheWholePool(t *testing.T) {
	c, err := Load(Sources{
		Flags:  map[string]string{"upstream": "http://a,http://b", "model": "big"},
		Getenv: func(string) string { return "" },
	})
	if err == nil {
		c, err = c.Private("key", SideModels{Small: "small", Vision: "eyes"})
	}
	if err != nil {
		t.Fatal(err)
	}
	for _, name := range []string{"big", "small"} {
		if got := len(c.Model(name).Targets); got != 4 {
			t.Errorf("%s has %d targets", name, got)
		}
	}
}

func TestMistakesInAPool(t *testing.T) {
	for settings, want := range map[string]string{
		`{url: []}`:                                       "p.url: the list is empty",
		`{url: vllm, api_keys: []}`:                       "p.api_keys: the list is empty",
		`{url: vllm, api_keys: [SECRET, ""]}`:             "p.api_keys[1]: is empty",
		`{url: vllm, api_keys: "SECRET,,b"}`:              "p.api_keys[1]: is empty",
		`{url: vllm, api_keys: [SECRET, b, SECRET]}`:      "p.api_keys[2]: repeats item 1",
		`{url: [http://a, "http://A/v1/"]}`:               "p.url[1]: repeats item 1",
		`{url: [vllm, ollama], api_keys: [SECRET, b, c]}`: "p.api_keys: has 3 keys for 2 URLs",
		`{url: [openai, anthropic]}`:                      "p.url[1]: speaks messages",
		`{url: [vllm, "ftp://a"]}`:                        "p.url[1]: the URL must start",
		`{url: vllm, api_key: SECRET, api_keys: [a, b]}`:  "p.api_keys: the key is also given",
	} {
		_, err := Parse([]byte("upstreams: {p: " + settings + "}"))
		got := fmt.Sprint(err)
		if !strings.Contains(got, want) || strings.Contains(got, "SECRET") || strings.Contains(got, "\n") {
			t.Errorf("%s gave %q, want %q", settings, got, want)
		}
	}
}
