package messages

import (
	"github.com/triglot-proxy/triglot/translate/internal/hub"
	"github.com/triglot-proxy/triglot/translate/internal/jsonbuf"
	"github.com/triglot-proxy/triglot/translate/internal/model"
	"github.com/triglot-proxy/triglot/translate/internal/outline"
)

// Reader reads a reply. A whole one is read as blocks that start full.
type Reader struct {
	open    map[int]openBlock
	queries map[jsonbuf.Escaped]jsonbuf.Escaped // of web searches that await their results, by id

	// The cache counts are outside input_tokens, and any of them may be left out of an update.
	uncached, cacheRead, cacheWrite int
}

type openBlock struct {
	kind      model.Kind
	call      int
	start     int             // Text: its place in the reply's text
	state     jsonbuf.Escaped // Reasoning: its signature. Search: its id
	input     jsonbuf.Buf
	citations []model.Citation
}

func (r *Reader) Reset() {
	clear(r.open)
	*r = Reader{open: r.open}
}

func (r *Reader) Whole(h *hub.Hub, root outline.Value) {
	switch {
	case root.Get("error").Given():
		h.FailWith(root)
	case root.Get("content").Kind() != outline.Array:
		h.Fail(model.BadGateway("the upstream's reply has no content: it may not speak the messages format"))
	}
	r.readMessage(h, root)
	if h.Finish(); h.Passes() {
		h.Out = h.Out.Raw(h.Edited(root, root.Get("model")))
	}
}

func (r *Reader) End(*hub.Hub, bool) {}

func (r *Reader) Event(h *hub.Hub, name string, root outline.Value) {
	var modelName outline.Value
	if kind := root.Get("type").Name(); kind != "" {
		name = kind
	}
	switch name {
	case "content_block_delta":
		r.readDelta(h, root)
	case "content_block_start":
		if r.open == nil {
			r.open = map[int]openBlock{}
		}
		if b, ok := r.start(h, root.Get("content_block")); ok {
			r.open[root.Get("index").Int()] = b
		}
	case "content_block_stop":
		index := root.Get("index").Int()
		if b, ok := r.open[index]; ok {
			delete(r.open, index)
			r.stop(h, &b)
		}
	case "message_start":
		modelName = root.Get("message").Get("model")
		r.readMessage(h, root.Get("message"))
	case "message_delta":
		h.SetUsage(r.readUsage(h, root.Get("usage")))
		readStop(h, root.Get("delta"))
	case "message_stop":
		h.Finish()
	default:
		if name == "error" || root.Get("error").Given() {
			h.FailWith(root)
		}
	}
	switch {
	case !h.Passes():
	case name == "message_delta":
		h.Withhold("message_delta", root.Raw())
	default:
		h.PassFrame(name, h.Edited(root, modelName))
	}
}

func (r *Reader) readMessage(h *hub.Hub, message outline.Value) {
	h.SetModel(message.Get("model"))
	u := r.readUsage(h, message.Get("usage"))
	if h.Streamed && message.Get("content").Empty() {
		u.Output = 0 // a placeholder, which must not stand if the true count never comes
	}
	h.SetUsage(u)
	for v := range message.Get("content").Elements() {
		if b, ok := r.start(h, v); ok {
			r.stop(h, &b)
		}
	}
	readStop(h, message)
}

func (r *Reader) start(h *hub.Hub, v outline.Value) (b openBlock, carried bool) {
	switch kind := v.Get("type").Name(); {
	case kind == "text":
		b.start = h.Length()
		h.Prose(model.Text, v.Get("text").Text())
		for citation := range v.Get("citations").Elements() {
			b.cite(h, citation)
		}
	case kind == "thinking":
		h.EndProse()
		b.kind, b.state = model.Reasoning, h.Keep(v.Get("signature").Text())
		h.Prose(model.Reasoning, v.Get("thinking").Text())
	case kind == "redacted_thinking":
		h.EndProse()
		h.Seal(model.SealRedacted, "", v.Get("data").Text())
		return b, false
	case kind == "tool_use":
		b.kind, b.call = model.Call, h.OpenCall(model.Function, v.Get("id").Text(), "", v.Get("name").Text())
		if input := v.Get("input"); !input.Empty() {
			h.ObjectArguments(b.call, input.Raw())
		}
	case kind == "server_tool_use" && v.Get("name").Text() == "web_search":
		b.kind, b.state = model.Search, h.Keep(v.Get("id").Text())
		if input := v.Get("input"); !input.Empty() {
			b.input = b.input.Raw(input.Raw())
		}
	case kind == "web_search_tool_result":
		var found []model.Citation
		for page := range v.Get("content").Elements() {
			found = append(found, model.Citation{URL: page.Get("url").Text(), Title: page.Get("title").Text()})
		}
		h.AddSearch(r.queries[v.Get("tool_use_id").Text()], found)
		return b, false
	default:
		h.Lost(kind)
		return b, false
	}
	return b, true
}

