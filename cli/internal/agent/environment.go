package agent

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/triglot-proxy/triglot/proxy/config"
)

// vendorVariable matches the variables that hold a vendor's credentials, or
// that would send a tool to the vendor instead of the proxy.
var vendorVariable = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?i)^(` +
		`(ANTHROPIC|OPENAI|AZURE_OPENAI|CODEX|CLAUDE_CODE|OPENCODE|DEEPSEEK|GEMINI|GOOGLE_GENERATIVE_AI|GROQ|MISTRAL` +
		`|MOONSHOT|OLLAMA|OPENROUTER|SHANNON|VLLM|XAI)_(\w+_)?(KEY|TOKEN|TOKEN_FILE|FILE_DESCRIPTOR|CUSTOM_HEADERS)` +
		`|OPENAI_(ORG_ID|ORGANIZATION|PROJECT_ID)|AWS_BEARER_TOKEN_BEDROCK|ANTHROPIC_UNIX_SOCKET` +
		`|` + config.VariablePrefix + `\w+)$`)
})

// shortestSecret tells a real key from a placeholder such as "none", which
// may well be a part of some unrelated variable.
const shortestSecret = 12

// An environment is a list of NAME=value.
type environment []string

// environmentFor returns what any program gets: ours without credentials, and the SDKs' variables.
func environmentFor(ours []string, p *Proxy) environment {
	var env environment = slices.DeleteFunc(slices.Clone(ours), func(variable string) bool {
		name, value, _ := strings.Cut(variable, "=")
		return vendorVariable().MatchString(name) || slices.ContainsFunc(p.Secrets, func(secret string) bool {
			return strings.TrimSpace(value) == secret ||
				len(secret) >= shortestSecret && strings.Contains(value, secret)
		})
	})
	env.set("OPENAI_BASE_URL", p.openAIURL())
	env.set("OPENAI_API_BASE", p.openAIURL()) // older SDKs, LangChain, Aider
	env.set("OPENAI_API_KEY", p.Key)
	env.set("ANTHROPIC_BASE_URL", p.URL)
	env.set("ANTHROPIC_API_KEY", p.Key)

	// Many HTTP clients would send even a loopback request through HTTP_PROXY.
	direct := cmp.Or(env.get("no_proxy"), env.get("NO_PROXY"))
	if direct != "*" {
		direct = strings.TrimPrefix(direct+",127.0.0.1", ",")
	}
	env.set("no_proxy", direct)
	env.set("NO_PROXY", direct)
	return env
}

func (env environment) get(name string) string {
	for _, variable := range env {
		if value, ok := strings.CutPrefix(variable, name+"="); ok {
			return value
		}
	}
	return ""
}

// set sets a variable, or removes it if value is empty.
func (env *environment) set(name, value string) {
	*env = slices.DeleteFunc(*env, func(variable string) bool { return strings.HasPrefix(variable, name+"=") })
	if value != "" {
		*env = append(*env, name+"="+value)
	}
}

// removeFamily removes the variables that start with prefix, but for those that it is told to keep.
// Case does not count, as on Windows.
func (env *environment) removeFamily(prefix string, keep ...string) {
	*env = slices.DeleteFunc(*env, func(variable string) bool {
		name, _, _ := strings.Cut(strings.ToUpper(variable), "=")
		return strings.HasPrefix(name, prefix) && !slices.Contains(keep, name)
	})
}

// removeSDKKeys is for an agent that takes either key as a reason to call its vendor, whatever the base URL says.
func (env *environment) removeSDKKeys() {
	env.set("ANTHROPIC_API_KEY", "")
	env.set("OPENAI_API_KEY", "")
}

// home returns the user's folder, as the program will see it.
func (env environment) home() string { return cmp.Or(env.get("USERPROFILE"), env.get("HOME")) }
