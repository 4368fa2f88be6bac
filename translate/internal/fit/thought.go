package fit

import (
	"cmp"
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

// reasons reports whether the model will reason on this request.
func reasons(d *draft) bool {
	thought := d.prompt.Thought
	return thought.On() || d.Profile.Reasons && thought.Effort != profile.EffortNone
}

func thinksByBudget(d *draft) bool {
	return d.Upstream.Budgets && d.Profile.Thinking == profile.ThinkingBudget
}

func canStop(d *draft) bool { return slices.Contains(d.Profile.Efforts, profile.EffortNone) }

func toolsBarReasoning(d *draft) bool {
	return d.Upstream.MayBarTools && !d.Profile.ToolsWithReasoning && len(d.tools()) > 0
}

// fitThought settles the reasoning controls. It invents none that were not asked for.
func fitThought(d *draft) {
	asked, t := d.Request.Thought, &d.prompt.Thought
	*t = model.Thought{Hidden: asked.Hidden}
	switch {
	case len(d.Profile.Efforts) == 0 || d.omits(loss.Effort):
		if asked.On() {
			d.drop(loss.Effort)
		}
	case toolsBarReasoning(d), mustStop(d):
		stopReasoning(d, asked)
	case asked.Effort == profile.EffortNone && canStop(d):
		t.Effort = profile.EffortNone
	case asked.Effort == 0 && !asked.On():
		// A model that reasons unasked still shows none of it unasked.
		t.Wanted = asked.Shown && d.Profile.Reasons && d.Upstream.SealedReasoning && !thinksByBudget(d)
	case thinksByBudget(d):
		fitBudget(d, asked)
	default:
		fitEffort(d, asked)
	}
	if asked.Shown && t.On() && d.omits(loss.Display) {
		d.drop(loss.Display)
	}
}

func mustStop(d *draft) bool { return d.Profile.ReasoningOff && canStop(d) }

// lacksControls reports whether reasoning is asked of a model that is known to have none.
func lacksControls(d *draft) bool {
	return len(d.Profile.Efforts) == 0 && d.believes(profile.FactEfforts) && d.uses(loss.Effort) &&
		!d.uses(loss.ReasoningMode)
}

func cutControls(d *draft) {
	for _, name := range loss.Effort.Names(d.Format) {
		cutParam(d, name.Text)
	}
}

// lacksLevel waits for a refusal even on a known server. Levels change often,
// and the nearest one is a worse answer than the one that was asked for.
func lacksLevel(d *draft) bool {
	p, asked := d.Profile, d.Request.Thought
	confirmed := p.Confirmed&profile.FactEfforts != 0
	if mustStop(d) || toolsBarReasoning(d) && (confirmed || asked.On() && p.Known()) {
		return asked.Effort != profile.EffortNone
	}
	return confirmed && len(p.Efforts) > 0 && asked.Effort != 0 && !slices.Contains(p.Efforts, asked.Effort)
}

func stopReasoning(d *draft, asked model.Thought) {
	t := &d.prompt.Thought
	if canStop(d) && (asked.On() || d.Profile.Reasons || asked.Effort != 0 || mustStop(d)) {
		t.Effort = profile.EffortNone
	}
	if asked.On() {
		d.drop(loss.Effort)
	} else if t.Effort != asked.Effort && canStop(d) {
		d.change(loss.Effort) // the model would have reasoned unasked
	}
}

func fitEffort(d *draft, asked model.Thought) {
	t := &d.prompt.Thought
	t.Wanted = true
	wanted := asked.Effort
	switch {
	case d.Upstream.EffortField != "" && d.Profile.Omits(d.Upstream.EffortField):
		if wanted != 0 {
			d.change(loss.Effort)
		}
		return
	case wanted != 0:
	case asked.Budget > 0:
		wanted = effortOf(asked.Budget)
		d.change(loss.Effort)
	case d.Profile.Reasons || d.Upstream.DefaultEffort:
		return // at the model's own level
	default:
		wanted = profile.EffortMedium
	}
	t.Effort = nearestEffort(d, wanted)
	if t.Effort != wanted || asked.Effort != 0 && d.Profile.ReasoningControl == profile.ControlThinkingOnly {
		d.change(loss.Effort)
	}
}

// nearestEffort settles a tie toward high, which nearly every model has.
func nearestEffort(d *draft, wanted profile.Effort) (nearest profile.Effort) {
	distance := func(e profile.Effort) int {
		return 10*abs(int(e)-int(wanted)) + abs(int(e)-int(profile.EffortHigh))
	}
	for _, e := range d.Profile.Efforts {
		tooHigh := e > d.Upstream.MaxEffort && d.Profile.ReasoningControl == profile.ControlEffort
		if e != profile.EffortNone && !tooHigh && (nearest == 0 || distance(e) < distance(nearest)) {
			nearest = e
		}
	}
	return nearest
}

func abs(n int) int { return max(n, -n) }

// fitBudget leaves thinking off wherever a budget would be refused.
func fitBudget(d *draft, asked model.Thought) {
	p := &d.prompt
	cramped := p.Limit != model.NoLimit && p.Limit <= minBudget
	forced := d.Request.Choice.Forced() && len(p.Tools) > 0
	if cramped || forced || d.Request.Prefill || loopLacksReasoning(d) {
		if d.Profile.Reasons && canStop(d) { // leaving it out would not turn it off
			p.Thought.Effort = profile.EffortNone
		}
		d.drop(loss.Effort)
		return
	}
	p.Thought.Budget = max(minBudget, cmp.Or(asked.Budget, budgetOf[cmp.Or(asked.Effort, profile.EffortMedium)]))
	if d.Profile.EffortWithBudget && asked.Effort != 0 {
		fitEffort(d, asked)
	}
}

// lacksThinkingKind reports whether thinking is asked for in a way that this model does not have.
func lacksThinkingKind(d *draft) bool {
	asked := d.Request.Thought
	if thinksByBudget(d) {
		return asked.Wanted && asked.Budget == 0 && d.believes(profile.FactThinking)
	}
	// Models of the other kind differ on whether they still take a budget.
	return d.Upstream.Budgets && asked.Budget > 0 && d.Profile.Confirmed&profile.FactThinking != 0
}

// budgetFillsLimit: a client's own budget may be above its own limit, as interleaved thinking allows.
func budgetFillsLimit(d *draft) bool {
	p := &d.prompt
	return d.Upstream.Budgets && p.Limit != model.NoLimit && p.Thought.Budget >= p.Limit &&
		(!d.passing || p.Limit < d.Request.Limit)
}

// halveBudget leaves room for the answer.
func halveBudget(d *draft) {
	d.prompt.Thought.Budget = max(minBudget, d.prompt.Limit/2)
	d.change(loss.Effort)
}
