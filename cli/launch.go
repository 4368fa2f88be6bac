package cli

import (
	"cmp"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/triglot-proxy/triglot/proxy/config"
)

// A launch is how a tool is started so that it talks to the proxy.
type launch struct {
	program string
	args    []string
	env     []string

	config    *config.Config
	base, key string // the proxy's URL without /v1, and its one-off key

	model, smallModel string // "" leaves the choice to the tool
	contextWindow     int    // 0 leaves it to the configuration
	temporary         string // a file to remove afterwards
}

// vendorVariable matches the variables that hold a vendor's credentials, or
// that would send a tool to the vendor instead of the proxy.
var vendorVariable = regexp.MustCompile(`(?i)^(` +
	`(ANTHROPIC|OPENAI|AZURE_OPENAI|CODEX|CLAUDE_CODE|OPENCODE|DEEPSEEK|GEMINI|GOOGLE_GENERATIVE_AI|` +
	`GROQ|MISTRAL|MOONSHOT|OLLAMA|OPENROUTER|SHANNON|VLLM|XAI)` +
	`_(\w+_)?(KEY|TOKEN|TOKEN_FILE|FILE_DESCRIPTOR|CUSTOM_HEADERS)` +
	`|OPENAI_(ORG_ID|ORGANIZATION|PROJECT_ID)|AWS_BEARER_TOKEN_BEDROCK|ANTHROPIC_UNIX_SOCKET` +
	`|` + config.VariablePrefix + `\w+)$`)

// shortestSecret tells a real key from a placeholder such as "none", which
// may well be a part of some unrelated variable.
const shortestSecret = 12

func newLaunch(command, environ []string, cfg *config.Config, base, key string) *launch {
	l := &launch{program: command[0], args: command[1:], config: cfg, base: base, key: key}
	secrets := slices.Clone(cfg.Keys)
	for _, u := range cfg.Upstreams {
		secrets = append(secrets, u.Secrets...)
	}
	l.env = slices.DeleteFunc(slices.Clone(environ), func(variable string) bool {
		name, value, _ := strings.Cut(variable, "=")
		return vendorVariable.MatchString(name) || slices.ContainsFunc(secrets, func(secret string) bool {
			return strings.TrimSpace(value) == secret ||
				len(secret) >= shortestSecret && strings.Contains(value, secret)
		})
	})

	l.setenv("OPENAI_BASE_URL", base+"/v1")
	l.setenv("OPENAI_API_BASE", base+"/v1") // older SDKs, LangChain, Aider
	l.setenv("OPENAI_API_KEY", key)
	l.setenv("ANTHROPIC_BASE_URL", base)
	l.setenv("ANTHROPIC_API_KEY", key)

	// Many HTTP clients would send even a loopback request through HTTP_PROXY.
	direct := cmp.Or(l.getenv("no_proxy"), l.getenv("NO_PROXY"))
	if direct != "*" {
		direct = strings.TrimPrefix(direct+",127.0.0.1", ",")
	}
	l.setenv("no_proxy", direct)
	l.setenv("NO_PROXY", direct)
	return l
}

// window returns a model's context window, or 0 if it is not known.
func (l *launch) window(model string) int {
	m := l.config.Model(model)
	if l.contextWindow > 0 || model == "" || m == nil {
		return l.contextWindow
	}
	return m.Targets[0].Profile(cmp.Or(m.Targets[0].Model, model)).ContextWindow
}

// prepare adds what an agent needs beyond the usual variables.
func (l *launch) prepare() error {
	name := strings.ToLower(filepath.Base(l.program))
	switch strings.TrimSuffix(name, filepath.Ext(name)) {
	case "claude":
		return l.prepareClaudeCode()
	case "codex":
		l.prepareCodex()
	case "opencode":
		return l.prepareOpenCode()
	}
	return nil
}

func (l *launch) cleanUp() {
	if l.temporary != "" {
		os.Remove(l.temporary)
	}
}

func (l *launch) getenv(name string) string {
	for _, variable := range l.env {
		if value, ok := strings.CutPrefix(variable, name+"="); ok {
			return value
		}
	}
	return ""
}

// setenv sets a variable, or removes it if value is empty.
func (l *launch) setenv(name, value string) {
	l.env = slices.DeleteFunc(l.env, func(variable string) bool { return strings.HasPrefix(variable, name+"=") })
	if value != "" {
		l.env = append(l.env, name+"="+value)
	}
}

// option finds the last use of an option among the tool's arguments. It
// returns the value, and the range of arguments that spell both.
func (l *launch) option(names ...string) (value string, start, end int) {
	for i, arg := range l.args {
		if arg == "--" {
			break
		}
		name, attached, isAttached := strings.Cut(arg, "=")
		switch {
		case !slices.Contains(names, name):
		case isAttached:
			value, start, end = attached, i, i+1
		case i+1 < len(l.args):
			value, start, end = l.args[i+1], i, i+2
		}
	}
	return value, start, end
}
