package filter

import (
	"strings"

	"github.com/zeebo/xxh3"

	"github.com/triglot-proxy/triglot/translate/internal/event"
	"github.com/triglot-proxy/triglot/translate/internal/jsonbuf"
	"github.com/triglot-proxy/triglot/translate/internal/model"
)

// twins leaves out a call that has already been read from the reply's text.
// Some servers parse a call and leave it in the text too, and it must not run twice.
type twins struct {
	event.Sink
	status *event.Status

	written map[twin]int // how many of each the text has had
	call    event.Block
	text    jsonbuf.Buf
	active  bool
}

type twin struct {
	name      jsonbuf.Escaped
	arguments uint64 // a hash, without white space
}

func (f *twins) Start(b event.Block) {
	f.call, f.text = b, f.text[:0]
	f.active = b.Kind == model.Call && (b.FromText || len(f.written) > 0)
	if !f.waits() {
		f.Sink.Start(b)
	}
}

// waits reports whether the running block is held until it can be compared. The
// Emitter keeps such a call's name and id for as long as the reply lasts.
func (f *twins) waits() bool { return f.active && !f.call.FromText }

func (f *twins) Delta(text jsonbuf.Escaped) {
	if f.active {
		f.text = f.text.Add(text)
	}
	if !f.waits() {
		f.Sink.Delta(text)
	}
}

func (f *twins) Stop(end event.End) {
	if !f.active {
		f.Sink.Stop(end)
		return
	}
	compact := strings.Join(strings.Fields(jsonbuf.Decoded(f.text.AsEscaped())), "")
	key := twin{f.call.Name.Clone(), xxh3.HashString(compact)}
	switch {
	case f.call.FromText:
		if f.written == nil {
			f.written = map[twin]int{}
		}
		f.written[key]++
	case f.written[key] > 0:
		f.written[key]--
		f.status.Mend("repeated_call")
		return
	default:
		f.Sink.Start(f.call)
		delta(f.Sink, f.text.AsEscaped())
	}
	f.Sink.Stop(end)
}
