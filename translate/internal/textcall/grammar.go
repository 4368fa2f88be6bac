package textcall

import "slices"

// steps is a grammar that never goes back: a group is taken or passed over on its first step alone.
// White space may come before any step that is not exact.
type steps []step

type step struct {
	read    func(*match) verdict
	markers []string // that it looks for, if it is a marker
	exact   bool
	// skip is how many steps are passed over after a match. A negative number makes a loop.
	skip int
	// orElse is how far ahead the step is that is tried after a failure. Zero fails the form.
	orElse int
}

func sequence(parts ...steps) steps { return slices.Concat(parts...) }

// reading is a step that takes some text.
func reading(read func(*match) verdict) steps { return steps{{read: read}} }

// exactly is a step that sees white space, or takes no text at all.
func exactly(read func(*match) verdict) steps { return steps{{read: read, exact: true}} }

func jump(skip int) steps {
	return steps{{read: func(*match) verdict { return matched }, exact: true, skip: skip}}
}

// marker takes one of the given texts.
func marker(markers ...string) steps {
	return steps{{read: func(m *match) verdict { return m.take(markers...) }, markers: markers}}
}

// closing is a marker that the end of the reply may cut short or stand in for.
func closing(markers ...string) steps {
	return reading(func(m *match) verdict {
		if result := m.take(markers...); result != failed {
			return result
		}
		return m.takeCut(markers)
	})
}

// optional passes over a group whose first step fails, or whose first choice has no option that fits.
// The group must not itself begin with an optional one.
func optional(parts ...steps) steps {
	group := sequence(parts...)
	last := 0
	for group[last].orElse != 0 {
		last += group[last].orElse
	}
	group[last].orElse = len(group) - last
	return group
}

// repeated takes a group any number of times.
func repeated(parts ...steps) steps {
	group := sequence(parts...)
	return optional(group, jump(-len(group)-1))
}

func atLeastOnce(parts ...steps) steps { return sequence(sequence(parts...), repeated(parts...)) }

// either takes the first option whose first step matches.
func either(options ...steps) steps {
	if len(options) == 1 {
		return options[0]
	}
	others := either(options[1:]...)
	return sequence(optional(options[0], jump(len(others))), others)
}

// openers returns the markers that s can begin with.
func (s steps) openers() []string {
	markers := slices.Clone(s[0].markers)
	for i := 0; s[i].orElse != 0; {
		i += s[i].orElse
		markers = append(markers, s[i].markers...)
	}
	return markers
}
