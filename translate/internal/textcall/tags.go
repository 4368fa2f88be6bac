package textcall

import (
	"slices"
	"strings"

	"github.com/triglot-proxy/triglot/translate/internal/jsonbuf"
	"github.com/triglot-proxy/triglot/translate/internal/outline"
)

// tags describes parameters that are written like XML, though nothing in their values is escaped.
type tags struct {
	open     string   // comes before a key
	afterKey steps    // all that is between a key and its value
	close    string   // comes after a value
	end      []string // one of them comes after the last parameter
	// ownLines is set if the template puts a line break before and after each value.
	ownLines bool
}

const anyKind = outline.Null | outline.Bool | outline.Number | outline.String | outline.Array | outline.Object

// maxIndent bounds the white space that is looked across to see what follows a closing tag.
const maxIndent = 256

// tagged is a list of parameters, and the end of its call.
func tagged(t tags) steps {
	followers := append(slices.Clone(t.end), t.open)
	value := func(m *match) verdict { return t.readValue(m, followers) }
	return sequence(repeated(marker(t.open), reading(readTagKey), t.afterKey, exactly(value)), reading(t.readEnd))
}

// typed is the step that overrules the schema, for a form that says what kind each value has.
func typed(kinds outline.Kind) steps {
	return exactly(func(m *match) verdict {
		m.calls.kinds = kinds
		return matched
	})
}

func readTagKey(m *match) verdict {
	key, result := takeKey(m, func(c rune) bool { return c >= ' ' && c != '<' && c != '>' && c != '"' })
	if result == matched {
		m.calls.kinds = m.tools.Kinds(m.calls.name, key)
	}
	return result
}

// readValue takes a value and its closing tag. A value may hold such tags itself, so it ends only at one that
// pairs with no opening tag inside it, and that the rest of a call follows. If the model left a closing tag
// out, the call thus fails, where it would otherwise pass with one parameter inside another.
func (t *tags) readValue(m *match, followers []string) verdict {
	for m.searched = max(m.pos, m.searched); m.searched < len(m.text); {
		char, next := jsonbuf.CharAt(m.text, m.searched)
		if char != '<' {
			m.searched = next
			continue
		}
		result, which, end := m.find(m.searched, t.open, t.close)
		switch {
		case result == undecided:
			return undecided
		case result == failed:
		case which == 0:
			m.nesting++
		case m.nesting > 0:
			m.nesting--
		default:
			result = isFollowed(&m.cursor, end, followers)
			if result == matched {
				t.addValue(m, m.text[m.pos:m.searched])
				m.pos = end
			}
			if result != failed {
				return result
			}
		}
		m.searched = next
	}
	return m.ranOutInside()
}

// isFollowed looks for one of the markers, or for as much of one as comes before the end of the reply.
func isFollowed(c *cursor, at int, markers []string) verdict {
	ahead := *c
	ahead.pos = c.skip(at, isSpace)
	if ahead.pos-at > maxIndent {
		return matched
	}
	if result := ahead.take(markers...); result != failed {
		return result
	}
	return ahead.takeCut(markers)
}

// addValue appends a value as JSON of a kind that its parameter takes, or else as a string.
func (t *tags) addValue(m *match, value jsonbuf.Escaped) {
	c := &m.calls
	start, kinds := len(c.json), c.kinds
	if kinds == 0 {
		kinds = anyKind &^ outline.String
	} else if kinds != anyKind {
		kinds &^= outline.String // whose quotes would be its own
	}
	if kinds != 0 && m.literal.readAll(value, &c.json) && c.parse(start).Kind()&kinds != 0 {
		return
	}
	text := m.plain.decode(value)
	if t.ownLines {
		lineBreak := "\n"
		if strings.HasPrefix(text, "\r\n") {
			lineBreak = "\r\n"
		}
		text = strings.TrimSuffix(strings.TrimPrefix(text, lineBreak), lineBreak)
	}
	c.json = c.json[:start].Add(`"`).Escape(text).Add(`"`)
}

// readEnd ends the call. Only its tag shows that no parameter is missing, so to do without
// that, the model must have stopped of its own accord, having given all that the tool requires.
func (t *tags) readEnd(m *match) verdict {
	switch m.take(t.end...) {
	case matched:
		return finishCall(m)
	case undecided:
		return undecided
	}
	if m.ending != finished || m.calls.parameters == 0 || m.takeCut(t.end) == failed {
		return failed
	}
	name := m.calls.name
	arguments, ok := m.calls.finish()
	return verdictOf(ok && m.tools.HasRequired(name, arguments))
}
