package textcall

import (
	"unicode"

	"github.com/triglot-proxy/triglot/translate/internal/jsonbuf"
)

const minFence = 3

// code follows Markdown's code fences and inline code. It cannot look ahead for the backtick that
// would close inline code, so that ends with its line, or with its paragraph if it quotes a tag.
type code struct {
	run     delimiter // the one being read
	opener  delimiter // of the code that is open
	midLine bool

	fenced        bool // the opener has proved to be a fence's
	spaced, prose bool // it is followed by a space, and by a word after that
	tagged        bool // it is followed by a tag
}

// delimiter is a row of backticks or tildes.
type delimiter struct {
	char      rune
	size      int
	leadsLine bool
}

func (c *code) open() bool { return c.opener.size > 0 }

// settled reports whether nothing but a backtick or a line break can change c.
func (c *code) settled() bool { return c.midLine && c.run.size == 0 && (c.fenced || !c.open()) }

func (c *code) readAll(text jsonbuf.Escaped) {
	for at := 0; at < len(text); {
		char, next := jsonbuf.CharAt(text, at)
		c.read(char)
		at = next
	}
}

func (c *code) read(char rune) {
	if c.run.size > 0 && char != c.run.char {
		c.endRun(char)
	}
	switch {
	case c.run.size > 0:
		c.run.size++
	case char == '`', char == '~' && !c.midLine:
		c.run, c.midLine = delimiter{char, 1, !c.midLine}, true
	case char == '\n':
		c.endLine()
	case isSpace(char):
		c.spaced = true
	default:
		c.midLine, c.prose, c.tagged = true, c.spaced, c.tagged || char == '<'
	}
}

func (c *code) endRun(next rune) {
	run, alike := c.run, c.run.char == c.opener.char
	c.run = delimiter{}
	switch {
	case c.fenced:
		if alike && run.leadsLine && run.size >= c.opener.size && !unicode.IsLetter(next) {
			*c = code{midLine: true}
		}
	case alike && run.size == c.opener.size:
		*c = code{midLine: true}
	case run.leadsLine && run.size >= minFence, run.char == '`' && !c.open():
		*c = code{midLine: true, opener: run}
	}
}

func (c *code) endLine() {
	switch {
	case c.fenced:
	case c.opener.size >= minFence && (c.opener.leadsLine || !c.prose): // models also open one after a colon
		c.fenced = true
	case !c.tagged || !c.midLine:
		*c = code{}
	}
	c.midLine = false
}
