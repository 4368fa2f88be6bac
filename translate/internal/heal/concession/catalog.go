package concession

import (
	"cmp"
	"strings"

	"github.com/triglot-proxy/triglot/translate/internal/loss"
	"github.com/triglot-proxy/triglot/translate/internal/model"
	"github.com/triglot-proxy/triglot/translate/profile"
)

// Other spellings of the same request.
var (
	PlainContent = respell("plain content", func(p *profile.Profile) { p.PlainContent = true })
	NoNulls      = respell("no null content", func(p *profile.Profile) { p.NullContent = false })
	Nulls        = respell("null content", func(p *profile.Profile) { p.NullContent = true })
	ShortCallIDs = respell("short call ids", func(p *profile.Profile) { p.ShortCallIDs = true })
	PlainNames   = respell("plain tool names", func(p *profile.Profile) { p.PlainToolNames = true })
	TextResults  = respell("media after results", func(p *profile.Profile) { p.MediaInResults = false })
	NoSystemRole = respell("no system role", func(p *profile.Profile) { p.SystemRole = false })
	Alternation  = respell("strict alternation", func(p *profile.Profile) {
		p.UserAfterTool, p.UserAtEnds = false, true
	})
	NoDeveloper = respell("no developer role", func(p *profile.Profile) {
		p.DeveloperRole, p.Confirmed = false, p.Confirmed|profile.FactDeveloperRole
	})
	NoLateSystem = respell("no late system", func(p *profile.Profile) {
		p.LateSystem, p.Confirmed = false, p.Confirmed|profile.FactLateSystem
	})
	FunctionsOnly = respell("function tools only", func(p *profile.Profile) {
		p.AgentTools, p.Functions, p.Confirmed = false, false, p.Confirmed|profile.FactAgentTools
	})
	NormalSchemas = respell("normal schemas", func(p *profile.Profile) {
		if p.Schemas != profile.SchemasMinimal {
			p.Schemas = profile.SchemasNormal
		}
	})

	OneCallPerTurn    = respell("one call a turn", func(p *profile.Profile) { p.OneCallPerTurn = true })
	NamedResults      = respell("named results", func(p *profile.Profile) { p.NamedResults = true })
	ShortDescriptions = respell("short descriptions", func(p *profile.Profile) { p.ShortDescriptions = true })

	Stream     = respell("stream", func(p *profile.Profile) { p.StreamOnly, p.WholeOnly = true, false })
	WholeReply = respell("whole reply", func(p *profile.Profile) { p.StreamOnly, p.WholeOnly = false, true })

	OlderLimitName = respell("max_tokens", func(p *profile.Profile) { p.LimitField = profile.MaxTokens })
	NewerLimitName = respell("max_completion_tokens", func(p *profile.Profile) {
		p.LimitField = profile.MaxCompletionTokens
	})

	EmptyReasoning = respell("reasoning on every turn", func(p *profile.Profile) {
		p.ReasoningRequired = true
		if p.ReasoningField == profile.FieldNone {
			p.ReasoningField = profile.FieldReasoningContent
		}
	})
	BlankReasoning  = respell("a space for no reasoning", func(p *profile.Profile) { p.ReasoningFiller = " " })
	EmptySignatures = respell("signatures on every call", func(p *profile.Profile) { p.ThoughtSignatures = true })

	AdaptiveThinking = respell("adaptive thinking", func(p *profile.Profile) {
		p.Thinking, p.Confirmed = profile.ThinkingAdaptive, p.Confirmed|profile.FactThinking
	})
	BudgetThinking = respell("thinking by budget", func(p *profile.Profile) {
		p.Thinking, p.EffortWithBudget, p.Confirmed = profile.ThinkingBudget, false, p.Confirmed|profile.FactThinking
	})
)

