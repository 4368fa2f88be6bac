package messages

import (
	"cmp"

	"github.com/triglot-proxy/triglot/translate/internal/event"
	"github.com/triglot-proxy/triglot/translate/internal/jsonbuf"
	"github.com/triglot-proxy/triglot/translate/internal/model"
	"github.com/triglot-proxy/triglot/translate/internal/outline"
)

// reader reads a reply. A whole one is read as blocks that start full.
type reader struct {
	out    *event.Emitter
	status *event.Status

	open    map[int]openBlock
	queries map[jsonbuf.Escaped]jsonbuf.Escaped // of web searches that await their results, by id
	kept    int
	order   order
	ending  event.Ending
	stopped bool // a stop reason has come
	input   inputUsage
}

type openBlock struct {
	kind      model.Kind
	call      event.Call
	start     int             // Text: its place in the reply's text
	state     jsonbuf.Escaped // Reasoning: its signature. Search: its id
	input     jsonbuf.Buf
	citations []model.Citation
}

func (r *reader) Start(out *event.Emitter, status *event.Status) {
	*r = reader{out: out, status: status, open: model.Emptied(r.open)}
}

func (r *reader) Whole(root outline.Value) {
	switch {
	case model.IsErrorEnvelope(root):
		r.status.FailWith(root)
	case root.Get("content").Kind() != outline.Array:
		r.status.Fail(model.BadGateway("the upstream's reply has no content: it may not speak the messages format"))
	}
	r.readMessage(root)
	r.out.Finish(r.ending)
}

// End does without message_stop, which some gateways leave out.
func (r *reader) End(bool) {
	if r.stopped && r.order.open == noBlock {
		r.out.Finish(r.ending)
	}
}

func eventName(frameName string, root outline.Value) string {
	return cmp.Or(root.Get("type").Name(), frameName)
}

func (r *reader) Frame(name string, root outline.Value) {
	name = eventName(name, root)
	if !r.order.admits(name, root) {
		r.status.Mended = true
	}
	switch name {
	case "content_block_delta":
		r.readDelta(root)
	case "content_block_start":
		if b, ok := r.start(root.Get("content_block")); ok {
			r.open[root.Get("index").Int()] = b
		}
	case "content_block_stop":
		index := root.Get("index").Int()
		if b, ok := r.open[index]; ok {
			delete(r.open, index)
			r.stop(&b)
		}
	case "message_start":
		r.readMessage(root.Get("message"))
	case "message_delta":
		r.status.Usage.Set(r.input.read(root.Get("usage")))
		r.readStop(root.Get("delta"))
		r.stopped = r.stopped || root.Get("delta").Get("stop_reason").Text() != ""
	case "message_stop":
		r.out.Finish(r.ending)
	case "error":
		r.status.FailWith(root)
	default:
		if model.IsErrorEnvelope(root) {
			r.status.FailWith(root)
		}
	}
}

func (r *reader) readMessage(message outline.Value) {
	r.status.SetModel(message.Get("model"))
	r.status.ID = r.status.ID[:0].Unescape(message.Get("id").Text())
	u := r.input.read(message.Get("usage"))
	if r.status.Streamed && message.Get("content").Empty() {
		u.Output = 0 // a placeholder, which must not stand if the true count never comes
	}
	r.status.Usage.Set(u)
	for v := range message.Get("content").Elements() {
		if b, ok := r.start(v); ok {
			r.stop(&b)
		}
	}
	r.readStop(message)
}

