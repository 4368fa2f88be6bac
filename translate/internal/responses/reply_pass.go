package responses

import (
	"strings"

	"github.com/triglot-proxy/triglot/translate/internal/hub"
	"github.com/triglot-proxy/triglot/translate/internal/jsonbuf"
	"github.com/triglot-proxy/triglot/translate/internal/outline"
)

// passer passes a reply on, and keeps a copy of the response if it is to be stored.
type passer struct{ items jsonbuf.Buf }

func (p *passer) whole(h *hub.Hub, root outline.Value) {
	if h.Out = h.Out.Raw(h.Edited(root, root.Get("model"))); h.Store {
		p.store(h, root)
	}
	noteItems(h, root)
}

func noteItems(h *hub.Hub, response outline.Value) {
	for item := range response.Get("output").Elements() {
		noteItem(h, item)
	}
}

func noteItem(h *hub.Hub, item outline.Value) {
	if id := item.Get("id").Name(); (h.Held || h.Store) && id != "" {
		h.PassedItems = append(h.PassedItems, strings.Clone(id))
		h.Hold(len(id))
	}
}

func (p *passer) event(h *hub.Hub, root outline.Value, e *event) {
	if r := &h.Reply; e.ordinal.Given() {
		number := e.ordinal.Int() + r.KeepAlives
		if r.Sequence = number + 1; r.KeepAlives > 0 {
			var digits [20]byte
			h.Patch.Replace(e.ordinal, jsonbuf.Buf(digits[:0]).Int(number).AsRaw())
		}
	}
	h.PassFrame(e.kind, h.Edited(root, e.response.Get("model")))
	if e.kind == "response.output_item.done" {
		noteItem(h, e.item)
	} else if h.Done && len(h.PassedItems) == 0 {
		noteItems(h, e.response)
	}
	switch {
	case !h.Store:
	case e.kind == "response.output_item.done" && e.item.Given():
		if len(p.items) == 0 {
			p.items = p.items.Add("[")
		}
		p.items = p.items.Comma().Raw(e.item.Raw())
		h.Hold(len(e.item.Raw()))
	case h.Done && e.response.Kind() == outline.Object && !e.response.Empty():
		p.store(h, e.response)
	}
}

// store keeps a response, with the items that were streamed if it has none.
func (p *passer) store(h *hub.Hub, response outline.Value) {
	if output := response.Get("output"); output.Empty() && len(p.items) > 0 {
		h.Patch.Set(response, "output", p.items.Add("]").AsRaw())
	}
	echo := &h.Reply.Echo // whose own bulk is not needed once the upstream has finished
	*echo = (*echo)[:h.Reply.EchoBrief]
	for _, field := range bulkyEchoes {
		if v := response.Get(string(field.name)); !v.Empty() && response.Get("id").Given() {
			*echo = echo.Add(`,"`, field.name, `":`).Raw(v.Raw())
			h.Patch.RemoveMember(v)
		}
	}
	h.Stored, h.StoredSettings = h.Stored.Raw(h.Edited(response, response.Get("model"))), (*echo)[h.Reply.EchoBrief:]
}
