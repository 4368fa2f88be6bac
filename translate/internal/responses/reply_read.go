package responses

import (
	"cmp"
	"strings"

	"github.com/triglot-proxy/triglot/translate/internal/event"
	"github.com/triglot-proxy/triglot/translate/internal/model"
	"github.com/triglot-proxy/triglot/translate/internal/openai"
	"github.com/triglot-proxy/triglot/translate/internal/outline"
)

// reader reads a reply. An item that was not streamed
// is read from the event that ends it, as are those of a whole reply.
type reader struct {
	out    *event.Emitter
	status *event.Status

	items items
}

func (r *reader) Start(out *event.Emitter, status *event.Status) {
	r.out, r.status = out, status
	r.items.reset()
}

// item returns the unfinished item that an event is about, or else starts one. It is valid until the next is started.
func (r *reader) item(f *frame, class itemClass) *itemState {
	if state := r.items.find(f.index, class, f.id); state != nil {
		return state
	}
	return r.start(f.index, class)
}

func (r *reader) start(index int, class itemClass) *itemState {
	state := r.items.add(itemState{index: index, class: class, start: r.out.Length()})
	r.status.Bound(r.items.size())
	return state
}

// announce is item for the event that adds one. The writer can take over only
// while the client has a single item open, so it does that ahead of a second.
func (r *reader) announce(f *frame) {
	if n := len(r.items.all); n > 0 && !r.items.all[n-1].done {
		r.noteUnended(r.items.all[n-1].class)
	}
	var it item
	it.read(f.item)
	class := classOf(f.item)
	state := r.items.find(f.index, class, it.callID.Or(it.id))
	if state == nil || r.items.overlaps(state, &it) {
		state = r.start(f.index, class)
	}
	state.announced, state.preamble = true, isPreamble(f.item)
	r.items.name(state, &it)
	state.openCall(r.out, &it)
}

// continued is item for a delta. Clients drop one whose item was not announced, or throw.
func (r *reader) continued(f *frame, class itemClass) *itemState {
	state := r.item(f, class)
	r.status.Mended = r.status.Mended || !state.announced
	return state
}

// noteUnended is for an item that had no event of its own to end it. Codex reads only those events.
func (r *reader) noteUnended(class itemClass) {
	r.status.Mended = r.status.Mended || r.status.Streamed && (class == messageItem || class == callItem)
}

func (r *reader) Whole(root outline.Value) {
	switch status := root.Get("status").Name(); {
	case model.IsErrorEnvelope(root):
		r.status.FailWith(root)
	case root.Get("output").Kind() != outline.Array:
		r.status.Fail(model.BadGateway("the upstream's reply has no output: it may not speak the responses format"))
	case status == "queued" || status == "in_progress":
		r.status.Object("the upstream's reply is not finished: its status is " + status)
	}
	r.status.SetModel(root.Get("model"))
	r.finish(root, model.StopEnd)
}

func (r *reader) End(bool) {}

func eventName(frameName string, root outline.Value) string {
	return cmp.Or(root.Get("type").Name(), frameName)
}

// frame is an event's members, whatever order they came in.
type frame struct {
	kind                                string
	index, part                         int
	id, delta, logprobs, item, response outline.Value
}

func (f *frame) read(root outline.Value) {
	for name, v := range root.Members() {
		switch name {
		case "type":
			f.kind = v.Name()
		case "item_id":
			f.id = v
		case "delta":
			f.delta = v
		case "output_index":
			f.index = v.Int()
		case "summary_index":
			f.part = v.Int()
		case "logprobs":
			f.logprobs = v
		case "item":
			f.item = v
		case "response":
			f.response = v
		}
	}
}

func (r *reader) Frame(name string, root outline.Value) {
	f := frame{kind: name}
	f.read(root)
	if f.response.Given() {
		r.status.SetModel(f.response.Get("model"))
	}
	switch strings.TrimPrefix(f.kind, "response.") {
	case "output_text.delta":
		readLogprobs(r.out, f.logprobs, f.delta.Text())
		r.readProse(model.Text, &f)
	case "refusal.delta":
		r.readProse(model.Refusal, &f)
	case "reasoning_summary_text.delta":
		r.readProse(model.Reasoning, &f)
	case "reasoning_text.delta", "reasoning.delta":
		r.readProse(model.Reasoning, &f).raw = true
	case "function_call_arguments.delta", "custom_tool_call_input.delta":
		if state := r.continued(&f, callItem); state.isCall {
			state.streamed = state.streamed || !f.delta.Empty()
			state.call.Arguments(f.delta.Text())
		}
	case "function_call_arguments.done":
		r.readArguments(&f, root.Get("arguments"))
	case "output_item.added":
		r.announce(&f)
	case "output_item.done":
		f.id = f.item.Get("call_id").Or(f.item.Get("id"))
		r.item(&f, classOf(f.item)).end(r.out, r.status, f.item)
	case "completed", "done":
		r.finish(f.response, model.StopEnd)
	case "incomplete":
		r.finish(f.response, model.StopLength)
	case "failed", "cancelled", "error":
		r.readUsage(f.response)
		r.status.FailWith(root)
	case "":
		if model.IsErrorEnvelope(root) {
			r.status.FailWith(root)
		}
	}
}

func (r *reader) readArguments(f *frame, all outline.Value) {
	state := r.items.awaitingArguments(f.id)
	if state == nil {
		state = r.item(f, callItem)
	}
	if state.isCall {
		state.streamed, state.argued = state.streamed || !all.Empty(), true
		state.call.Final(all.Text())
	}
}

func (r *reader) readProse(kind model.Kind, f *frame) *itemState {
	class := messageItem
	if kind == model.Reasoning {
		class = reasoningItem
	}
	state := r.continued(f, class)
	if text := f.delta.Text(); text != "" {
		if state.streamed && f.part != state.part {
			r.out.Prose(kind, partBreak)
		}
		state.streamed, state.part = true, f.part
		if kind == model.Text {
			state.say(r.out, r.status, text)
		} else {
			r.out.Prose(kind, text)
		}
	}
	return state
}

func (r *reader) readUsage(response outline.Value) {
	u, _ := openai.ReadUsage(response.Get("usage"), inputTokens, outputTokens)
	r.status.Usage.Set(u)
}

// readOutput reads what the events left out. Some servers stream nothing, some
// leave items out of the final output, and some number them in another way
// there. So the nth item of a class is taken for the nth that was streamed.
func (r *reader) readOutput(output outline.Value) {
	var next [itemClasses]int
	for v := range output.Elements() {
		class := classOf(v)
		place := next[class]
		for place < len(r.items.all) && r.items.all[place].class != class {
			place++
		}
		next[class] = place + 1
		if place >= len(r.items.all) {
			r.noteUnended(class)
			(&itemState{start: r.out.Length()}).end(r.out, r.status, v)
		} else if !r.items.all[place].done {
			r.items.all[place].end(r.out, r.status, v)
		}
	}
}

func (r *reader) finish(response outline.Value, stop model.Stop) {
	r.readUsage(response)
	for i := range r.items.all {
		if state := &r.items.all[i]; !state.done && stop == model.StopEnd {
			r.noteUnended(state.class)
		}
	}
	r.readOutput(response.Get("output"))
	switch status := response.Get("status").Text(); {
	case response.Get("incomplete_details").Get("reason").Text() == "content_filter":
		stop = model.StopFiltered
	case status == "incomplete":
		stop = model.StopLength
	case status == "failed" || status == "cancelled":
		r.status.FailWith(response)
	}
	r.out.Finish(event.Ending{Stop: stop})
}
