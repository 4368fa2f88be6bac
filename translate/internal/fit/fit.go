// Package fit makes a request legal for one target, and reports what that cost.
//
// The work is the list in steps.go. What it does to a turn depends only on that
// turn and the ones before it, so a longer conversation begins with the bytes
// of the shorter one.
package fit

import (
	"github.com/triglot-proxy/triglot/translate/internal/jsonbuf"
	"github.com/triglot-proxy/triglot/translate/internal/loss"
	"github.com/triglot-proxy/triglot/translate/internal/model"
	"github.com/triglot-proxy/triglot/translate/internal/wire"
	"github.com/triglot-proxy/triglot/translate/profile"
)

// Job is one request on its way to one target.
type Job struct {
	Request  *model.Request
	Client   *model.ClientRules
	Upstream *model.UpstreamRules

	Format          wire.Format
	Profile         *profile.Profile
	Model           jsonbuf.Escaped
	Origin          jsonbuf.Escaped
	RequireLimit    bool
	SplitsChoices   bool   // a refusal of several choices leads to a call for each
	MaxDefaultLimit int    // zero is none
	Betas           string // the client's beta flags, with commas between

	Memos model.Memos // may be nil

	Plan   *model.Plan
	Report *loss.Report
}

// Passed is what Pass did to a request.
type Passed struct {
	Limit      int
	AskedUsage bool // the client did not ask for the usage chunk, but we did
}

// Fitter does Jobs, one at a time, and reuses its memory.
type Fitter struct {
	draft draft
	ready bool // it has been Reset since its last Job
}

// Reset lets go of the last Job's bytes.
func (f *Fitter) Reset() {
	f.draft.reset()
	f.ready = true
}

// Start begins a Job. Follow it with Rebuild or, if Passes says so, with Pass.
func (f *Fitter) Start(job Job) {
	if !f.ready {
		f.Reset()
	}
	f.draft.Job, f.ready = job, false
	f.draft.arena.Allowance, f.draft.prompt.Scratch.Allowance = job.Request.Allowance, job.Request.Allowance
}

// Passes reports whether the client's own bytes can go upstream, with a few
// edits. They can unless a step is needed that has no edit.
func (f *Fitter) Passes() bool {
	d := &f.draft
	if d.Request.Source != d.Format || !d.Profile.PassThrough || d.Request.OwnItems {
		return false
	}
	d.begin(true)
	for _, s := range obstacles {
		if s.needed(d) && (s.vital || canRebuild(d)) {
			return false
		}
	}
	return true
}

// Pass appends the client's own body, edited only where it has to be.
func (f *Fitter) Pass(dst jsonbuf.Buf) (jsonbuf.Buf, Passed) {
	d := &f.draft
	for _, s := range edits {
		if s.appliesTo(d) {
			s.edit(d)
		}
	}
	return d.patch.Apply(dst, d.Request.Root), Passed{Limit: d.prompt.Limit, AskedUsage: d.askedUsage}
}

// Rebuild returns the prompt to write. It is valid until the next Start or Reset.
func (f *Fitter) Rebuild() (*model.Prompt, *model.Error) {
	d := &f.draft
	d.Request.Allowance.Spend(d.Request.RebuildCost())
	d.begin(false)
	for _, s := range rebuilds {
		if d.refusal == nil && s.appliesTo(d) {
			s.rebuild(d)
		}
	}
	return &d.prompt, d.refusal
}
