package fit

import (
	"slices"

	"github.com/triglot-proxy/triglot/translate/internal/loss"
	"github.com/triglot-proxy/triglot/translate/internal/model"
)

// threadIsLost: SDKs leave their history to the server unasked, and one that
// ignored that would answer each turn as if it were the first.
func threadIsLost(d *draft) bool { return (!d.passing || !d.Profile.Threads) && d.uses(loss.Thread) }

func refuseThread(d *draft) {
	d.refuse("thread", "cannot be held by this upstream: send the whole history instead")
	d.refusal.Code = model.NoThreadsCode
}

func refuseInvalid(d *draft) { d.refusal = d.Request.Invalid }

// canRebuild reports whether the shared model can hold the request. If not, its
// server is the better judge of it.
func canRebuild(d *draft) bool {
	notes := &d.Request.Notes
	return d.Request.Invalid == nil && notes.Refused == "" && !slices.ContainsFunc(notes.Used, func(use loss.Use) bool {
		split := d.SplitsChoices && use.Name.Feature == loss.Choices
		return d.verdict(use.Name.Feature) == loss.Refuse && !use.Neutral() && !split
	})
}

// applyTable reports the verdicts that depend on nothing but the target's format.
func applyTable(d *draft) {
	notes := &d.Request.Notes
	if notes.Refused != "" {
		d.refuse(notes.Refused, "is not known, so it cannot be translated to "+d.Format.String())
	}
	for _, use := range notes.Used {
		verdict := d.verdict(use.Name.Feature)
		switch {
		case verdict < loss.Emulate || use.Neutral():
		case verdict == loss.Emulate:
			d.Report.Changed.Add(use.Name.Text)
		case verdict == loss.Drop:
			d.Report.Dropped.Add(use.Name.Text)
		default:
			d.refuse(use.Name.Text, "cannot be carried to this upstream, which speaks "+d.Format.String())
		}
	}
	for _, label := range notes.Respelt {
		d.Report.Changed.Add(label)
	}
}

// isIrregular reports whether the request has shapes that only rebuilding puts
// right. An unknown server may be as lenient as we are, and will say if it is not.
func isIrregular(d *draft) bool {
	return d.Request.Irregular || d.Request.Malformed && d.Profile.Known()
}

// reportSurrogates has nothing to edit, since they were mended before the request was read.
func reportSurrogates(d *draft) {
	if slices.Contains(d.Request.Notes.Respelt, model.LoneSurrogate) {
		d.Report.Changed.Add(model.LoneSurrogate)
	}
}

// keepUnknownFields sends a server of the client's own format the top-level
// fields that it would have had if the request had been passed on.
func keepUnknownFields(d *draft) {
	r := d.Request
	keeps := d.staysNative() && !r.Irregular && d.prompt.Operation == r.Operation
	for _, label := range r.Notes.Unknown {
		if v := r.Root.Get(label); keeps && v.Given() && !d.Profile.Omits(label) {
			d.prompt.Params = append(d.prompt.Params, model.Param{Name: v.Key().Text(), Raw: v.Raw()})
		} else {
			d.Report.Dropped.Add(label)
		}
	}
}

// needsPlainContent has nothing to change: the writers spell it.
func needsPlainContent(d *draft) bool {
	return d.Profile.PlainContent || !d.Profile.NullContent && model.Has(d.history(), model.Call)
}

func editModel(d *draft) {
	if d.Model != d.Request.Model {
		d.patch.SetText(d.Request.Root, "model", d.Model)
	}
}
