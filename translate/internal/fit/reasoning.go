package fit

import (
	"github.com/zeebo/xxh3"

	"github.com/triglot-proxy/triglot/translate/internal/loss"
	"github.com/triglot-proxy/triglot/translate/internal/model"
)

// replayable reports whether the target will accept reasoning from the history.
func (f *Fitter) replayable(b *model.Block) bool {
	switch {
	case b.Seal == model.Unsealed:
		return !f.Upstream.SealedReasoning
	case !f.Profile.ReplayReasoning:
		return false
	case b.Name == "": // not wrapped, so it is from a server of the client's own format
		return f.Request.Source == f.Format || b.Extra == "" && !f.Upstream.SealedReasoning
	case b.Name != f.Origin:
		return false
	case b.Seal == model.SealSigned:
		return b.Text != "" // or the client has lost the text that was signed
	case b.Seal == model.SealPlain && f.Upstream.Budgets: // open models' servers sign nothing
		return b.Text != "" && !f.Profile.ChecksSignatures
	}
	return b.Seal != model.SealPlain || !f.Upstream.SealedReasoning
}

func (f *Fitter) stageReasoning(b model.Block) {
	if f.replayable(&b) {
		f.staged = append(f.staged, b)
	} else if b.Text != "" || b.Extra != "" {
		f.drop(loss.Reasoning)
	}
}

// trimReasoning ends an assistant's turn that was staged from index first on.
// Servers that check reasoning refuse any that led to nothing, and no server
// takes a turn that holds nothing else.
func (f *Fitter) trimReasoning(first int) {
	end := len(f.staged)
	for end > first && f.staged[end-1].Kind == model.Reasoning {
		end--
	}
	alone := end == 0 || f.staged[end-1].Role != model.Assistant
	if end < len(f.staged) && (alone || f.Upstream.SealedReasoning) {
		clear(f.staged[end:])
		f.staged = f.staged[:end]
		f.drop(loss.Reasoning)
	}
}

// loopLacksReasoning reports whether a tool loop is under way whose first
// assistant turn does not begin with usable reasoning.
func (f *Fitter) loopLacksReasoning(blocks []model.Block) bool {
	lacks := false
	for end := len(blocks); end > 0; {
		for end > 0 && blocks[end-1].Role != model.Assistant {
			end--
		}
		start := end
		for start > 0 && blocks[start-1].Role == model.Assistant {
			start--
		}
		if !model.Has(blocks[start:end], model.Call) {
			break
		}
		lacks, end = blocks[start].Kind != model.Reasoning || !f.replayable(&blocks[start]), start
	}
	return lacks
}

// cachesReasoning reports whether the cache stands in for a client's missing slot.
func (f *Fitter) cachesReasoning() bool {
	return f.Memos != nil && !f.Client.HoldsReasoning &&
		(f.Upstream.SealedReasoning || f.Profile.ReasoningRequired || f.Profile.ThoughtSignatures)
}

type recalled struct {
	turn int // the index of its first block
	memo []byte
}

// recall finds the memo of each assistant turn that made a call.
func (f *Fitter) recall() []recalled {
	if !f.cachesReasoning() {
		return nil
	}
	var (
		turns []recalled
		keys  [][16]byte
	)
	f.hashHistory(func(turn int, key [16]byte) {
		turns, keys = append(turns, recalled{turn: turn}), append(keys, key)
	})
	if len(keys) > 0 {
		for i, memo := range f.Memos.Recall(keys) {
			turns[i].memo = memo
		}
	}
	return turns
}

// hashHistory sets Plan.History, and yields the memo key of each turn on the
// way. The assistant's own words are left out, since clients trim and rewrite them.
func (f *Fitter) hashHistory(yield func(turn int, key [16]byte)) {
	hash, turn, called := uint64(0), 0, false
	blocks := f.Request.Blocks
	for i := range blocks {
		b := &blocks[i]
		if b.Role == model.Assistant {
			if b.Kind == model.Call && !called {
				called = true
				yield(turn, model.MemoKey(hash, b.ID))
			}
			continue
		}
		turn, called = i+1, false
		hash = xxh3.HashStringSeed(string(b.Text), xxh3.HashStringSeed(string(b.ID), hash))
		for j := range b.Parts {
			hash = xxh3.HashStringSeed(string(b.Parts[j].Text), hash)
		}
	}
	f.Plan.History, f.Plan.Remember = hash, true
}

func (f *Fitter) stageMemo(memo []byte) (found bool) {
	for b := range model.MemoBlocks(memo) {
		if f.replayable(&b) {
			f.staged, found = append(f.staged, b), true
		}
	}
	return found
}
