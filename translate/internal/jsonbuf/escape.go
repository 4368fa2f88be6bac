package jsonbuf

import (
	"encoding/binary"
	"math/bits"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

const (
	ones  = 0x0101010101010101
	highs = 0x8080808080808080
)

// specials sets the high bit of each quote, backslash and control character
// in a word, and perhaps of bytes after the first of them.
func specials(word uint64) uint64 {
	// Flipping bit 1 maps the quote to 0x20 and control characters to each
	// other, so one subtraction finds both.
	return ((word ^ ones*2 - ones*0x21) | (word ^ ones*'\\' - ones)) &^ word & highs
}

// SkipPlainWords is NextSpecial, but it may stop short within the last seven bytes. It is small enough to be inlined.
func SkipPlainWords(b []byte, i int) int {
	for ; i+8 <= len(b); i += 8 {
		if found := specials(binary.LittleEndian.Uint64(b[i : i+8 : i+8])); found != 0 {
			return i + bits.TrailingZeros64(found)>>3
		}
	}
	return i
}

// SkipPlainBlocks is faster over long text, such as base64, but may stop up to 31 bytes short.
func SkipPlainBlocks(b []byte, i int) int {
	for order := binary.LittleEndian; i+32 <= len(b); i += 32 {
		block := b[i : i+32 : i+32]
		if specials(order.Uint64(block))|specials(order.Uint64(block[8:]))|
			specials(order.Uint64(block[16:]))|specials(order.Uint64(block[24:])) != 0 {
			break
		}
	}
	return i
}

// NextSpecial returns the offset of the first quote, backslash or control
// character at or after i, or len(s).
func NextSpecial(s string, i int) int {
	i = SkipPlainWords(Bytes(s), i)
	for i < len(s) && s[i] >= ' ' && s[i] != '"' && s[i] != '\\' {
		i++
	}
	return i
}

const hexDigits = "0123456789abcdef"

var (
	escapeLetter = [128]byte{'"': '"', '\\': '\\', '\n': 'n', '\r': 'r', '\t': 't', '\b': 'b', '\f': 'f'}

	// Unescaped gives the byte that a backslash and one letter stand for, or zero.
	Unescaped = [256]byte{'"': '"', '\\': '\\', '/': '/', 'n': '\n', 'r': '\r', 't': '\t', 'b': '\b', 'f': '\f'}
)

// Escape appends text as the inside of a JSON string.
func (b Buf) Escape(text string) Buf {
	for start := 0; ; {
		i := NextSpecial(text, start)
		b = append(b, text[start:i]...)
		if i == len(text) {
			return b
		}
		if c := text[i]; escapeLetter[c] != 0 {
			b = append(b, '\\', escapeLetter[c])
		} else {
			b = append(b, '\\', 'u', '0', '0', hexDigits[c>>4], hexDigits[c&15])
		}
		start = i + 1
	}
}

// EscapeRaw appends JSON as the inside of a string.
func (b Buf) EscapeRaw(json Raw) Buf { return b.Escape(string(json)) }

// Unescape appends the text that the inside of a valid JSON string stands for.
func (b Buf) Unescape(text Escaped) Buf {
	escaped := string(text)
	for start := 0; ; {
		i := NextSpecial(escaped, start)
		b = append(b, escaped[start:i]...)
		if i+1 >= len(escaped) {
			return b
		}
		if c := Unescaped[escaped[i+1]]; c != 0 {
			b, start = append(b, c), i+2
			continue
		}
		r, size := unicodeEscape(escaped[i:])
		b, start = utf8.AppendRune(b, r), i+size
	}
}

// unicodeEscape reads the \uXXXX, or the surrogate pair, that s begins with.
func unicodeEscape(s string) (r rune, size int) {
	r, ok := Hex4(s[2:])
	if !ok {
		return utf8.RuneError, 2
	}
	if utf16.IsSurrogate(r) && strings.HasPrefix(s[6:], `\u`) {
		low, _ := Hex4(s[8:])
		if pair := utf16.DecodeRune(r, low); pair != utf8.RuneError {
			return pair, 12
		}
	}
	return r, 6
}

// EscapeAt measures the escape that s begins with: zero if it is not a valid
// one. Whole is false if s ends inside it, or between the halves of a surrogate pair.
func EscapeAt(s string) (size int, whole bool) {
	switch {
	case s[0] != '\\':
		return 0, true
	case len(s) < 2:
		return 0, false
	case Unescaped[s[1]] != 0:
		return 2, true
	case s[1] != 'u':
		return 0, true
	case len(s) < 6:
		return 0, strings.Contains(s, `"`)
	}
	r, valid := Hex4(s[2:])
	switch {
	case !valid:
		return 0, true
	case r < 0xd800 || r > 0xdbff:
		return 6, true
	case len(s) < 12 && (s[6:] == "" || s[6:] == `\` || strings.HasPrefix(s[6:], `\u`)):
		return 6, false
	}
	return 6, true
}

var hexValue = func() (table [256]int8) {
	for c := range table {
		table[c] = int8(max(strings.IndexByte(hexDigits, byte(c)), strings.IndexByte("0123456789ABCDEF", byte(c))))
	}
	return table
}()

// Hex4 reads the four hex digits that s begins with.
func Hex4[T string | Escaped](s T) (r rune, ok bool) {
	if len(s) < 4 {
		return 0, false
	}
	r = rune(hexValue[s[0]])<<12 | rune(hexValue[s[1]])<<8 | rune(hexValue[s[2]])<<4 | rune(hexValue[s[3]])
	return r, r >= 0
}

// Hex appends n as sixteen hex digits.
func (b Buf) Hex(n uint64) Buf {
	for shift := 60; shift >= 0; shift -= 4 {
		b = append(b, hexDigits[n>>shift&15])
	}
	return b
}

// Decoded returns the text that escaped stands for. It allocates only if there is an escape.
func Decoded(escaped Escaped) string {
	if strings.IndexByte(string(escaped), '\\') < 0 {
		return string(escaped)
	}
	return View(make(Buf, 0, len(escaped)).Unescape(escaped))
}

// Encoded returns text escaped. It allocates only if something needs escaping.
func Encoded[T string | Raw](text T) Escaped {
	if NextSpecial(string(text), 0) == len(text) {
		return Escaped(text)
	}
	return Buf(nil).Escape(string(text)).AsEscaped()
}

// CharAt decodes the character at an offset. It leaves surrogates unpaired.
func CharAt(text Escaped, at int) (c rune, next int) {
	switch first := text[at]; {
	case first >= utf8.RuneSelf:
		c, size := utf8.DecodeRuneInString(string(text[at:]))
		return c, at + size
	case first != '\\' || at+1 == len(text):
		return rune(first), at + 1
	case text[at+1] == 'u':
		if c, ok := Hex4(text[at+2:]); ok {
			return c, at + len(`\u0000`)
		}
	}
	return rune(Unescaped[text[at+1]]), at + 2
}

// Blank reports whether escaped text holds nothing but white space.
func Blank(escaped Escaped) bool {
	for i := 0; i < len(escaped); i++ {
		switch c := escaped[i]; {
		case c == ' ':
		case c == '\\' && strings.IndexByte("nrtf", escaped[i+1]) >= 0:
			i++
		case c == '\\' && escaped[i+1] == 'u', c >= utf8.RuneSelf:
			// Only a short text can be all exotic spaces; a long one is not worth decoding.
			return len(escaped)-i < 64 && strings.TrimSpace(Decoded(escaped[i:])) == ""
		default:
			return false
		}
	}
	return true
}

// CodePoints counts the characters in escaped text.
func CodePoints(escaped Escaped) (n int) {
	for i := 0; i < len(escaped); i++ {
		switch c := escaped[i]; {
		case c == '\\' && escaped[i+1] == 'u':
			if r, _ := Hex4(escaped[i+2:]); r < 0xdc00 || r > 0xdfff {
				n++
			}
			i += 5
		case c == '\\':
			n++
			i++
		case len(escaped)-i >= 8 && isPlainASCII(binary.LittleEndian.Uint64(Bytes(escaped[i:]))):
			n, i = n+8, i+7
		case utf8.RuneStart(c):
			n++
		}
	}
	return n
}

// isPlainASCII reports whether each byte of a word is ASCII, and none is a backslash.
func isPlainASCII(word uint64) bool { return (word|(word^ones*'\\'-ones))&highs == 0 }

// CutHalfPair takes off the end of text the first half of a surrogate pair, which is no character by itself.
func CutHalfPair(text Escaped) (whole, half Escaped) {
	at := len(text) - len(`\ud83d`)
	if at < 0 || text[at] != '\\' || text[at+1] != 'u' {
		return text, ""
	}
	r, _ := Hex4(text[at+2:])
	backslashes := at - len(strings.TrimRight(string(text[:at]), `\`))
	if r < 0xd800 || r > 0xdbff || backslashes%2 == 1 {
		return text, ""
	}
	return text[:at], text[at:]
}
