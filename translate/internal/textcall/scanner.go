// Package textcall finds the tool calls that a model wrote as text, and writes
// the prompt that teaches a model with no tool calling to do so.
//
// A Scanner looks through a reply for a place where a call could begin, and tries
// each of the forms there. A form is a row of steps, each of which can stop when the
// text runs out and go on when more has come, so no delta has the earlier ones read again.
package textcall

import (
	"slices"
	"unicode/utf8"

	"github.com/triglot-proxy/triglot/translate/internal/jsonbuf"
)

// Output takes what a Scanner finds, in order. What it is given is valid until it returns.
type Output interface {
	Text(text jsonbuf.Escaped)
	// Reasoning takes the text of Harmony's analysis channel.
	Reasoning(text jsonbuf.Escaped)
	// Call takes a tool's name as it was declared, and a valid JSON object.
	Call(name jsonbuf.Escaped, arguments jsonbuf.Raw)
}

// Scanner splits the text of one reply into calls and everything else. Call Reset before each reply.
type Scanner struct {
	held    jsonbuf.Buf // white space that may only separate calls, then what may be a call
	scanned int         // how much of held is that white space
	code    code
	channel channel
	search  search

	begun     bool // there has been more than white space
	inText    bool // the last of which was no call
	searching bool
	broken    bool
}

// Reset readies s for a reply that may call tools.
func (s *Scanner) Reset(tools Tools) {
	s.search.match.release(tools)
	*s = Scanner{held: s.held.Emptied(), search: s.search}
}

// Holding reports whether some text is held back.
func (s *Scanner) Holding() bool { return len(s.held) > 0 }

// Held is how many bytes are held back, for the caller to set a limit on.
func (s *Scanner) Held() int { return len(s.held) }

// Feed takes the next piece of text. A piece that holds no part of a call goes to out as the same span.
func (s *Scanner) Feed(text jsonbuf.Escaped, out Output) {
	switch {
	case len(s.held) > 0:
		s.held = s.held.Add(text)
		if used := s.scan(s.held.AsEscaped(), notEnded, out); used > 0 {
			s.held = append(s.held[:0], s.held[used:]...)
		}
	case s.inText && s.code.settled() && skipPlain(text, 0) == len(text):
		s.send(text, out)
	default:
		s.held = s.held.Add(text[s.scan(text, notEnded, out):])
	}
}

// Flush says that the model has ended its text, and gives out whatever is held. It reports whether,
// since the last Flush, a call to a declared tool went out as text because it was cut off or malformed.
func (s *Scanner) Flush(out Output) (broken bool) { return s.flush(finished, out) }

// FlushCut is Flush for a text that was cut short, as by the output limit. A list of
// parameters that lacks its closing tag is then no call, since more might have followed.
func (s *Scanner) FlushCut(out Output) (broken bool) { return s.flush(cutShort, out) }

func (s *Scanner) flush(end ending, out Output) bool {
	text := s.held.AsEscaped()
	if space := text[s.scan(text, end, out):]; !s.begun {
		s.send(space, out)
	}
	broken := s.broken
	s.held, s.scanned, s.broken = s.held[:0], 0, false
	return broken
}

// scan gives out as much of text as is decided, and returns how much that is.
func (s *Scanner) scan(text jsonbuf.Escaped, end ending, out Output) (used int) {
	at := s.scanned
	for at < len(text) {
		if !s.searching {
			at = s.nextOpener(text, at)
			if at == len(text) {
				break
			}
			s.search.start(s.place())
		}
		result, size := s.search.resume(text[at:], end)
		s.searching = result == undecided
		if s.searching {
			break
		}
		if result == matched {
			if s.inText {
				s.send(text[used:at], out)
			}
			s.deliver(&s.search.match, out)
			used = at + size
		} else {
			// What a form has read is not searched again: a call inside another's argument is no call.
			_, second := jsonbuf.CharAt(text, at)
			size = max(size, second-at)
			s.code.readAll(text[second : at+size])
			s.broken = s.broken || s.search.broken
		}
		at, s.begun, s.inText = at+size, true, result != matched
	}
	if s.inText {
		s.send(text[used:at], out)
		used = at
	}
	s.scanned = at - used
	return used
}

// nextOpener returns the offset of the next character that could begin a form, or len(text).
func (s *Scanner) nextOpener(text jsonbuf.Escaped, at int) int {
	for {
		if s.inText && s.code.settled() {
			at = skipPlain(text, at)
		}
		if at == len(text) {
			return at
		}
		c, next := jsonbuf.CharAt(text, at)
		s.code.read(c)
		switch {
		case isSpace(c):
		case !s.begun && (c == '{' || c == '['):
			return at
		case s.code.open() && s.channel != analysis: // or a stray backtick there would swallow the answer
			s.begun, s.inText = true, true
		case mayOpen(c, text[next:]):
			return at
		default:
			s.begun, s.inText = true, true
		}
		at = next
	}
}

func (s *Scanner) place() place {
	switch {
	case !s.begun:
		return atStart
	case s.channel == analysis:
		return inAnalysis
	case s.channel != noChannel:
		return inHarmony
	}
	return inProse
}

func (s *Scanner) deliver(m *match, out Output) {
	for name, arguments := range m.calls.all {
		out.Call(name, arguments)
	}
	if m.channel != noChannel {
		s.channel = m.channel
	}
	s.code = code{}
}

func (s *Scanner) send(text jsonbuf.Escaped, out Output) {
	switch {
	case text == "":
	case s.channel == analysis:
		out.Reasoning(text)
	default:
		out.Text(text)
	}
}

// notable holds the bytes that may begin a form, code or a line.
var notable = [256]bool{'<': true, '[': true, '`': true, '\\': true}

func skipPlain(text jsonbuf.Escaped, at int) int {
	for at < len(text) && !notable[text[at]] {
		at++
	}
	return at
}

// mayOpen spares most angle and square brackets the trial of every form.
func mayOpen(c rune, rest jsonbuf.Escaped) bool {
	if c >= utf8.RuneSelf || len(secondChars[c]) == 0 {
		return false
	}
	if rest == "" {
		return true
	}
	second, _ := jsonbuf.CharAt(rest, 0)
	return slices.Contains(secondChars[c], second)
}
