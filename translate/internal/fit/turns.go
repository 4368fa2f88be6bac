package fit

import (
	"iter"
	"slices"
	"strings"

	"github.com/triglot-proxy/triglot/translate/internal/jsonbuf"
	"github.com/triglot-proxy/triglot/translate/internal/loss"
	"github.com/triglot-proxy/triglot/translate/internal/model"
	"github.com/triglot-proxy/triglot/translate/profile"
)

// followsResult reports whether the block at i is the first after a run of
// results, and is not the assistant's.
func followsResult(blocks []model.Block, i int) bool {
	return i > 0 && isResult(&blocks[i-1]) && !isResult(&blocks[i]) && !byAssistant(&blocks[i])
}

func userFollowsResult(d *draft) bool {
	if d.Profile.UserAfterTool {
		return false
	}
	for i := range d.history() {
		if followsResult(d.history(), i) {
			return true
		}
	}
	return false
}

func bridgeResults(d *draft) {
	blocks := d.takeHistory()
	for i := range blocks {
		if followsResult(blocks, i) {
			d.addWords(model.Assistant, wordsBridge)
		}
		d.blocks = append(d.blocks, blocks[i])
	}
}

func needsUserAtEnds(d *draft) bool { return d.Upstream.StrictTurns || d.Profile.UserAtEnds }

func assistantAtEnd(d *draft) bool {
	if !d.Profile.UserAtEnds {
		return false
	}
	turns := d.history()[countOpening(d.history()):]
	return len(turns) == 0 || byAssistant(&turns[0]) || endsWith(turns, model.Assistant) && !d.Request.Prefill
}

// openWithUser gives the user the first turn, where the format insists or there is nothing else to send.
func openWithUser(d *draft) {
	opening := countOpening(d.blocks)
	switch turns := d.blocks[opening:]; {
	case len(d.blocks) == 0 && len(d.Request.Blocks) == 0:
		d.refuse(d.label(loss.History), "must not be empty")
	case len(d.blocks) == 0, needsUserAtEnds(d) && (len(turns) == 0 || byAssistant(&turns[0])):
		d.blocks = slices.Insert(d.blocks, opening, model.Block{Role: model.User, Text: wordsContinue})
		d.change(loss.History)
	}
}

// misplacedSystem yields each instruction after the opening that the target does not take there.
func misplacedSystem(d *draft) iter.Seq[*model.Block] {
	return func(yield func(*model.Block) bool) {
		if d.Profile.LateSystem && (d.passing || !d.Upstream.StrictTurns) || !d.believes(profile.FactLateSystem) {
			return
		}
		blocks, runEnd := d.history(), 0
		for i := countOpening(blocks); i < len(blocks); i++ {
			if !blocks[i].Role.Instructs() {
				continue
			}
			if runEnd <= i {
				runEnd = i + countOpening(blocks[i:])
			}
			betweenTurns := !byAssistant(&blocks[i-1]) && (runEnd == len(blocks) || byAssistant(&blocks[runEnd]))
			if (!d.Profile.LateSystem || !betweenTurns) && !yield(&blocks[i]) {
				return
			}
		}
	}
}

func hasMisplacedSystem(d *draft) bool {
	for range misplacedSystem(d) {
		return true
	}
	return false
}

func tagMisplacedSystem(d *draft) {
	for b := range misplacedSystem(d) {
		tagSystem(d, b)
	}
}

func tagSystem(d *draft, b *model.Block) {
	b.Role, b.Text = model.User, d.arena.Join(wordsSystemOpen, b.Text, wordsSystemClose)
	d.change(loss.LateSystem)
}

func lacksSystemPrompt(d *draft) bool { return d.Profile.NeedsSystem && countOpening(d.history()) == 0 }

func addSystemPrompt(d *draft) {
	d.instruct(wordsSystemPrompt)
	d.change(loss.History)
}

