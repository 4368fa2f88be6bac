package responses

import (
	"strings"

	"github.com/triglot-proxy/triglot/translate/internal/hub"
	"github.com/triglot-proxy/triglot/translate/internal/jsonbuf"
	"github.com/triglot-proxy/triglot/translate/internal/model"
	"github.com/triglot-proxy/triglot/translate/internal/openai"
	"github.com/triglot-proxy/triglot/translate/internal/outline"
)

// Reader reads a reply. Items are known by their place in the output, since
// some servers change their ids between events. An item that was not streamed
// is read from the event that ends it, as are those of a whole reply.
type Reader struct {
	items   []itemState // in the order in which they came
	byIndex map[int]int // places in items
	passer  passer
}

func (r *Reader) Reset() {
	clear(r.byIndex)
	*r = Reader{items: jsonbuf.Recycled(r.items), byIndex: r.byIndex, passer: passer{items: r.passer.items.Emptied()}}
}

// item returns the unfinished item at an index, or else starts one, since some
// servers number every item alike. It is valid until the next is started.
func (r *Reader) item(h *hub.Hub, index int, class itemClass) *itemState {
	place, known := len(r.items)-1, len(r.items) > 0
	if known && r.items[place].index != index {
		place, known = r.byIndex[index]
	}
	if known && r.items[place].class == class && !r.items[place].done {
		return &r.items[place]
	}
	if r.byIndex == nil {
		r.byIndex = map[int]int{}
	}
	r.byIndex[index], r.items = len(r.items), append(r.items, itemState{index: index, class: class, start: h.Length()})
	h.Hold(64)
	return &r.items[len(r.items)-1]
}

func (r *Reader) Whole(h *hub.Hub, root outline.Value) {
	switch status := root.Get("status").Name(); {
	case !root.Get("error").Empty():
		h.FailWith(root)
	case root.Get("output").Kind() != outline.Array:
		h.Fail(model.BadGateway("the upstream's reply has no output: it may not speak the responses format"))
	case !h.Passing && (status == "queued" || status == "in_progress"):
		h.Fail(model.BadGateway("the upstream's reply is not finished: its status is " + status))
	}
	r.begin(h, root)
	if r.finish(h, root); h.Passes() {
		r.passer.whole(h, root)
	}
}

func (r *Reader) End(*hub.Hub, bool) {}

// event is an event's members, whatever order they came in.
type event struct {
	kind                                     string
	index, part                              int
	delta, logprobs, item, response, ordinal outline.Value
}

func (e *event) read(root outline.Value) {
	for name, v := range root.Members() {
		switch name {
		case "type":
			e.kind = v.Name()
		case "delta":
			e.delta = v
		case "output_index":
			e.index = v.Int()
		case "summary_index":
			e.part = v.Int()
		case "sequence_number":
			e.ordinal = v
		case "logprobs":
			e.logprobs = v
		case "item":
			e.item = v
		case "response":
			e.response = v
		}
	}
}

func (r *Reader) Event(h *hub.Hub, name string, root outline.Value) {
	e := event{kind: name}
	e.read(root)
	if e.response.Given() {
		r.begin(h, e.response)
	}
	switch strings.TrimPrefix(e.kind, "response.") {
	case "output_text.delta":
		if e.logprobs.Kind() == outline.Array && !e.logprobs.Empty() && e.delta.Text() != "" {
			h.Logprobs(e.logprobs.Raw())
		}
		r.readProse(h, model.Text, &e)
	case "refusal.delta":
		r.readProse(h, model.Refusal, &e)
	case "reasoning_summary_text.delta":
		r.readProse(h, model.Reasoning, &e)
	case "reasoning_text.delta", "reasoning.delta":
		r.readProse(h, model.Reasoning, &e).raw = true
	case "function_call_arguments.delta", "custom_tool_call_input.delta":
		if state := r.item(h, e.index, callItem); state.isCall {
			h.Arguments(state.call, e.delta.Text())
		}
	case "output_item.added":
		var it item
		it.read(e.item)
		r.item(h, e.index, classOf(e.item)).openCall(h, &it)
	case "output_item.done":
		r.item(h, e.index, classOf(e.item)).end(h, e.item)
	case "completed", "incomplete", "done":
		if e.kind == "response.incomplete" {
			h.Reply.Stop = model.StopLength
		}
		r.finish(h, e.response)
	case "failed", "cancelled", "error":
		readUsage(h, e.response)
		h.FailWith(root)
	case "":
		if root.Get("error").Given() {
			h.FailWith(root)
		}
	}
	if h.Passes() {
		r.passer.event(h, root, &e)
	}
}

func (r *Reader) begin(h *hub.Hub, response outline.Value) {
	if h.SetModel(response.Get("model")); h.Passing && h.Reply.PassedID == "" {
		h.Reply.PassedID = h.Keep(response.Get("id").Text())
	}
}

func (r *Reader) readProse(h *hub.Hub, kind model.Kind, e *event) *itemState {
	class := messageItem
	if kind == model.Reasoning {
		class = reasoningItem
	}
	state := r.item(h, e.index, class)
	if text := e.delta.Text(); text != "" {
		if state.streamed && e.part != state.part {
			h.Prose(kind, partBreak)
		}
		state.streamed, state.part = true, e.part
		h.Prose(kind, text)
	}
	return state
}

func readUsage(h *hub.Hub, response outline.Value) {
	u, _ := openai.ReadUsage(response.Get("usage"), inputTokens, outputTokens)
	h.SetUsage(u)
}

// readOutput reads what the events left out. Some servers stream nothing, some
// leave items out of the final output, and some number them in another way
// there. So the nth item of a class is taken for the nth that was streamed.
func (r *Reader) readOutput(h *hub.Hub, output outline.Value) {
	var next [itemClasses]int
	for v := range output.Elements() {
		class := classOf(v)
		place := next[class]
		for place < len(r.items) && r.items[place].class != class {
			place++
		}
		if next[class] = place + 1; place >= len(r.items) {
			(&itemState{start: h.Length()}).end(h, v)
		} else if !r.items[place].done {
			r.items[place].end(h, v)
		}
	}
}

func (r *Reader) finish(h *hub.Hub, response outline.Value) {
	readUsage(h, response)
	r.readOutput(h, response.Get("output"))
	switch status := response.Get("status").Text(); {
	case response.Get("incomplete_details").Get("reason").Text() == "content_filter":
		h.Reply.Stop = model.StopFiltered
	case status == "incomplete":
		h.Reply.Stop = model.StopLength
	case status == "failed" || status == "cancelled":
		h.FailWith(response)
	}
	h.Finish()
}
