package profile

import (
	"fmt"
	"slices"
	"strings"
)

// Effort is a level of reasoning. Levels are ordered, and the zero value is "not said".
type Effort uint8

// The levels of reasoning.
const (
	EffortNone Effort = iota + 1
	EffortMinimal
	EffortLow
	EffortMedium
	EffortHigh
	EffortXHigh
	EffortMax
)

var effortNames = []string{"", "none", "minimal", "low", "medium", "high", "xhigh", "max"}

// ParseEffort returns the level of that name, or zero.
func ParseEffort(name string) Effort { return Effort(max(0, slices.Index(effortNames, name))) }

func (e Effort) String() string { return effortNames[e] }

// UnmarshalText reads a level by name.
func (e *Effort) UnmarshalText(text []byte) error {
	var name string
	err := choose(&name, text, effortNames[1:]...)
	*e = ParseEffort(name)
	return err
}

// LimitField is the name of a chat server's output limit. When it is empty,
// translations use max_tokens and a chat client's own choice stands.
type LimitField string

// The two names of the output limit.
const (
	MaxTokens           LimitField = "max_tokens"
	MaxCompletionTokens LimitField = "max_completion_tokens"
)

// UnmarshalText accepts only the known values.
func (f *LimitField) UnmarshalText(text []byte) error {
	return choose(f, text, MaxTokens, MaxCompletionTokens)
}

// Sampling says when a model takes temperature and its kin.
type Sampling string

// When sampling parameters are taken.
const (
	SamplingAlways           Sampling = "always"
	SamplingWithoutReasoning Sampling = "without_reasoning"
	SamplingNever            Sampling = "never"
)

// UnmarshalText accepts only the known values.
func (s *Sampling) UnmarshalText(text []byte) error {
	return choose(s, text, SamplingAlways, SamplingWithoutReasoning, SamplingNever)
}

// Prefill is how a server is told to continue the last assistant turn.
type Prefill string

// The ways to continue a turn.
const (
	PrefillNone     Prefill = "none"
	PrefillFormat   Prefill = "format" // only where the wire format itself has it
	PrefillImplicit Prefill = "implicit"
	PrefillPrefix   Prefill = "prefix"
	PrefillPartial  Prefill = "partial"
	PrefillContinue Prefill = "continue_final_message"
)

// UnmarshalText accepts only the known values.
func (p *Prefill) UnmarshalText(text []byte) error {
	return choose(p, text, PrefillNone, PrefillFormat, PrefillImplicit, PrefillPrefix, PrefillPartial, PrefillContinue)
}

// Thinking is how a Messages server is asked to reason.
type Thinking string

// The kinds of thinking.
const (
	ThinkingAdaptive Thinking = "adaptive"
	ThinkingBudget   Thinking = "budget"
)

// UnmarshalText accepts only the known values.
func (t *Thinking) UnmarshalText(text []byte) error {
	return choose(t, text, ThinkingAdaptive, ThinkingBudget)
}

// ReasoningControl is how a chat server is asked to reason.
type ReasoningControl string

// The controls of chat servers.
const (
	ControlEffort   ReasoningControl = "reasoning_effort"
	ControlThinking ReasoningControl = "thinking"
	ControlObject   ReasoningControl = "reasoning"
)

// UnmarshalText accepts only the known values.
func (c *ReasoningControl) UnmarshalText(text []byte) error {
	return choose(c, text, ControlEffort, ControlThinking, ControlObject)
}

// ReasoningField is where a chat server takes its own reasoning back.
type ReasoningField string

// The places for past reasoning in a chat message.
const (
	FieldNone             ReasoningField = "none"
	FieldReasoningContent ReasoningField = "reasoning_content"
	FieldReasoning        ReasoningField = "reasoning"
	FieldThinkingPart     ReasoningField = "thinking_part"
)

// UnmarshalText accepts only the known values.
func (f *ReasoningField) UnmarshalText(text []byte) error {
	return choose(f, text, FieldNone, FieldReasoningContent, FieldReasoning, FieldThinkingPart)
}

func choose[T ~string](dst *T, text []byte, allowed ...T) error {
	value := T(strings.ToLower(string(text)))
	if !slices.Contains(allowed, value) {
		return fmt.Errorf("%q is not one of %q", text, allowed)
	}
	*dst = value
	return nil
}