func lacksSystemRole(d *draft) bool {
	return !d.Profile.SystemRole &&
		slices.ContainsFunc(d.history(), func(b model.Block) bool { return b.Role.Instructs() })
}

func tagAllSystem(d *draft) {
	for i := range d.blocks {
		if b := &d.blocks[i]; b.Role.Instructs() {
			tagSystem(d, b)
		}
	}
}

// opensTwice: to a chat template, a second system message is a late one.
func opensTwice(d *draft) bool {
	p := d.Profile
	return !p.LateSystem && (p.SelfHosted || p.Confirmed&profile.FactLateSystem != 0) &&
		!d.Upstream.SystemField && countOpening(d.history()) > 1
}

func lacksDeveloperRole(d *draft) bool {
	return len(d.Request.DeveloperRoles) > 0 && (!d.Profile.DeveloperRole || d.Upstream.StrictTurns) &&
		d.believes(profile.FactDeveloperRole)
}

func renameDeveloper(d *draft) {
	for i := range d.blocks {
		if b := &d.blocks[i]; b.Role == model.Developer {
			b.Role = model.System
		}
	}
}

func editDeveloper(d *draft) {
	for _, role := range d.Request.DeveloperRoles {
		d.patch.ReplaceText(role, "system")
	}
	d.change(loss.LateSystem)
}

// Servers of these kinds refuse a final assistant turn, or take it for a prefill.
var needsUserLast = []profile.Prefill{profile.PrefillNone, profile.PrefillImplicit, profile.PrefillPrefix}

// fitLastTurn deals with a conversation in which the assistant spoke last.
func fitLastTurn(d *draft) {
	switch {
	case !endsWith(d.blocks, model.Assistant):
	case !d.Request.Prefill && d.Client.MayPrefill && d.Profile.Prefill == profile.PrefillImplicit &&
		!d.Upstream.StrictTurns:
	case !d.Request.Prefill:
		if needsUserAtEnds(d) || slices.Contains(needsUserLast, d.Profile.Prefill) {
			d.addWords(model.User, wordsContinue)
		}
	case takesPrefill(d):
		prefill(d, &d.blocks[len(d.blocks)-1])
	case d.Client.NeedsPrefill:
		askForPrefill(d, &d.blocks[len(d.blocks)-1])
	default:
		d.refuse(d.label(loss.Prefill),
			"(a final assistant turn) cannot be continued by this model: end with a user's turn")
	}
}

func takesPrefill(d *draft) bool {
	how, rules := d.Profile.Prefill, d.Upstream
	return how != profile.PrefillNone && (rules.Prefills || rules.PrefillFlags && how != profile.PrefillFormat)
}

func prefill(d *draft, last *model.Block) {
	d.prompt.Prefill = true
	if d.Profile.Prefill == profile.PrefillPrefix && d.Client.Prefills { // Mistral repeats it
		d.Plan.Echo = strings.Clone(jsonbuf.Decoded(last.Text))
	}
	if d.Upstream.StrictTurns {
		last.Text = jsonbuf.Encoded(strings.TrimRight(jsonbuf.Decoded(last.Text), " \t\r\n"))
	}
}

// askForPrefill has the model say the words itself, and the reply side take them off again.
func askForPrefill(d *draft, last *model.Block) {
	d.Plan.Echo = strings.Clone(jsonbuf.Decoded(last.Text))
	last.Role, last.Text = model.User, d.arena.Join(wordsPrefill, last.Text)
	d.change(loss.Prefill)
}

func groupTurns(d *draft) {
	p, opening := &d.prompt, countOpening(d.blocks)
	p.System = d.blocks[:opening]
	for rest := d.blocks[opening:]; len(rest) > 0; {
		role := rest[0].Role
		size := countWhile(rest, func(b *model.Block) bool { return b.Role == role })
		p.Turns, rest = append(p.Turns, model.Turn{Role: role, Blocks: rest[:size]}), rest[size:]
	}
}
