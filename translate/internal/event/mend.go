package event

import (
	"strings"

	"github.com/triglot-proxy/triglot/translate/internal/jsonbuf"
	"github.com/triglot-proxy/triglot/translate/internal/outline"
)

const space = " \t\r\n"

// shape follows the strings and braces of an object that comes in fragments.
// The outline pass cannot, since it needs all of a text.
type shape struct {
	depth            int
	quoted, escaping bool
	ended            bool // the first object has closed
	odd              bool // something has come that only mend may be able to read
}

// follow reads more text, and returns how much of it belongs to the first object.
func (s *shape) follow(text string) (size int) {
	for i := 0; i < len(text); i++ {
		if s.quoted && !s.escaping {
			i = jsonbuf.NextSpecial(text, i)
			if i == len(text) {
				break
			}
		}
		switch c := text[i]; {
		case s.escaping:
			s.escaping, s.odd = false, s.odd || jsonbuf.Unescaped[c] == 0 && c != 'u'
		case s.quoted:
			s.quoted, s.escaping, s.odd = c != '"', c == '\\', s.odd || c < ' '
		case s.depth == 0 && (c != '{' || s.ended):
			s.odd = s.odd || strings.IndexByte(space, c) < 0
		case c == '"':
			s.quoted = true
		case c == '\\':
			s.odd = true
		case c == '{':
			s.depth++
		case c == '}':
			s.depth--
			if s.depth == 0 {
				s.ended, size = true, i+1
			}
		}
	}
	return size
}

// mend returns the object that malformed arguments stand for, if they have only
// one reading. It never completes any, since the model may have had more to say.
func mend(text string, doc *outline.Doc) (object string, ok bool) {
	text = escapeStrings(strings.Trim(text, space))
	for strings.HasPrefix(text, `"`) { // encoded twice
		inner, invalid := doc.Parse(text)
		if invalid != nil {
			return "", false
		}
		text = escapeStrings(strings.Trim(inner.Name(), space))
	}
	if fenced, ok := Unfence(text); ok && strings.HasPrefix(text, fence) {
		text = fenced
	}
	if text == "" || text == "null" {
		return "{}", true
	}
	if strings.HasPrefix(text, "{}{") {
		text = text[len("{}"):]
	}
	size := new(shape).follow(text)
	object, rest := text[:size], strings.TrimLeft(text[size:], space+"}]")
	saysNothing := rest == "" || rest == "{}" || sameButForSpaces(rest, object) ||
		rest[0] == '<' && !strings.ContainsAny(rest, `{"`) // a closing tag, or a special token
	return object, saysNothing && doc.IsObject(object)
}

// escapeStrings escapes the bare line breaks and stray backslashes that models leave in JSON strings,
// and unescapes the white space between its tokens.
func escapeStrings(text string) string {
	out := make(jsonbuf.Buf, 0, len(text))
	for quoted := false; ; {
		i := jsonbuf.NextSpecial(text, 0)
		out, text = append(out, text[:i]...), text[i:]
		if text == "" {
			return jsonbuf.View(out)
		}
		size, _ := jsonbuf.EscapeAt(text)
		switch {
		case !quoted && size == 2 && strings.IndexByte("nrt", text[1]) >= 0:
			out, text = append(out, ' '), text[size:]
		case text[0] == '"' || !quoted:
			quoted = quoted != (text[0] == '"')
			out, text = append(out, text[0]), text[1:]
		case size == 0:
			out, text = out.Escape(text[:1]), text[1:]
		default:
			out, text = append(out, text[:size]...), text[size:]
		}
	}
}

const fence = "```"

// Unfence returns what lies between the first code fence of a text and its last.
func Unfence(text string) (inside string, ok bool) {
	_, inside, _ = strings.Cut(text, fence)
	end := strings.LastIndex(inside, fence)
	if end < 0 {
		return "", false
	}
	inside = strings.Trim(inside[:end], "`")
	if language := "json"; len(inside) >= len(language) && strings.EqualFold(inside[:len(language)], language) {
		inside = inside[len(language):]
	}
	return strings.Trim(inside, space), true
}
