package model

import (
	"iter"
	"strings"

	"github.com/zeebo/xxh3"

	"github.com/triglot-proxy/triglot/translate/internal/jsonbuf"
)

// A memo is the reasoning of one assistant turn, kept for a client that cannot
// hold it: for each piece, a line with its envelope and a line with its text.
// Databases store it, so the form may not change.

// Memos is where they are kept.
type Memos interface {
	Recall(keys [][16]byte) [][]byte
	Remember(key [16]byte, memo []byte)
}

// MemoKey names the turn that made a call, after the history with that hash.
func MemoKey(history uint64, callID jsonbuf.Escaped) [16]byte {
	return xxh3.HashString128Seed(string(callID), history).Bytes()
}

// AppendMemo adds a piece of reasoning to a memo.
func AppendMemo(memo jsonbuf.Buf, seal Envelope, text jsonbuf.Escaped) jsonbuf.Buf {
	return seal.Append(memo).Add("\n", text, "\n")
}

// MemoBlocks yields the reasoning in a memo.
func MemoBlocks(memo []byte) iter.Seq[Block] {
	return func(yield func(Block) bool) {
		for rest := jsonbuf.View(memo); rest != ""; {
			var envelope, text string
			envelope, rest, _ = strings.Cut(rest, "\n")
			text, rest, _ = strings.Cut(rest, "\n")
			b, ok := ReasoningBlock(jsonbuf.Escaped(text), jsonbuf.Escaped(envelope), Unsealed, "")
			if ok && !yield(b) {
				return
			}
		}
	}
}
