package chat

import (
	"github.com/tidwall/sjson"

	"github.com/triglot-proxy/triglot/sse"
	"github.com/triglot-proxy/triglot/translate/internal/jsonbuf"
	"github.com/triglot-proxy/triglot/translate/internal/model"
	"github.com/triglot-proxy/triglot/translate/internal/outline"
	"github.com/triglot-proxy/triglot/translate/internal/pass"
)

// editor passes a reply on. Where we asked for usage and the client did not, it
// moves the usage into the finish chunk: such clients tend to fail on a chunk
// that has no choices.
type editor struct {
	writer  *Writer
	options pass.Options
	edits   pass.Edits

	first    jsonbuf.Buf // a chunk to take the id from, should we have to write one
	finished bool
	// finish is kept back until another chunk follows, so that a stream that
	// then breaks has not claimed to end well.
	finish jsonbuf.Buf
	usage  jsonbuf.Buf
	calls  int
}

func (e *editor) Start(o pass.Options) {
	e.edits.Reset()
	*e = editor{
		writer: e.writer, options: o, edits: e.edits,
		first: e.first.Emptied(), finish: e.finish.Emptied(), usage: e.usage.Emptied(),
	}
}

func (e *editor) Waits(string, outline.Value) bool { return false }

func (e *editor) Whole(dst jsonbuf.Buf, root outline.Value) jsonbuf.Buf {
	choice := root.Get("choices").First()
	e.editStop(choice, !choice.Get("message").Get("tool_calls").Empty())
	e.editBlanks(choice, choice.Get("message"))
	return dst.Raw(e.edited(root))
}

func (e *editor) editStop(choice outline.Value, called bool) {
	e.edits.MatchStop(&e.options, choice.Get("finish_reason"), called, pass.StopWords{End: "stop", Calls: "tool_calls"})
}

func (e *editor) edited(root outline.Value) jsonbuf.Raw {
	e.edits.Rename(root, e.options.Model)
	e.edits.Counts(&e.options, root.Get("usage"))
	return e.edits.Result(root)
}

func (e *editor) Frame(dst jsonbuf.Buf, _ string, root outline.Value) jsonbuf.Buf {
	choices := root.Get("choices")
	finishes := e.follow(choices)
	if finishes {
		e.editStop(choices.First(), e.calls > 0)
	}
	choice := choices.First()
	delta := choice.Get("delta")
	e.supplyDelta(choice, delta)
	e.editBlanks(choice, delta)
	data := e.edited(root)
	if choices.Empty() && root.Get("type").Text() == "ping" { // a gateway's, which strict clients fail on
		return dst
	}
	if choices.Empty() && e.options.AskedUsage {
		if usage := usageOf(root); usage.Given() {
			e.edits.Counts(&e.options, usage)
			e.usage = e.usage[:0].Raw(e.edits.Result(usage))
			return dst
		}
		return sse.AppendFrame(dst, "", jsonbuf.Bytes(data)) // the finish chunk still waits for its usage
	}
	if len(e.first) == 0 && !choices.Empty() {
		e.first = e.first.Raw(data)
	}
	dst = e.release(dst)
	if finishes {
		e.finish, e.finished = e.finish.Raw(data), true
		return dst
	}
	return sse.AppendFrame(dst, "", jsonbuf.Bytes(data))
}

// supplyDelta is for the SDKs, which read every choice's delta, and fail at the end if none had a role.
func (e *editor) supplyDelta(choice, delta outline.Value) {
	switch {
	case e.options.ManyChoices:
	case len(e.first) > 0:
		e.edits.Supply(&e.options, choice, "delta", "{}")
	case delta.Given():
		e.edits.Supply(&e.options, delta, "role", `"assistant"`)
	default:
		e.edits.Supply(&e.options, choice, "delta", `{"role":"assistant"}`)
	}
}

// editBlanks is for servers that leave a value out, or write "" or null for it. Clients file a choice
// under its index, and check the words against those that they know.
func (e *editor) editBlanks(choice, content outline.Value) {
	if !e.options.ManyChoices && choice.Kind() == outline.Object && !choice.Empty() && !choice.Get("index").Given() {
		e.edits.Set(choice, "index", "0") // Supply would allocate a label for every delta
		e.options.Report.Changed.Add("reply.index")
	}
	switch role := content.Get("role"); {
	case len(e.first) > 0 && (role.Kind() == outline.Null || role.Raw() == `""`): // an SDK may join the roles
		e.edits.RemoveMember(role)
		e.options.Report.Changed.Add("reply.role")
	case role.Raw() == `""`:
		e.edits.ReplaceText(role, "assistant")
		e.options.Report.Changed.Add("reply.role")
	}
	if reason := choice.Get("finish_reason"); reason.Raw() == `""` {
		e.edits.Replace(reason, "null")
		e.options.Report.Changed.Add("reply.stop_reason")
	}
}

// follow counts the calls that the client has seen, and reports whether a choice finishes.
func (e *editor) follow(choices outline.Value) (finishes bool) {
	for choice := range choices.Elements() {
		finishes = finishes || choice.Get("finish_reason").Text() != ""
		for call := range choice.Get("delta").Get("tool_calls").Elements() {
			if !call.Get("function").Or(call.Get("custom")).Empty() {
				e.calls = max(e.calls, call.Get("index").Int()+1)
			}
		}
	}
	return finishes
}

func (e *editor) release(dst jsonbuf.Buf) jsonbuf.Buf {
	if len(e.finish) > 0 {
		dst, e.finish = sse.AppendFrame(dst, "", e.finish), e.finish[:0]
	}
	return dst
}

// End supplies the finish chunk if the upstream sent none, without which
// OpenCode repeats its request for ever. sjson fails only on a bad path.
func (e *editor) End(dst jsonbuf.Buf, r *model.Reply) jsonbuf.Buf {
	if len(e.finish) == 0 && len(e.first) > 0 && (!e.finished || len(e.usage) > 0) {
		choices := jsonbuf.Buf(`[{"index":0,"delta":{},"finish_reason":"`).Add(e.writer.finishReason(r), `"}]`)
		e.finish, _ = sjson.SetRawBytes(e.first, "choices", choices)
	}
	if len(e.finish) > 0 && len(e.usage) > 0 {
		e.finish, _ = sjson.SetRawBytes(e.finish, "usage", e.usage)
	}
	return e.release(dst).Add("data: [DONE]\n\n")
}

func (e *editor) HandOver(dst jsonbuf.Buf, _ int) (_ jsonbuf.Buf, open bool) {
	w := e.writer
	if first, invalid := new(outline.Doc).Parse(jsonbuf.View(e.first)); invalid == nil {
		head := appendHead(w.head.Add("data: "), first.Get("id").Text(), "", chunkObject)
		w.head = appendModel(head, first.Get("created").Int(), first.Get("model").Text())
	}
	w.calls = e.calls
	// The finish chunk can have the last of the content too.
	if len(e.finish) > 0 {
		content, _ := sjson.SetRawBytes(e.finish, "choices.0.finish_reason", []byte("null"))
		dst = sse.AppendFrame(dst, "", content)
	}
	return dst, true
}
