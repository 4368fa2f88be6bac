package model

import (
	"iter"

	"github.com/zeebo/xxh3"
)

// EachMedia yields the history's media, and whether each is in a tool result.
func EachMedia(blocks []Block) iter.Seq2[*Block, bool] {
	return func(yield func(*Block, bool) bool) {
		for i := range blocks {
			b := &blocks[i]
			if b.IsMedia() && !yield(b, false) {
				return
			}
			for j := range b.Parts {
				if b.Parts[j].IsMedia() && !yield(&b.Parts[j], true) {
					return
				}
			}
		}
	}
}

// MediaCount is how many images, files and recordings a history holds.
type MediaCount struct {
	All    int
	Latest int // those since the assistant's last turn
}

// CountMedia counts the media in the blocks and in their results.
func CountMedia(blocks []Block) (count MediaCount) {
	for i := range blocks {
		b := &blocks[i]
		n := CountMedia(b.Parts).All
		if b.IsMedia() {
			n++
		}
		count.All, count.Latest = count.All+n, count.Latest+n
		if b.Role == Assistant {
			count.Latest = 0
		}
	}
	return count
}

// MediaHash tells one image or file from another.
func (b *Block) MediaHash() uint64 { return xxh3.HashString(string(b.Text)) }
