// Package responses reads and writes OpenAI Responses.
package responses

import (
	"github.com/triglot-proxy/triglot/translate/internal/model"
	"github.com/triglot-proxy/triglot/translate/profile"
)

// Rules are the format's traits.
var Rules = model.Rules{
	LimitField: "max_output_tokens", MinLimit: 16,
	MaxTemperature: 2, MaxEffort: profile.EffortMax, HoldsReasoning: true,
	MaxCallID: 64, UniqueCallIDs: true, MaxToolName: 64, FreeformTools: true, FreeformCalls: true, WebSearch: true,
	StrictSubset: true, JSONMode: true, MediaInResults: true, RemoteFiles: true, Compactions: true,
}

const (
	inputTokens  = "input_tokens"
	outputTokens = "output_tokens"

	includeReasoning = "reasoning.encrypted_content"
	includeLogprobs  = "message.output_text.logprobs"
	includeSources   = "web_search_call.action.sources"
)
