package cli

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"

	"github.com/triglot-proxy/triglot/translate"
)

// provider is the name under which an agent knows the proxy.
const provider = "triglot"

// claudeCodeVariables returns what to set, and as "" what to unset.
func (l *launch) claudeCodeVariables() map[string]string {
	env := map[string]string{
		"ANTHROPIC_BASE_URL":       l.base,
		"ANTHROPIC_AUTH_TOKEN":     l.key,
		"ANTHROPIC_API_KEY":        "", // it would ask the user to approve each new one
		"ANTHROPIC_CUSTOM_HEADERS": "",
	}
	for _, cloud := range []string{"BEDROCK", "VERTEX", "FOUNDRY", "ANTHROPIC_AWS"} {
		env["CLAUDE_CODE_USE_"+cloud] = ""
	}
	if l.model != "" {
		for _, name := range []string{"MODEL", "DEFAULT_FABLE_MODEL", "DEFAULT_OPUS_MODEL", "DEFAULT_SONNET_MODEL"} {
			env["ANTHROPIC_"+name] = l.model
		}
	}
	if small := cmp.Or(l.smallModel, l.model); small != "" {
		env["ANTHROPIC_DEFAULT_HAIKU_MODEL"], env["ANTHROPIC_SMALL_FAST_MODEL"] = small, small
	}
	window := l.window(l.model)
	if window == 0 {
		return env
	}

	// A smaller window than this is ignored for a model that Claude Code knows.
	// For any other, its fixed reserve leaves less room than its own prompt
	// takes. So a small window is given as a share of this one.
	const smallestWindow = 100_000
	told, output := strconv.Itoa(max(window, smallestWindow)), outputLimit(window)
	env["CLAUDE_CODE_MAX_CONTEXT_TOKENS"], env["CLAUDE_CODE_AUTO_COMPACT_WINDOW"] = told, told
	if window < smallestWindow {
		env["CLAUDE_AUTOCOMPACT_PCT_OVERRIDE"] = strconv.Itoa(max(1, 100*(window-output)/(smallestWindow-output)))
	}
	if output < usualOutputLimit {
		env["CLAUDE_CODE_MAX_OUTPUT_TOKENS"] = strconv.Itoa(output)
	}
	return env
}

const settingsFile = "triglot-run-*.json"

// prepareClaudeCode passes its variables as --settings too, because the env
// block of a user's or a project's settings file beats the environment.
func (l *launch) prepareClaudeCode() error {
	// It takes one --settings, so ours go on top of the user's.
	given, start, end := l.option("--settings")
	if ours, _ := filepath.Match(settingsFile, filepath.Base(given)); ours {
		given = "" // an earlier run's, from the command that Claude Code prints for resuming
	}
	settings := cmp.Or(given, "{}")
	if !gjson.Valid(settings) {
		text, err := os.ReadFile(given)
		if err != nil {
			return usageError{fmt.Errorf("claude's --settings: %w", err)}
		}
		settings = strings.TrimPrefix(string(text), "\ufeff")
	}
	doc := document{json: settings}
	doc.set("apiKeyHelper", "")
	for name, value := range l.claudeCodeVariables() {
		l.setenv(name, value)
		doc.set("env."+name, value)
	}
	// A file, since any user can read a command line.
	f, err := os.CreateTemp("", settingsFile)
	if err != nil {
		return err
	}
	l.temporary = f.Name()
	l.args = slices.Concat([]string{"--settings", f.Name()}, l.args[:start], l.args[end:])
	_, err = f.WriteString(doc.json)
	return errors.Join(doc.err, err, f.Close())
}

const usualOutputLimit = 32_000

// outputLimit is for agents that subtract it from the window to decide when to
// compact: their usual one would leave nothing of a small one.
func outputLimit(window int) int {
	if window == 0 {
		return usualOutputLimit
	}
	return max(1, min(usualOutputLimit, window/4))
}

// prepareCodex declares a provider, since the built-in one takes its address
// from no variable, and would send a saved login.
func (l *launch) prepareCodex() {
	options := []string{
		"model_provider=" + tomlString(provider),
		fmt.Sprintf(`model_providers.%s={name=%q,base_url=%q,env_key="OPENAI_API_KEY",wire_api="responses"}`,
			provider, provider, l.base+"/v1"),
	}
	if l.model != "" {
		options = append(options, "model="+tomlString(l.model))
	}
	if l.smallModel != "" {
		options = append(options, "memories.extract_model="+tomlString(l.smallModel))
	}
	if window := l.window(l.model); window > 0 {
		options = append(options, "model_context_window="+strconv.Itoa(window))
	}
	var args []string
	for _, option := range options {
		args = append(args, "-c", option)
	}
	l.args = slices.Concat(args, l.args)
}

func tomlString(text string) string {
	quoted, _ := json.Marshal(text) // cannot fail, and TOML reads JSON's escapes
	return string(quoted)
}

// openCodePackages are the SDKs that OpenCode bundles. It speaks all three
// formats, so it is given the upstream's own.
var openCodePackages = map[translate.Format]string{
	translate.Chat:      "@ai-sdk/openai-compatible",
	translate.Messages:  "@ai-sdk/anthropic",
	translate.Responses: "@ai-sdk/openai",
}

// prepareOpenCode uses the inline configuration, which is merged over its files.
func (l *launch) prepareOpenCode() error {
	const variable = "OPENCODE_CONFIG_CONTENT"
	asked, start, end := l.option("--model", "-m")
	if asked != "" {
		asked = strings.TrimPrefix(asked, provider+"/")
		l.args = slices.Concat(l.args[:start], []string{"--model", provider + "/" + asked}, l.args[end:])
	}
	model := cmp.Or(asked, l.model)
	if model == "" {
		return usageError{errors.New("opencode has no default model here: name one with --model")}
	}
	route := l.config.Model(model)
	if route == nil {
		return usageError{fmt.Errorf("unknown model: %s", model)}
	}
	small := cmp.Or(l.smallModel, model)

	doc := document{json: cmp.Or(l.getenv(variable), "{}")}
	doc.set("enabled_providers", []string{provider})
	doc.set("model", provider+"/"+model)
	doc.set("small_model", provider+"/"+small)
	models := map[string]json.RawMessage{}
	names := []string{model, small}
	for _, m := range l.config.Models {
		names = append(names, m.ID)
	}
	for _, name := range names {
		window := l.window(name)
		models[name] = fmt.Appendf(nil, `{"reasoning":true,"tool_call":true,"attachment":true,`+
			`"modalities":{"input":["text","image","pdf"],"output":["text"]},"limit":{"context":%d,"output":%d}}`,
			window, outputLimit(window))
	}
	const ours = "provider." + provider
	doc.set(ours+".npm", openCodePackages[route.Targets[0].Upstream.Format])
	doc.set(ours+".options", map[string]string{"baseURL": l.base + "/v1", "apiKey": l.key})
	doc.set(ours+".models", models)
	l.setenv(variable, doc.json)
	return doc.err
}

// A document is JSON under edit, with the first error that an edit met.
type document struct {
	json string
	err  error
}

// set takes any value that encoding/json does.
func (d *document) set(path string, value any) {
	if d.err == nil {
		d.json, d.err = sjson.Set(d.json, path, value)
	}
}
