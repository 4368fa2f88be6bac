package textcall

// match is the progress of one form through the text.
type match struct {
	cursor
	progress
	tools    Tools
	unmarked bool // the form has no marker, so it may well be an answer that looks like a call
	calls    calls
	literal  literal
	plain    decoder
}

type progress struct {
	step    int
	inStep  bool // the white space before the step is behind
	size    int  // pos, less any white space that nothing followed
	nesting int  // of parameter tags inside a value
	meant   bool // a declared tool is being called
	channel channel
}

func (m *match) restart() {
	m.cursor, m.progress = cursor{}, progress{}
	m.calls.reset()
	m.literal.reset()
}

// release lets go of the last reply, and of the memory that a large one took.
func (m *match) release(tools Tools) {
	m.restart()
	m.calls.release()
	m.tools, m.plain.buf, m.literal.plain.buf = tools, m.plain.buf.Emptied(), m.literal.plain.buf.Emptied()
}

// run takes steps until they are done, one fails, or the text runs out.
func (m *match) run(form steps) verdict {
	for m.step < len(form) {
		step := &form[m.step]
		if !step.exact && !m.inStep {
			m.pos = m.skip(m.pos, isSpace)
			if m.exhausted() && m.ending == notEnded {
				return undecided
			}
		}
		before := m.pos
		result := step.read(m)
		if m.pos > before {
			m.size = m.pos
		}
		m.inStep = result == undecided
		switch {
		case result == matched:
			m.step += 1 + step.skip
		case result == failed && step.orElse != 0:
			m.step += step.orElse
		default:
			return result
		}
		m.searched = 0
	}
	return matched
}
