package model

import (
	"slices"
	"strings"
)

// Stop is why a reply ended.
type Stop uint8

const (
	StopEnd Stop = iota
	StopToolUse
	StopSequence
	StopLength
	StopFiltered
)

// CutShort reports whether the model had more to say.
func (s Stop) CutShort() bool { return s >= StopLength }

// endings are the words by which servers say that a reply did not end well. Each has
// its own, and Gemini's leak through many gateways, so a part of a word is enough.
var endings = []struct {
	words  []string
	stop   Stop
	failed bool
}{
	{failed: true, words: []string{
		"error", "fail", "abort", "cancel", "malformed", "unexpected", "insufficient",
		"too_many", "function_call_filter",
	}},
	{stop: StopFiltered, words: []string{
		"filter", "safety", "sensitive", "prohibited", "recitation", "block", "spii",
		"guardrail", "refusal", "moderation",
	}},
	{stop: StopLength, words: []string{"length", "max_token", "max_output", "token_limit", "context_window"}},
}

// ReadStop reads any server's word for why a reply ended. Failed says that it gave up on the reply.
func ReadStop(reason string) (stop Stop, failed bool) {
	reason = strings.ToLower(reason)
	for _, ending := range endings {
		if slices.ContainsFunc(ending.words, func(word string) bool { return strings.Contains(reason, word) }) {
			return ending.stop, ending.failed
		}
	}
	return StopEnd, false
}
