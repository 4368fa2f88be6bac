package messages

import (
	"github.com/triglot-proxy/triglot/translate/internal/jsonbuf"
	"github.com/triglot-proxy/triglot/translate/internal/outline"
)

// order checks that a stream's events come as Anthropic's SDKs insist. Servers
// repeat message_start, leave out the edges of blocks, and put a delta into a
// block of another kind.
type order struct {
	started bool
	next    int // the index of the block that is open, or else of the next
	open    blockClass
	foreign bool // a block has come whose rules we may not know, and that a rewrite could lose
}

// blockClass is which deltas a block takes.
type blockClass uint8

const (
	noBlock blockClass = iota
	textBlock
	thinkingBlock
	callBlock
	otherBlock
)

func classOfBlock(block outline.Value) blockClass {
	switch block.Get("type").Text() {
	case "text":
		return textBlock
	case "thinking":
		return thinkingBlock
	case "tool_use":
		return callBlock
	}
	return otherBlock
}

// admits follows the next event, and reports whether it is in its place.
func (o *order) admits(f *frame) bool {
	inPlace := o.follow(f)
	o.foreign = o.foreign || o.open == otherBlock
	return inPlace || o.foreign
}

func (o *order) follow(f *frame) (inPlace bool) {
	was := *o
	switch f.name {
	case "message_start":
		o.started = true
		o.next += count(f.root.Get("message").Get("content"))
		return !was.started
	case "content_block_start":
		o.open = classOfBlock(f.root.Get("content_block"))
		return was.started && was.open == noBlock && f.index == was.next
	case "content_block_delta":
		return was.takes(f.deltaType) && f.index == was.next
	case "content_block_stop":
		o.open, o.next = noBlock, was.next+1
		return was.open != noBlock && f.index == was.next
	case "message_delta", "message_stop":
		return was.started && was.open == noBlock
	}
	return true
}

func (o *order) takes(deltaType jsonbuf.Escaped) bool {
	switch deltaType {
	case "text_delta":
		return o.open == textBlock
	case "thinking_delta":
		return o.open == thinkingBlock
	}
	return o.open != noBlock
}

func count(list outline.Value) (n int) {
	for range list.Elements() {
		n++
	}
	return n
}
