// Package chat reads and writes OpenAI Chat Completions, and its many dialects.
package chat

import (
	"github.com/triglot-proxy/triglot/translate/internal/codec"
	"github.com/triglot-proxy/triglot/translate/internal/event"
	"github.com/triglot-proxy/triglot/translate/internal/model"
	"github.com/triglot-proxy/triglot/translate/internal/openai"
	"github.com/triglot-proxy/triglot/translate/internal/pass"
	"github.com/triglot-proxy/triglot/translate/internal/wire"
	"github.com/triglot-proxy/triglot/translate/profile"
)

// Codec is the format.
var Codec = codec.Codec{
	Paths: codec.Paths{wire.Generate: "/chat/completions"},
	Client: &codec.Client{
		Rules: &ClientRules, ReadRequest: ReadRequest,
		Vocabulary: &vocabulary, AppendError: openai.AppendError,
		NewWriter: func() (model.ReplyWriter, pass.Editor) {
			w := new(Writer)
			return w, &editor{writer: w}
		},
	},
	Upstream: &codec.Upstream{
		Tag: 'c', Rules: &UpstreamRules, AppendRequest: AppendRequest,
		NewReader: func() event.Reader { return new(reader) },
	},
}

var callIDs = model.CallIDRules{MaxCallID: 40, VendorCallIDMax: true}

// ClientRules are the traits of the format's clients.
var ClientRules = model.ClientRules{
	CallIDRules: callIDs, ReplyRules: model.ReplyRules{ReadsThinkTags: true, FreeformCalls: true}, DefaultLimit: 4096,
	MayPrefill: true,
}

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
