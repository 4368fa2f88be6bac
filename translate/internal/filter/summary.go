package filter

import (
	"github.com/triglot-proxy/triglot/translate/internal/event"
	"github.com/triglot-proxy/triglot/translate/internal/jsonbuf"
	"github.com/triglot-proxy/triglot/translate/internal/model"
)

// summary turns a reply's text into one Compaction, and passes on nothing else.
type summary struct {
	out    event.Sink
	status *event.Status
	origin jsonbuf.Escaped

	inText bool
	text   jsonbuf.Buf
}

func (f *summary) Start(b event.Block)       { f.inText = b.Kind == model.Text }
func (f *summary) Stop(event.End)            {}
func (f *summary) Annotate(event.Annotation) {}

func (f *summary) Delta(text jsonbuf.Escaped) {
	if f.inText {
		f.text = f.text.Add(text)
		f.status.Bound(len(f.text))
	}
}

func (f *summary) Finish(ending event.Ending) {
	if len(f.text) == 0 || ending.Stop == model.StopFiltered {
		f.status.Fail(model.BadGateway("the upstream wrote no summary of the conversation"))
		return
	}
	if ending.Stop == model.StopLength {
		f.status.Lose("end_of_summary")
	}
	envelope := model.Envelope{Origin: f.origin, Kind: model.SealSummary, State: f.text.AsEscaped()}
	f.out.Start(event.Block{Kind: model.Compaction, State: envelope.Append(nil).AsEscaped()})
	f.out.Stop(event.End{})
	f.out.Finish(event.Ending{})
}
