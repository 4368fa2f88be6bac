package fit

import (
	"slices"

	"github.com/zeebo/xxh3"

	"github.com/triglot-proxy/triglot/translate/internal/model"
)

// cachesReasoning reports whether the cache stands in for a client's missing slot.
func cachesReasoning(d *draft) bool {
	return d.Memos != nil && !d.Client.HoldsReasoning &&
		(d.Upstream.SealedReasoning || d.Profile.ReasoningRequired || d.Profile.ThoughtSignatures)
}

// copyHistory starts the draft's history, with the reasoning that the cache has
// kept in place of what the client has.
func copyHistory(d *draft) {
	blocks, copied := d.Request.Blocks, 0
	d.blocks = slices.Grow(d.blocks, len(blocks))
	for _, found := range recall(d) {
		d.blocks = append(d.blocks, blocks[copied:found.turn]...)
		copied = found.turn
		if !appendMemo(d, found.memo) {
			continue
		}
		for ; copied < len(blocks) && byAssistant(&blocks[copied]); copied++ {
			if blocks[copied].Kind != model.Reasoning {
				d.blocks = append(d.blocks, blocks[copied])
			}
		}
	}
	d.blocks = append(d.blocks, blocks[copied:]...)
}

// hashForMemos lets a passed request's reasoning be cached too.
func hashForMemos(d *draft) {
	if cachesReasoning(d) {
		hashHistory(d, func(int, [16]byte) {})
	}
}

func appendMemo(d *draft, memo []byte) (found bool) {
	for b := range model.MemoBlocks(memo) {
		if replayable(d, &b) {
			d.blocks, found = append(d.blocks, b), true
		}
	}
	return found
}

type recalled struct {
	turn int // the index of its first block
	memo []byte
}

// recall finds the memo of each assistant turn that made a call.
func recall(d *draft) []recalled {
	if !cachesReasoning(d) {
		return nil
	}
	var (
		turns []recalled
		keys  [][16]byte
	)
	hashHistory(d, func(turn int, key [16]byte) {
		turns, keys = append(turns, recalled{turn: turn}), append(keys, key)
	})
	if len(keys) > 0 {
		for i, memo := range d.Memos.Recall(keys) {
			d.Request.Allowance.AddInput(len(memo))
			d.Request.Allowance.Spend(len(memo))
			turns[i].memo = memo
		}
	}
	return turns
}

// hashHistory sets Plan.History, and yields the memo key of each turn on the
// way. The assistant's own words are left out, since clients trim and rewrite them.
func hashHistory(d *draft, yield func(turn int, key [16]byte)) {
	hash, turn, called := uint64(0), 0, false
	blocks := d.Request.Blocks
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
	d.Plan.History, d.Plan.Remember = hash, true
}
