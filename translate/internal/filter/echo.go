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
	prefill string
	matched int // how much of it the reply has repeated

	text    event.Block
	waiting bool // text has started, but has been all echo so far
}

func (f *echo) Start(b event.Block) {
	f.text, f.waiting = b, b.Kind == model.Text && f.matched < len(f.prefill)
	if !f.waiting {
		f.Sink.Start(b)
	}
}

func (f *echo) Delta(text jsonbuf.Escaped) {
	if f.waiting {
		plain := jsonbuf.Decoded(text)
		if strings.HasPrefix(f.prefill[f.matched:], plain) {
			f.matched += len(plain)
			return
		}
		// A text that only began like the prefill is no echo, and loses nothing.
		text = jsonbuf.Encoded(strings.TrimPrefix(f.prefill[:f.matched]+plain, f.prefill))
		f.matched, f.waiting = len(f.prefill), false
		f.Sink.Start(f.text)
	}
	f.Sink.Delta(text)
}

func (f *echo) Stop(end event.End) {
	if !f.waiting {
		f.Sink.Stop(end)
	}
}
