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
	items  map[int]*itemState
	last   *itemState
	spare  []itemState
	passer passer
}

type itemState struct {
	index    int
	call     int
	isCall   bool
	streamed bool // its text has come in deltas
	raw      bool // that text is the reasoning itself, not a summary
	part     int
	start    int // its place in the reply's text
	done     bool
}

func (r *Reader) Reset() {
	clear(r.items)
	*r = Reader{items: r.items, spare: jsonbuf.Recycled(r.spare), passer: passer{items: r.passer.items.Emptied()}}
}

func (r *Reader) item(h *hub.Hub, index int) *itemState {
	if r.last != nil && r.last.index == index {
		return r.last
	}
	if r.last = r.items[index]; r.last == nil {
		if r.items == nil {
			r.items = map[int]*itemState{}
		}
		r.spare = append(r.spare, itemState{index: index, start: h.Length()})
		r.last = &r.spare[len(r.spare)-1]
		r.items[index] = r.last
		h.Hold(64)
	}
	return r.last
}

func (r *Reader) Whole(h *hub.Hub, root outline.Value) {
	switch status := root.Get("status").Text(); {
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
			e.kind = v.Text()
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
		if state := r.item(h, e.index); state.isCall {
			h.Arguments(state.call, e.delta.Text())
		}
	case "output_item.added":
		r.addItem(h, &e)
	case "output_item.done":
		r.endItem(h, r.item(h, e.index), e.item)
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
	state := r.item(h, e.index)
	if text := e.delta.Text(); text != "" {
		if state.streamed && e.part != state.part {
			h.Prose(kind, partBreak)
		}
		state.streamed, state.part = true, e.part
		h.Prose(kind, text)
	}
	return state
}

func (r *Reader) addItem(h *hub.Hub, e *event) {
	state := r.item(h, e.index)
	if state.done { // a server that numbers every item alike
		*state = itemState{index: e.index, start: h.Length()}
	}
	var it item
	it.read(e.item)
	state.openCall(h, &it)
}

func (s *itemState) openCall(h *hub.Hub, it *item) {
	tool, name := model.Function, it.name.Text()
	switch kind := it.kind.Text(); {
	case s.isCall:
		h.NameCall(s.call, name)
		return
	case kind == "custom_tool_call":
		tool = model.Freeform
	case kind == "tool_search_call" && it.callID.Text() != "":
		tool, name = model.ToolSearch, model.ToolSearchName
	case kind != "function_call":
		return
	}
	s.isCall, s.call = true, h.OpenCall(tool, it.callID.Or(it.id).Text(), it.namespace.Text(), name)
}

func (r *Reader) endItem(h *hub.Hub, state *itemState, v outline.Value) {
	if state.done {
		*state = itemState{index: state.index, start: h.Length()}
	}
	var it item
	it.read(v)
	state.openCall(h, &it)
	state.done = true
	switch kind := it.kind.Text(); {
	case state.isCall && it.arguments.Kind() == outline.Object:
		h.ObjectArguments(state.call, it.arguments.Raw())
		h.CloseCall(state.call)
	case state.isCall:
		h.FinalArguments(state.call, it.arguments.Text())
		h.CloseCall(state.call)
	case kind == "message":
		state.endMessage(h, &it)
	case kind == "reasoning":
		state.endReasoning(h, &it)
	case kind == "web_search_call":
		readSearch(h, v.Get("action"))
	case kind == "compaction":
		h.AddCompaction(it.state.Text())
	default:
		h.Lost(kind)
	}
}

func (s *itemState) endMessage(h *hub.Hub, it *item) {
	start := s.start
	for part := range it.content.Elements() {
		text := part.Get("text").Text()
		if !s.streamed {
			if logprobs := part.Get("logprobs"); logprobs.Kind() == outline.Array && !logprobs.Empty() && text != "" {
				h.Logprobs(logprobs.Raw())
			}
			h.Prose(model.Text, text)
			h.Prose(model.Refusal, part.Get("refusal").Text())
		}
		for a := range part.Get("annotations").Elements() {
			if a.Get("type").Text() == "url_citation" {
				h.Cite(a.Get("url").Text(), a.Get("title").Text(), start+a.Get("start_index").Int(), start+a.Get("end_index").Int())
			} else {
				h.Lost("annotations")
			}
		}
		start += jsonbuf.CodePoints(text)
	}
	h.EndProse()
}

func (s *itemState) endReasoning(h *hub.Hub, it *item) {
	if !s.streamed {
		s.raw = it.summary.Empty() && !it.content.Empty()
		var arena jsonbuf.Arena
		h.Prose(model.Reasoning, joinParts(&arena, it.summary.Or(it.content)))
	}
	kind := model.SealEncrypted
	if s.raw {
		kind = model.SealRaw
	}
	h.Seal(kind, it.id.Text(), it.state.Text())
}

func readSearch(h *hub.Hub, action outline.Value) {
	var found []model.Citation
	for source := range action.Get("sources").Elements() {
		if url := source.Get("url"); url.Text() != "" {
			found = append(found, model.Citation{URL: url.Text(), Title: source.Get("title").Or(url).Text()})
		}
	}
	h.AddSearch(action.Get("query").Or(action.Get("queries").First()).Or(action.Get("url")).Text(), found)
}

func readUsage(h *hub.Hub, response outline.Value) {
	u, _ := openai.ReadUsage(response.Get("usage"), inputTokens, outputTokens)
	h.SetUsage(u)
}

func (r *Reader) finish(h *hub.Hub, response outline.Value) {
	readUsage(h, response)
	// Some servers leave out of the final output what they have streamed, and
	// others stream nothing. Only with no gaps do the places agree.
	index, streamed := 0, len(r.items)
	for range response.Get("output").Elements() {
		index++
	}
	if index >= streamed {
		index = 0
		for v := range response.Get("output").Elements() {
			if state := r.item(h, index); !state.done {
				r.endItem(h, state, v)
			}
			index++
		}
	}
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
