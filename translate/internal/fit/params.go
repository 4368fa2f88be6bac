package fit

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/triglot-proxy/triglot/translate/internal/jsonbuf"
	"github.com/triglot-proxy/triglot/translate/internal/loss"
	"github.com/triglot-proxy/triglot/translate/internal/model"
	"github.com/triglot-proxy/triglot/translate/internal/outline"
	"github.com/triglot-proxy/triglot/translate/internal/wire"
	"github.com/triglot-proxy/triglot/translate/profile"
)

func takesVendorFields(d *draft) bool {
	return d.Profile.OpenAIFields || !d.Upstream.VendorFields || d.staysNative()
}

func lacksSampling(d *draft) bool {
	when := d.Profile.Sampling
	lacks := when == profile.SamplingNever || when == profile.SamplingWithoutReasoning && reasons(d)
	return lacks && d.believes(profile.FactSampling)
}

// serverRefuses reports whether the profile rules out a parameter.
func serverRefuses(d *draft, feature *loss.Feature, name string) bool {
	return d.Profile.Omits(name) || feature.Sampling && lacksSampling(d) ||
		feature == loss.TopP && d.Profile.OneSamplingControl && d.uses(loss.Temperature)
}

// formatTakes reports whether a parameter is safe on any server of the format.
func formatTakes(d *draft, feature *loss.Feature) bool {
	switch rules := d.Upstream; {
	case feature.OpenAI:
		return takesVendorFields(d)
	case feature.Sampling && rules.BarsSampling && d.prompt.Thought.On():
		return false
	case feature == loss.TopK:
		return rules.TopK || d.Profile.TopK || d.staysNative()
	case feature == loss.TopP && rules.OneSamplingControl:
		return !d.uses(loss.Temperature)
	}
	return true
}

// copyParams sends the values that go as they came.
func copyParams(d *draft) {
	r, counting := d.Request, d.prompt.Operation == wire.CountTokens
	d.prompt.Logprobs = r.Logprobs && !counting
	for _, use := range r.Notes.Used {
		switch feature := use.Name.Feature; {
		case counting && !feature.Own:
		case d.verdict(feature) == loss.Copy:
			copyParam(d, use)
		case feature.Stage == loss.Hint && r.Source == d.Format && d.Profile.Omits(use.Name.Text):
			reportDropped(d, use)
		}
	}
}

func copyParam(d *draft, use loss.Use) {
	feature := use.Name.Feature
	name := feature.NameIn(d.Format).Text
	if feature.Own {
		name, use.Raw = use.Name.Text, d.Request.Root.Get(use.Name.Text).Raw()
	}
	binding := feature.Stage != loss.Essential && !use.Expendable() && d.Request.Source == d.Format
	if serverRefuses(d, feature, name) || !formatTakes(d, feature) && !binding {
		reportDropped(d, use)
		return
	}
	if feature == loss.Temperature {
		use.Raw = capTemperature(d, use.Raw)
	}
	sent := jsonbuf.Encoded(cmp.Or(d.Profile.Rename[name], name))
	if !slices.ContainsFunc(d.prompt.Params, func(p model.Param) bool { return p.Name == sent }) {
		d.prompt.Params = append(d.prompt.Params, model.Param{Name: sent, Raw: use.Raw})
	}
}

func reportDropped(d *draft, use loss.Use) {
	if !use.Neutral() {
		d.Report.Dropped.Add(use.Name.Text)
	}
}

func capTemperature(d *draft, raw jsonbuf.Raw) jsonbuf.Raw {
	most := d.Upstream.MaxTemperature
	if value, _ := strconv.ParseFloat(string(raw), 64); value <= most {
		return raw
	}
	d.change(loss.Temperature)
	return jsonbuf.Raw(strconv.FormatFloat(most, 'f', -1, 64))
}

// editParams takes out what the server refuses, and renames what it calls otherwise.
func editParams(d *draft) {
	root, p := d.Request.Root, d.Profile
	for _, path := range p.Omit {
		cutParam(d, path)
	}
	for _, use := range d.Request.Notes.Used {
		switch name := use.Name.Text; {
		case use.Name.Kinds == 0 || p.Omits(name):
		case serverRefuses(d, use.Name.Feature, name):
			cutParam(d, name)
		case p.Rename[name] != "" && !root.Get(p.Rename[name]).Given():
			d.patch.ReplaceText(root.Get(name).Key(), jsonbuf.Encoded(p.Rename[name]))
		}
	}
}

// cutParam takes out a top-level member, or with a dot in its path, a member of one.
func cutParam(d *draft, path string) {
	v := d.Request.Field(path)
	if v.Kind() == 0 {
		return
	}
	d.patch.RemoveMember(v)
	if outer, _, nested := strings.Cut(path, "."); nested && isOnlyMember(d.Request.Root.Get(outer), v) &&
		(outer != streamOptions || !d.askedUsage) {
		d.patch.RemoveMember(d.Request.Root.Get(outer))
	}
	switch known := loss.FindPath(d.Format, path); {
	case v.Empty():
	case known != nil:
		reportDropped(d, loss.Use{Name: known, Raw: v.Raw()})
	default:
		d.Report.Dropped.Add(loss.Label("", path))
	}
}

func isOnlyMember(object, v outline.Value) bool {
	for _, member := range object.Members() {
		if member != v {
			return false
		}
	}
	return true
}
