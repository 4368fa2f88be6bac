package filter

import (
	"github.com/triglot-proxy/triglot/translate/internal/event"
	"github.com/triglot-proxy/triglot/translate/internal/jsonbuf"
	"github.com/triglot-proxy/triglot/translate/internal/model"
)

// stops ends the reply at a stop sequence that the upstream could not be given.
type stops struct {
	out       event.Sink
	sequences []string
	readsOn   bool // after a match, the reply finishes only when the upstream does

	inText  bool
	cut     bool
	ending  event.Ending // once it is cut
	watcher watcher
}

func (f *stops) Start(b event.Block) {
	if !f.cut {
		f.inText = b.Kind == model.Text
		f.out.Start(b)
	}
}

func (f *stops) Delta(text jsonbuf.Escaped) {
	switch {
	case f.cut:
	case !f.inText:
		f.out.Delta(text)
	default:
		f.watch(text)
	}
}

func (f *stops) watch(text jsonbuf.Escaped) {
	before, sequence := f.watcher.feed(text, f.sequences)
	delta(f.out, before)
	if sequence != "" {
		f.cut = true
		f.out.Stop(event.End{})
		f.ending = event.Ending{Stop: model.StopSequence, Sequence: jsonbuf.Encoded(sequence)}
		if !f.readsOn {
			f.out.Finish(f.ending)
		}
	}
}

func (f *stops) Stop(end event.End) {
	if !f.cut {
		delta(f.out, f.watcher.flush())
		f.out.Stop(end)
	}
}

func (f *stops) Annotate(a event.Annotation) {
	if !f.cut {
		f.out.Annotate(a)
	}
}

func (f *stops) Finish(ending event.Ending) {
	switch {
	case !f.cut:
		f.out.Finish(ending)
	case f.readsOn:
		f.out.Finish(f.ending)
	}
}