// Hints.
var (
	NoUnknownFields  = giveUp("no unknown fields", func(p *profile.Profile) { p.PassThrough = false })
	NoCacheMarks     = giveUp("no cache marks", func(p *profile.Profile) { p.CacheMarks = false })
	SomeSystemPrompt = giveUp("some system prompt", func(p *profile.Profile) { p.NeedsSystem = true })
	SomeLimit        = giveUp("some output limit", func(p *profile.Profile) { p.NeedsLimit = true })
	NoUsage          = giveUp("no usage in streams", func(p *profile.Profile) { omit(p, "stream_options") })

	LooseTools     = giveUp("no strict tools", func(p *profile.Profile) { omitFeature(p, loss.Strict) }).about(tools)
	ClosedSchemas  = giveUp("closed schemas", func(p *profile.Profile) { p.NarrowSchemas = true })
	MinimalSchemas = giveUp("minimal schemas", func(p *profile.Profile) {
		p.Schemas = profile.SchemasMinimal
	}).about(tools)
)

// Reasoning.
var (
	NoReasoningControls = giveUp("no reasoning controls", func(p *profile.Profile) {
		p.Efforts, p.Confirmed = nil, p.Confirmed|profile.FactEfforts
	}).about(thought)
	NoEffortField = giveUp("no level beside thinking", func(p *profile.Profile) { omit(p, "output_config.effort") })
	ThinkingAlone = giveUp("thinking with no level", func(p *profile.Profile) {
		if p.ReasoningControl == profile.ControlThinking {
			p.ReasoningControl = profile.ControlThinkingOnly
		}
	})
	NoReasoningWithTools = giveUp("no reasoning beside tools", func(p *profile.Profile) {
		p.ToolsWithReasoning, p.Reasons, p.Confirmed = false, true, p.Confirmed|profile.FactEfforts
	})
	ReasoningOff = giveUp("reasoning off", func(p *profile.Profile) {
		p.Efforts, p.ReasoningOff = []profile.Effort{profile.EffortNone}, true
	}).about(first(model.Call))
	NoSealedReasoning = giveUp("no sealed reasoning", func(p *profile.Profile) {
		p.ReplayReasoning = false
	}).about(first(model.Reasoning))
	NoReasoningText = giveUp("no past reasoning text", func(p *profile.Profile) {
		p.ReasoningField, p.ReasoningRequired = profile.FieldNone, false
		omitFeature(p, loss.Reasoning)
	})
)

// Controls.
var (
	OneSamplingControl = giveUp("no top_p beside temperature", func(p *profile.Profile) { p.OneSamplingControl = true })
	NoLimit            = giveUp("no output limit", func(p *profile.Profile) { omitFeature(p, loss.Limit) })

	NoNamedCall = giveUp("no named call", func(p *profile.Profile) { p.NamedToolChoice = false })
	NoForcing   = giveUp("no forced call", func(p *profile.Profile) {
		p.ForcedTools, p.Confirmed = false, p.Confirmed|profile.FactForcing
	})
	NoForcingWhileReasoning = giveUp("no forced call while reasoning", func(p *profile.Profile) {
		p.ForcedWithReasoning, p.Confirmed = false, p.Confirmed|profile.FactForcing
	})

	NoJSONWithTools = giveUp("no JSON output beside tools", func(p *profile.Profile) { p.JSONWithTools = false })
	NoOutputSchema  = giveUp("no output schema", func(p *profile.Profile) { p.JSONSchema = false }).about(output)
	NoJSONMode      = giveUp("no JSON mode", func(p *profile.Profile) { p.JSONMode = false }).about(output)
)

// Abilities.
var (
	NoRemoteMedia = giveUp("no media by URL", func(p *profile.Profile) { p.RemoteMedia = false }).about(remoteMedia)
	NoImages      = giveUp("no images", func(p *profile.Profile) { p.Images = false }).about(first(model.Image))
	NoFiles       = giveUp("no files", func(p *profile.Profile) { p.Files = false }).about(first(model.File))
	NoAudio       = giveUp("no audio", func(p *profile.Profile) { p.Audio = false }).about(first(model.Audio))
	CommonImages  = giveUp("only PNG and JPEG", func(p *profile.Profile) {
		p.ImageTypes = []string{"image/png", "image/jpeg"}
	})

	NoWebSearch   = giveUp("no web search", func(p *profile.Profile) { p.WebSearch = false })
	PromptedTools = giveUp("tools in the prompt", func(p *profile.Profile) { p.Tools = false }).about(tools)
)