func (b *openBlock) cite(h *hub.Hub, citation outline.Value) {
	if url := citation.Get("url").Text(); url != "" {
		b.citations = append(b.citations, model.Citation{URL: h.Keep(url), Title: h.Keep(citation.Get("title").Text())})
	} else {
		h.Lost("citations")
	}
}

func (r *Reader) readDelta(h *hub.Hub, event outline.Value) {
	delta := event.Get("delta")
	kind := delta.Get("type").Text()
	switch kind {
	case "text_delta":
		h.Prose(model.Text, delta.Get("text").Text())
		return
	case "thinking_delta":
		h.Prose(model.Reasoning, delta.Get("thinking").Text())
		return
	}
	index := event.Get("index").Int()
	b, ok := r.open[index]
	switch text := delta.Get("partial_json").Text(); {
	case !ok:
		return
	case b.kind == model.Call:
		h.Arguments(b.call, text)
		return
	case b.kind == model.Search:
		b.input = b.input.Unescape(text)
		h.Hold(len(text))
	case kind == "signature_delta":
		b.state = h.Keep(delta.Get("signature").Text())
	case kind == "citations_delta":
		b.cite(h, delta.Get("citation"))
	}
	r.open[index] = b
}

// stop leaves text running: a reply's text is split into blocks at each citation.
func (r *Reader) stop(h *hub.Hub, b *openBlock) {
	switch b.kind {
	case model.Text:
		for _, c := range b.citations {
			h.Cite(c.URL, c.Title, b.start, h.Length())
		}
	case model.Reasoning:
		h.Seal(model.SealSigned, "", b.state)
	case model.Call:
		h.CloseCall(b.call)
	case model.Search:
		input, _ := h.Reply.Scratch.Parse(jsonbuf.View(b.input))
		if r.queries == nil {
			r.queries = map[jsonbuf.Escaped]jsonbuf.Escaped{}
		}
		r.queries[b.state] = input.Get("query").Text().Clone()
	}
}

func (r *Reader) readUsage(h *hub.Hub, v outline.Value) (u model.Usage) {
	for name, count := range v.Members() {
		switch {
		case !count.Given():
		case name == "input_tokens" && (count.Int() > 0 || v.Get("cache_read_input_tokens").Int() > 0):
			r.uncached = count.Int()
		case name == "cache_read_input_tokens" && count.Int() > 0:
			r.cacheRead = count.Int()
		case name == "cache_creation_input_tokens" && count.Int() > 0:
			r.cacheWrite = count.Int()
		case name == "output_tokens":
			u.Output = count.Int()
		case name == "output_tokens_details":
			u.Reasoning = count.Get("thinking_tokens").Int()
		}
	}
	u.Input, u.CacheRead, u.CacheWrite = max(0, r.uncached)+r.cacheRead+r.cacheWrite, r.cacheRead, r.cacheWrite
	for step := range v.Get("iterations").Elements() {
		if h.Passing && step.Get("type").Text() == "compaction" { // billed, but left out of the counts above
			read, written := step.Get("cache_read_input_tokens").Int(), step.Get("cache_creation_input_tokens").Int()
			u.Input, u.Output = u.Input+step.Get("input_tokens").Int()+read+written, u.Output+step.Get("output_tokens").Int()
			u.CacheRead, u.CacheWrite = u.CacheRead+read, u.CacheWrite+written
		}
	}
	return u
}

func readStop(h *hub.Hub, v outline.Value) {
	switch reason := v.Get("stop_reason").Name(); reason {
	case "stop_sequence":
		h.Reply.Stop, h.Reply.StopSequence = model.StopSequence, h.Keep(v.Get("stop_sequence").Text())
	case "max_tokens", "model_context_window_exceeded", "pause_turn", "compaction", "server_timeout":
		h.Reply.Stop = model.StopLength
	case "refusal":
		if h.Reply.Stop = model.StopFiltered; !v.Get("stop_details").Empty() {
			h.Lost("stop_details")
		}
	case "schema_enforcement_failed":
		if !h.Passing {
			h.Fail(model.BadGateway("the upstream could not hold its reply to the schema: " + reason))
		}
	}
}
