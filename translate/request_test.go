package translate_test

import (
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/triglot-proxy/triglot/translate"
)

// The check reads blocks of bytes, so each sequence is tried at every place in one.
func TestOnlyUTF8IsRead(t *testing.T) {
	sequences := []string{"é", "中", "🙂", "\ufffd", "\x80", "\xc3", "\xc0\xaf", "\xe4\xb8", "\xed\xa0\x80", "\xf4\x90\x80\x80"}
	for _, sequence := range sequences {
		for offset := range 70 {
			body := `{"messages":[{"role":"user","content":"` + strings.Repeat("x", offset) + sequence + `"}]}`
			request, err := translate.ParseRequest(chat, []byte(body), translate.ParseOptions{})
			if err == nil {
				request.Release()
			}
			if valid := utf8.ValidString(sequence); valid != (err == nil) || !valid && !strings.Contains(err.Error(), "not UTF-8") {
				t.Fatalf("%q after %d bytes: the error is %v", sequence, offset, err)
			}
		}
	}
}