// The kinds that take a field or a number.
var (
	omitting = &kind{name: "without", apply: func(p *profile.Profile, c Concession) { omit(p, c.field) }}
	noBeta   = &kind{name: "without the beta flag", apply: func(p *profile.Profile, c Concession) {
		p.OmitBetas = append(p.OmitBetas, c.field)
	}}
	ceiling = &kind{name: "an output limit of at most", apply: func(p *profile.Profile, c Concession) {
		p.MaxOutput = min(cmp.Or(p.MaxOutput, c.number), c.number)
	}}
	// A count that is guessed may stand for a limit on bytes, or for one bad piece.
	mostMedia  = &kind{name: "a media limit of", subject: firstMedia, local: true, apply: limitMedia}
	mediaLimit = &kind{name: "a stated media limit of", subject: firstMedia, apply: limitMedia}
	noPiece    = &kind{name: "without one piece of media", apply: func(p *profile.Profile, c Concession) {
		p.RefusedMedia = append(p.RefusedMedia, c.hash)
	}}
	levels = &kind{name: "only the levels in the set", apply: func(p *profile.Profile, c Concession) {
		p.Efforts, p.Confirmed = nil, p.Confirmed|profile.FactEfforts
		for e := profile.EffortNone; e <= profile.EffortMax; e++ {
			if c.number&(1<<e) != 0 {
				p.Efforts = append(p.Efforts, e)
			}
		}
	}}
)

func limitMedia(p *profile.Profile, c Concession) {
	p.MaxMedia = min(cmp.Or(p.MaxMedia, c.number), c.number)
}

// Omit leaves out a top-level field, or with a dot in its path, a member of one.
func Omit(path string) Concession { return Concession{kind: omitting, field: strings.Clone(path)} }

// OmitBeta leaves out one of the client's beta flags.
func OmitBeta(flag string) Concession { return Concession{kind: noBeta, field: strings.Clone(flag)} }

// Ceiling lowers any higher output limit.
func Ceiling(tokens int) Concession { return Concession{kind: ceiling, number: tokens} }

// MostMedia keeps that many pieces of media, and at least one. The oldest go.
func MostMedia(count int) Concession { return Concession{kind: mostMedia, number: max(1, count)} }

// MediaLimit is MostMedia for a count that the server has stated.
func MediaLimit(count int) Concession { return Concession{kind: mediaLimit, number: count} }

// FewerMedia is the next step down from a limit on media, which is zero if there is none yet. The first
// step is small, since a conversation that grows passes a limit by little. The latest turn's media go last.
func FewerMedia(count model.MediaCount, limit int) Concession {
	sent, next := count.All, count.All*3/4
	if 0 < limit && limit < count.All {
		sent, next = limit, limit/4
	}
	if count.Latest < sent {
		next = max(next, count.Latest)
	}
	return MostMedia(next)
}

// WithoutPiece leaves out one image or file, wherever it appears.
func WithoutPiece(media *model.Block) Concession {
	return Concession{kind: noPiece, hash: media.MediaHash()}
}

// WithoutLatestMedia leaves out each piece of the latest turn. One bad piece is nearly always new when it is
// first refused, and must not cost its conversation all the others. It returns nothing if the pieces are
// many, or if the server has refused so many others that it may well take none.
func WithoutLatestMedia(history []model.Block, p *profile.Profile) (list []Concession) {
	const mostPieces, mostRefused = 4, 2
	count := model.CountMedia(history)
	if count.Latest > mostPieces || len(p.RefusedMedia) >= mostRefused {
		return nil
	}
	earlier := count.All - count.Latest
	for media := range model.EachMedia(history) {
		if earlier <= 0 {
			list = append(list, WithoutPiece(media))
		}
		earlier--
	}
	return list
}

// Levels uses only these levels of reasoning.
func Levels(efforts []profile.Effort) Concession {
	c := Concession{kind: levels}
	for _, e := range efforts {
		c.number |= 1 << e
	}
	return c
}
