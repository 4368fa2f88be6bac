// Package fit makes a request legal for one target, and reports what that cost.
//
// The work is the list in steps.go. What it does to a turn depends only on that
// turn and the ones before it, so a longer conversation begins with the bytes
// of the shorter one.
package fit

import (
	"sync"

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

// A Fitter does one Job.
type Fitter struct{ draft draft }

// fitters are shared, so that a request that waits for its reply holds none, and
// the next one gets one that is still in the processor's cache.
var fitters = sync.Pool{New: func() any { // sync.Pool deals in any
	f := new(Fitter)
	f.draft.reset()
	return f
}}

// Start begins a Job. Follow it with Rebuild or, if Passes says so, with Pass, and then with Release.
func Start(job *Job) *Fitter {
	f := fitters.Get().(*Fitter)
	d := &f.draft
	d.Job = *job
	d.arena.Allowance, d.prompt.Scratch.Allowance = job.Request.Allowance, job.Request.Allowance
	d.subjects = subjectsOf(d)
	return f
}

// Release lets go of the Job's bytes.
func (f *Fitter) Release() {
	f.draft.reset()
	fitters.Put(f)
}

// Passes reports whether the client's own bytes can go upstream, with a few
// edits. They can unless a step is needed that has no edit.
func (f *Fitter) Passes() bool {
	d := &f.draft
	if d.Request.Source != d.Format || !d.Profile.PassThrough || d.Request.OwnItems {
		return false
	}
	d.begin(true)
	for i := range obstacles {
		if s := &obstacles[i]; s.appliesTo(d) && (s.vital || canRebuild(d)) {
			return false
		}
	}
	return true
}

// Pass appends the client's own body, edited only where it has to be.
func (f *Fitter) Pass(dst jsonbuf.Buf) (jsonbuf.Buf, Passed) {
	d := &f.draft
	for i := range edits {
		if s := &edits[i]; s.appliesTo(d) {
			s.edit(d)
		}
	}
	return d.patch.Apply(dst, d.Request.Root), Passed{Limit: d.prompt.Limit, AskedUsage: d.askedUsage}
}

// Rebuild returns the prompt to write. It is valid until Release.
func (f *Fitter) Rebuild() (*model.Prompt, *model.Error) {
	d := &f.draft
	d.Request.Allowance.Spend(d.Request.RebuildCost())
	d.begin(false)
	for i := range rebuilds {
		if s := &rebuilds[i]; d.refusal == nil && s.appliesTo(d) {
			s.rebuild(d)
		}
	}
	return &d.prompt, d.refusal
}
