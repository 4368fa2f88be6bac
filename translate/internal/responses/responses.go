// Package responses reads and writes OpenAI Responses.
package responses

import (
	"github.com/triglot-proxy/triglot/translate/internal/codec"
	"github.com/triglot-proxy/triglot/translate/internal/event"
	"github.com/triglot-proxy/triglot/translate/internal/jsonbuf"
	"github.com/triglot-proxy/triglot/translate/internal/model"
	"github.com/triglot-proxy/triglot/translate/internal/openai"
	"github.com/triglot-proxy/triglot/translate/internal/pass"
	"github.com/triglot-proxy/triglot/translate/internal/wire"
	"github.com/triglot-proxy/triglot/translate/profile"
)

// Codec is the format.
var Codec = codec.Codec{
	Paths: codec.Paths{
		wire.Generate: "/responses", wire.CountTokens: "/responses/input_tokens", wire.Compact: "/responses/compact",
	},
	Client: &codec.Client{
		Rules: &ClientRules, ReadRequest: ReadRequest,
		Vocabulary: &vocabulary, AppendError: openai.AppendError,
		NewWriter: func() (model.ReplyWriter, pass.Editor) {
			w := new(Writer)
			return w, &editor{writer: w}
		},
		AppendCount: func(dst jsonbuf.Buf, tokens int) jsonbuf.Buf {
			return dst.Add(`{"object":"response.input_tokens","input_tokens":`).Int(tokens).Add("}")
		},
	},
	Upstream: &codec.Upstream{
		Tag: 'r', Rules: &UpstreamRules, AppendRequest: AppendRequest, CountField: "input_tokens",
		NewReader: func() event.Reader { return new(reader) },
	},
}

var callIDs = model.CallIDRules{MaxCallID: 64, UniqueCallIDs: true}

// ClientRules are the traits of the format's clients.
var ClientRules = model.ClientRules{
	CallIDRules: callIDs, HoldsReasoning: true,
	ReplyRules: model.ReplyRules{RepeatsText: true, FreeformCalls: true, WebSearch: true, Compactions: true},
}

// UpstreamRules are the traits of the format's servers.
var UpstreamRules = model.UpstreamRules{
	CallIDRules: callIDs,
	SettingRules: model.SettingRules{
		LimitField: "max_output_tokens", MinLimit: 16, MaxTemperature: 2, JSONMode: true, RichReplies: true,
	},
	ReasoningRules: model.ReasoningRules{MaxEffort: profile.EffortMax, SealedReasoning: true},
	ToolRules: model.ToolRules{
		MaxToolName: 64, FreeformTools: true, WebSearch: true, StrictSubset: true, ParsesArguments: true,
	},
	MediaRules: model.MediaRules{MediaInResults: true, RemoteFiles: true},
}

const (
	inputTokens  = "input_tokens"
	outputTokens = "output_tokens"

	includeReasoning = "reasoning.encrypted_content"
	includeLogprobs  = "message.output_text.logprobs"
	includeSources   = "web_search_call.action.sources"
)
