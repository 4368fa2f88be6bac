package agent

import (
	"cmp"

	"github.com/triglot-proxy/triglot/translate"
)

const (
	usualOutputLimit = 32_000
	// assumedWindow is for agents that must be given one.
	assumedWindow = 128_000
)

// A Model is what an agent is told of one.
type Model struct {
	Name      string           // "" leaves the choice to the agent
	Format    translate.Format // its upstream's, which loses least if the agent speaks it too
	Window    int              // in tokens; 0 if unknown
	MaxOutput int              // likewise

	Images, Files, Reasoning, Search bool
}

// outputLimit is for agents that subtract it from the window to decide when to
// compact: their usual one would leave nothing of a small window.
func (m Model) outputLimit() int {
	return max(1, min(usualOutputLimit, cmp.Or(m.MaxOutput, usualOutputLimit), m.windowOrAssumed()/4))
}

func (m Model) windowOrAssumed() int { return cmp.Or(m.Window, assumedWindow) }

// A Proxy is what a program is pointed at.
type Proxy struct {
	URL, Key string   // without /v1, and the one-off key
	Secrets  []string // the keys that the program must not inherit

	Main   Model
	Small  Model             // for background calls; unnamed if that is left to Main
	Others []Model           // that the user can switch to
	Tiers  map[string]string // a model's name for some of Tiers
}

// small returns the model for background calls.
func (p *Proxy) small() Model {
	if p.Small.Name == "" {
		return p.Main
	}
	return p.Small
}

// models returns each model once, the main one first.
func (p *Proxy) models() []Model {
	var all []Model
	seen := map[string]bool{}
	for _, m := range append([]Model{p.Main, p.small()}, p.Others...) {
		if !seen[m.Name] {
			all, seen[m.Name] = append(all, m), true
		}
	}
	return all
}

func (p *Proxy) openAIURL() string { return p.URL + "/v1" }

// appendIf appends word if its condition holds.
func appendIf(words []string, word string, holds bool) []string {
	if holds {
		return append(words, word)
	}
	return words
}
