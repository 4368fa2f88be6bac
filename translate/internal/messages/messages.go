// Package messages reads and writes Anthropic Messages.
package messages

import (
	"math"

	"github.com/triglot-proxy/triglot/translate/internal/codec"
	"github.com/triglot-proxy/triglot/translate/internal/event"
	"github.com/triglot-proxy/triglot/translate/internal/jsonbuf"
	"github.com/triglot-proxy/triglot/translate/internal/model"
	"github.com/triglot-proxy/triglot/translate/internal/pass"
	"github.com/triglot-proxy/triglot/translate/internal/wire"
	"github.com/triglot-proxy/triglot/translate/profile"
)

// Codec is the format.
var Codec = codec.Codec{
	Paths: codec.Paths{wire.Generate: "/messages", wire.CountTokens: "/messages/count_tokens"},
	Client: &codec.Client{
		Rules: &ClientRules, ReadRequest: ReadRequest,
		Vocabulary: &vocabulary, AppendError: AppendError,
		NewWriter: func() (model.ReplyWriter, pass.Editor) {
			w := new(Writer)
			return w, &editor{writer: w}
		},
		AppendCount: func(dst jsonbuf.Buf, tokens int) jsonbuf.Buf {
			return dst.Add(`{"input_tokens":`).Int(tokens).Add("}")
		},
	},
	Upstream: &codec.Upstream{
		Tag: 'm', Rules: &UpstreamRules, AppendRequest: AppendRequest, CountField: "input_tokens",
		NewReader: func() event.Reader { return new(reader) },
	},
}

var callIDs = model.CallIDRules{MaxCallID: math.MaxInt, PlainCallIDs: true, UniqueCallIDs: true}

// ClientRules are the traits of the format's clients.
var ClientRules = model.ClientRules{
	CallIDRules: callIDs, ReplyRules: model.ReplyRules{ObjectArguments: true, WebSearch: true},
	Prefills: true, HoldsReasoning: true,
}

// UpstreamRules are the traits of the format's servers.
var UpstreamRules = model.UpstreamRules{
	CallIDRules: callIDs,
	SettingRules: model.SettingRules{
		LimitField: "max_tokens", MinLimit: 1, NeedsLimit: true, MaxStops: math.MaxInt,
		MaxTemperature: 1, OneSamplingControl: true, TopK: true, CacheMarks: true,
	},
	ReasoningRules: model.ReasoningRules{
		MaxEffort: profile.EffortMax, Budgets: true, DefaultEffort: true, BarsSampling: true,
		EffortField: "output_config.effort", SealedReasoning: true, UnsignedReasoning: true,
	},
	ToolRules: model.ToolRules{MaxToolName: 128, WebSearch: true, PlainRoots: true, ErrorResults: true},
	TurnRules: model.TurnRules{StrictTurns: true, SystemField: true, Prefills: true},
	MediaRules: model.MediaRules{
		MediaInResults: true, RemoteFiles: true, OnlyPDFs: true,
		ImageTypes: []string{"image/jpeg", "image/png", "image/gif", "image/webp"},
	},
}

// standIn fills a field that only Anthropic can really fill. A history that
// holds one cannot go to Anthropic as it is.
const standIn = model.EnvelopeMark + "none"
