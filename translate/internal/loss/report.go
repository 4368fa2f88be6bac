package loss

import (
	"slices"
	"strings"
)

// MaxReported is how many names a list of losses holds.
const MaxReported = 24

const maxLabelSize = 64

// Report is what one exchange dropped and changed. Its labels borrow nothing.
type Report struct{ Dropped, Changed List }

// List is a bounded set of labels, in the order in which they were added.
type List struct {
	labels []string
	more   bool
}

// Add adds a Name's text or the result of Label.
func (l *List) Add(label string) {
	switch {
	case slices.Contains(l.labels, label):
	case len(l.labels) == MaxReported:
		l.more = true
	default:
		l.labels = append(l.labels, label)
	}
}

func (l *List) Len() int { return len(l.labels) }

func (l *List) First() string { return l.labels[0] }

// String is safe as a header value.
func (l *List) String() string {
	if l.more {
		return strings.Join(l.labels, ", ") + ", ..."
	}
	return strings.Join(l.labels, ", ")
}

// Merge adds all that other holds.
func (r *Report) Merge(other *Report) {
	r.Dropped.merge(&other.Dropped)
	r.Changed.merge(&other.Changed)
}

func (l *List) merge(other *List) {
	for _, label := range other.labels {
		l.Add(label)
	}
	l.more = l.more || other.more
}

// Reset readies r for another exchange.
func (r *Report) Reset() {
	*r = Report{List{labels: r.Dropped.labels[:0]}, List{labels: r.Changed.labels[:0]}}
}

// Label names something that a client or an upstream made up. It is short, and
// holds only characters that mean nothing in a header, a list or a log.
func Label(scope, name string) string {
	var label strings.Builder
	label.Grow(len(scope) + 1 + min(len(name), maxLabelSize))
	if scope != "" {
		label.WriteString(scope + ".")
	}
	for _, c := range []byte(name[:min(len(name), maxLabelSize)]) {
		if 'a' <= c|0x20 && c|0x20 <= 'z' || '0' <= c && c <= '9' || c == '_' || c == '-' || c == '.' {
			label.WriteByte(c)
		} else {
			label.WriteByte('_')
		}
	}
	if name == "" {
		label.WriteByte('_')
	}
	return label.String()
}
