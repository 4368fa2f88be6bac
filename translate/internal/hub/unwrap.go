package hub

import (
	"bytes"
	"strings"

	"github.com/triglot-proxy/triglot/translate/internal/jsonbuf"
	"github.com/triglot-proxy/triglot/translate/internal/outline"
)

// unwrapper takes a freeform tool's text out of {"input":"..."} while it streams.
// Once the arguments are unescaped, the inside of that string is escaped text
// again, which is what the client is to get.
type unwrapper struct {
	pending jsonbuf.Buf // unescaped arguments that have not been passed on
	phase   unwrapPhase
	fed     bool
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
	if u.fed = true; u.phase == phaseDone || u.phase == phaseBroken {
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
		if rest, found = strings.CutPrefix(rest, token); !found {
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
		if dst, s = append(dst, s[:i]...), s[i:]; s == "" {
			return dst, ""
		}
		if s[0] == '"' {
			u.phase = phaseClosing
			return dst, s[1:]
		}
		switch size, whole := escapeAt(s); {
		case !whole:
			return dst, s
		case size == 0:
			dst, s = dst.Escape(s[:1]), s[1:]
		default:
			dst, s = append(dst, s[:size]...), s[size:]
		}
	}
}

// escapeAt measures the escape that s begins with: zero if it is not a valid
// one. A surrogate pair counts as one, since half of it is not text.
func escapeAt(s string) (size int, whole bool) {
	switch {
	case s[0] != '\\':
		return 0, true
	case len(s) < 2:
		return 0, false
	case jsonbuf.Unescaped[s[1]] != 0:
		return 2, true
	case s[1] != 'u':
		return 0, true
	case len(s) < 6:
		return 0, strings.Contains(s, `"`)
	}
	r, valid := jsonbuf.Hex4(s[2:])
	switch {
	case !valid:
		return 0, true
	case r < 0xd800 || r > 0xdbff:
		return 6, true
	case len(s) < 12 && (s[6:] == "" || s[6:] == `\` || strings.HasPrefix(s[6:], `\u`)):
		return 0, false
	}
	return 6, true
}

// finish passes on arguments of another shape: the text under "input" or under
// the only key, or else all of them, since a model may write the text bare.
func (u *unwrapper) finish(dst jsonbuf.Buf, scratch *outline.Doc) jsonbuf.Buf {
	if u.phase != phaseOpening && u.phase != phaseOdd {
		return dst
	}
	arguments := jsonbuf.View(u.pending)
	root, _ := scratch.Parse(arguments)
	text, members := root.Get("input"), 0
	for _, v := range root.Members() {
		if members++; members == 1 && !text.Given() {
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
