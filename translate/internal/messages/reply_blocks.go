package messages

import (
	"github.com/triglot-proxy/triglot/translate/internal/event"
	"github.com/triglot-proxy/triglot/translate/internal/jsonbuf"
	"github.com/triglot-proxy/triglot/translate/internal/model"
)

// An openBlock is a content block that has started and not stopped.
type openBlock struct {
	kind      model.Kind
	call      event.Call
	start     int             // Text: its place in the reply's text
	state     jsonbuf.Escaped // Reasoning: its signature. Search: its id
	input     jsonbuf.Buf
	citations []model.Citation
}

// openBlocks finds a stream's open blocks by their index. Only a server that interleaves them needs the map.
type openBlocks struct {
	latest    openBlock
	index     int // of latest
	hasLatest bool
	earlier   map[int]*openBlock
}

// add takes a copy of b, in place of any block that has the index.
func (o *openBlocks) add(index int, b *openBlock) {
	o.remove(index)
	if o.hasLatest {
		if o.earlier == nil {
			o.earlier = map[int]*openBlock{}
		}
		o.earlier[o.index] = new(o.latest)
	}
	o.latest, o.index, o.hasLatest = *b, index, true
}

// find returns nil if there is no such block. The result is valid until the next add.
func (o *openBlocks) find(index int) *openBlock {
	if o.hasLatest && index == o.index {
		return &o.latest
	}
	return o.earlier[index]
}

// remove is find, and forgets the block.
func (o *openBlocks) remove(index int) *openBlock {
	b := o.find(index)
	o.hasLatest = o.hasLatest && index != o.index
	delete(o.earlier, index)
	return b
}
