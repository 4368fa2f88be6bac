package chat

import (
	"github.com/zeebo/xxh3"

	"github.com/triglot-proxy/triglot/translate/internal/event"
	"github.com/triglot-proxy/triglot/translate/internal/jsonbuf"
	"github.com/triglot-proxy/triglot/translate/internal/model"
	"github.com/triglot-proxy/triglot/translate/internal/outline"
)

// callTracker works out which call each fragment belongs to. Servers leave out
// the index or the id, reuse an index, repeat the name on every fragment, or
// send a finished call again.
type callTracker struct {
	out    *event.Emitter
	status *event.Status

	calls   []trackedCall
	byIndex map[int]int // places in calls
}

type trackedCall struct {
	event.Call
	id, name uint64 // hashes, or zero for none
}

// fragment is one element of tool_calls.
type fragment struct {
	tool                   model.ToolKind
	id, name               jsonbuf.Escaped
	index, kind, arguments outline.Value
	legacy                 bool
}

// opens reports whether the fragment has all that clients need to begin the call at a place.
// They go by the index alone, and would join two calls that share one.
func (f *fragment) opens(place int) bool {
	return f.name != "" && (f.legacy || f.index.Given() && f.index.Int() == place && !f.kind.Empty())
}

// continues reports whether clients can add the fragment to the call that they have.
// Python's SDK would join an id to the first, and the AI SDK refuses an empty type.
func (f *fragment) continues() bool {
	return f.legacy || f.index.Given() && f.id == "" && f.kind.Raw() != `""`
}

func hashOf(word jsonbuf.Escaped) uint64 {
	if word == "" {
		return 0
	}
	return xxh3.HashString(string(word))
}

func (t *callTracker) start(out *event.Emitter, status *event.Status) {
	clear(t.byIndex)
	t.out, t.status, t.calls = out, status, jsonbuf.Recycled(t.calls)
}

func (t *callTracker) read(call outline.Value) {
	tool, body, textName := model.Function, call.Get("function"), "arguments"
	if custom := call.Get("custom"); custom.Given() && (!body.Given() || call.Get("type").Text() == "custom") {
		tool, body, textName = model.Freeform, custom, "input"
	}
	sealThought(t.out, call.Get("extra_content"))
	t.add(fragment{
		tool: tool, index: call.Get("index"), kind: call.Get("type"), id: call.Get("id").Text(),
		name: body.Get("name").Text(), arguments: body.Get(textName),
	})
}

func (t *callTracker) readLegacy(call outline.Value) {
	t.add(fragment{name: call.Get("name").Text(), arguments: call.Get("arguments"), legacy: true})
}

func (t *callTracker) add(f fragment) {
	if f.id == "" && f.name == "" && f.arguments.Empty() {
		phantom := !f.legacy && (!t.status.Streamed || t.find(f.index) == nil) // clients would begin a call with it
		t.status.Mended = t.status.Mended || phantom || f.kind.Raw() == `""`
		return
	}
	text := f.arguments.Text()
	if f.arguments.Kind() == outline.Object {
		text, t.status.Mended = jsonbuf.Encoded(f.arguments.Raw()), true
	}
	call := t.find(f.index)
	if call == nil && t.strays(f) {
		call, t.status.Mended = &t.calls[len(t.calls)-1], true
	}
	if call == nil || !t.status.Streamed || call.isFollowedBy(f, text) {
		t.status.Mended = t.status.Mended || t.status.Streamed && !f.opens(len(t.calls))
		call = t.open(f)
	} else {
		renames := f.name != "" && call.Named() // clients would add it to the name
		t.status.Mended = t.status.Mended || renames || !f.continues()
		call.Name(f.name)
	}
	call.Arguments(text)
}

// strays reports whether a fragment at a new index belongs to the latest call. Some servers number the fragments.
func (t *callTracker) strays(f fragment) bool {
	if f.id != "" || f.name != "" || len(t.calls) == 0 {
		return false
	}
	latest := &t.calls[len(t.calls)-1]
	return latest.Named() && !latest.Complete()
}

// isFollowedBy reports whether a fragment at this call's index begins another.
func (c *trackedCall) isFollowedBy(f fragment, text jsonbuf.Escaped) bool {
	switch {
	case f.name == "": // the usual case
		return false
	case f.id != "" && c.id != 0 && hashOf(f.id) != c.id && c.Named():
		return true
	case !text.HasPrefix("{") || !c.Complete():
		return false
	}
	return f.id == "" || hashOf(f.name) != c.name || !c.RestatedBy(text)
}

// find returns the call at an index, or with no index the latest.
func (t *callTracker) find(index outline.Value) *trackedCall {
	place, known := len(t.calls)-1, len(t.calls) > 0
	if index.Given() {
		place, known = t.byIndex[index.Int()]
	}
	if !known {
		return nil
	}
	return &t.calls[place]
}

func (t *callTracker) open(f fragment) *trackedCall {
	if t.byIndex == nil {
		t.byIndex = map[int]int{}
	}
	t.byIndex[f.index.Int()] = len(t.calls)
	t.calls = append(t.calls, trackedCall{t.out.OpenCall(f.tool, f.id, "", f.name), hashOf(f.id), hashOf(f.name)})
	return &t.calls[len(t.calls)-1]
}
