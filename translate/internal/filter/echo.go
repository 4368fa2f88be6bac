package filter

import (
	"strings"

	"github.com/triglot-proxy/triglot/translate/internal/event"
	"github.com/triglot-proxy/triglot/translate/internal/jsonbuf"
	"github.com/triglot-proxy/triglot/translate/internal/model"
)

// echo takes off a prefill that the upstream repeats before it goes on.
type echo struct {
	event.Sink
	rest string // of the prefill

	text    event.Block
	waiting bool // text has started, but has been all echo so far
}

func (f *echo) Start(b event.Block) {
	f.text, f.waiting = b, b.Kind == model.Text && f.rest != ""
	if !f.waiting {
		f.Sink.Start(b)
	}
}

func (f *echo) Delta(text jsonbuf.Escaped) {
	if f.waiting {
		plain := jsonbuf.Decoded(text)
		if rest, within := strings.CutPrefix(f.rest, plain); within {
			f.rest = rest
			return
		}
		text, f.rest, f.waiting = jsonbuf.Encoded(strings.TrimPrefix(plain, f.rest)), "", false
		f.Sink.Start(f.text)
	}
	f.Sink.Delta(text)
}

func (f *echo) Stop(end event.End) {
	if !f.waiting {
		f.Sink.Stop(end)
	}
}
