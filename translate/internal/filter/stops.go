package filter

import (
	"strings"

	"github.com/triglot-proxy/triglot/translate/internal/event"
	"github.com/triglot-proxy/triglot/translate/internal/jsonbuf"
	"github.com/triglot-proxy/triglot/translate/internal/model"
)

// stops ends the reply at a stop sequence that the upstream could not be given.
// It holds back any tail of the text that may be the start of one.
type stops struct {
	out       event.Sink
	sequences []string
	readsOn   bool // after a match, the reply finishes only when the upstream does

	ending event.Ending // once it is cut
	inText bool
	cut    bool
	tail   jsonbuf.Buf // plain text
	safe   jsonbuf.Buf // escaped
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
		f.tail = f.tail.Unescape(text)
		f.search()
	}
}

func (f *stops) search() {
	plain := jsonbuf.View(f.tail)
	if start, sequence := f.firstMatch(plain); sequence != "" {
		f.release(start)
		f.cut = true
		f.out.Stop(event.End{})
		f.ending = event.Ending{Stop: model.StopSequence, Sequence: jsonbuf.Encoded(sequence)}
		if !f.readsOn {
			f.out.Finish(f.ending)
		}
		return
	}
	safe := len(plain)
	for _, sequence := range f.sequences {
		for i := max(0, len(plain)-len(sequence)+1); i < safe; i++ {
			if plain[i] == sequence[0] && strings.HasPrefix(sequence, plain[i:]) {
				safe = i
			}
		}
	}
	f.release(safe)
}

// firstMatch takes the match that ends first, so that it does not matter how the text was split.
func (f *stops) firstMatch(plain string) (start int, matched string) {
	for _, sequence := range f.sequences {
		i := strings.Index(plain, sequence)
		if i >= 0 && (matched == "" || i+len(sequence) < start+len(matched)) {
			start, matched = i, sequence
		}
	}
	return start, matched
}

func (f *stops) release(size int) {
	f.safe = f.safe[:0].Escape(jsonbuf.View(f.tail[:size]))
	f.tail = append(f.tail[:0], f.tail[size:]...)
	delta(f.out, f.safe.AsEscaped())
}

func (f *stops) Stop(end event.End) {
	if !f.cut {
		f.release(len(f.tail))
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
