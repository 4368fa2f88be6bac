package fit

import (
	"iter"
	"slices"

	"github.com/triglot-proxy/triglot/translate/internal/jsonbuf"
	"github.com/triglot-proxy/triglot/translate/internal/loss"
	"github.com/triglot-proxy/triglot/translate/internal/model"
)

// takeTurns empties a history whose calls are paired. It yields each assistant
// turn with its results, in the order of their calls, and any other block alone.
func takeTurns(d *draft) iter.Seq2[[]model.Block, []model.Block] {
	return func(yield func(turn, results []model.Block) bool) {
		for rest := d.takeHistory(); len(rest) > 0; {
			turn := rest[:max(1, countWhile(rest, byAssistant))]
			results := rest[len(turn):][:countWhile(rest[len(turn):], isResult)]
			rest = rest[len(turn)+len(results):]
			sortByCalls(results, turn)
			if !yield(turn, results) {
				return
			}
		}
	}
}

func sortByCalls(results, turn []model.Block) {
	if len(results) < 2 {
		return
	}
	place := make(map[jsonbuf.Escaped]int, len(turn))
	for i := range turn {
		if turn[i].Kind == model.Call {
			place[turn[i].ID] = i
		}
	}
	slices.SortStableFunc(results, func(a, b model.Block) int { return place[a.ID] - place[b.ID] })
}

func refusesParallelCalls(d *draft) bool {
	if !d.Profile.OneCallPerTurn {
		return false
	}
	blocks := d.history()
	for i := 1; i < len(blocks); i++ {
		if isResult(&blocks[i-1]) && isResult(&blocks[i]) {
			return true
		}
	}
	return false
}

// splitCalls puts each result straight after its call. What else the turn says comes with the first.
func splitCalls(d *draft) {
	for turn, results := range takeTurns(d) {
		for _, b := range turn {
			if b.Kind != model.Call {
				d.blocks = append(d.blocks, b)
			}
		}
		for _, b := range turn {
			if b.Kind == model.Call {
				d.blocks, results = append(d.blocks, b, results[0]), results[1:]
			}
		}
	}
	d.change(loss.History)
}

func needsResultNames(d *draft) bool {
	return d.Profile.NamedResults && model.Has(d.history(), model.Result)
}

func nameResults(d *draft) {
	for turn, results := range takeTurns(d) {
		unnamed := results
		for _, b := range turn {
			if b.Kind == model.Call {
				unnamed[0].SetTool(b.Name)
				unnamed = unnamed[1:]
			}
		}
		d.blocks = append(append(d.blocks, turn...), results...)
	}
}
