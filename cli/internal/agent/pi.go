package agent

import (
	"encoding/json"
	"fmt"

	"github.com/triglot-proxy/triglot/translate"
)

// wirePi declares the provider in an extension. Its only other place is a file among the user's settings and sessions.
func wirePi(l *Launch) error {
	p := l.proxy
	var models []object
	for _, m := range p.models() {
		api, url := "openai-completions", p.openAIURL()
		switch m.Format {
		case translate.Messages:
			api, url = "anthropic-messages", p.URL
		case translate.Responses:
			api = "openai-responses"
		}
		models = append(models, object{
			"id": m.Name, "name": m.Name, "api": api, "baseUrl": url,
			"reasoning": m.Reasoning, "input": appendIf([]string{"text"}, "image", m.Images),
			"contextWindow": m.windowOrAssumed(), "maxTokens": m.outputLimit(),
			"cost": object{"input": 0, "output": 0, "cacheRead": 0, "cacheWrite": 0},
		})
	}
	settings, err := json.Marshal(object{"baseUrl": p.openAIURL(), "apiKey": p.Key, "models": models})
	if err != nil {
		return err
	}
	path, err := l.write(provider+".js",
		fmt.Sprintf("export default function (pi) { pi.registerProvider(%q, %s); }\n", provider, settings))
	l.env.removeSDKKeys()
	// The last of an option counts. --models is what its key for the next model goes through.
	l.args = append(l.args,
		"--extension", path, "--provider", provider, "--model", p.Main.Name, "--models", provider+"/**")
	return err
}
