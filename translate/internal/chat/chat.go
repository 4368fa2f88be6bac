// Package chat reads and writes OpenAI Chat Completions, and its many dialects.
package chat

import (
	"github.com/triglot-proxy/triglot/translate/internal/model"
	"github.com/triglot-proxy/triglot/translate/profile"
)

// Rules are the format's traits.
var Rules = model.Rules{
	LimitField: "max_tokens", MinLimit: 1, DefaultLimit: 4096,
	MaxStops: 4, MaxTemperature: 2, MaxEffort: profile.EffortXHigh,
	Dialects: true, AsksForUsage: true,
	MaxCallID: 40, MaxToolName: 64, FreeformCalls: true, StrictSubset: true, JSONMode: true,
}

const (
	inputTokens  = "prompt_tokens"
	outputTokens = "completion_tokens"
)
