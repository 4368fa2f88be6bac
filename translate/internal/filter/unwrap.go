package filter

import (
	"bytes"
	"strings"

	"github.com/triglot-proxy/triglot/translate/internal/event"
	"github.com/triglot-proxy/triglot/translate/internal/jsonbuf"
	"github.com/triglot-proxy/triglot/translate/internal/model"
	"github.com/triglot-proxy/triglot/translate/internal/outline"
)

// unwrap gives a freeform tool its bare text, where the upstream has called
// the tool as a function with one string.
type unwrap struct {
	event.Sink
	status  *event.Status
	aliases map[jsonbuf.Escaped]model.Alias

	active bool
	input  unwrapper
	out    jsonbuf.Buf
}

func (f *unwrap) Start(b event.Block) {
	f.active = b.Kind == model.Call && b.Tool == model.Function && f.aliases[b.Name].Kind == model.Freeform
	f.status.Mended = f.status.Mended || f.active
	f.input = unwrapper{pending: f.input.pending[:0]}
	f.Sink.Start(b)
}

func (f *unwrap) Delta(text jsonbuf.Escaped) {
	if f.active {
		f.out = f.input.feed(f.out[:0], text)
		text = f.out.AsEscaped()
	}
	delta(f.Sink, text)
}

func (f *unwrap) Stop(end event.End) {
	if f.active {
		f.out = f.input.finish(f.out[:0])
		delta(f.Sink, f.out.AsEscaped())
		phase := f.input.phase
		end.Malformed = phase == phaseInside || phase == phaseBroken || phase == phaseDone && end.Malformed
	}
	f.Sink.Stop(end)
}

// unwrapper takes a freeform tool's text out of {"input":"..."} while it streams.
// Once the arguments are unescaped, the inside of that string is escaped text
// again, which is what the client is to get.
type unwrapper struct {
	pending jsonbuf.Buf // unescaped arguments that have not been passed on
	phase   unwrapPhase
}

type unwrapPhase uint8

const (
	phaseOpening unwrapPhase = iota
	phaseInside
	phaseClosing // the string has ended, and what follows shows whether it was meant to
	phaseDone
	phaseBroken
	phaseOdd // the arguments have another shape, so they wait for their end
)

func (u *unwrapper) feed(dst jsonbuf.Buf, text jsonbuf.Escaped) jsonbuf.Buf {
	if u.phase == phaseDone || u.phase == phaseBroken {
		return dst
	}
	u.pending = u.pending.Unescape(text)
	rest := jsonbuf.View(u.pending)
	if u.phase == phaseOpening {
		rest, u.phase = afterOpening(rest)
	}
	if u.phase == phaseInside {
		dst, rest = u.copyInside(dst, rest)
		u.pending = append(u.pending[:0], rest...)
	}
	if u.phase == phaseClosing {
		switch after := bytes.TrimSpace(u.pending); {
		case len(after) == 0:
			u.pending = u.pending[:0]
		case after[0] == '}' || after[0] == ',':
			u.phase = phaseDone
		default:
			u.phase = phaseBroken
		}
	}
	return dst
}

func afterOpening(arguments string) (rest string, phase unwrapPhase) {
	rest = arguments
	for _, token := range [...]string{`{`, `"input"`, `:`, `"`} {
		var found bool
		rest = strings.TrimLeft(rest, " \t\r\n")
		rest, found = strings.CutPrefix(rest, token)
		if !found {
			if strings.HasPrefix(token, rest) && len(arguments) < 256 {
				return "", phaseOpening
			}
			return "", phaseOdd
		}
	}
	return rest, phaseInside
}

// copyInside copies up to the closing quote, or up to an escape that is not all
// here yet. It mends the raw line breaks and stray backslashes that models write.
func (u *unwrapper) copyInside(dst jsonbuf.Buf, s string) (out jsonbuf.Buf, rest string) {
	for {
		i := jsonbuf.NextSpecial(s, 0)
		dst, s = append(dst, s[:i]...), s[i:]
		if s == "" {
			return dst, ""
		}
		if s[0] == '"' {
			u.phase = phaseClosing
			return dst, s[1:]
		}
		switch size, whole := jsonbuf.EscapeAt(s); {
		case !whole:
			return dst, s
		case size == 0:
			dst, s = dst.Escape(s[:1]), s[1:]
		default:
			dst, s = append(dst, s[:size]...), s[size:]
		}
	}
}

// finish passes on arguments of another shape: the text under "input" or under
// the only key, or else all of them, since a model may write the text bare.
func (u *unwrapper) finish(dst jsonbuf.Buf) jsonbuf.Buf {
	if u.phase != phaseOpening && u.phase != phaseOdd {
		return dst
	}
	arguments := jsonbuf.View(u.pending)
	root, _ := new(outline.Doc).Parse(arguments)
	text, members := root.Get("input"), 0
	for _, v := range root.Members() {
		members++
		if members == 1 && !text.Given() {
			text = v
		}
	}
	switch {
	case text.Kind() == outline.String && (members == 1 || root.Get("input") == text):
		return dst.Add(text.Text())
	case root.Kind() == outline.Object && members == 0:
		return dst
	}
	return dst.Escape(arguments)
}
