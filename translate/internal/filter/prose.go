package filter

import (
	"github.com/triglot-proxy/triglot/translate/internal/event"
	"github.com/triglot-proxy/triglot/translate/internal/jsonbuf"
	"github.com/triglot-proxy/triglot/translate/internal/model"
)

// prose starts a block only when it has some text, for a filter that cannot
// tell at a block's start what it will turn into.
type prose struct {
	out    event.Sink
	offset int // of the text that the blocks are made from

	open bool
	kind model.Kind
}

func (p *prose) start(kind model.Kind) {
	p.open, p.kind = true, kind
	p.out.Start(event.Block{Kind: kind, Offset: p.offset})
}

// startAside starts text that is the model's reasoning, left in its tags.
func (p *prose) startAside() {
	p.open, p.kind = true, model.Text
	p.out.Start(event.Block{Kind: model.Text, Offset: p.offset, Aside: true})
}

func (p *prose) write(kind model.Kind, text jsonbuf.Escaped) {
	if text == "" {
		return
	}
	if !p.open || p.kind != kind {
		p.stop(event.End{})
		p.start(kind)
	}
	p.out.Delta(text)
}

func (p *prose) stop(end event.End) {
	if p.open {
		p.open = false
		p.out.Stop(end)
	}
}

// annotate starts the text that log probabilities come ahead of.
func (p *prose) annotate(a event.Annotation) {
	if a.Logprobs != "" && !p.open {
		p.start(model.Text)
	}
	p.out.Annotate(a)
}
