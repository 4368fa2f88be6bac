package textcall

import "github.com/triglot-proxy/triglot/translate/internal/jsonbuf"

// search tries the forms, one after another, at one place in a reply.
type search struct {
	match match
	place place
	form  int
	read  int // the most that a failed form read
	// broken is set if a form failed after it had found a declared tool being called.
	broken bool
}

func (s *search) start(where place) {
	s.place, s.form, s.read, s.broken = where, 0, 0, false
	s.match.restart()
}

// resume goes on with text, which is the text of the last time and perhaps more. The size is
// that of the match, or of the text that has been found to be none.
func (s *search) resume(text jsonbuf.Escaped, end ending) (result verdict, size int) {
	for m := &s.match; s.form < len(forms); s.form++ {
		form := &forms[s.form]
		if form.places&s.place == 0 {
			continue
		}
		m.text, m.ending, m.unmarked = text, end, form.places == atStart
		if result := m.run(form.steps); result != failed {
			return result, m.size
		}
		s.read, s.broken = max(s.read, m.pos), s.broken || m.meant
		m.restart()
	}
	return failed, s.read
}
