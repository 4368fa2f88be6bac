package fit

import (
	"slices"

	"github.com/triglot-proxy/triglot/translate/internal/loss"
	"github.com/triglot-proxy/triglot/translate/internal/model"
)

// Passes reports whether the client's own bytes can go upstream, with a few edits.
func (f *Fitter) Passes() bool {
	r, p := f.Request, f.Profile
	switch {
	case r.Source != f.Format, !p.PassThrough, r.OwnItems, r.Compact && !p.Compacts:
		return false
	case f.omitsEmulable(), f.starvesThinking(), !p.Threads && f.threaded():
		return false
	case !p.ReplayReasoning && model.Has(r.Blocks, model.Reasoning), len(r.Wrapped) > 0 && f.holdsOwnEnvelope():
		return false
	case !p.Known() || r.Invalid != nil:
		return true
	}
	return !f.lacksSomething()
}

// threaded reports whether the client leaves its history to the server. SDKs do so
// unasked, and a server that ignored it would answer each turn as if it were the first.
func (f *Fitter) threaded() bool {
	_, used := f.Request.Notes.Find(loss.Thread)
	return used
}

// omitsEmulable reports whether the request needs something that the profile
// omits, and that a rebuilt one would get across in another way.
func (f *Fitter) omitsEmulable() bool {
	return len(f.Profile.Omit) > 0 && slices.ContainsFunc(f.Request.Notes.Used, func(use loss.Use) bool {
		rule := use.Name.Feature
		return (rule == loss.Stop || rule == loss.ToolChoice || rule == loss.Reasoning) && !use.Neutral() && f.Profile.Omits(use.Name.Text)
	})
}

// starvesThinking reports whether lowering the limit would leave it below the thinking budget.
func (f *Fitter) starvesThinking() bool {
	limit := f.outputLimit(false)
	return f.Upstream.Budgets && limit < f.Request.Limit && 0 <= limit && limit <= f.Request.Thought.Budget
}

// holdsOwnEnvelope reports whether some reasoning has to be unwrapped for this upstream.
func (f *Fitter) holdsOwnEnvelope() bool {
	for i := range f.Request.Blocks {
		if b := &f.Request.Blocks[i]; b.Kind == model.Reasoning && b.Name == f.Origin && f.replayable(b) {
			return true
		}
	}
	return false
}

// lacksSomething reports whether a known server would refuse or misread the request as it is.
func (f *Fitter) lacksSomething() bool {
	r, p := f.Request, f.Profile
	if r.AgentTools && !p.AgentTools {
		return true
	}
	if r.Thought.Wanted && r.Thought.Budget == 0 && f.thinksByBudget() {
		return true
	}
	for i := range r.Tools {
		if r.Tools[i].Kind == model.WebSearch && f.Upstream.WebSearch && !p.WebSearch {
			return true
		}
	}
	opening, reasoned := true, false
	for i := range r.Blocks {
		b := &r.Blocks[i]
		opening = opening && b.Role.Instructs()
		reasoned = b.Role == model.Assistant && (reasoned || b.Kind == model.Reasoning && (b.Extra != "" || !p.ThoughtSignatures))
		switch {
		case b.Role.Instructs() && !opening && !p.LateSystem && !f.Upstream.VendorFields:
			return true
		case b.Kind == model.Call && f.Upstream.VendorFields && !reasoned && (p.ReasoningRequired || p.ThoughtSignatures):
			return true
		case b.Kind == model.Call && (p.ShortCallIDs || p.OpenAIFields) && !f.takesCallID(b.ID):
			return true
		case slices.ContainsFunc(b.Parts, func(part model.Block) bool { return f.lacksMedia(part.Kind) }):
			return true
		case !p.UserAfterTool && i > 0 && r.Blocks[i-1].Kind == model.Result && b.Kind != model.Result && b.Role != model.Assistant:
			return true
		}
	}
	return false
}
