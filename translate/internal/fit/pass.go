package fit

import (
	"strconv"
	"strings"

	"github.com/tidwall/sjson"

	"github.com/triglot-proxy/triglot/translate/internal/jsonbuf"
	"github.com/triglot-proxy/triglot/translate/internal/loss"
	"github.com/triglot-proxy/triglot/translate/internal/model"
	"github.com/triglot-proxy/triglot/translate/internal/wire"
	"github.com/triglot-proxy/triglot/translate/profile"
)

// Passed is what Pass did to a request.
type Passed struct {
	Limit      int
	AskedUsage bool // the client did not ask for the usage chunk, but we did
}

// Pass appends the client's own body, edited only where it has to be.
func (f *Fitter) Pass(dst jsonbuf.Buf) (jsonbuf.Buf, Passed) {
	r, root := f.Request, f.Request.Root
	if f.Model != r.Model {
		f.patch.SetText(root, "model", f.Model)
	}
	passed := Passed{Limit: f.passLimit(), AskedUsage: f.passStream()}
	f.passParams()
	f.passReasoning()
	if f.Profile.ChecksSignatures {
		// Open models write "\n\n" between reasoning and a call, and Anthropic refuses it as history.
		for _, element := range r.Blank {
			f.patch.RemoveElement(element)
			f.change(loss.History)
		}
	}
	if f.Profile.Known() && !f.Profile.DeveloperRole {
		for _, role := range r.DeveloperRoles {
			f.patch.Replace(role, `"system"`)
			f.change(loss.LateSystem)
		}
	}
	return f.patch.Apply(dst, root), passed
}

func (f *Fitter) passLimit() int {
	r := f.Request
	limit := f.outputLimit(f.RequireLimit && r.Operation == wire.Generate)
	if limit == model.NoLimit || f.Profile.Omits(f.limitField()) {
		return model.NoLimit
	}
	field := f.limitField()
	if r.LimitField.Given() && f.Profile.LimitField == "" {
		field = r.LimitField.Key().Name()
	}
	if limit == r.Limit && field == r.LimitField.Key().Name() {
		return limit
	}
	for _, name := range loss.Limit.Names(f.Format) {
		if other := r.Root.Get(name.Text); name.Text != field && other.Kind() != 0 {
			f.patch.RemoveMember(other)
		}
	}
	f.patch.Set(r.Root, field, jsonbuf.Raw(strconv.Itoa(limit)))
	if r.Limit != model.NoLimit {
		f.change(loss.Limit)
	}
	return limit
}

func (f *Fitter) passStream() (askedUsage bool) {
	r := f.Request
	if r.Operation != wire.Generate || !r.Stream && !f.Profile.StreamOnly {
		return false
	}
	if !r.Stream {
		f.patch.Set(r.Root, "stream", "true")
	}
	if !f.Upstream.AsksForUsage || r.IncludeUsage || !f.Profile.AsksForUsage() {
		return false
	}
	options := `{"include_usage":true}`
	if given := r.Root.Get("stream_options"); !given.Empty() {
		options, _ = sjson.SetRaw(string(given.Raw()), "include_usage", "true") // fails only on a bad path
	}
	f.patch.Set(r.Root, "stream_options", jsonbuf.Raw(options))
	return true
}

// passParams takes out what the profile says that the server refuses.
func (f *Fitter) passParams() {
	r, p := f.Request, f.Profile
	f.prompt.Thought = r.Thought
	for _, path := range p.Omit {
		parent, name := r.Root, path
		if outer, inner, nested := strings.Cut(path, "."); nested {
			parent, name = parent.Get(outer), inner
		}
		if v := parent.Get(name); v.Kind() != 0 {
			f.patch.RemoveMember(v)
			if known := loss.Find(f.Format, "", path); !v.Empty() && (known == nil || !(loss.Use{Name: known, Raw: v.Raw()}).Neutral()) {
				f.Report.Dropped.Add(loss.Label("", path))
			}
		}
	}
	if v := r.Root.Get("stream_options"); !p.StreamUsage && f.Upstream.AsksForUsage && v.Kind() != 0 {
		f.patch.RemoveMember(v)
	}
	if !p.Known() {
		return
	}
	for _, use := range r.Notes.Used {
		name := use.Name.Text
		if use.Name.Feature.Sampling && p.Sampling != profile.SamplingAlways && !f.takesSampling() {
			if f.patch.RemoveMember(r.Root.Get(name)); !use.Neutral() {
				f.Report.Dropped.Add(name)
			}
		} else if renamed := p.Rename[name]; renamed != "" && !p.Omits(name) && r.Root.Get(name).Given() && !r.Root.Get(renamed).Given() {
			f.patch.ReplaceText(r.Root.Get(name).Key(), jsonbuf.Encoded(renamed))
		}
	}
}

// passReasoning takes out reasoning that came from another upstream.
func (f *Fitter) passReasoning() {
	r := f.Request
	foreign := r.Wrapped
	if f.Profile.ChecksSignatures {
		foreign = append(foreign, r.Unsigned...)
	}
	for _, element := range foreign {
		f.patch.RemoveElement(element)
		f.drop(loss.Reasoning)
	}
	if thinking := r.Root.Get("thinking"); len(foreign) > 0 && r.Thought.Budget > 0 && f.loopLacksReasoning(r.Blocks) {
		f.patch.RemoveMember(thinking)
		f.drop(loss.Effort)
	}
	if f.cachesReasoning() {
		f.hashHistory(func(int, [16]byte) {})
	}
}
