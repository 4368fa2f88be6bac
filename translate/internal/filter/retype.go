package filter

import (
	"strings"

	"github.com/triglot-proxy/triglot/translate/internal/event"
	"github.com/triglot-proxy/triglot/translate/internal/jsonbuf"
	"github.com/triglot-proxy/triglot/translate/internal/model"
	"github.com/triglot-proxy/triglot/translate/internal/outline"
	"github.com/triglot-proxy/triglot/translate/internal/textcall"
)

// retype takes the quotes off an argument that came as a string of JSON, where
// the tool takes that JSON and no string. Servers' parsers of GLM's and Qwen's
// calls do that to numbers and lists. Only such a string is held back.
type retype struct {
	event.Sink
	status *event.Status
	tools  *textcall.List

	tool   jsonbuf.Escaped // of the running call, or ""
	place  argumentPlace
	key    jsonbuf.Buf  // of the running argument, as it came
	wanted outline.Kind // in place of the string that is held, or zero
	held   jsonbuf.Buf
}

// argumentPlace follows the strings and brackets of a call's arguments.
type argumentPlace struct {
	depth            int
	quoted, escaping bool
	inValue          bool // of an argument, and not in its key
}

func (p *argumentPlace) follow(c rune) {
	switch {
	case p.escaping:
		p.escaping = false
	case p.quoted:
		p.quoted, p.escaping = c != '"', c == '\\'
	case c == '"':
		p.quoted = true
	case c == '{' || c == '[':
		p.depth++
	case c == '}' || c == ']':
		p.depth--
	case p.depth == 1 && (c == ':' || c == ','):
		p.inValue = c == ':'
	}
}

func (f *retype) holding() bool { return f.wanted != 0 }

func (f *retype) Start(b event.Block) {
	f.tool, f.place = "", argumentPlace{}
	if b.Kind == model.Call && b.Tool == model.Function && b.Namespace == "" {
		f.tool = b.Name // which the Emitter or the Offer keeps
	}
	f.Sink.Start(b)
}

func (f *retype) Delta(text jsonbuf.Escaped) {
	if f.tool == "" {
		f.Sink.Delta(text)
		return
	}
	used := 0
	for at := f.skip(text, 0); at < len(text); {
		c, next := jsonbuf.CharAt(text, at)
		wasQuoted := f.place.quoted
		f.place.follow(c)
		switch opens, closes := f.place.quoted && !wasQuoted, wasQuoted && !f.place.quoted; {
		case f.place.depth != 1:
		case opens && !f.place.inValue:
			f.key = f.key[:0]
		case f.place.quoted && !f.place.inValue:
			f.key = f.key.Add(text[at:next])
		case opens:
			f.wanted = f.kindsForString()
			if f.holding() {
				delta(f.Sink, text[used:at])
				used = at
			}
		case closes && f.holding():
			f.held, used = f.held.Add(text[used:next]), next
			f.release()
		}
		at = f.skip(text, next)
	}
	if f.holding() {
		f.held = f.held.Add(text[used:])
		f.status.Bound(len(f.held))
	} else {
		delta(f.Sink, text[used:])
	}
}

// skip passes over the plain text of a value. Its closing quote is escaped, as all of the arguments are.
func (f *retype) skip(text jsonbuf.Escaped, at int) int {
	if !f.place.quoted || f.place.escaping || !f.place.inValue {
		return at
	}
	if i := strings.IndexByte(string(text[at:]), '\\'); i >= 0 {
		return at + i
	}
	return len(text)
}

// kindsForString returns what the running argument takes, or zero if a string may do.
func (f *retype) kindsForString() outline.Kind {
	kinds := f.tools.Kinds(f.tool, jsonbuf.Decoded(f.key.AsEscaped()))
	if kinds&outline.String != 0 {
		return 0
	}
	return kinds
}

func (f *retype) release() {
	if !f.holding() {
		return
	}
	text := f.held.AsEscaped()
	var doc outline.Doc
	quoted, _ := doc.Parse(jsonbuf.Decoded(text)) // what is not JSON has no kind
	if inner, _ := doc.Parse(quoted.Name()); inner.Kind()&f.wanted != 0 {
		text = jsonbuf.Encoded(inner.Raw())
		f.status.Mend("arguments")
	}
	f.Sink.Delta(text)
	f.wanted, f.held = 0, f.held[:0]
}

func (f *retype) Stop(end event.End) {
	f.release()
	f.Sink.Stop(end)
}
