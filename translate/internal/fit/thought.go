package fit

import (
	"slices"

	"github.com/triglot-proxy/triglot/translate/internal/loss"
	"github.com/triglot-proxy/triglot/translate/internal/model"
	"github.com/triglot-proxy/triglot/translate/profile"
)

const minBudget = 1024

var budgetOf = [...]int{
	profile.EffortMinimal: minBudget, profile.EffortLow: minBudget, profile.EffortMedium: 8192,
	profile.EffortHigh: 24576, profile.EffortXHigh: 32768, profile.EffortMax: 32768,
}

func effortOf(budget int) profile.Effort {
	switch {
	case budget < 4096:
		return profile.EffortLow
	case budget < 16384:
		return profile.EffortMedium
	}
	return profile.EffortHigh
}

// fitThought settles the reasoning controls. It invents none that were not asked for.
func (f *Fitter) fitThought() {
	asked, t := f.Request.Thought, &f.prompt.Thought
	t.Hidden = asked.Hidden
	switch {
	case len(f.Profile.Efforts) == 0 || f.Profile.Omits(loss.Effort.NameIn(f.Format).Text):
		if asked.On() {
			f.drop(loss.Effort)
		}
	case f.Upstream.VendorFields && !f.Profile.ToolsWithReasoning && len(f.prompt.Tools) > 0:
		if f.canStop() && (asked.On() || f.Profile.Reasons || asked.Effort != 0) {
			t.Effort = profile.EffortNone
		}
		if asked.On() {
			f.drop(loss.Effort)
		} else if t.Effort != asked.Effort && f.canStop() {
			f.change(loss.Effort) // the model would have reasoned unasked
		}
	case asked.Effort == profile.EffortNone && f.canStop():
		t.Effort = profile.EffortNone
	case asked.Effort == 0 && !asked.On():
		// A model that reasons unasked still shows none of it unasked.
		t.Wanted = asked.Shown && f.Profile.Reasons && f.Upstream.SealedReasoning && !f.thinksByBudget()
	case f.thinksByBudget():
		f.fitBudget(asked)
	default:
		f.fitEffort(asked)
	}
}

func (f *Fitter) thinksByBudget() bool {
	return f.Upstream.Budgets && f.Profile.Thinking == profile.ThinkingBudget
}

func (f *Fitter) canStop() bool { return slices.Contains(f.Profile.Efforts, profile.EffortNone) }

func (f *Fitter) fitEffort(asked model.Thought) {
	t := &f.prompt.Thought
	t.Wanted = true
	wanted := asked.Effort
	switch {
	case wanted != 0:
	case asked.Budget > 0:
		wanted = effortOf(asked.Budget)
		f.change(loss.Effort)
	case f.Profile.Reasons || f.Upstream.Budgets:
		return // at the model's own level
	default:
		wanted = profile.EffortMedium
	}
	if t.Effort = f.nearestEffort(wanted); t.Effort != wanted {
		f.change(loss.Effort)
	}
}

// nearestEffort settles a tie toward high, which every model has.
func (f *Fitter) nearestEffort(wanted profile.Effort) (nearest profile.Effort) {
	distance := func(e profile.Effort) int {
		return 10*abs(int(e)-int(wanted)) + abs(int(e)-int(profile.EffortHigh))
	}
	for _, e := range f.Profile.Efforts {
		tooHigh := e > f.Upstream.MaxEffort && f.Profile.ReasoningControl == profile.ControlEffort
		if e != profile.EffortNone && !tooHigh && (nearest == 0 || distance(e) < distance(nearest)) {
			nearest = e
		}
	}
	return nearest
}

func abs(n int) int { return max(n, -n) }

// fitBudget leaves thinking off wherever a budget would be refused.
func (f *Fitter) fitBudget(asked model.Thought) {
	budget := asked.Budget
	if budget == 0 {
		budget = budgetOf[profile.EffortMedium]
		if asked.Effort != 0 {
			budget = budgetOf[asked.Effort]
		}
	}
	budget = max(budget, minBudget)
	limit := f.prompt.Limit
	forced := f.Request.Choice.Forced() && len(f.prompt.Tools) > 0
	if limit != model.NoLimit && limit <= minBudget || forced || f.Request.Prefill || f.loopLacksReasoning(f.staged) {
		f.drop(loss.Effort)
		return
	}
	if limit != model.NoLimit && budget >= limit {
		budget = max(minBudget, limit/2) // the answer needs room too
		f.change(loss.Effort)
	}
	f.prompt.Thought.Budget = budget
}
