package config

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/triglot-proxy/triglot/translate/profile"
)

func TestTheManualHasEveryKeyAndPreset(t *testing.T) {
	page, err := os.ReadFile("../../docs/configuration.md")
	if err != nil {
		t.Fatal(err)
	}
	manual := string(page)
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
