package interop

import (
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"
)

// An oldClient is a script that is given triglot's URL and a model's name. For each of its scenarios, whole
// and streamed, it prints a JSON line with "scenario" and the "texts" of the choices that the SDK handed it.
type oldClient struct {
	environment, script string
	choices             map[string]int // by scenario
}

var oldClients = []oldClient{
	{"legacy", "legacy.py", map[string]int{
		"engine completion": 1, "azure completion": 1, "batch": 2, "azure choices": 2, "complete": 1,
	}},
	{"sdks", "azure_openai.py", map[string]int{"azure choices": 2, "azure completion": 1, "azure responses": 1}},
}

func TestOldApplications(t *testing.T) {
	eachServer(t, func(t *testing.T, s server) {
		url := s.start(t, model{"tools", greeting, 8192})
		for _, format := range s.formats {
			p := startTriglot(t, url, format)
			for _, client := range oldClients {
				t.Run(format+"/"+client.script, func(t *testing.T) { client.run(t, p) })
			}
		}
	})
}

func (c oldClient) run(t *testing.T, p triglot) {
	printed := output(t, command(t, c.environment, "python", "sdks/"+c.script, string(p), modelName))
	for scenario, choices := range c.choices {
		for _, mode := range []string{" whole", " streamed"} {
			var texts []string
			for _, text := range gjson.Get(printed, `..#(scenario==`+quote(scenario+mode)+`).texts`).Array() {
				texts = append(texts, text.Str)
			}
			if !slices.Equal(texts, slices.Repeat([]string{strings.Join(greeting, "")}, choices)) {
				t.Errorf("%s gave %q", scenario+mode, texts)
			}
		}
	}
}
