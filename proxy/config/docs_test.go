package config

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/triglot-proxy/triglot/translate/profile"
)

func readManual(t *testing.T, name string) string {
	t.Helper()
	page, err := os.ReadFile("../../docs/" + name)
	if err != nil {
		t.Fatal(err)
	}
	return string(page)
}

func TestTheManualHasEveryProfileKey(t *testing.T) {
	manual := readManual(t, "profiles.md")
	_, err := Parse([]byte("upstreams: {a: {url: vllm, profile: {x: 1}}}"))
	_, keys, _ := strings.Cut(fmt.Sprint(err), "the keys here are ")
	for key := range strings.SplitSeq(keys, ", ") {
		if key == "" || !strings.Contains(manual, "`"+key+"`") {
			t.Errorf("the profile key %q is not in the manual", key)
		}
	}
}

func TestTheManualHasEveryKeyAndPreset(t *testing.T) {
	manual := readManual(t, "configuration.md")
	for _, document := range []string{
		"x: 1", "tls: {x: 1}", "limits: {x: 1}", "timeouts: {x: 1}", "retention: {x: 1}", "log: {x: 1}",
		"upstreams: {a: {url: vllm, x: 1}}",
		oneUpstream + "models: {m: {x: 1}}",
		oneUpstream + "models: {m: {price: {x: 1}}}",
		oneUpstream + "models: {m: {targets: {x: 1}}}",
	} {
		_, err := Parse([]byte(document))
		_, keys, _ := strings.Cut(fmt.Sprint(err), "the keys here are ")
		for key := range strings.SplitSeq(keys, ", ") {
			if key == "" || !strings.Contains(manual, key+"`") && !strings.Contains(manual, "`"+key+".") {
				t.Errorf("%q (from %v) is not in the manual", key, err)
			}
		}
	}
	for _, p := range profile.Presets() {
		if row := fmt.Sprintf("| `%s` | `%s` | %s |", p.Name, p.URL, p.Format); p.URL != "" && !strings.Contains(manual, row) {
			t.Errorf("the manual lacks %s", row)
		}
	}
}
