package fit

import (
	"slices"

	"github.com/triglot-proxy/triglot/translate/internal/jsonbuf"
	"github.com/triglot-proxy/triglot/translate/internal/loss"
	"github.com/triglot-proxy/triglot/translate/internal/model"
	"github.com/triglot-proxy/triglot/translate/internal/outline"
	"github.com/triglot-proxy/triglot/translate/internal/schema"
	"github.com/triglot-proxy/triglot/translate/profile"
)

// draft is a request as the steps so far have left it.
type draft struct {
	Job
	// passing: the client's bytes are to go on. The history and the tools are
	// then the Request's own, and must not be changed.
	passing  bool
	subjects subjects
	prompt   model.Prompt
	refusal  *model.Error

	blocks       []model.Block // the history, until it is grouped into turns
	spare, parts []model.Block
	arena        jsonbuf.Arena

	names   toolNamer
	calls   callLedger
	schemas schema.Cache // outlives the Job

	patch      outline.Patch
	askedUsage bool
}

func (d *draft) reset() {
	d.Job, d.refusal, d.askedUsage = Job{}, nil, false
	p := &d.prompt
	p.Scratch.Reset()
	*p = model.Prompt{
		Turns: jsonbuf.Recycled(p.Turns), Tools: jsonbuf.Recycled(p.Tools), Stops: jsonbuf.Recycled(p.Stops),
		Params: jsonbuf.Recycled(p.Params), Scratch: p.Scratch,
	}
	d.blocks, d.spare, d.parts = jsonbuf.Recycled(d.blocks), jsonbuf.Recycled(d.spare), jsonbuf.Recycled(d.parts)
	d.arena.Buf = d.arena.Buf.Emptied()
	d.patch.Reset()
	d.names.reset()
	d.calls.reset()
}

// begin sets the prompt to what was asked for.
func (d *draft) begin(passing bool) {
	r, p := d.Request, &d.prompt
	d.passing = passing
	p.Operation, p.Profile, p.Model = r.Operation, d.Profile, d.Model
	p.Thought, p.Choice, p.Limit = r.Thought, r.Choice, outputLimit(d)
}

func (d *draft) history() []model.Block {
	if d.passing {
		return d.Request.Blocks
	}
	return d.blocks
}

func (d *draft) tools() []model.Tool {
	if d.passing {
		return d.Request.Tools
	}
	return d.prompt.Tools
}

// takeHistory empties the history, for a step that writes it anew, and returns
// what it was. That is valid until the next call.
func (d *draft) takeHistory() []model.Block {
	d.blocks, d.spare = slices.Grow(jsonbuf.Recycled(d.spare), len(d.blocks)), d.blocks
	return d.spare
}

// addWords appends something that nobody said, to make the history legal.
func (d *draft) addWords(role model.Role, words jsonbuf.Escaped) {
	d.blocks = append(d.blocks, model.Block{Role: role, Text: words})
	d.change(loss.History)
}

// instruct adds to the end of the opening instructions. There the words stay
// put from turn to turn, as caches and signed reasoning need.
func (d *draft) instruct(words jsonbuf.Escaped) {
	d.blocks = slices.Insert(d.blocks, countOpening(d.blocks), model.Block{Role: model.System, Text: words})
}

// believes reports whether to act on what the profile only assumes. A server is
// given the benefit of the doubt when its own format is passed on.
func (d *draft) believes(fact profile.Facts) bool { return !d.passing || d.Profile.Sure(fact) }

// staysNative reports whether the request is for a server that is trusted with
// its fields, passed on or not.
func (d *draft) staysNative() bool { return d.Request.Source == d.Format && d.Profile.PassThrough }

func (d *draft) verdict(feature *loss.Feature) loss.Verdict {
	return feature.Between(d.Request.Source, d.Format)
}

func (d *draft) uses(feature *loss.Feature) bool {
	_, used := d.Request.Notes.Find(feature)
	return used
}

// rulesOut reports whether the profile omits a feature's usual name, whether or not the request has it.
func (d *draft) rulesOut(feature *loss.Feature) bool {
	return len(d.Profile.Omit) > 0 && d.Profile.Omits(feature.NameIn(d.Format).Text)
}

// omits reports whether the profile rules out a feature, under the name that it would go by.
func (d *draft) omits(feature *loss.Feature) bool {
	if !d.passing || len(d.Profile.Omit) == 0 {
		return d.rulesOut(feature)
	}
	return slices.ContainsFunc(d.Request.Notes.Used, func(use loss.Use) bool {
		return use.Name.Feature == feature && !use.Neutral() && d.Profile.Omits(use.Name.Text)
	})
}

// label is a feature's name as the client spelt it.
func (d *draft) label(feature *loss.Feature) string {
	if use, ok := d.Request.Notes.Find(feature); ok {
		return use.Name.Text
	}
	return feature.NameIn(d.Request.Source).Text
}

func (d *draft) drop(feature *loss.Feature)   { d.Report.Dropped.Add(d.label(feature)) }
func (d *draft) change(feature *loss.Feature) { d.Report.Changed.Add(d.label(feature)) }

func (d *draft) refuse(field, why string) {
	if d.refusal == nil {
		d.refusal = model.Refuse(field, why)
	}
}
