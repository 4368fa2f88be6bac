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

	open    openBlocks
	queries map[jsonbuf.Escaped]jsonbuf.Escaped // of web searches that await their results, by id
	kept    int
	order   order
	ending  event.Ending
	stopped bool // a stop reason has come
	input   inputUsage
}

func (r *reader) Start(out *event.Emitter, status *event.Status) {
	*r = reader{out: out, status: status}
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

// frame is the members that most events have, whatever order they came in.
type frame struct {
	name        string
	index       int
	root, delta outline.Value
	deltaType   jsonbuf.Escaped
}

func (f *frame) read(root outline.Value) {
	f.root = root
	for name, v := range root.Members() {
		switch name {
		case "type":
			f.name = cmp.Or(v.Name(), f.name)
		case "index":
			f.index = v.Int()
		case "delta":
			f.delta, f.deltaType = v, v.Get("type").Text()
		}
	}
}

func (r *reader) Frame(name string, root outline.Value) {
	f := frame{name: name}
	f.read(root)
	if !r.order.admits(&f) {
		r.status.Mended = true
	}
	switch f.name {
	case "content_block_delta":
		r.readDelta(&f)
	case "content_block_start":
		var b openBlock
		if r.start(&b, root.Get("content_block")) {
			r.open.add(f.index, &b)
		}
	case "content_block_stop":
		if b := r.open.remove(f.index); b != nil {
			r.stop(b)
		}
	case "message_start":
		r.readStart(root.Get("message"))
	case "message_delta":
		r.status.Usage.Set(r.input.read(root.Get("usage")))
		r.readStop(f.delta)
		r.stopped = r.stopped || f.delta.Get("stop_reason").Text() != ""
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

// readStart allows for a start that is repeated. One with another id, in the middle
// of a block, is a gateway's second try, whose output does not continue the first's.
func (r *reader) readStart(message outline.Value) {
	id := message.Get("id").Name()
	if r.order.open != noBlock && r.out.Generated() && id != "" && id != string(r.status.ID) {
		r.status.Fail(model.Interrupted("the upstream began its reply again, in the middle of it"))
	}
	r.readMessage(message)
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
		var b openBlock
		if r.start(&b, v) {
			r.stop(&b)
		}
	}
	r.readStop(message)
}

func (r *reader) start(b *openBlock, v outline.Value) (staysOpen bool) {
	switch kind := v.Get("type").Name(); {
	case kind == "text":
		b.start = r.out.Length()
		r.out.Prose(model.Text, v.Get("text").Text())
		for citation := range v.Get("citations").Elements() {
			r.cite(b, citation)
		}
	case kind == "thinking":
		r.out.EndProse()
		b.kind, b.state = model.Reasoning, r.keep(v.Get("signature").Text())
		r.out.Prose(model.Reasoning, v.Get("thinking").Text())
	case kind == "redacted_thinking":
		r.out.EndProse()
		r.out.Seal(model.SealRedacted, "", v.Get("data").Text())
		return false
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
		return false
	default:
		r.status.Lose(kind)
		return false
	}
	return true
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

func (r *reader) readDelta(f *frame) {
	switch f.deltaType {
	case "text_delta":
		r.out.Prose(model.Text, f.delta.Get("text").Text())
	case "thinking_delta":
		r.out.Prose(model.Reasoning, f.delta.Get("thinking").Text())
	default:
		if b := r.open.find(f.index); b != nil {
			r.addTo(b, f)
		}
	}
}

func (r *reader) addTo(b *openBlock, f *frame) {
	switch text := f.delta.Get("partial_json").Text(); {
	case b.kind == model.Call:
		b.call.Arguments(text)
	case b.kind == model.Search:
		b.input = b.input.Unescape(text)
		r.kept += len(text)
		r.status.Bound(r.kept)
	case f.deltaType == "signature_delta":
		b.state = r.keep(f.delta.Get("signature").Text())
	case f.deltaType == "citations_delta":
		r.cite(b, f.delta.Get("citation"))
	}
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
