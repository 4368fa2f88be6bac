// Package agent points a program at the proxy. Any program gets the SDKs' usual
// variables. A coding agent in the table gets what it needs besides, in
// variables, options and temporary files: never in a file of its own.
package agent

import (
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// provider is the name under which an agent knows the proxy.
const provider = "triglot"

// An Agent is a coding agent that is known by its program's name.
type Agent struct {
	Program string
	// SearchesApart says that each web search is a request of its own, which another model can take.
	SearchesApart bool

	modelOptions []string       // choose its model
	bypasses     []string       // options that would take it past the proxy
	ownModels    *regexp.Regexp // those of its vendor, if it has a default among them
	wire         func(*Launch) error
}

var agents = []*Agent{
	{
		Program: "claude", wire: wireClaudeCode, modelOptions: []string{"--model"},
		ownModels: regexp.MustCompile(`^claude-`), SearchesApart: true,
	},
	{
		Program: "codex", wire: wireCodex, modelOptions: []string{"--model", "-m"},
		ownModels: regexp.MustCompile(`^gpt-\d`), bypasses: []string{"--oss", "--remote", "--cloud"},
	},
	{Program: "opencode", wire: wireOpenCode, modelOptions: []string{"--model", "-m"}, bypasses: []string{"--attach"}},
	{
		Program: "qwen", wire: wireQwenCode, modelOptions: []string{"--model", "-m"},
		bypasses: []string{"--auth-type", "--openai-base-url", "--openai-api-key"},
	},
	{Program: "copilot", wire: wireCopilot, modelOptions: []string{"--model"}},
	{Program: "pi", wire: wirePi, modelOptions: []string{"--model"}, bypasses: []string{"--provider", "--api-key"}},
	{
		Program: "cline", wire: wireCline, modelOptions: []string{"--model", "-m"},
		bypasses: []string{"--provider", "-P", "--key", "-k", "--data-dir"},
	},
	{Program: "cn", wire: wireContinue, bypasses: []string{"--model", "--agent"}}, // both fetch a model from its hub
	{Program: "crush", wire: wireCrush, modelOptions: []string{"--model", "-m"}},
}

// Programs returns the known agents' names.
func Programs() []string {
	var names []string
	for _, a := range agents {
		names = append(names, a.Program)
	}
	return names
}

// Find returns the agent that a program's name or path stands for, or nil.
func Find(program string) *Agent {
	name := strings.ToLower(filepath.Base(program))
	name = strings.TrimSuffix(name, filepath.Ext(name))
	if i := slices.IndexFunc(agents, func(a *Agent) bool { return a.Program == name }); i >= 0 {
		return agents[i]
	}
	return nil
}

// AskedModel returns the model that the agent's own arguments name, or "".
func (a *Agent) AskedModel(args []string) string {
	rest := arguments(args)
	return strings.TrimPrefix(rest.take(a.modelOptions...), provider+"/")
}

// HasDefault reports whether the agent can start without being given a model.
func (a *Agent) HasDefault() bool { return a.ownModels != nil }

// Owns reports whether a model is one of the agent's vendor, so that its default is likely to be served beside it.
func (a *Agent) Owns(model string) bool { return a.HasDefault() && a.ownModels.MatchString(model) }
