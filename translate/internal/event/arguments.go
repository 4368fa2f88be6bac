package event

import (
	"strings"

	"github.com/triglot-proxy/triglot/translate/internal/jsonbuf"
)

// arguments gathers one call's arguments. They go on as they come for as long as
// they look like a JSON object. From the first sign of anything else they wait
// for the call's end, when it shows whether they can be mended.
type arguments struct {
	text jsonbuf.Buf // escaped
	sent int
	bare bool // freeform input, which is not JSON

	shape       shape
	verdict     verdict
	placeholder bool // only "{}" has come, which some gateways send ahead of the arguments
	mended      bool // since it was last reported
	closed      bool

	// Some servers send all of the arguments so far in each fragment. A true
	// fragment can look like that too, so both readings are kept for a while.
	restart  int // where in text the last such fragment begins
	restarts int // how many have come in a row
}

// verdict is whether text has a reading as an object. It lasts until text grows.
type verdict uint8

const (
	unjudged verdict = iota
	readable
	unreadable
)

// surelyCumulative is more restarts than nested objects make by chance.
const surelyCumulative = 3

func (a *arguments) add(fragment jsonbuf.Escaped, s *scratch) {
	latest := a.text[a.restart:].AsEscaped()
	switch {
	case a.bare:
		a.text = a.text.Add(fragment)
		return
	case fragment == "{}" && len(a.text) == 0:
		a.placeholder = true
		return
	case a.restatedBy(fragment):
		a.mended = true
		return
	case !latest.HasPrefix("{") || !fragment.HasPrefix(latest):
		a.restart, a.restarts = 0, 0
	case a.restarts+1 < surelyCumulative:
		a.restart, a.restarts = len(a.text), a.restarts+1
	default:
		a.text, a.restart, a.shape, a.mended = a.text[:0], 0, shape{}, true
	}
	a.mended, a.placeholder = a.mended || a.placeholder, false
	a.text, a.verdict = a.text.Add(fragment), unjudged
	s.text = s.text[:0].Unescape(fragment)
	a.shape.follow(jsonbuf.View(s.text))
}

func (a *arguments) setObject(object jsonbuf.Raw) {
	a.text, a.placeholder = a.text.EscapeRaw(object), false
	a.shape, a.verdict = shape{ended: true}, readable
}

// restatedBy reports whether a fragment adds nothing to arguments that have ended.
func (a *arguments) restatedBy(fragment jsonbuf.Escaped) bool {
	return a.shape.ended && a.restart == 0 &&
		(fragment == "{}" || sameButForSpaces(string(fragment), jsonbuf.View(a.text)))
}

// sameButForSpaces allows for a server that has encoded the arguments afresh.
func sameButForSpaces(a, b string) bool {
	for {
		a, b = strings.TrimLeft(a, " "), strings.TrimLeft(b, " ")
		if a == "" || b == "" || a[0] != b[0] {
			return a == b
		}
		a, b = a[1:], b[1:]
	}
}

func (a *arguments) doubtful() bool { return !a.closed && (a.shape.odd || a.restart > 0) }

func (a *arguments) holding() bool { return a.placeholder || a.doubtful() }

// take returns what can be sent and has not been.
func (a *arguments) take() jsonbuf.Escaped {
	if a.doubtful() {
		return ""
	}
	fresh, half := a.text[a.sent:].AsEscaped(), jsonbuf.Escaped("")
	if !a.closed {
		fresh, half = jsonbuf.CutHalfPair(fresh)
	}
	a.sent = len(a.text) - len(half)
	return fresh
}

func (a *arguments) complete(s *scratch) bool {
	if a.verdict == unjudged && (a.shape.ended || a.restart > 0) {
		a.verdict = unreadable
		if _, ok := a.reading(s); ok {
			a.verdict = readable
		}
	}
	return a.placeholder || a.verdict == readable
}

// close settles the text, and reports whether it is well formed.
func (a *arguments) close(s *scratch) bool {
	sure := a.verdict == readable && !a.doubtful()
	a.closed = true
	switch {
	case a.placeholder:
		a.text, a.placeholder, a.shape.ended = a.text.Add("{}"), false, true
	case a.bare, sure, jsonbuf.Blank(a.text.AsEscaped()):
	default:
		text, ok := a.reading(s)
		if ok && text != a.text.AsEscaped() {
			a.text, a.mended = a.text[:0].Add(text), true
		}
		return ok
	}
	return true
}

// reading returns the one object that the text stands for. It begins with what has been sent.
func (a *arguments) reading(s *scratch) (jsonbuf.Escaped, bool) {
	candidates := []jsonbuf.Escaped{a.text.AsEscaped(), a.text[a.restart:].AsEscaped()}
	if a.restart == 0 {
		candidates = candidates[:1]
	}
	for _, text := range candidates {
		s.text = s.text[:0].Unescape(text)
		if s.doc.IsObject(jsonbuf.View(s.text)) {
			return text, true
		}
	}
	sent := a.text[:a.sent].AsEscaped()
	for _, text := range candidates {
		object, ok := mend(jsonbuf.Decoded(text), &s.doc)
		rest, continues := strings.CutPrefix(object, strings.TrimLeft(jsonbuf.Decoded(sent), space))
		if ok && continues {
			return sent + jsonbuf.Encoded(rest), true
		}
	}
	return "", false
}
