package diagnose

import (
	"slices"
	"strings"

	"github.com/triglot-proxy/triglot/translate/internal/heal/concession"
	"github.com/triglot-proxy/triglot/translate/profile"
)

var (
	staleReasoning = pattern(`invalid_encrypted_content`, `encrypted.content.*could not be`, `not decrypt`,
		`invalid .?signature.? in .?thinking`, `(corrupt\w*|invalid) thought.signature`, `signature is not valid`,
		`of type 'reasoning' was provided without`, `thinking.*blocks.*cannot be modified`, `bound to a different`,
		`item with id .rs_`)
	missing = pattern(`\bmissing\b`, `passed back`, `must start with a thinking`, `expected .thinking`)
)

func readPastReasoning(r *reading) {
	switch {
	case r.match(staleReasoning):
		if r.Reasoned {
			r.suggest(Once, concession.NoSealedReasoning)
		}
	case r.match(missing) && r.names("thought_signature", "thought signature"):
		r.suggest(Always, concession.EmptySignatures)
	case r.match(missing) && r.names("reasoning_content", "thinking"):
		r.suggest(Always, concession.EmptyReasoning, concession.BlankReasoning)
		r.suggest(Guess, concession.ReasoningOff)
	case r.names("reasoning_content"):
		r.suggest(r.scope(), concession.NoReasoningText)
	}
}

var (
	controlWord = pattern(`effort`, `\bthink(ing)?\b`, `\breasoning\b`)
	// notTheControl are words about something else that has to do with reasoning.
	notTheControl = pattern(`\bsummar(y|ies)\b`, `\bdisplay\b`, `reasoning\.context`, `\btool_choice\b`, `signature`,
		`encrypted`, `\b(messages|input)[.\[]\d`, `enable_thinking`, `passed back`)
	cannotStop = pattern(`mandatory`, `(cannot|can't) be (disabled|turned off)`, `only works in thinking`,
		`\bdisabled\b`)
	bothWord = pattern(`\bboth\b`, `only one of`, `mutually exclusive`, `together`, `greedy`)
)

func readReasoningControls(r *reading) {
	switch {
	case !r.match(controlWord) || r.match(notTheControl):
	case r.Rules.Budgets && strings.Contains(r.text, "thinking.type.enabled"):
		r.suggest(Always, concession.AdaptiveThinking)
	case r.Rules.Budgets && r.names("adaptive") && !strings.Contains(r.text, "thinking.type.disabled"):
		r.suggest(Always, concession.BudgetThinking)
		r.suggest(Guess, concession.AdaptiveThinking) // if that is what it asks for
	case strings.Contains(r.text, "tools with reasoning"):
		r.suggest(Always, concession.NoReasoningWithTools)
	case r.match(bothWord):
		r.suggest(Always, concession.ThinkingAlone)
	case r.Rules.EffortField != "" && r.names("effort") && !r.names(r.Effort.String()):
		r.suggest(r.scope(), concession.NoEffortField)
	case r.names("temperature", "top_p", "top_k"): // they are what thinking rules out
	default:
		readLevel(r)
	}
}

// readLevel gives up one level if the message is about that level, and otherwise the control itself.
func readLevel(r *reading) {
	listed := listedLevels(r)
	aboutLevel := r.Effort != 0 && (r.names(r.Effort.String()) || r.Effort == profile.EffortNone && r.match(cannotStop))
	offers := len(listed) > 0 && slices.Max(listed) > profile.EffortNone
	firstLevel := r.Effort != 0 && r.Profile.Confirmed&profile.FactEfforts == 0 // a second one is not worth a try
	switch {
	case firstLevel && offers:
		r.suggest(Always, concession.Levels(listed))
	case firstLevel && aboutLevel:
		refused := func(e profile.Effort) bool { return e == r.Effort }
		r.suggest(Always, concession.Levels(slices.DeleteFunc(slices.Clone(r.Profile.Efforts), refused)))
	case len(listed) > 0 || aboutLevel:
		r.suggest(Always, concession.NoReasoningControls)
	default:
		r.suggest(r.scope(), concession.NoReasoningControls)
	}
	r.suggest(Guess, concession.NoReasoningControls)
}

// listedLevels are those that a message offers in place of the one that was sent.
func listedLevels(r *reading) (listed []profile.Effort) {
	for e := profile.EffortNone; e <= profile.EffortMax; e++ {
		if e != r.Effort && hasWord(r.whole, e.String()) {
			listed = append(listed, e)
		}
	}
	return listed
}
