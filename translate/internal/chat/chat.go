// Package chat reads and writes OpenAI Chat Completions, and its many dialects.
package chat

import (
	"github.com/triglot-proxy/triglot/translate/internal/model"
	"github.com/triglot-proxy/triglot/translate/profile"
)

var callIDs = model.CallIDRules{MaxCallID: 40, VendorCallIDMax: true}

// ClientRules are the traits of the format's clients.
var ClientRules = model.ClientRules{CallIDRules: callIDs, DefaultLimit: 4096, FreeformCalls: true}

// UpstreamRules are the traits of the format's servers.
var UpstreamRules = model.UpstreamRules{
	CallIDRules: callIDs,
	SettingRules: model.SettingRules{
		LimitField: "max_tokens", LimitFieldVaries: true, MinLimit: 1, MaxStops: 4, MaxTemperature: 2,
		VendorFields: true, AsksForUsage: true, JSONMode: true,
	},
	ReasoningRules: model.ReasoningRules{MaxEffort: profile.EffortXHigh, MayBarTools: true, CallsNeedReasons: true},
	ToolRules:      model.ToolRules{MaxToolName: 64, StrictSubset: true, ParsesArguments: true},
	TurnRules:      model.TurnRules{PrefillFlags: true},
}

const (
	inputTokens  = "prompt_tokens"
	outputTokens = "completion_tokens"
)
