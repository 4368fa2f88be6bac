package responses

import (
	"github.com/triglot-proxy/triglot/translate/internal/hub"
	"github.com/triglot-proxy/triglot/translate/internal/jsonbuf"
	"github.com/triglot-proxy/triglot/translate/internal/model"
	"github.com/triglot-proxy/triglot/translate/internal/outline"
)

// itemState is one item of a reply that is being read.
type itemState struct {
	index    int
	class    itemClass
	call     int
	isCall   bool
	streamed bool // its text has come in deltas
	raw      bool // that text is the reasoning itself, not a summary
	part     int
	start    int // its place in the reply's text
	done     bool
}

// itemClass is as much of an item's type as each of its events shows.
type itemClass uint8

const (
	otherItem itemClass = iota
	messageItem
	reasoningItem
	callItem

	itemClasses
)

func classOf(v outline.Value) itemClass {
	switch v.Get("type").Text() {
	case "message":
		return messageItem
	case "reasoning":
		return reasoningItem
	case "function_call", "custom_tool_call":
		return callItem
	}
	return otherItem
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

func (s *itemState) end(h *hub.Hub, v outline.Value) {
	var it item
	it.read(v)
	s.openCall(h, &it)
	s.done = true
	switch kind := it.kind.Text(); {
	case s.isCall && it.arguments.Kind() == outline.Object:
		h.FinalArguments(s.call, jsonbuf.Encoded(it.arguments.Raw()))
		h.CloseCall(s.call)
	case s.isCall:
		h.FinalArguments(s.call, it.arguments.Text())
		h.CloseCall(s.call)
	case kind == "message":
		s.endMessage(h, &it)
	case kind == "reasoning":
		s.endReasoning(h, &it)
	case kind == "web_search_call":
		readSearch(h, v.Get("action"))
	case kind == "compaction":
		h.AddCompaction(it.state.Text())
	default:
		h.Lost(it.kind.Name())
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
