package interop

import (
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"
)

// An sdk is a script that is given triglot's URL and a model's name. For each of its scenarios
// it prints a JSON line, with "scenario" and what the SDK handed it:
//
//	API whole, API streamed   a tool loop: "tool", "arguments", and of the last turn "answer" and "input_tokens"
//	API overflow              a prompt of 180,000 characters: the SDK's "error" for a bad request
//	VENDOR models             "models", a list of ids
type sdk struct {
	environment, program, script string
	scenarios                    []string
}

var everyScenario = []string{
	"chat whole", "chat streamed", "chat overflow",
	"messages whole", "messages streamed", "messages overflow",
	"responses whole", "responses streamed", "responses overflow",
	"openai models", "anthropic models",
}

var sdks = []sdk{
	{"sdks", "python", "current.py", everyScenario},
	{"sdks", "node", "current.js", everyScenario},
}

func TestTheOfficialSDKs(t *testing.T) {
	thinker := model{"tools", slices.Concat([]string{"<think>", "Hm.", "</think>"}, weatherCall), 8192}
	eachServer(t, func(t *testing.T, s server) {
		url := s.start(t, thinker)
		for _, format := range s.formats {
			p := startTriglot(t, url, format)
			for _, client := range sdks {
				t.Run(format+"/"+client.script, func(t *testing.T) { client.run(t, p) })
			}
		}
	})
}

func (s sdk) run(t *testing.T, p triglot) {
	printed := output(t, command(t, s.environment, s.program, "sdks/"+s.script, string(p), modelName))
	for _, scenario := range s.scenarios {
		if seen := gjson.Get(printed, `..#(scenario==`+quote(scenario)+`)`); !wentWell(scenario, seen) {
			t.Errorf("%s gave %q", scenario, seen.Raw)
		}
	}
}

func wentWell(scenario string, seen gjson.Result) bool {
	switch api, kind, _ := strings.Cut(scenario, " "); kind {
	case "models":
		return seen.Get("models.0").Str == modelName
	case "overflow":
		return strings.Contains(seen.Get("error").Str, overflowSign(api))
	}
	return seen.Get("tool").Str == "get_weather" && seen.Get("arguments.city").Str == "Oslo" &&
		seen.Get("answer").Str == afterTool && seen.Get("input_tokens").Int() > 0
}
