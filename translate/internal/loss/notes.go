package loss

import (
	"slices"
	"strings"

	"github.com/triglot-proxy/triglot/translate/internal/jsonbuf"
)

type nameSet [maxNames / 64]uint64

// add reports whether n is new to the set.
func (s *nameSet) add(n *Name) bool {
	word, bit := &s[n.index/64], uint64(1)<<(n.index%64)
	isNew := *word&bit == 0
	*word |= bit
	return isNew
}

// Notes is what a reader met in one request, whatever the target turns out to be.
type Notes struct {
	Used    []Use
	Unknown []string // fields and tools that the table does not list; they are dropped
	Refused string   // the first part or item that it does not list
	seen    nameSet
}

// Use is the first use of a Name. Raw is its JSON value, where it has one.
type Use struct {
	Name *Name
	Raw  jsonbuf.Raw
}

// Neutral reports whether the value asks for nothing.
func (u Use) Neutral() bool {
	rule := u.Name.Rule
	if len(rule.Neutral) == 0 || u.Raw == "" || len(u.Raw) > 64 {
		return false
	}
	raw := string(u.Raw)
	if raw[0] == '[' || raw[0] == '{' {
		raw = strings.Join(strings.Fields(raw), "")
	}
	return slices.Contains(rule.Neutral, raw)
}

// Add notes a use. A neutral one of a nested name is not worth noting, and must
// not hide a later one that is.
func (n *Notes) Add(name *Name, raw jsonbuf.Raw) {
	use := Use{name, raw}
	if (name.Kinds != 0 || !use.Neutral()) && n.seen.add(name) {
		n.Used = append(n.Used, use)
	}
}

// AddUnknown notes a field that the table does not list.
func (n *Notes) AddUnknown(scope, name string) {
	if len(n.Unknown) > maxReported {
		return
	}
	if label := Label(scope, name); !slices.Contains(n.Unknown, label) {
		n.Unknown = append(n.Unknown, label)
	}
}

// Find returns the request's first use of a rule.
func (n *Notes) Find(rule *Rule) (Use, bool) {
	for _, use := range n.Used {
		if use.Name.Rule == rule {
			return use, true
		}
	}
	return Use{}, false
}

// Reset readies n for another request.
func (n *Notes) Reset() {
	*n = Notes{Used: jsonbuf.Recycled(n.Used), Unknown: jsonbuf.Recycled(n.Unknown)}
}
