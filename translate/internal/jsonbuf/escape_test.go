package jsonbuf

import (
	"encoding/json"
	"strings"
	"testing"
	"unicode/utf8"
)

func FuzzEscapes(f *testing.F) {
	for _, seed := range []string{"", `\n\t `, `a\"\\\/\b\f\r`, `\ud83d\ude00\u00e9é`, `\ud83dx`, `\ud83d\u0041`, "raw\x01\n\"and\\ more", `\u0020\u00a0`} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if !utf8.ValidString(text) {
			return
		}
		var plain string
		if err := json.Unmarshal([]byte(`"`+Encoded(text)+`"`), &plain); err != nil || plain != text {
			t.Fatalf("escaped, %q reads back as %q: %v", text, plain, err)
		}
		if json.Unmarshal([]byte(`"`+text+`"`), &plain) != nil {
			return
		}
		if got := Decoded(Escaped(text)); got != plain {
			t.Fatalf("unescaped %q to %q, want %q", text, got, plain)
		}
		if blank := strings.TrimSpace(plain) == ""; len(text) < 64 && Blank(Escaped(text)) != blank {
			t.Fatalf("Blank(%q) is not %v", text, blank)
		}
		if want := utf8.RuneCountInString(plain); !strings.Contains(plain, "\ufffd") && CodePoints(Escaped(text)) != want {
			t.Fatalf("%q has %d characters, not %d", text, want, CodePoints(Escaped(text)))
		}
	})
}
