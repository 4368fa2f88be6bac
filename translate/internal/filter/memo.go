package filter

import (
	"cmp"

	"github.com/triglot-proxy/triglot/translate/internal/event"
	"github.com/triglot-proxy/triglot/translate/internal/jsonbuf"
	"github.com/triglot-proxy/triglot/translate/internal/model"
)

// memo keeps the reasoning that led to a call, for a client that will not send it back.
type memo struct {
	event.Sink
	needs Needs

	inReasoning bool
	text        jsonbuf.Buf // of the running block
	kept        jsonbuf.Buf
	called      bool
	key         [16]byte
}

func (f *memo) Start(b event.Block) {
	f.inReasoning, f.text = b.Kind == model.Reasoning, f.text[:0]
	if b.Kind == model.Call && !f.called {
		id := b.ID
		if f.needs.OneCall { // such a call comes back with no id
			id = ""
		}
		f.called, f.key = true, model.MemoKey(f.needs.Plan.History, id)
	}
	f.Sink.Start(b)
}

func (f *memo) Delta(text jsonbuf.Escaped) {
	if f.inReasoning {
		f.text = f.text.Add(text)
		f.needs.Status.Bound(len(f.kept) + len(f.text))
	}
	f.Sink.Delta(text)
}

func (f *memo) Stop(end event.End) {
	if f.inReasoning {
		seal := end.Seal
		seal.Origin, seal.Kind = f.needs.Origin, cmp.Or(seal.Kind, model.SealPlain)
		f.kept = model.AppendMemo(f.kept, seal, f.text.AsEscaped())
		f.needs.Status.Bound(len(f.kept))
	}
	f.Sink.Stop(end)
}

func (f *memo) Finish(ending event.Ending) {
	if f.called && f.kept != nil && f.needs.Status.Err == nil {
		f.needs.Memos.Remember(f.key, f.kept)
	}
	f.Sink.Finish(ending)
}
