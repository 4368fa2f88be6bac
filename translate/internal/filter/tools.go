package filter

import (
	"github.com/triglot-proxy/triglot/translate/internal/event"
	"github.com/triglot-proxy/triglot/translate/internal/jsonbuf"
	"github.com/triglot-proxy/triglot/translate/internal/model"
)

// names gives each call the name and the kind that the client knows its tool by.
type names struct {
	event.Sink
	aliases map[jsonbuf.Escaped]model.Alias
}

func (f *names) Start(b event.Block) {
	if alias, ok := f.aliases[b.Name]; ok && b.Kind == model.Call {
		b.Tool, b.Name, b.Namespace = alias.Kind, alias.Name, alias.Namespace
	}
	f.Sink.Start(b)
}

// wrap makes a freeform call into a function's, for a client that has no others.
type wrap struct {
	event.Sink
	active bool
	out    jsonbuf.Buf
}

func (f *wrap) Start(b event.Block) {
	f.active = b.Kind == model.Call && b.Tool == model.Freeform
	if !f.active {
		f.Sink.Start(b)
		return
	}
	b.Tool = model.Function
	f.Sink.Start(b)
	f.Sink.Delta(`{\"input\":\"`)
}

func (f *wrap) Delta(text jsonbuf.Escaped) {
	if f.active {
		f.out = f.out[:0].Escape(string(text)) // a string inside the arguments' own
		text = f.out.AsEscaped()
	}
	f.Sink.Delta(text)
}

func (f *wrap) Stop(end event.End) {
	if f.active {
		f.Sink.Delta(`\"}`)
	}
	f.Sink.Stop(end)
}
