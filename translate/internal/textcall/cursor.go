package textcall

import (
	"github.com/triglot-proxy/triglot/translate/internal/jsonbuf"
)

// verdict is the outcome of looking for something in a text that may not all have come.
type verdict uint8

const (
	failed verdict = iota
	matched
	undecided
)

// ending says whether more text may come, and if not, why.
type ending uint8

const (
	notEnded ending = iota
	finished
	cutShort
)

// cursor reads escaped text by its characters, however they are spelt.
type cursor struct {
	text   jsonbuf.Escaped
	ending ending
	pos    int
	// searched is how far the search for the end of what begins at pos has come.
	searched int
}

func isSpace(c rune) bool { return c == ' ' || c == '\n' || c == '\t' || c == '\r' }

func (c *cursor) exhausted() bool { return c.pos == len(c.text) }

// ranOut is the verdict on something that needs more text than there is.
func (c *cursor) ranOut() verdict {
	if c.ending == notEnded {
		return undecided
	}
	return failed
}

// ranOutInside is ranOut for a value, which takes the rest of the text with it if it never closes.
func (c *cursor) ranOutInside() verdict {
	if c.ending != notEnded {
		c.pos = len(c.text)
	}
	return c.ranOut()
}

// compare looks for a marker at an offset. It is undecided if the text stops inside the marker, ended or not.
func (c *cursor) compare(at int, marker string) (result verdict, end int) {
	for _, want := range marker {
		if at == len(c.text) {
			return undecided, at
		}
		got, next := jsonbuf.CharAt(c.text, at)
		if got != want {
			return failed, at
		}
		at = next
	}
	return matched, at
}

// find looks for the first of the markers that is at an offset.
func (c *cursor) find(at int, markers ...string) (result verdict, which, end int) {
	for i, marker := range markers {
		if result, end := c.compare(at, marker); result == matched || result == undecided && c.ending == notEnded {
			return result, i, end
		}
	}
	return failed, 0, at
}

// take moves past one of the markers.
func (c *cursor) take(markers ...string) verdict {
	result, _, end := c.find(c.pos, markers...)
	if result == matched {
		c.pos = end
	}
	return result
}

// takeCut moves past the rest of an ended text, if that is the start of one of the markers or nothing.
func (c *cursor) takeCut(markers []string) verdict {
	for _, marker := range markers {
		if result, end := c.compare(c.pos, marker); result == undecided {
			c.pos = end
			return matched
		}
	}
	return failed
}

// skip returns the offset of the first character, from at on, that is not of a class.
func (c *cursor) skip(at int, class func(rune) bool) int {
	for at < len(c.text) {
		char, next := jsonbuf.CharAt(c.text, at)
		if !class(char) {
			break
		}
		at = next
	}
	return at
}

// word returns the characters of a class that are at pos, and does not move.
func (c *cursor) word(class func(rune) bool) (jsonbuf.Escaped, verdict) {
	c.searched = c.skip(max(c.pos, c.searched), class)
	word := c.text[c.pos:c.searched]
	switch {
	case c.searched == len(c.text) && c.ending == notEnded:
		return word, undecided
	case word == "":
		return word, failed
	}
	return word, matched
}

// decoder unescapes one text after another in the same memory.
type decoder struct{ buf jsonbuf.Buf }

// decode returns the text that escaped stands for, which is valid until the next time.
func (d *decoder) decode(escaped jsonbuf.Escaped) string {
	d.buf = d.buf[:0].Unescape(escaped)
	return jsonbuf.View(d.buf)
}
