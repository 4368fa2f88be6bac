package outline

import (
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/triglot-proxy/triglot/translate/internal/jsonbuf"
)

const escapeSize = len(`\ufffd`)

// readSurrogate returns the size of the escaped pair, or the half of one, at the offset. It is zero for anything else.
func (d *Doc) readSurrogate(at int) (size int) {
	r, ok := unicodeEscape(d.src[at:])
	if !ok {
		return 0
	}
	if low, _ := unicodeEscape(d.src[at+escapeSize:]); utf16.DecodeRune(r, low) != utf8.RuneError {
		return 2 * escapeSize
	}
	d.lone = append(d.lone, at)
	return escapeSize
}

func unicodeEscape(s string) (r rune, ok bool) {
	if !strings.HasPrefix(s, `\u`) {
		return 0, false
	}
	return jsonbuf.Hex4(s[2:])
}

// HasLoneSurrogates reports whether the text escapes half of a character, as
// JavaScript does once a string is cut in the middle of an emoji. Many servers
// refuse that as invalid JSON.
func (d *Doc) HasLoneSurrogates() bool { return len(d.lone) > 0 }

// MendSurrogates writes U+FFFD over each of them in a copy of the text.
func (d *Doc) MendSurrogates(text []byte) {
	for _, at := range d.lone {
		copy(text[at:], `\ufffd`)
	}
}
