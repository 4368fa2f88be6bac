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

// MarshalText writes a level's name.
func (e Effort) MarshalText() ([]byte, error) { return []byte(e.String()), nil }

// UnmarshalText reads a level by name.
func (e *Effort) UnmarshalText(text []byte) error {
	var name Enum[efforts]
	err := name.UnmarshalText(text)
	*e = ParseEffort(string(name))
	return err
}

// Enum is a string that must be one of the words that W lists.
type Enum[W wordList] string

type wordList interface{ words() []string }

// UnmarshalText accepts only the listed words, in any letter case.
func (e *Enum[W]) UnmarshalText(text []byte) error {
	var list W
	word := strings.ToLower(string(text))
	if !slices.Contains(list.words(), word) {
		return fmt.Errorf("%q is not one of %q", text, list.words())
	}
	*e = Enum[W](word)
	return nil
}

// LimitField is the name of a chat server's output limit. When it is empty,
// translations use max_tokens and a chat client's own choice stands.
type LimitField = Enum[limitFields]

// The two names of the output limit.
const (
	MaxTokens           LimitField = "max_tokens"
	MaxCompletionTokens LimitField = "max_completion_tokens"
)

// Sampling says when a model takes temperature and its kin.
type Sampling = Enum[samplings]

// When sampling parameters are taken.
const (
	SamplingAlways           Sampling = "always"
	SamplingWithoutReasoning Sampling = "without_reasoning"
	SamplingNever            Sampling = "never"
)

// Prefill is how a server is told to continue the last assistant turn.
type Prefill = Enum[prefills]

// The ways to continue a turn.
const (
	PrefillNone     Prefill = "none"
	PrefillFormat   Prefill = "format" // only where the wire format itself has it
	PrefillImplicit Prefill = "implicit"
	PrefillPrefix   Prefill = "prefix"
	PrefillPartial  Prefill = "partial"
	PrefillContinue Prefill = "continue_final_message"
)

// Thinking is how a Messages server is asked to reason.
type Thinking = Enum[thinkings]

// The kinds of thinking.
const (
	ThinkingAdaptive Thinking = "adaptive"
	ThinkingBudget   Thinking = "budget"
)

// ReasoningControl is how a chat server is asked to reason.
type ReasoningControl = Enum[controls]

// The controls of chat servers.
const (
	ControlEffort       ReasoningControl = "reasoning_effort"
	ControlThinking     ReasoningControl = "thinking"
	ControlThinkingOnly ReasoningControl = "thinking_only" // with no level beside it
	ControlObject       ReasoningControl = "reasoning"
)

// ReasoningField is where a chat server takes its own reasoning back.
type ReasoningField = Enum[fields]

// The places for past reasoning in a chat message.
const (
	FieldNone             ReasoningField = "none"
	FieldReasoningContent ReasoningField = "reasoning_content"
	FieldReasoning        ReasoningField = "reasoning"
	FieldThinkingPart     ReasoningField = "thinking_part"
)

// Schemas is how much of JSON Schema a server understands.
type Schemas = Enum[schemaLevels]

// The forms of schemas, from the richest to the plainest.
const (
	SchemasAsGiven Schemas = "as_given"
	SchemasNormal  Schemas = "normal"  // no references, nulls, allOf, oneOf, const or tuples, and one type each
	SchemasMinimal Schemas = "minimal" // and every constraint is in a description
)

// The word lists.
type (
	efforts      struct{}
	limitFields  struct{}
	samplings    struct{}
	prefills     struct{}
	thinkings    struct{}
	controls     struct{}
	fields       struct{}
	schemaLevels struct{}
)

func (efforts) words() []string { return effortNames[1:] }

func (limitFields) words() []string { return list(MaxTokens, MaxCompletionTokens) }

func (samplings) words() []string {
	return list(SamplingAlways, SamplingWithoutReasoning, SamplingNever)
}

func (prefills) words() []string {
	return list(PrefillNone, PrefillFormat, PrefillImplicit, PrefillPrefix, PrefillPartial, PrefillContinue)
}

func (thinkings) words() []string { return list(ThinkingAdaptive, ThinkingBudget) }

func (controls) words() []string {
	return list(ControlEffort, ControlThinking, ControlThinkingOnly, ControlObject)
}

func (fields) words() []string {
	return list(FieldNone, FieldReasoningContent, FieldReasoning, FieldThinkingPart)
}

func (schemaLevels) words() []string { return list(SchemasAsGiven, SchemasNormal, SchemasMinimal) }

func list[T ~string](values ...T) (words []string) {
	for _, value := range values {
		words = append(words, string(value))
	}
	return words
}
