package fit

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"slices"
	"strconv"
	"strings"

	"github.com/zeebo/xxh3"

	"github.com/triglot-proxy/triglot/translate/internal/jsonbuf"
	"github.com/triglot-proxy/triglot/translate/internal/loss"
	"github.com/triglot-proxy/triglot/translate/internal/model"
	"github.com/triglot-proxy/triglot/translate/internal/schema"
	"github.com/triglot-proxy/triglot/translate/internal/wire"
	"github.com/triglot-proxy/triglot/translate/profile"
)

const (
	roomyLimit    = 32000
	maxIdentifier = 64
)

// outputLimit is the limit to send, or NoLimit. Needed says that one has to go.
func (f *Fitter) outputLimit(needed bool) int {
	r, ceiling := f.Request, f.Profile.MaxOutput
	limit := r.Limit
	switch {
	case r.Operation == wire.CountTokens || limit == model.NoLimit && !needed:
		return model.NoLimit
	case limit != model.NoLimit:
	case r.Thought.On() || f.Profile.Reasons:
		limit = cmp.Or(f.Profile.DefaultOutput, roomyLimit)
	default:
		limit = cmp.Or(f.Profile.DefaultOutput, f.Client.DefaultLimit, roomyLimit)
	}
	if ceiling > 0 {
		limit = min(limit, ceiling)
	}
	return limit
}

func (f *Fitter) limitField() string {
	if f.Upstream.VendorFields && f.Profile.LimitField != "" {
		return string(f.Profile.LimitField)
	}
	return f.Upstream.LimitField
}

func (f *Fitter) fitLimit() {
	p, asked := &f.prompt, f.Request.Limit
	p.Limit = f.outputLimit(f.RequireLimit || f.Upstream.NeedsLimit)
	switch {
	case p.Limit == model.NoLimit:
	case f.Profile.Omits(f.limitField()):
		if p.Limit = model.NoLimit; asked != model.NoLimit {
			f.drop(loss.Limit)
		}
	default:
		renamed := f.Profile.Dialect == "" && f.limitField() != f.Upstream.LimitField // as the server has asked
		if p.Limit = max(p.Limit, f.Upstream.MinLimit); asked != model.NoLimit && (p.Limit != asked || renamed) {
			f.change(loss.Limit)
		}
		p.Params = append(p.Params, model.Param{Name: jsonbuf.Encoded(f.limitField()), Raw: f.arena.KeepRaw(f.arena.Buf.Int(p.Limit))})
	}
}

func (f *Fitter) fitSettings() {
	r, p := f.Request, &f.prompt
	if p.Operation == wire.CountTokens {
		return
	}
	for _, use := range r.Notes.Used {
		if use.Name.Feature.Toward(f.Format) == loss.Copy {
			f.copyParam(use)
		}
	}
	f.fitStops()
	p.Logprobs = r.Logprobs
	p.User = f.optional(loss.User, f.identifier(r.User), !f.Profile.Omits(loss.User.NameIn(f.Format).Text))
	p.CacheKey = f.optional(loss.CacheKey, f.cacheKey(), f.takesOpenAIField("prompt_cache_key"))
	p.Verbosity = f.optional(loss.Verbosity, r.Verbosity,
		f.takesOpenAIField("verbosity") && !f.Profile.Omits("text.verbosity") && len(f.Profile.Efforts) > 0)
}

// optional returns value if the target takes it. Otherwise it is dropped,
// though silently if it was derived and the client never sent it.
func (f *Fitter) optional(rule *loss.Feature, value jsonbuf.Escaped, takes bool) jsonbuf.Escaped {
	if takes || value == "" {
		return value
	}
	if _, sent := f.Request.Notes.Find(rule); sent {
		f.drop(rule)
	}
	return ""
}

func (f *Fitter) takesOpenAIField(name string) bool {
	return (f.Profile.OpenAIFields || !f.Upstream.VendorFields) && !f.Profile.Omits(name)
}

// cacheKey is the client's, or for OpenAI one made from the conversation's
// opening, so that all its turns reach the same cache.
func (f *Fitter) cacheKey() jsonbuf.Escaped {
	if f.Request.CacheKey != "" || !f.Profile.OpenAIFields {
		return f.identifier(f.Request.CacheKey)
	}
	var hash uint64
	for i := range f.staged {
		if hash = xxh3.HashStringSeed(string(f.staged[i].Text), hash); !f.staged[i].Role.Instructs() {
			break
		}
	}
	return f.arena.Keep(f.arena.Buf.Add("triglot-").Hex(hash))
}

