package chat

import (
	"github.com/zeebo/xxh3"

	"github.com/triglot-proxy/triglot/translate/internal/hub"
	"github.com/triglot-proxy/triglot/translate/internal/jsonbuf"
	"github.com/triglot-proxy/triglot/translate/internal/model"
	"github.com/triglot-proxy/triglot/translate/internal/outline"
)

// callTracker works out which call each fragment belongs to. Servers leave out
// the index or the id, reuse an index, repeat the name on every fragment, or
// send a finished call again.
type callTracker struct {
	calls   []trackedCall
	byIndex map[int]int // places in calls
}

type trackedCall struct {
	handle    int
	id, name  uint64 // hashes, or zero for none
	arguments digest
}

// digest is a running hash of arguments. It skips spaces, since a server that
// repeats them may have encoded them afresh.
type digest uint64

func (d digest) with(text jsonbuf.Escaped) digest {
	for _, c := range []byte(text) {
		if c != ' ' {
			d = (d ^ digest(c)) * 0x100000001b3 // FNV's prime
		}
	}
	return d
}

func hashOf(word jsonbuf.Escaped) uint64 {
	if word == "" {
		return 0
	}
	return xxh3.HashString(string(word))
}

func (t *callTracker) reset() {
	clear(t.byIndex)
	t.calls = jsonbuf.Recycled(t.calls)
}

func (t *callTracker) read(h *hub.Hub, call outline.Value) {
	tool, body, textName := model.Function, call.Get("function"), "arguments"
	if custom := call.Get("custom"); custom.Given() && (!body.Given() || call.Get("type").Text() == "custom") {
		tool, body, textName = model.Freeform, custom, "input"
	}
	sealThought(h, call.Get("extra_content"))
	t.add(h, tool, call.Get("index"), call.Get("id").Text(), body.Get("name").Text(), body.Get(textName))
}

func (t *callTracker) readLegacy(h *hub.Hub, call outline.Value) {
	t.add(h, model.Function, outline.Value{}, "", call.Get("name").Text(), call.Get("arguments"))
}

func (t *callTracker) add(h *hub.Hub, tool model.ToolKind, index outline.Value, id, name jsonbuf.Escaped, arguments outline.Value) {
	if id == "" && name == "" && arguments.Empty() {
		return
	}
	text := arguments.Text()
	if arguments.Kind() == outline.Object {
		text = jsonbuf.Encoded(arguments.Raw())
	}
	call := t.find(index)
	another := call == nil || !h.Streamed
	switch {
	case another:
	case name != "" && id != "" && call.id != 0 && hashOf(id) != call.id && h.Named(call.handle):
		another = true
	case !text.HasPrefix("{") || !h.Complete(call.handle): // the usual case: more of the same call
	case name != "" && (id == "" || hashOf(name) != call.name):
		another = true
	case digest(0).with(text) == call.arguments: // sent again
		return
	case digest(0).with("{}") == call.arguments: // which only stood in for these
		call.arguments = 0
	default:
		another = name != ""
	}
	if another {
		call = t.open(index, trackedCall{handle: h.OpenCall(tool, id, "", name), id: hashOf(id), name: hashOf(name)})
	}
	call.arguments = call.arguments.with(text)
	h.NameCall(call.handle, name)
	h.Arguments(call.handle, text)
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

func (t *callTracker) open(index outline.Value, call trackedCall) *trackedCall {
	if t.byIndex == nil {
		t.byIndex = map[int]int{}
	}
	t.byIndex[index.Int()], t.calls = len(t.calls), append(t.calls, call)
	return &t.calls[len(t.calls)-1]
}
