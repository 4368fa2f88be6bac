package filter

import (
	"strings"

	"github.com/triglot-proxy/triglot/translate/internal/jsonbuf"
)

// watcher looks for some sequences in text that comes in deltas. It holds back
// any tail of the text that may be the start of one.
type watcher struct {
	tail jsonbuf.Buf // plain text
	safe jsonbuf.Buf // escaped
}

// feed returns the text that is known to come before any sequence, and the
// sequence if one has come. Whatever follows that is left for flush.
func (w *watcher) feed(text jsonbuf.Escaped, sequences []string) (before jsonbuf.Escaped, matched string) {
	w.tail = w.tail.Unescape(text)
	plain := jsonbuf.View(w.tail)
	if start, sequence := firstMatch(plain, sequences); sequence != "" {
		return w.take(start, len(sequence)), sequence
	}
	safe := len(plain)
	for _, sequence := range sequences {
		for i := max(0, len(plain)-len(sequence)+1); i < safe; i++ {
			if plain[i] == sequence[0] && strings.HasPrefix(sequence, plain[i:]) {
				safe = i
			}
		}
	}
	return w.take(safe, 0), ""
}

// firstMatch takes the match that ends first, so that it does not matter how the text was split.
func firstMatch(plain string, sequences []string) (start int, matched string) {
	for _, sequence := range sequences {
		i := strings.Index(plain, sequence)
		if i >= 0 && (matched == "" || i+len(sequence) < start+len(matched)) {
			start, matched = i, sequence
		}
	}
	return start, matched
}

// flush returns all that is held.
func (w *watcher) flush() jsonbuf.Escaped { return w.take(len(w.tail), 0) }

// take returns size bytes of the tail, valid until the next call, and drops skip more.
func (w *watcher) take(size, skip int) jsonbuf.Escaped {
	w.safe = w.safe[:0].Escape(jsonbuf.View(w.tail[:size]))
	w.tail = append(w.tail[:0], w.tail[size+skip:]...)
	return w.safe.AsEscaped()
}

func (w *watcher) emptied() watcher { return watcher{w.tail.Emptied(), w.safe.Emptied()} }