// identifier hashes rather than cuts: long ids tend to share their start.
func (f *Fitter) identifier(id jsonbuf.Escaped) jsonbuf.Escaped {
	if len(id) <= maxIdentifier {
		return id
	}
	sum := sha256.Sum256([]byte(id))
	return f.arena.Keep(hex.AppendEncode(f.arena.Buf, sum[:]))
}

func (f *Fitter) copyParam(use loss.Use) {
	rule := use.Name.Feature
	name := rule.NameIn(f.Format).Text
	if !f.takesParam(rule, name) {
		if !use.Neutral() {
			f.Report.Dropped.Add(use.Name.Text)
		}
		return
	}
	if rule == loss.Temperature {
		if value, _ := strconv.ParseFloat(string(use.Raw), 64); value > f.Upstream.MaxTemperature {
			use.Raw = jsonbuf.Raw(strconv.FormatFloat(f.Upstream.MaxTemperature, 'f', -1, 64))
			f.change(rule)
		}
	}
	f.prompt.Params = append(f.prompt.Params, model.Param{Name: jsonbuf.Encoded(cmp.Or(f.Profile.Rename[name], name)), Raw: use.Raw})
}

func (f *Fitter) takesParam(rule *loss.Feature, name string) bool {
	switch {
	case f.Profile.Omits(name), rule.OpenAI && !f.takesOpenAIField(name):
		return false
	case rule.Sampling && !f.takesSampling():
		return false
	case rule == loss.TopK:
		return f.Profile.TopK || f.Upstream.Budgets
	case rule == loss.TopP && f.Upstream.OneSamplingControl:
		_, both := f.Request.Notes.Find(loss.Temperature)
		return !both
	}
	return true
}

func (f *Fitter) takesSampling() bool {
	switch f.Profile.Sampling {
	case profile.SamplingNever:
		return false
	case profile.SamplingWithoutReasoning:
		return !f.reasons()
	}
	return !f.Upstream.Budgets || !f.prompt.Thought.On()
}

// fitStops sends the sequences that the upstream takes, and leaves the rest for
// the reply side to watch for.
func (f *Fitter) fitStops() {
	room := f.Upstream.MaxStops
	if f.Profile.Omits(loss.Stop.NameIn(f.Format).Text) {
		room = 0
	}
	for _, stop := range f.Request.Stops {
		if len(f.prompt.Stops) < room && !f.blank(stop) {
			f.prompt.Stops = append(f.prompt.Stops, stop)
			continue
		}
		f.Plan.Stops = append(f.Plan.Stops, strings.Clone(jsonbuf.Decoded(stop)))
		f.change(loss.Stop)
		if len(f.Plan.Stops) > maxWatchedStops || len(stop) > maxWatchedStopSize {
			f.refuse(f.label(loss.Stop), "is too much to watch for: at most 64 sequences of 1,024 bytes")
			return
		}
	}
}

const (
	maxWatchedStops    = 64
	maxWatchedStopSize = 1024
)

// fitOutput falls back from a schema to any JSON, and from that to an instruction.
func (f *Fitter) fitOutput() {
	out := f.Request.Output
	if out.Kind == model.OutputText || f.Plan.Summarize {
		return
	}
	canJSON := f.Profile.JSONWithTools || len(f.prompt.Tools) == 0
	if out.Kind == model.OutputSchema && f.Profile.JSONSchema && canJSON && (!f.narrows() || !schema.HasDictionary(out.Schema)) {
		f.fitOutputSchema(&out)
		f.prompt.Output = out
		return
	}
	if canJSON && f.Upstream.JSONMode {
		if f.prompt.Output.Kind = model.OutputJSON; out.Kind == model.OutputJSON {
			return
		}
	}
	var words jsonbuf.Escaped = wordsJSON
	if out.Kind == model.OutputSchema {
		words = f.arena.Keep(f.arena.Buf.Add(wordsJSON, wordsSchema).EscapeRaw(out.Schema.Raw()))
	}
	if out.Description != "" {
		f.drop(loss.OutputAbout)
	}
	f.instructFirst(words)
	f.change(loss.Output)
}

// instructFirst adds to the end of the opening instructions.
func (f *Fitter) instructFirst(words jsonbuf.Escaped) {
	at := countWhile(f.staged, func(b *model.Block) bool { return b.Role.Instructs() })
	f.staged = slices.Insert(f.staged, at, model.Block{Role: model.System, Text: words})
}
