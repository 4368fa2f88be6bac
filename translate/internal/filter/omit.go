package filter

import (
	"github.com/triglot-proxy/triglot/translate/internal/event"
	"github.com/triglot-proxy/triglot/translate/internal/jsonbuf"
	"github.com/triglot-proxy/triglot/translate/internal/model"
)

// omit leaves out, and reports, the blocks that the client has no place for.
type omit struct {
	event.Sink
	status  *event.Status
	client  *model.ReplyRules
	oneCall bool

	called, omitting bool
}

func (f *omit) Start(b event.Block) {
	f.omitting = true
	switch {
	case b.Kind == model.Search && !f.client.WebSearch:
		f.status.Lose("web_search")
	case b.Kind == model.Compaction && !f.client.Compactions:
		f.status.Lose("compaction")
	case b.Kind == model.Call && f.oneCall && f.called:
		f.status.Lose("parallel_calls")
	default:
		f.omitting, f.called = false, f.called || b.Kind == model.Call
		f.Sink.Start(b)
	}
}

func (f *omit) Delta(text jsonbuf.Escaped) {
	if !f.omitting {
		f.Sink.Delta(text)
	}
}

func (f *omit) Stop(end event.End) {
	if !f.omitting {
		f.Sink.Stop(end)
	}
}
