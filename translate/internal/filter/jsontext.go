package filter

import (
	"strings"

	"github.com/triglot-proxy/triglot/translate/internal/event"
	"github.com/triglot-proxy/triglot/translate/internal/jsonbuf"
	"github.com/triglot-proxy/triglot/translate/internal/model"
	"github.com/triglot-proxy/triglot/translate/internal/outline"
)

// jsonText takes JSON output out of its code fence. Text that begins as JSON
// goes on as it comes, and any other waits for the reply's end.
type jsonText struct {
	out    prose
	status *event.Status
	// checks says that the upstream was only asked for JSON, and cannot have enforced it.
	checks, strict bool

	inText, flowing bool
	answered        bool // in some other way: with a call or a refusal
	text            jsonbuf.Buf
}

func (f *jsonText) holding() bool { return !f.flowing && len(f.text) > 0 }

func (f *jsonText) Start(b event.Block) {
	f.release(f.text.AsEscaped())
	f.inText, f.out.offset = b.Kind == model.Text && !b.Aside, b.Offset
	f.answered = f.answered || b.Kind == model.Call || b.Kind == model.Refusal
	if f.inText {
		f.flowing, f.text = false, f.text[:0]
	} else {
		f.out.out.Start(b)
	}
}

func (f *jsonText) Delta(text jsonbuf.Escaped) {
	switch {
	case !f.inText:
		f.out.out.Delta(text)
		return
	case f.flowing:
		f.out.write(model.Text, text)
	case f.begins(text):
		f.out.write(model.Text, f.text.AsEscaped())
		f.out.write(model.Text, text)
		f.flowing = true
	}
	if f.checks || !f.flowing {
		f.text = f.text.Add(text)
		f.status.Bound(len(f.text))
	}
}

// begins reports whether text has the first word of the block, and that opens an object or an array.
func (f *jsonText) begins(text jsonbuf.Escaped) bool {
	if len(f.text) > maxOpening || !jsonbuf.Blank(f.text.AsEscaped()) {
		return false
	}
	first := strings.TrimLeft(jsonbuf.Decoded(text), space)
	return strings.HasPrefix(first, "{") || strings.HasPrefix(first, "[")
}

func (f *jsonText) Stop(end event.End) {
	if f.inText {
		f.out.stop(end)
	} else {
		f.out.out.Stop(end)
	}
}

func (f *jsonText) Annotate(a event.Annotation) { f.out.annotate(a) }

func (f *jsonText) Finish(ending event.Ending) {
	text := f.text.AsEscaped()
	if inside, fenced := event.Unfence(jsonbuf.Decoded(text)); f.holding() && fenced && isJSON(inside) {
		text = jsonbuf.Encoded(inside)
		f.status.Mend("code_fence")
	}
	if f.checks && !f.answered && !ending.Stop.CutShort() && !isJSON(jsonbuf.Decoded(text)) {
		f.status.Lose("json_output")
		if f.strict {
			const why = "strict mode refuses this reply, because it is not the JSON that was asked for"
			f.status.Fail(model.BadGateway(why))
		}
	}
	f.release(text)
	f.out.out.Finish(ending)
}

// release gives the client text in place of what is held, if anything is.
func (f *jsonText) release(text jsonbuf.Escaped) {
	if f.holding() {
		f.out.write(model.Text, text)
		f.out.stop(event.End{})
		f.flowing = true
	}
}

func isJSON(text string) bool {
	_, invalid := new(outline.Doc).Parse(text)
	return invalid == nil
}
