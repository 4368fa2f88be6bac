package loss

import (
	"slices"
	"strings"

	"github.com/triglot-proxy/triglot/translate/internal/jsonbuf"
)

// Notes is what a reader met in one request, whatever the target turns out to be.
type Notes struct {
	Used    []Use
	Unknown []string // fields and tools that the table does not list; they are dropped
	Respelt []string // what is not in the client's format, but has one reading; it is changed
	Refused string   // the first part or item that the table does not list, and that has no text
}

// Use is the first use of a Name. Raw is its JSON value, where it has one.
type Use struct {
	Name *Name
	Raw  jsonbuf.Raw
}

// Neutral reports whether the value asks for nothing.
func (u Use) Neutral() bool { return u.isOneOf(u.Name.Feature.Neutral) }

// Expendable reports whether it may be left out to make a server take the request.
func (u Use) Expendable() bool {
	return u.Name.Feature.Stage != Essential && !u.isOneOf(u.Name.Feature.Kept)
}

func (u Use) isOneOf(values []string) bool {
	if len(values) == 0 || u.Raw == "" || len(u.Raw) > 64 {
		return false
	}
	raw := string(u.Raw)
	if raw[0] == '[' || raw[0] == '{' {
		raw = strings.Join(strings.Fields(raw), "")
	}
	return slices.Contains(values, raw)
}

// Add notes a use. A neutral one of a nested name is not worth noting, and must
// not hide a later one that is.
func (n *Notes) Add(name *Name, raw jsonbuf.Raw) {
	use := Use{name, raw}
	if !slices.ContainsFunc(n.Used, func(u Use) bool { return u.Name == name }) && (name.Kinds != 0 || !use.Neutral()) {
		n.Used = append(n.Used, use)
	}
}

// AddUnknown notes a field that the table does not list.
func (n *Notes) AddUnknown(scope, name string) { n.Unknown = withLabel(n.Unknown, scope, name) }

// AddRespelt notes something that the reader put in regular form.
func (n *Notes) AddRespelt(scope, name string) { n.Respelt = withLabel(n.Respelt, scope, name) }

func withLabel(labels []string, scope, name string) []string {
	if len(labels) > MaxReported {
		return labels
	}
	if label := Label(scope, name); !slices.Contains(labels, label) {
		return append(labels, label)
	}
	return labels
}

// Find returns the request's first use of a feature.
func (n *Notes) Find(feature *Feature) (Use, bool) {
	for _, use := range n.Used {
		if use.Name.Feature == feature {
			return use, true
		}
	}
	return Use{}, false
}

// Reset readies n for another request.
func (n *Notes) Reset() {
	*n = Notes{
		Used: jsonbuf.Recycled(n.Used), Unknown: jsonbuf.Recycled(n.Unknown), Respelt: jsonbuf.Recycled(n.Respelt),
	}
}
