package hub

import (
	"strings"

	"github.com/triglot-proxy/triglot/translate/internal/jsonbuf"
)

// stopper cuts text at a stop sequence that the upstream could not be given. It
// holds back any tail that may be the start of one.
type stopper struct {
	tail    jsonbuf.Buf     // plain text
	matched jsonbuf.Escaped // escaped
}

// feed appends the escaped text that is safe to pass on.
func (s *stopper) feed(dst jsonbuf.Buf, text jsonbuf.Escaped, stops []string) (out jsonbuf.Buf, cut bool) {
	s.tail = s.tail.Unescape(text)
	plain := jsonbuf.View(s.tail)

	// The match that ends first wins, however the text was split into deltas.
	start, end := 0, len(plain)+1
	for _, stop := range stops {
		if i := strings.Index(plain, stop); i >= 0 && i+len(stop) < end {
			start, end, s.matched = i, i+len(stop), jsonbuf.Encoded(stop)
		}
	}
	if end <= len(plain) {
		s.tail = s.tail[:0]
		return dst.Escape(plain[:start]), true
	}

	safe := len(plain)
	for _, stop := range stops {
		for i := max(0, len(plain)-len(stop)+1); i < safe; i++ {
			if plain[i] == stop[0] && strings.HasPrefix(stop, plain[i:]) {
				safe = i
			}
		}
	}
	dst = dst.Escape(plain[:safe])
	s.tail = append(s.tail[:0], s.tail[safe:]...)
	return dst, false
}

// flush appends what was held back.
func (s *stopper) flush(dst jsonbuf.Buf) jsonbuf.Buf {
	dst = dst.Escape(jsonbuf.View(s.tail))
	s.tail = s.tail[:0]
	return dst
}
