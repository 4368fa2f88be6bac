package heal

import (
	"cmp"
	"slices"
	"strings"

	"github.com/triglot-proxy/triglot/translate/internal/heal/concession"
	"github.com/triglot-proxy/triglot/translate/internal/heal/diagnose"
	"github.com/triglot-proxy/triglot/translate/internal/loss"
	"github.com/triglot-proxy/triglot/translate/internal/model"
	"github.com/triglot-proxy/triglot/translate/profile"
)

// A rung is some concessions that are tried together.
type rung struct {
	name        string
	role        role
	concessions []concession.Concession
	// overlapping: each of its concessions can have a request rebuilt, and so
	// hide the effect of the next.
	overlapping bool
}

type role uint8

const (
	// A major rung has a request of its own, as long as there are enough left.
	major role = iota
	// A minor rung has one only if one is to spare, and else joins the next.
	minor
	// A trial adds something that other servers refuse. It is tried only if a
	// request is to spare, and is not kept for the rungs above it.
	trial
)

func on(role role, name string, lists ...[]concession.Concession) rung {
	return rung{name: name, role: role, concessions: slices.Concat(lists...)}
}

func of(list ...concession.Concession) []concession.Concession { return list }

// ladder lists the ever plainer forms of a request. Within a rung the mildest
// comes first, since the last is the first to be taken back.
func ladder(t *Terms, conceded []concession.Concession) []rung {
	spelling := on(major, "spelling", of(
		concession.NoDeveloper, concession.NoLateSystem, concession.FunctionsOnly, concession.NormalSchemas,
		concession.TextResults, concession.PlainNames, concession.ShortCallIDs, concession.Alternation,
		concession.PlainContent,
	), nullsIn(t.Request))
	spelling.overlapping = true
	media := model.CountMedia(t.Request.Blocks)
	return []rung{
		spelling,
		on(minor, "stream", of(concession.Stream)),

		on(major, "hints", fieldsAt(loss.Hint, t), unknownFields(t), betaFlags(t.Betas), of(
			concession.NoCacheMarks, concession.LooseTools, concession.MinimalSchemas,
			concession.ShortDescriptions, concession.NoUnknownFields,
		)),
		on(minor, "usage", usage(t)),

		on(trial, "placeholders", of(concession.EmptyReasoning, concession.EmptySignatures)),
		on(major, "reasoning controls", of(concession.NoReasoningControls)),
		on(major, "past reasoning", of(concession.NoSealedReasoning, concession.NoReasoningText)),
		on(trial, "reasoning off", reasoningOff(t)),

		on(major, "controls", of(concession.OneSamplingControl), ceilings(65536, 32768, 16384, 8192, 4096), of(
			concession.NoNamedCall, concession.NoForcing, concession.NoOutputSchema, concession.NoJSONMode,
		), fieldsAt(loss.Control, t)),
		on(trial, "required fields", of(concession.NamedResults, concession.SomeSystemPrompt, concession.SomeLimit)),
		on(trial, "the limit's other name", otherLimitName(t)),
		lowestLimit(t),

		on(minor, "rare media", of(
			concession.CommonImages, concession.NoRemoteMedia, concession.NoAudio, concession.NoFiles,
		)),
		on(minor, "oldest media", of(concession.FewerMedia(media, 0))),
		on(major, "past media", of(
			concession.MostMedia(max(media.All/4, media.Latest)), concession.MostMedia(media.Latest),
		)),
		on(major, "latest media", latestMedia(t, media, conceded)),
		on(major, "abilities", of(
			concession.OneCallPerTurn, concession.NoSystemRole, concession.NoWebSearch, concession.NoImages,
		)),
		on(major, "tools", of(concession.PromptedTools)),
		on(trial, "whole reply", of(concession.WholeReply)),
	}
}

// latestMedia is only for a server that has taken earlier media, as far as the conversation shows.
func latestMedia(t *Terms, count model.MediaCount, conceded []concession.Concession) []concession.Concession {
	if count.All == count.Latest {
		return nil
	}
	return concession.WithoutLatestMedia(t.Request.Blocks, concession.Apply(t.Base, conceded...))
}

// nullsIn spells a turn of nothing but calls the other way than the client did:
// some servers refuse null as its content, and some "".
func nullsIn(r *model.Request) []concession.Concession {
	if slices.ContainsFunc(r.Blocks, func(b model.Block) bool {
		return b.Role == model.Assistant && b.Kind == model.Text && b.Text == ""
	}) {
		return nil
	}
	return of(concession.NoNulls)
}

// fieldsAt omits the fields of a stage, but not those whose value has to be kept.
func fieldsAt(stage loss.Stage, t *Terms) (list []concession.Concession) {
	for _, feature := range loss.Features() {
		use, used := t.Request.Notes.Find(feature)
		if feature.Stage != stage || used && !use.Expendable() {
			continue
		}
		for _, name := range feature.Names(t.Format) {
			list = append(list, concession.Omit(name.Text))
		}
	}
	return list
}

// mostNamed bounds how many of a client's own names become concessions of their own.
const mostNamed = 12

func unknownFields(t *Terms) (list []concession.Concession) {
	for _, path := range diagnose.OptionalFields(t.Format, t.Request.Root) {
		if t.Request.Source == t.Format && loss.FindPath(t.Format, path) == nil && len(list) < mostNamed {
			list = append(list, concession.Omit(path))
		}
	}
	return list
}

func betaFlags(flags []string) (list []concession.Concession) {
	for _, flag := range flags {
		if !strings.HasPrefix(flag, "oauth-") && len(list) < 2*mostNamed { // that one goes with the key
			list = append(list, concession.OmitBeta(flag))
		}
	}
	return list
}

// usage is what a balance is charged by, so there it goes only if the server names it.
func usage(t *Terms) []concession.Concession {
	if t.Metered {
		return nil
	}
	return of(concession.NoUsage)
}

// reasoningOff is for a model that reasons unasked, and then wants its past reasoning back.
func reasoningOff(t *Terms) []concession.Concession {
	r := t.Request
	reasons := t.Base.Reasons || r.Thought.On()
	if !reasons || !model.Has(r.Blocks, model.Call) && !r.Choice.Forced() {
		return nil
	}
	return of(concession.ReasoningOff)
}

func ceilings(tokens ...int) (list []concession.Concession) {
	for _, n := range tokens {
		list = append(list, concession.Ceiling(n))
	}
	return list
}

func otherLimitName(t *Terms) []concession.Concession {
	given := profile.LimitField(t.Request.LimitField.Key().Name())
	if cmp.Or(t.Base.LimitField, given) == profile.MaxCompletionTokens {
		return of(concession.OlderLimitName)
	}
	return of(concession.NewerLimitName)
}

func lowestLimit(t *Terms) rung {
	if t.permits(concession.NoLimit) {
		return on(minor, "no limit", of(concession.NoLimit))
	}
	return on(trial, "low limit", ceilings(2048, 1024))
}
