package agent

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
)

// Tiers are the names by which Claude Code chooses among models. The last takes its background calls.
var Tiers = []string{"fable", "opus", "sonnet", "haiku"}

// wireClaudeCode passes its variables as --settings too, because the env
// block of a user's or a project's settings file beats the environment.
func wireClaudeCode(l *Launch) error {
	// Each cloud has a switch in this family, and new ones keep coming. These two only choose tools.
	l.env.removeFamily("CLAUDE_CODE_USE_", "CLAUDE_CODE_USE_POWERSHELL_TOOL", "CLAUDE_CODE_USE_NATIVE_FILE_SEARCH")
	// This keeps a settings file from turning one on again.
	l.env.set("CLAUDE_CODE_PROVIDER_MANAGED_BY_HOST", "1")

	// It takes one --settings, so ours go on top of the user's.
	settings := claudeSettings(l.args.take("--settings"))
	settings.set("apiKeyHelper", "")
	for name, value := range claudeVariables(l.proxy) {
		l.env.set(name, value)
		settings.set("env."+name, value)
	}
	if !l.proxy.Main.Search {
		settings.set("permissions.deny.-1", "WebSearch") // every use of it would fail
	}
	path, err := l.writeDocument("settings.json", settings)
	l.args.prepend("--settings", path)
	return err
}

// claudeSettings reads the value of --settings, which is a file or the JSON itself.
func claudeSettings(given string) *document {
	// The command that Claude Code prints for resuming names an earlier run's file.
	if ours, _ := filepath.Match(temporaryFolder, filepath.Base(filepath.Dir(given))); ours {
		given = ""
	}
	if given == "" || strings.HasPrefix(strings.TrimSpace(given), "{") {
		return parseDocument("--settings", given)
	}
	if _, err := os.Stat(given); err != nil {
		return &document{err: fmt.Errorf("--settings: %w", err)}
	}
	return readDocument(given)
}

// claudeVariables returns what to set, and as "" what to unset.
func claudeVariables(p *Proxy) map[string]string {
	env := map[string]string{
		"ANTHROPIC_BASE_URL":       p.URL,
		"ANTHROPIC_AUTH_TOKEN":     p.Key,
		"ANTHROPIC_API_KEY":        "", // it would ask the user to approve each new one
		"ANTHROPIC_CUSTOM_HEADERS": "",
	}
	name := func(variable, model string) {
		if model != "" {
			env["ANTHROPIC_"+variable] = model
		}
	}
	name("MODEL", p.Main.Name)
	for _, tier := range Tiers {
		name("DEFAULT_"+strings.ToUpper(tier)+"_MODEL", cmp.Or(p.Tiers[tier], p.Main.Name))
	}
	small := cmp.Or(p.Small.Name, p.Tiers["haiku"], p.Main.Name)
	name("DEFAULT_HAIKU_MODEL", small)
	name("SMALL_FAST_MODEL", small)

	window, output := p.Main.Window, p.Main.outputLimit()
	if output < usualOutputLimit {
		env["CLAUDE_CODE_MAX_OUTPUT_TOKENS"] = strconv.Itoa(output)
	}
	if window == 0 {
		return env
	}

	// A smaller window than this is ignored for a model that Claude Code knows.
	// For any other, its fixed reserve leaves less room than its own prompt
	// takes. So a small window is given as a share of this one.
	const smallestWindow = 100_000
	told := strconv.Itoa(max(window, smallestWindow))
	env["CLAUDE_CODE_MAX_CONTEXT_TOKENS"], env["CLAUDE_CODE_AUTO_COMPACT_WINDOW"] = told, told
	if window < smallestWindow {
		env["CLAUDE_AUTOCOMPACT_PCT_OVERRIDE"] = strconv.Itoa(max(1, 100*(window-output)/(smallestWindow-output)))
	}
	return env
}
