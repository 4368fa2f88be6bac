package chat

import (
	"strings"

	"github.com/zeebo/xxh3"

	"github.com/triglot-proxy/triglot/translate/internal/hub"
	"github.com/triglot-proxy/triglot/translate/internal/model"
	"github.com/triglot-proxy/triglot/translate/internal/outline"
)

// callTracker works out which call each fragment belongs to. Servers leave out
// the index or the id, reuse an index, or repeat the name on every fragment.
type callTracker struct {
	byIndex map[int]trackedCall
	last    trackedCall
	count   int
}

type trackedCall struct {
	handle int
	id     uint64 // a hash, or zero if it came with none
}

func (t *callTracker) reset() {
	clear(t.byIndex)
	t.count = 0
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

func (t *callTracker) add(h *hub.Hub, tool model.ToolKind, index outline.Value, id, name string, arguments outline.Value) {
	if id == "" && name == "" && arguments.Empty() {
		return
	}
	var hash uint64
	if id != "" {
		hash = xxh3.HashString(id)
	}
	call, known := t.last, t.count > 0
	if index.Given() {
		call, known = t.byIndex[index.Int()]
	}
	if !known || !h.Streamed || name != "" && h.Named(call.handle) && startsAnother(h, call, hash, arguments) {
		call = trackedCall{h.OpenCall(tool, id, "", name), hash}
		if t.byIndex == nil {
			t.byIndex = map[int]trackedCall{}
		}
		t.byIndex[index.Int()], t.last = call, call
		t.count++
	}
	h.NameCall(call.handle, name)
	if arguments.Kind() == outline.Object {
		h.ObjectArguments(call.handle, arguments.Raw())
	} else {
		h.Arguments(call.handle, arguments.Text())
	}
}

// startsAnother reports whether a named fragment in an old call's place is a new call.
func startsAnother(h *hub.Hub, call trackedCall, id uint64, arguments outline.Value) bool {
	if id != 0 && call.id != 0 && id != call.id {
		return true
	}
	opens := arguments.Kind() == outline.Object || strings.HasPrefix(arguments.Text(), "{")
	return opens && h.Complete(call.handle)
}
