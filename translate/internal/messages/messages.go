// Package messages reads and writes Anthropic Messages.
package messages

import (
	"math"

	"github.com/triglot-proxy/triglot/translate/internal/model"
	"github.com/triglot-proxy/triglot/translate/profile"
)

// Rules are the format's traits.
var Rules = model.Rules{
	LimitField: "max_tokens", MinLimit: 1, NeedsLimit: true,
	MaxStops: math.MaxInt, MaxTemperature: 1, OneSamplingControl: true,
	MaxEffort: profile.EffortMax, ThinkingBlocks: true, HoldsReasoning: true,
	MaxCallID: math.MaxInt, PlainCallIDs: true, UniqueCallIDs: true, MaxToolName: 128, WebSearch: true, PlainRoots: true,
	StrictTurns: true, Prefills: true, ErrorResults: true, CacheMarks: true,
	MediaInResults: true, RemoteFiles: true, OnlyPDFs: true,
	ImageTypes: []string{"image/jpeg", "image/png", "image/gif", "image/webp"},
}

// standIn fills a field that only Anthropic can really fill. A history that
// holds one cannot go to Anthropic as it is.
const standIn = model.EnvelopeMark + "none"
