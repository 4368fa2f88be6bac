package textcall

import (
	"strconv"
	"strings"
	"unicode"

	"github.com/triglot-proxy/triglot/translate/internal/jsonbuf"
	"github.com/triglot-proxy/triglot/translate/internal/outline"
)

// literal rewrites one value as JSON, token by token. Besides JSON it reads what has only one reading:
// control characters in strings, trailing commas, Python's quotes and constants, and Gemma's quotes
// and bare keys. It fails early where it can, but the result has still to be validated.
type literal struct {
	closers []byte // of the open objects and arrays
	last    byte   // the last token: its punctuation, afterValue, or zero
	comma   int    // where the last one is in the output
	quote   string // of the open string
	plain   decoder
}

const afterValue = 'v'

// quotes has each before any that it begins with. Inside those in angle brackets nothing is an escape.
var quotes = []string{`"""`, `"`, `'''`, `'`, `<|"|>`, `<escape>`}

// escapes says whose rules a backslash in a string follows.
type escapes uint8

const (
	jsonEscapes escapes = iota
	pythonEscapes
)

func (l *literal) reset() { l.closers, l.last, l.quote = l.closers[:0], 0, "" }

// read appends as much of the value at c as has come.
func (l *literal) read(c *cursor, dst *jsonbuf.Buf, rules escapes) verdict {
	for l.last != afterValue || len(l.closers) > 0 {
		if result := l.token(c, dst, rules); result != matched {
			return result
		}
		c.searched = 0
	}
	l.reset()
	return matched
}

// readAll appends text, if that is one value and nothing more.
func (l *literal) readAll(text jsonbuf.Escaped, dst *jsonbuf.Buf) bool {
	c := cursor{text: text, ending: finished}
	c.pos = c.skip(0, isSpace)
	result := l.read(&c, dst, jsonEscapes)
	l.reset()
	return result == matched && c.skip(c.pos, isSpace) == len(text)
}

func (l *literal) token(c *cursor, dst *jsonbuf.Buf, rules escapes) verdict {
	if l.quote != "" {
		return l.endString(c, dst, rules)
	}
	if c.exhausted() {
		return c.ranOut()
	}
	switch char, next := jsonbuf.CharAt(c.text, c.pos); {
	case isSpace(char):
		*dst, c.pos = append(*dst, byte(char)), next
		return matched
	case strings.ContainsRune("{}[],:", char):
		if !l.punctuate(byte(char), *dst) {
			return failed
		}
		*dst, c.pos = append(*dst, byte(char)), next
		return matched
	case l.last == afterValue:
		return failed
	case isWordChar(char):
		return l.word(c, dst)
	}
	result, which, end := c.find(c.pos, quotes...)
	if result == matched {
		l.quote, c.pos = quotes[which], end
	}
	return result
}

// punctuate reports whether a bracket, comma or colon may come next.
func (l *literal) punctuate(char byte, written jsonbuf.Buf) bool {
	last, depth := l.last, len(l.closers)
	l.last = char
	switch char {
	case '{', '[':
		l.closers = append(l.closers, char+2) // ']' and '}' are two past their openers
		return last != afterValue && depth < outline.DefaultMaxDepth
	case ',', ':':
		l.comma = len(written)
		return last == afterValue
	}
	if depth == 0 || l.closers[depth-1] != char {
		return false
	}
	if last == ',' {
		written[l.comma] = ' '
	}
	l.closers, l.last = l.closers[:depth-1], afterValue
	return true
}

func isWordChar(c rune) bool {
	return unicode.IsLetter(c) || unicode.IsDigit(c) || strings.ContainsRune("_-+.$", c)
}

var constants = map[string]jsonbuf.Escaped{
	"true": "true", "false": "false", "null": "null", "True": "true", "False": "false", "None": "null",
}

func (l *literal) word(c *cursor, dst *jsonbuf.Buf) verdict {
	escaped, result := c.word(isWordChar)
	if result != matched {
		return result
	}
	word := l.plain.decode(escaped)
	switch depth := len(l.closers); {
	case depth > 0 && l.closers[depth-1] == '}' && l.last != ':':
		*dst = dst.Add(`"`).Escape(word).Add(`"`)
	case word[0] == '-' || '0' <= word[0] && word[0] <= '9':
		*dst = dst.Escape(word)
	case constants[word] != "":
		*dst = dst.Add(constants[word])
	default:
		return failed
	}
	c.pos, l.last = c.pos+len(escaped), afterValue
	return matched
}

// endString looks for the closing quote, and appends the whole string once that has come.
func (l *literal) endString(c *cursor, dst *jsonbuf.Buf, rules escapes) verdict {
	verbatim := l.quote[0] == '<'
	if l.quote[0] == '\'' {
		rules = pythonEscapes
	}
	for c.searched = max(c.pos, c.searched); c.searched < len(c.text); {
		if plain := c.text[c.searched]; plain != '\\' && plain != l.quote[0] {
			c.searched++
			continue
		}
		char, next := jsonbuf.CharAt(c.text, c.searched)
		if char == '\\' && !verbatim {
			if next == len(c.text) {
				break
			}
			_, next = jsonbuf.CharAt(c.text, next)
		} else if char == rune(l.quote[0]) {
			result, end := c.compare(c.searched, l.quote)
			if result == undecided {
				break
			}
			if result == matched {
				inside := c.text[c.pos:c.searched]
				c.pos, l.quote, l.last = end, "", afterValue
				return l.addString(dst, inside, verbatim, rules)
			}
		}
		c.searched = next
	}
	return c.ranOutInside()
}

func (l *literal) addString(dst *jsonbuf.Buf, inside jsonbuf.Escaped, verbatim bool, rules escapes) verdict {
	out, rest := dst.Add(`"`), l.plain.decode(inside)
	if verbatim {
		*dst = out.Escape(rest).Add(`"`)
		return matched
	}
	for {
		text, escape, found := strings.Cut(rest, `\`)
		out = out.Escape(text)
		if !found {
			*dst = out.Add(`"`)
			return matched
		}
		var ok bool
		out, rest, ok = appendEscape(out, escape, rules)
		if !ok {
			return failed
		}
	}
}

// appendEscape rewrites the escape that text begins with, its backslash being gone, and returns the text after it.
func appendEscape(dst jsonbuf.Buf, text string, rules escapes) (_ jsonbuf.Buf, rest string, ok bool) {
	switch letter := text[0]; {
	case jsonbuf.Unescaped[letter] != 0 || letter == 'u':
		return append(dst, '\\', letter), text[1:], true
	case rules == jsonEscapes: // In "C:\new\dir", the \d casts doubt on the \n.
		return dst, "", false
	case letter == '\'':
		return append(dst, letter), text[1:], true
	case letter == '\n':
		return dst, text[1:], true
	case strings.IndexByte("avxUN01234567", letter) < 0:
		return dst.Add(`\\`), text, true
	}
	escape := `\` + text[:min(len(text), len("U0010FFFF"))]
	char, _, tail, err := strconv.UnquoteChar(escape, 0)
	if err != nil {
		return dst, "", false
	}
	return dst.Escape(string(char)), text[len(escape)-len(tail)-1:], true
}
