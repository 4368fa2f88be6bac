// Package messages reads and writes Anthropic Messages.
package messages

import (
	"math"

	"github.com/triglot-proxy/triglot/translate/internal/model"
	"github.com/triglot-proxy/triglot/translate/profile"
)

var callIDs = model.CallIDRules{MaxCallID: math.MaxInt, PlainCallIDs: true, UniqueCallIDs: true}

// ClientRules are the traits of the format's clients.
var ClientRules = model.ClientRules{CallIDRules: callIDs, Prefills: true, HoldsReasoning: true, WebSearch: true}

// UpstreamRules are the traits of the format's servers.
var UpstreamRules = model.UpstreamRules{
	CallIDRules: callIDs,
	SettingRules: model.SettingRules{
		LimitField: "max_tokens", MinLimit: 1, NeedsLimit: true, MaxStops: math.MaxInt,
		MaxTemperature: 1, OneSamplingControl: true, TopK: true, CacheMarks: true,
	},
	ReasoningRules: model.ReasoningRules{
		MaxEffort: profile.EffortMax, Budgets: true, DefaultEffort: true, BarsSampling: true,
		SealedReasoning: true, UnsignedReasoning: true,
	},
	ToolRules: model.ToolRules{MaxToolName: 128, WebSearch: true, PlainRoots: true, ErrorResults: true},
	TurnRules: model.TurnRules{StrictTurns: true, Prefills: true},
	MediaRules: model.MediaRules{
		MediaInResults: true, RemoteFiles: true, OnlyPDFs: true,
		ImageTypes: []string{"image/jpeg", "image/png", "image/gif", "image/webp"},
	},
}

// standIn fills a field that only Anthropic can really fill. A history that
// holds one cannot go to Anthropic as it is.
const standIn = model.EnvelopeMark + "none"
