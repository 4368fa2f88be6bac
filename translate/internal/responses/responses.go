// Package responses reads and writes OpenAI Responses.
package responses

import (
	"github.com/triglot-proxy/triglot/translate/internal/model"
	"github.com/triglot-proxy/triglot/translate/profile"
)

var callIDs = model.CallIDRules{MaxCallID: 64, UniqueCallIDs: true}

// ClientRules are the traits of the format's clients.
var ClientRules = model.ClientRules{
	CallIDRules: callIDs, HoldsReasoning: true, FreeformCalls: true, WebSearch: true, Compactions: true,
}

// UpstreamRules are the traits of the format's servers.
var UpstreamRules = model.UpstreamRules{
	CallIDRules:    callIDs,
	SettingRules:   model.SettingRules{LimitField: "max_output_tokens", MinLimit: 16, MaxTemperature: 2, JSONMode: true},
	ReasoningRules: model.ReasoningRules{MaxEffort: profile.EffortMax, SealedReasoning: true},
	ToolRules:      model.ToolRules{MaxToolName: 64, FreeformTools: true, WebSearch: true, StrictSubset: true},
	MediaRules:     model.MediaRules{MediaInResults: true, RemoteFiles: true},
}

const (
	inputTokens  = "input_tokens"
	outputTokens = "output_tokens"

	includeReasoning = "reasoning.encrypted_content"
	includeLogprobs  = "message.output_text.logprobs"
	includeSources   = "web_search_call.action.sources"
)