func (r *reader) start(v outline.Value) (b openBlock, carried bool) {
	switch kind := v.Get("type").Name(); {
	case kind == "text":
		b.start = r.out.Length()
		r.out.Prose(model.Text, v.Get("text").Text())
		for citation := range v.Get("citations").Elements() {
			r.cite(&b, citation)
		}
	case kind == "thinking":
		r.out.EndProse()
		b.kind, b.state = model.Reasoning, r.keep(v.Get("signature").Text())
		r.out.Prose(model.Reasoning, v.Get("thinking").Text())
	case kind == "redacted_thinking":
		r.out.EndProse()
		r.out.Seal(model.SealRedacted, "", v.Get("data").Text())
		return b, false
	case kind == "tool_use":
		b.kind, b.call = model.Call, r.out.OpenCall(model.Function, v.Get("id").Text(), "", v.Get("name").Text())
		r.readInput(b.call, v.Get("input"))
	case kind == "server_tool_use" && v.Get("name").Text() == "web_search":
		b.kind, b.state = model.Search, r.keep(v.Get("id").Text())
		if input := v.Get("input"); !input.Empty() {
			b.input = b.input.Raw(input.Raw())
		}
	case kind == "web_search_tool_result":
		search := event.Block{Kind: model.Search, Name: r.queries[v.Get("tool_use_id").Text()]}
		for page := range v.Get("content").Elements() {
			found := model.Citation{URL: page.Get("url").Text(), Title: page.Get("title").Text()}
			search.Found = append(search.Found, found)
		}
		r.out.Whole(search)
		return b, false
	default:
		r.status.Lose(kind)
		return b, false
	}
	return b, true
}

func (r *reader) readInput(call event.Call, input outline.Value) {
	switch {
	case input.Empty():
	case input.Kind() == outline.Object:
		call.Input(input.Raw())
	default: // a gateway has left it as a string
		call.Arguments(jsonbuf.Encoded(input.Raw()))
	}
}

func (r *reader) cite(b *openBlock, citation outline.Value) {
	if url := citation.Get("url").Text(); url != "" {
		b.citations = append(b.citations, model.Citation{URL: r.keep(url), Title: r.keep(citation.Get("title").Text())})
	} else {
		r.status.Lose("citations")
	}
}

func (r *reader) keep(text jsonbuf.Escaped) jsonbuf.Escaped {
	r.kept += len(text)
	r.status.Bound(r.kept)
	return text.Clone()
}

func (r *reader) readDelta(root outline.Value) {
	delta := root.Get("delta")
	kind := delta.Get("type").Text()
	switch kind {
	case "text_delta":
		r.out.Prose(model.Text, delta.Get("text").Text())
		return
	case "thinking_delta":
		r.out.Prose(model.Reasoning, delta.Get("thinking").Text())
		return
	}
	index := root.Get("index").Int()
	b, ok := r.open[index]
	switch text := delta.Get("partial_json").Text(); {
	case !ok:
		return
	case b.kind == model.Call:
		b.call.Arguments(text)
		return
	case b.kind == model.Search:
		b.input = b.input.Unescape(text)
		r.kept += len(text)
		r.status.Bound(r.kept)
	case kind == "signature_delta":
		b.state = r.keep(delta.Get("signature").Text())
	case kind == "citations_delta":
		r.cite(&b, delta.Get("citation"))
	}
	r.open[index] = b
}

// stop leaves text running: a reply's text is split into blocks at each citation.
func (r *reader) stop(b *openBlock) {
	switch b.kind {
	case model.Text:
		for _, c := range b.citations {
			c.Start, c.End = b.start, r.out.Length()
			r.out.Annotate(event.Annotation{Citation: c})
		}
	case model.Reasoning:
		r.out.Seal(model.SealSigned, "", b.state)
	case model.Call:
		b.call.Close()
	case model.Search:
		if r.queries == nil {
			r.queries = map[jsonbuf.Escaped]jsonbuf.Escaped{}
		}
		input, _ := new(outline.Doc).Parse(jsonbuf.View(b.input))
		r.queries[b.state] = input.Get("query").Text()
	}
}

func (r *reader) readStop(v outline.Value) {
	switch reason := v.Get("stop_reason").Name(); reason {
	case "", "end_turn", "tool_use":
	case "stop_sequence":
		r.ending = event.Ending{Stop: model.StopSequence, Sequence: r.keep(v.Get("stop_sequence").Text())}
	case "max_tokens", "model_context_window_exceeded", "pause_turn", "compaction", "server_timeout":
		r.ending.Stop = model.StopLength
	case "refusal":
		r.ending.Stop = model.StopFiltered
		if !v.Get("stop_details").Empty() {
			r.status.Lose("stop_details")
		}
	case "schema_enforcement_failed":
		r.status.Object("the upstream could not hold its reply to the schema: " + reason)
	default:
		r.ending.Stop = r.status.ReadStop(reason)
	}
}
