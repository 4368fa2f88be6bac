package agent

import (
	"cmp"

	"github.com/triglot-proxy/triglot/translate"
)

// openCodePackages are the SDKs that OpenCode bundles, beside the one for chat.
var openCodePackages = map[translate.Format]string{
	translate.Messages:  "@ai-sdk/anthropic",
	translate.Responses: "@ai-sdk/openai",
}

// wireOpenCode uses the inline configuration, which is merged over its files.
func wireOpenCode(l *Launch) error {
	const variable = "OPENCODE_CONFIG_CONTENT"
	p, models := l.proxy, object{}
	for _, m := range p.models() {
		input := appendIf(appendIf([]string{"text"}, "image", m.Images), "pdf", m.Files)
		models[m.Name] = object{
			"reasoning": m.Reasoning, "tool_call": true, "attachment": m.Images || m.Files,
			"modalities": object{"input": input, "output": []string{"text"}},
			"limit":      object{"context": m.Window, "output": m.outputLimit()},
		}
	}
	settings := parseDocument(variable, l.env.get(variable))
	settings.set("enabled_providers", []string{provider})
	settings.set("model", provider+"/"+p.Main.Name)
	settings.set("small_model", provider+"/"+p.small().Name)
	settings.set("provider."+provider, object{
		"npm":     cmp.Or(openCodePackages[p.Main.Format], "@ai-sdk/openai-compatible"),
		"options": object{"baseURL": p.openAIURL(), "apiKey": p.Key},
		"models":  models,
	})
	l.env.set(variable, settings.json)
	return settings.err
}
