package schema

import (
	"slices"

	"github.com/triglot-proxy/triglot/translate/internal/jsonbuf"
	"github.com/triglot-proxy/triglot/translate/internal/outline"
)

// node is one schema of a tree that is being rewritten.
type node struct {
	types       typeSet
	description jsonbuf.Escaped
	enum        []outline.Value
	required    []outline.Value // names; nil if there is no such keyword
	properties  []child         // likewise
	keywords    []keyword       // all others
	notes       []keyword       // to be restated in the description

	nullable bool        // by OpenAPI's keyword
	source   jsonbuf.Raw // what it was read from
	byName   map[string]*node
}

// child is a schema inside another. It has a key if it came from a map.
type child struct {
	key outline.Value
	*node
}

// keyword has either a value or children.
type keyword struct {
	name     string
	value    jsonbuf.Raw
	holds    shape
	children []child
}

func holding(name string, held shape, nodes ...*node) keyword {
	k := keyword{name: name, holds: held}
	for _, n := range nodes {
		k.children = append(k.children, child{node: n})
	}
	return k
}

func (k keyword) nodes() []*node {
	nodes := make([]*node, len(k.children))
	for i, c := range k.children {
		nodes[i] = c.node
	}
	return nodes
}

func listing(name string, values []outline.Value) keyword {
	return keyword{name: name, value: appendValues(nil, values).AsRaw()}
}

func (n *node) find(name string) *keyword {
	if i := slices.IndexFunc(n.keywords, func(k keyword) bool { return k.name == name }); i >= 0 {
		return &n.keywords[i]
	}
	return nil
}

// take removes a keyword and returns it, or the zero keyword.
func (n *node) take(name string) (taken keyword) {
	n.keywords = slices.DeleteFunc(n.keywords, func(k keyword) bool {
		if k.name == name {
			taken = k
		}
		return k.name == name
	})
	return taken
}

func (n *node) add(k keyword) { n.keywords = append(n.keywords, k) }

// note has a keyword restated in the description, if it says anything.
func (n *node) note(k keyword) {
	t := keywordTraits[k.name]
	isSwitch := t.holds == holdsOne && k.holds == holdsNone // such as "additionalProperties": false
	if k.name != "" && !t.silent && !isSwitch {
		n.notes = append(n.notes, k)
	}
}

// noteAll moves the keywords that match into the description.
func (n *node) noteAll(match func(keyword) bool) {
	n.keywords = slices.DeleteFunc(n.keywords, func(k keyword) bool {
		if match(k) {
			n.note(k)
			return true
		}
		return false
	})
}

func (n *node) noteEnum() {
	if n.enum != nil {
		n.note(listing("enum", n.enum))
		n.enum = nil
	}
}

func (n *node) property(name string) *node {
	if n.byName == nil {
		n.byName = make(map[string]*node, len(n.properties))
		for _, p := range n.properties {
			n.byName[p.key.Name()] = p.node
		}
	}
	return n.byName[name]
}

func (n *node) addProperty(p child) {
	n.properties = append(n.properties, p)
	if n.byName != nil {
		n.byName[p.key.Name()] = p.node
	}
}

// merge makes n say what other says too. Where they disagree, n's word stands
// and the other is noted.
func (n *node) merge(other *node, work *budget) {
	cost := costOfSchema + len(other.enum) + len(other.required) + len(other.keywords) + len(other.notes)
	if len(n.keywords) > maxKeywords {
		work.exhaust()
	}
	if !work.spend(cost) {
		return
	}
	if both := n.types & other.types; both != 0 {
		n.types = both
	} else if n.types == 0 {
		n.types = other.types
	}
	n.nullable = n.nullable || other.nullable
	n.mergeDescription(other.description, work)
	if n.enum == nil {
		n.enum = other.enum
	}
	n.required, n.notes = extended(n.required, other.required), append(n.notes, other.notes...)
	n.properties = extended(n.properties, other.properties[:0])
	for _, p := range other.properties {
		if own := n.property(p.key.Name()); own != nil {
			own.merge(p.node, work)
		} else {
			n.addProperty(p)
		}
	}
	for _, k := range other.keywords {
		switch own := n.find(k.name); {
		case own == nil:
			n.add(k)
		case own.holds == holdsOne && k.name == "items" && k.holds == holdsOne:
			own.children[0].merge(k.children[0].node, work)
		case k.name != "title" && (k.holds != holdsNone || k.value != own.value):
			n.note(k)
		}
	}
}

func (n *node) mergeDescription(other jsonbuf.Escaped, work *budget) {
	switch {
	case n.description == "":
		n.description = other
	case other != "" && other != n.description && work.spend(len(n.description)+len(other)):
		n.description += `\n` + other
	}
}

// extended is append, but nil only if both are.
func extended[T any](list, more []T) []T { // for names and for properties
	if list == nil && more != nil {
		list = []T{}
	}
	return append(list, more...)
}

// distinct keeps the first of the values that are the same.
func distinct(values []outline.Value) []outline.Value {
	if len(values) < 2 {
		return values
	}
	seen := make(map[jsonbuf.Raw]bool, len(values))
	return slices.DeleteFunc(slices.Clone(values), func(v outline.Value) bool {
		repeated := seen[v.Raw()]
		seen[v.Raw()] = true
		return repeated
	})
}
