package filter

import (
	"github.com/triglot-proxy/triglot/translate/internal/event"
	"github.com/triglot-proxy/triglot/translate/internal/jsonbuf"
	"github.com/triglot-proxy/triglot/translate/internal/model"
	"github.com/triglot-proxy/triglot/translate/internal/textcall"
)

// textCalls turns the calls that a model wrote as text into calls.
type textCalls struct {
	out    prose
	status *event.Status

	tools   textcall.List
	scanner textcall.Scanner
	inText  bool
	// stopped says that the text has ended in what may be a call. Whether it is
	// one depends on whether the reply was cut short.
	stopped bool
	surplus int // bytes that the scanner has been given and has not given back as text

	arguments jsonbuf.Buf
}

func (f *textCalls) start(out event.Sink, status *event.Status, offer *model.Offer) {
	f.out, f.status = prose{out: out}, status
	for _, tool := range offer.Tools {
		f.tools.Add(tool.Name, tool.Schema)
	}
	f.scanner.Reset(&f.tools)
}

func (f *textCalls) reset() {
	f.tools.Reset()
	f.scanner.Reset(nil)
	*f = textCalls{tools: f.tools, scanner: f.scanner, arguments: f.arguments.Emptied()}
}

func (f *textCalls) holding() bool { return f.scanner.Holding() }

func (f *textCalls) Start(b event.Block) {
	f.flush(false)
	f.inText, f.out.offset = b.Kind == model.Text && !b.Aside, b.Offset
	if !f.inText {
		f.out.out.Start(b)
	}
}

func (f *textCalls) Delta(text jsonbuf.Escaped) {
	if !f.inText {
		f.out.out.Delta(text)
		return
	}
	f.surplus += len(text)
	f.scanner.Feed(text, f)
	f.status.Bound(f.scanner.Held())
	f.noteChange()
}

func (f *textCalls) Stop(end event.End) {
	if !f.inText {
		f.out.out.Stop(end)
		return
	}
	f.stopped = true
	if !f.scanner.Holding() {
		f.flush(false)
	}
}

func (f *textCalls) Annotate(a event.Annotation) { f.out.annotate(a) }

func (f *textCalls) Finish(ending event.Ending) {
	f.flush(ending.Stop.CutShort())
	f.out.out.Finish(ending)
}

func (f *textCalls) flush(cutShort bool) {
	if !f.stopped {
		return
	}
	f.stopped = false
	var broken bool
	if cutShort {
		broken = f.scanner.FlushCut(f)
	} else {
		broken = f.scanner.Flush(f)
	}
	if broken {
		f.status.Lose("malformed_call")
	}
	f.noteChange()
	f.out.stop(event.End{})
}

func (f *textCalls) noteChange() { f.status.Mended = f.status.Mended || f.surplus != f.scanner.Held() }

// Text, Reasoning and Call are the scanner's output.

func (f *textCalls) Text(text jsonbuf.Escaped) {
	f.surplus -= len(text)
	f.out.write(model.Text, text)
}

func (f *textCalls) Reasoning(text jsonbuf.Escaped) { f.out.write(model.Reasoning, text) }

func (f *textCalls) Call(name jsonbuf.Escaped, arguments jsonbuf.Raw) {
	f.status.Mend("text_call")
	f.out.stop(event.End{})
	f.arguments = f.arguments[:0].EscapeRaw(arguments)
	out := f.out.out
	out.Start(event.Block{Kind: model.Call, Name: name, FromText: true})
	out.Delta(f.arguments.AsEscaped())
	out.Stop(event.End{})
}
