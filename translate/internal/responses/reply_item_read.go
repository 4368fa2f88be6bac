package responses

import (
	"github.com/triglot-proxy/triglot/translate/internal/event"
	"github.com/triglot-proxy/triglot/translate/internal/jsonbuf"
	"github.com/triglot-proxy/triglot/translate/internal/model"
	"github.com/triglot-proxy/triglot/translate/internal/openai"
	"github.com/triglot-proxy/triglot/translate/internal/outline"
)

// itemState is one item of a reply that is being read.
type itemState struct {
	index     int
	class     itemClass
	call      event.Call
	isCall    bool
	streamed  bool // its text has come in deltas
	raw       bool // that text is the reasoning itself, not a summary
	part      int
	start     int // its place in the reply's text
	done      bool
	announced bool
	preamble  bool   // a message that only leads up to the answer
	argued    bool   // a call that has had all of its arguments in one event
	callID    uint64 // a hash, or zero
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

func (s *itemState) openCall(out *event.Emitter, it *item) {
	tool, name := model.Function, it.name.Text()
	switch kind := it.kind.Text(); {
	case s.isCall:
		s.call.Name(name)
		return
	case kind == "custom_tool_call":
		tool = model.Freeform
	case kind == "tool_search_call" && it.callID.Text() != "":
		tool, name = model.ToolSearch, model.ToolSearchName
	case kind != "function_call":
		return
	}
	s.isCall, s.call = true, out.OpenCall(tool, it.callID.Or(it.id).Text(), it.namespace.Text(), name)
}

func (s *itemState) end(out *event.Emitter, status *event.Status, v outline.Value) {
	var it item
	it.read(v)
	s.openCall(out, &it)
	s.done, s.preamble = true, isPreamble(v)
	status.Mended = status.Mended || status.Streamed && s.isAtOddsWith(v)
	switch kind := it.kind.Name(); {
	case s.isCall && it.arguments.Kind() == outline.Object:
		status.Mended = status.Mended || kind == "function_call" // whose clients expect a string
		s.call.Final(jsonbuf.Encoded(it.arguments.Raw()))
		s.call.Close()
	case s.isCall:
		s.call.Final(it.arguments.Text())
		s.call.Close()
	case kind == "message":
		s.endMessage(out, status, &it)
	case kind == "reasoning":
		s.endReasoning(out, &it)
	case kind == "web_search_call":
		out.Whole(readSearch(v.Get("action")))
	case kind == compactionType, kind == contextCompactionType:
		out.Whole(event.Block{Kind: model.Compaction, State: it.state.Text()})
	default:
		status.Lose(kind)
	}
}

// isAtOddsWith reports whether only the deltas, or only the finished item, have
// what the model said. Some clients read the one, and some the other.
func (s *itemState) isAtOddsWith(finished outline.Value) bool {
	switch classOf(finished) {
	case messageItem:
		return s.streamed != hasOutput(finished)
	case callItem:
		return s.streamed && !hasOutput(finished)
	}
	return false
}

// hasOutput reports whether a message has text, or a call has arguments.
func hasOutput(item outline.Value) bool {
	for part := range item.Get("content").Elements() {
		if !part.Get("text").Or(part.Get("refusal")).Empty() {
			return true
		}
	}
	return !item.Get("arguments").Or(item.Get("input")).Empty()
}

func (s *itemState) endMessage(out *event.Emitter, status *event.Status, it *item) {
	start := s.start
	for part := range it.content.Elements() {
		text := part.Get("text").Text()
		if !s.streamed {
			readLogprobs(out, part.Get("logprobs"), text)
			s.say(out, status, text)
			out.Prose(model.Refusal, part.Get("refusal").Text())
		}
		for a := range part.Get("annotations").Elements() {
			if a.Get("type").Text() == "url_citation" {
				out.Annotate(event.Annotation{Citation: openai.ReadCitation(a, start)})
			} else {
				status.Lose("annotations")
			}
		}
		start += jsonbuf.CodePoints(text)
	}
	out.EndProse()
}

// say gives a message's text. A client that wants JSON gets a preamble as reasoning, or it would spoil the answer.
func (s *itemState) say(out *event.Emitter, status *event.Status, text jsonbuf.Escaped) {
	if s.preamble && status.WantsJSON {
		out.Prose(model.Reasoning, text)
	} else {
		out.Prose(model.Text, text)
	}
}

func isPreamble(item outline.Value) bool { return item.Get("phase").Text() == "commentary" }

func readLogprobs(out *event.Emitter, logprobs outline.Value, text jsonbuf.Escaped) {
	if logprobs.Kind() == outline.Array && !logprobs.Empty() && text != "" {
		out.Annotate(event.Annotation{Logprobs: logprobs.Raw()})
	}
}

func (s *itemState) endReasoning(out *event.Emitter, it *item) {
	if !s.streamed {
		s.raw = it.summary.Empty() && !it.content.Empty()
		var arena jsonbuf.Arena
		out.Prose(model.Reasoning, joinParts(&arena, it.summary.Or(it.content)))
	}
	kind := model.SealEncrypted
	if s.raw {
		kind = model.SealRaw
	}
	out.Seal(kind, it.id.Text(), it.state.Text())
}

func readSearch(action outline.Value) event.Block {
	query := action.Get("query").Or(action.Get("queries").First()).Or(action.Get("url"))
	search := event.Block{Kind: model.Search, Name: query.Text()}
	for source := range action.Get("sources").Elements() {
		if url := source.Get("url"); url.Text() != "" {
			page := model.Citation{URL: url.Text(), Title: source.Get("title").Or(url).Text()}
			search.Found = append(search.Found, page)
		}
	}
	return search
}
