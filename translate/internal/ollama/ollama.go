// Package ollama writes requests for Ollama's own API, and reads its replies.
//
// Ollama speaks Chat Completions too, but there it cuts a long prompt without a
// word. Only this API can choose the context window, and have an overflow refused.
package ollama

import (
	"github.com/triglot-proxy/triglot/translate/internal/codec"
	"github.com/triglot-proxy/triglot/translate/internal/event"
	"github.com/triglot-proxy/triglot/translate/internal/model"
	"github.com/triglot-proxy/triglot/translate/internal/wire"
	"github.com/triglot-proxy/triglot/translate/profile"
)

// Codec is the format. It has no clients.
var Codec = codec.Codec{
	Paths: codec.Paths{wire.Generate: "/api/chat"},
	Upstream: &codec.Upstream{
		Tag: 'o', Rules: &rules, AppendRequest: appendRequest, JSONLines: true, MoveOverride: moveOverride,
		NewReader: func() event.Reader { return new(reader) },
	},
}

const unlimited = 1 << 20

var rules = model.UpstreamRules{
	CallIDRules: model.CallIDRules{MaxCallID: unlimited},
	SettingRules: model.SettingRules{
		LimitField: "num_predict", MinLimit: 1, MaxStops: unlimited, MaxTemperature: unlimited,
		TopK: true, VendorFields: true, JSONMode: true,
	},
	ReasoningRules: model.ReasoningRules{MaxEffort: profile.EffortMax, DefaultEffort: true},
	ToolRules:      model.ToolRules{MaxToolName: 64, ParsesArguments: true, NoToolChoice: true},
	TurnRules:      model.TurnRules{Prefills: true},
	MediaRules:     model.MediaRules{ImagesOnly: true},
}
