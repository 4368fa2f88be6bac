package messages

import (
	"github.com/triglot-proxy/triglot/sse"
	"github.com/triglot-proxy/triglot/translate/internal/jsonbuf"
	"github.com/triglot-proxy/triglot/translate/internal/model"
	"github.com/triglot-proxy/triglot/translate/internal/outline"
	"github.com/triglot-proxy/triglot/translate/internal/pass"
)

// editor passes a reply on.
type editor struct {
	writer  *Writer
	options pass.Options
	edits   pass.Edits

	index int // of the block that is open, or else of the next
	open  bool
}

func (e *editor) Start(o pass.Options) {
	e.edits.Reset()
	*e = editor{writer: e.writer, options: o, edits: e.edits}
}

// Waits keeps back the stop reason, so that a stream that then breaks has not
// claimed to end well, and the start of text, which may turn out to be something else.
func (e *editor) Waits(name string, root outline.Value) bool {
	switch eventName(name, root) {
	case "message_delta":
		return true
	case "content_block_start":
		block := root.Get("content_block")
		return block.Get("type").Text() == "text" && block.Get("text").Empty()
	}
	return false
}

func (e *editor) Frame(dst jsonbuf.Buf, name string, root outline.Value) jsonbuf.Buf {
	name = eventName(name, root)
	switch name {
	case "message_start":
		e.edits.Rename(root.Get("message"), e.options.Model)
	case "content_block_start":
		e.index, e.open = root.Get("index").Int(), true
	case "content_block_stop":
		e.index, e.open = root.Get("index").Int()+1, false
	}
	return sse.AppendFrame(dst, name, jsonbuf.Bytes(e.edits.Result(root)))
}

func (e *editor) End(dst jsonbuf.Buf, _ *model.Reply) jsonbuf.Buf { return dst }

func (e *editor) Whole(dst jsonbuf.Buf, root outline.Value) jsonbuf.Buf {
	e.edits.Rename(root, e.options.Model)
	return dst.Raw(e.edits.Result(root))
}

func (e *editor) HandOver(dst jsonbuf.Buf, _ int) (_ jsonbuf.Buf, open bool) {
	e.writer.index = e.index
	return dst, e.open
}
