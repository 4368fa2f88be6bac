package fit

import (
	"math"

	"github.com/triglot-proxy/triglot/translate/internal/loss"
	"github.com/triglot-proxy/triglot/translate/internal/model"
)

// pairCalls has every call answered in the turn that follows it, under an id that the target takes.
func pairCalls(d *draft) {
	d.calls.rule = idRuleOf(d)
	for rest := d.takeHistory(); len(rest) > 0; {
		turn := countWhile(rest, byAssistant)
		next := turn + countWhile(rest[turn:], notByAssistant)
		pairTurn(d, rest[:turn], rest[turn:next])
		rest = rest[next:]
	}
}

var noResult = []model.Block{{Text: wordsNoResult}}

// pairTurn adds one assistant turn and all that answers it: the results first,
// then the rest in its own order.
func pairTurn(d *draft, turn, answers []model.Block) {
	first := len(d.blocks)
	d.blocks = append(d.blocks, turn...)
	for i := range turn {
		if b := &d.blocks[first+i]; b.Kind == model.Call {
			d.calls.open(b, &d.arena)
		}
	}
	others := filter(answers, func(b *model.Block, _ []model.Block) bool {
		paired := b.Kind == model.Result && d.calls.answer(b, &d.arena)
		if paired {
			d.blocks = append(d.blocks, *b)
		}
		return !paired
	})
	for i := range turn {
		if turn[i].Kind != model.Call || d.calls.awaited == 0 {
			continue
		}
		missing := model.Block{Kind: model.Result, ID: turn[i].ID, Parts: noResult, Failed: true}
		if d.calls.answer(&missing, &d.arena) {
			d.blocks = append(d.blocks, missing)
			d.change(loss.History)
		}
	}
	for i := range others {
		if b := &others[i]; b.Kind == model.Result { // of no call
			d.addWords(model.User, wordsOrphan)
			d.blocks = append(d.blocks, b.Parts...)
		} else {
			d.blocks = append(d.blocks, *b)
		}
	}
}

func refusesCallID(d *draft) bool {
	if !d.Profile.ShortCallIDs && !d.Profile.OpenAIFields {
		return false
	}
	rule, blocks := idRuleOf(d), d.history()
	for i := range blocks {
		if blocks[i].Kind == model.Call && !rule.takes(blocks[i].ID) {
			return true
		}
	}
	return false
}

func idRuleOf(d *draft) idRule {
	rule := idRule{CallIDRules: d.Upstream.CallIDRules, short: d.Profile.ShortCallIDs}
	rule.UniqueCallIDs = rule.UniqueCallIDs || d.Profile.PlainContent
	if rule.VendorCallIDMax && d.Profile.Dialect != "" && !d.Profile.OpenAIFields {
		rule.MaxCallID = math.MaxInt // some models rely on their own ids
	}
	return rule
}
