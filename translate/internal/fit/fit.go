// Package fit makes a request legal for one target, and reports what that cost.
//
// What it does to a turn depends only on that turn and the ones before it, so a
// longer conversation begins with the bytes of the shorter one.
package fit

import (
	"github.com/triglot-proxy/triglot/translate/internal/jsonbuf"
	"github.com/triglot-proxy/triglot/translate/internal/loss"
	"github.com/triglot-proxy/triglot/translate/internal/model"
	"github.com/triglot-proxy/triglot/translate/internal/outline"
	"github.com/triglot-proxy/triglot/translate/internal/wire"
	"github.com/triglot-proxy/triglot/translate/profile"
)

// Job is one request on its way to one target.
type Job struct {
	Request  *model.Request
	Client   *model.ClientRules
	Upstream *model.UpstreamRules

	Format       wire.Format
	Profile      *profile.Profile
	Model        jsonbuf.Escaped // escaped
	Origin       jsonbuf.Escaped
	RequireLimit bool

	Memos model.Memos // may be nil

	Plan   *model.Plan
	Report *loss.Report
}

// Fitter does Jobs, one at a time, and reuses its memory.
type Fitter struct {
	Job
	prompt  model.Prompt
	refusal *model.Error

	staged, arranged, parts []model.Block
	calls                   map[jsonbuf.Escaped]callCount
	toolNames               map[toolKey]jsonbuf.Escaped
	takenNames              map[jsonbuf.Escaped]struct{}
	arena                   jsonbuf.Arena
	patch                   outline.Patch
}

// Reset lets go of the last Job's bytes.
func (f *Fitter) Reset() {
	f.Job, f.refusal = Job{}, nil
	p := &f.prompt
	p.Scratch.Reset()
	*p = model.Prompt{
		Turns: jsonbuf.Recycled(p.Turns), Tools: jsonbuf.Recycled(p.Tools), Stops: jsonbuf.Recycled(p.Stops),
		Params: jsonbuf.Recycled(p.Params), Scratch: p.Scratch,
	}
	f.staged, f.arranged, f.parts = jsonbuf.Recycled(f.staged), jsonbuf.Recycled(f.arranged), jsonbuf.Recycled(f.parts)
	f.calls, f.toolNames, f.takenNames = model.Emptied(f.calls), model.Emptied(f.toolNames), model.Emptied(f.takenNames)
	f.arena.Buf = f.arena.Buf.Emptied()
}

// Start begins a Job. Follow it with Rebuild or, if Passes says so, with Pass.
func (f *Fitter) Start(job Job) {
	f.Reset()
	f.Job = job
}

// Rebuild returns the prompt to write. It is valid until the next Start or Reset.
func (f *Fitter) Rebuild() (*model.Prompt, *model.Error) {
	r, p := f.Request, &f.prompt
	if f.threaded() { // ahead of any other refusal, as the request may pass without its thread
		refusal := model.Refuse("thread", "cannot be held by this upstream: send the whole history instead")
		refusal.Code = model.NoThreadsCode
		return nil, refusal
	}
	if r.Invalid != nil {
		return nil, r.Invalid
	}
	p.Operation, p.Profile, p.Model = r.Operation, f.Profile, f.Model
	if r.Compact {
		p.Operation, f.Plan.Summarize = wire.Generate, true
	}
	p.Stream = p.Operation == wire.Generate && (r.Stream || f.Profile.StreamOnly)

	f.applyTable()
	f.fitTools()
	f.stage()
	f.fitLimit()
	f.fitThought()
	f.fitChoice()
	f.fitOutput()
	f.fitSettings()
	f.arrange()
	f.markCache()
	return p, f.refusal
}

// applyTable reports the verdicts that depend on nothing but the target's format.
func (f *Fitter) applyTable() {
	notes := &f.Request.Notes
	if notes.Refused != "" {
		f.refuse(notes.Refused, "is not known, so it cannot be translated to "+f.Format.String())
	}
	for _, use := range notes.Used {
		verdict := use.Name.Feature.Toward(f.Format)
		switch {
		case verdict < loss.Emulate || use.Neutral():
		case verdict == loss.Emulate:
			f.Report.Changed.Add(use.Name.Text)
		case verdict == loss.Drop:
			f.Report.Dropped.Add(use.Name.Text)
		default:
			f.refuse(use.Name.Text, "cannot be carried to this upstream, which speaks "+f.Format.String())
		}
	}
	for _, label := range notes.Unknown {
		f.Report.Dropped.Add(label)
	}
}

// label is a rule's name as the client spelt it.
func (f *Fitter) label(rule *loss.Feature) string {
	if use, ok := f.Request.Notes.Find(rule); ok {
		return use.Name.Text
	}
	return rule.NameIn(f.Request.Source).Text
}

func (f *Fitter) drop(rule *loss.Feature)   { f.Report.Dropped.Add(f.label(rule)) }
func (f *Fitter) change(rule *loss.Feature) { f.Report.Changed.Add(f.label(rule)) }

func (f *Fitter) refuse(field, why string) {
	if f.refusal == nil {
		f.refusal = model.Refuse(field, why)
	}
}
