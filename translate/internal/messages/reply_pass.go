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

	index   int // of the block that is open, or else of the next
	open    bool
	called  bool
	waiting bool // the last frame is kept back
}

func (e *editor) Start(o pass.Options) {
	e.edits.Reset()
	*e = editor{writer: e.writer, options: o, edits: e.edits}
}

// Waits keeps back the stop reason, so that a stream that then breaks has not
// claimed to end well, and the start of text, which may turn out to be something else.
// A frame that says nothing does not end the wait.
func (e *editor) Waits(name string, root outline.Value) bool {
	switch eventName(name, root) {
	case "message_delta":
		e.waiting = true
	case "ping":
	case "content_block_delta":
		e.waiting = e.waiting && root.Get("delta").Get("text").Raw() == `""`
	case "content_block_start":
		block := root.Get("content_block")
		e.waiting = classOfBlock(block) == textBlock && block.Get("text").Empty()
	default:
		e.waiting = false
	}
	return e.waiting
}

func (e *editor) Frame(dst jsonbuf.Buf, name string, root outline.Value) jsonbuf.Buf {
	name = eventName(name, root)
	switch name {
	case "message_start":
		e.editMessage(root.Get("message"))
	case "message_delta":
		e.editStop(root.Get("delta"))
		e.supplyUsage(root, false)
	case "content_block_start":
		e.index, e.open = root.Get("index").Int(), true
		e.editBlock(root.Get("content_block"))
	case "content_block_stop":
		e.index, e.open = root.Get("index").Int()+1, false
	}
	return sse.AppendFrame(dst, name, jsonbuf.Bytes(e.edits.Result(root)))
}

// End follows only a stream that lacks its message_stop.
func (e *editor) End(dst jsonbuf.Buf, _ *model.Reply) jsonbuf.Buf {
	return openEvent(dst, "message_stop").Add(closeEvent)
}

func (e *editor) Whole(dst jsonbuf.Buf, root outline.Value) jsonbuf.Buf {
	e.editMessage(root)
	return dst.Raw(e.edits.Result(root))
}

func (e *editor) editMessage(message outline.Value) {
	e.edits.Rename(message, e.options.Model)
	for block := range message.Get("content").Elements() {
		e.editBlock(block)
	}
	e.editStop(message)
	e.edits.Supply(&e.options, message, "content", "[]")
	e.supplyUsage(message, true)
}

// supplyUsage is for the SDKs, which add up usage without looking whether it is there.
func (e *editor) supplyUsage(v outline.Value, needsInput bool) {
	usage := v.Get("usage")
	e.edits.Counts(&e.options, usage)
	if usage.Get("output_tokens").Given() && (!needsInput || usage.Get("input_tokens").Given()) {
		return
	}
	u := e.options.Status.Usage.Total()
	input := jsonbuf.Buf(nil).Int(u.Input - u.CacheRead - u.CacheWrite).AsRaw()
	output := jsonbuf.Buf(nil).Int(u.Output).AsRaw()
	counts := `{"input_tokens":` + input + `,"output_tokens":` + output + "}"
	switch {
	case !usage.Given():
		e.edits.Supply(&e.options, v, "usage", counts)
	case usage.Empty():
		e.edits.Replace(usage, counts)
		e.options.Report.Changed.Add("reply.usage")
	default:
		e.edits.Supply(&e.options, usage, "input_tokens", input)
		e.edits.Supply(&e.options, usage, "output_tokens", output)
	}
}

// editBlock notes a call, and supplies the member to which the SDKs add a block's deltas.
func (e *editor) editBlock(block outline.Value) {
	switch classOfBlock(block) {
	case textBlock:
		e.edits.Supply(&e.options, block, "text", `""`)
	case thinkingBlock:
		e.edits.Supply(&e.options, block, "thinking", `""`)
	case callBlock:
		e.called = true
		e.edits.Supply(&e.options, block, "input", "{}")
	}
}

func (e *editor) editStop(v outline.Value) {
	e.edits.MatchStop(&e.options, v.Get("stop_reason"), e.called, pass.StopWords{End: "end_turn", Calls: "tool_use"})
}

func (e *editor) HandOver(dst jsonbuf.Buf, pieces int) (_ jsonbuf.Buf, open bool) {
	if e.open && pieces == 0 { // a block with nothing in it, which the writer knows nothing of
		dst = openEvent(dst, "content_block_stop").Key("index").Int(e.index).Add(closeEvent)
		e.index, e.open = e.index+1, false
	}
	e.writer.index = e.index
	return dst, e.open
}
