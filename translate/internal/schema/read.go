package schema

import (
	"slices"

	"github.com/triglot-proxy/triglot/translate/internal/jsonbuf"
	"github.com/triglot-proxy/triglot/translate/internal/outline"
)

// reader builds a tree, and mends what is malformed as it goes.
type reader struct {
	*budget
	refs     *resolver
	inline   bool // references and allOf are merged into their schema
	refDepth int

	depth   int
	open    []outline.Value // the root, and the references' targets that are being read
	deepest int             // how many references were ever open at once
}

func (r *reader) readRoot(root outline.Value) *node {
	r.open = append(r.open, root)
	return r.read(root)
}

func (r *reader) read(schema outline.Value) *node {
	n := &node{source: schema.Raw()}
	if r.depth == maxDepth {
		r.exhaust()
	}
	if !r.spend(costOfSchema) {
		return n
	}
	if schema.Kind() == outline.String { // a type's name in place of a schema
		n.types, _ = readTypes(schema)
	}
	r.depth++
	for name, v := range schema.Members() {
		if len(n.keywords) > maxKeywords {
			r.exhaust()
		}
		if r.spend(len(name) + 1) {
			r.readKeyword(n, name, v)
		}
	}
	if r.inline {
		r.mergeParts(n, schema.Get("$ref"))
	}
	r.depth--
	return n
}

func (r *reader) readKeyword(n *node, name string, v outline.Value) {
	t := keywordTraits[name]
	held := t.shapeOf(v)
	if held == holdsNone || !t.wellFormed(name, v) {
		r.spend(len(v.Raw()))
	}
	switch {
	case name == "type":
		n.types, _ = readTypes(v)
	case r.inline && (t.silent || name == "$ref"), n.find(name) != nil:
	case !t.wellFormed(name, v):
		if !v.Empty() && v.Kind() != outline.Bool {
			n.note(keyword{name: name, value: v.Raw()})
		}
	case name == "description":
		n.description = v.Text()
	case name == "const":
		n.enum = []outline.Value{v}
	case name == "enum":
		n.enum = slices.Collect(v.Elements())
	case name == "required":
		n.required = slices.AppendSeq(extended(n.required, []outline.Value{}), v.Elements())
		n.required = slices.DeleteFunc(n.required, func(v outline.Value) bool { return v.Kind() != outline.String })
	case name == "properties":
		n.properties = r.readChildren(v, held)
		for _, property := range v.Members() {
			if property.Get("required").True() { // as in draft 3
				n.required = append(n.required, property.Key())
			}
		}
	case held == holdsNone:
		n.add(keyword{name: name, value: v.Raw()})
	default:
		if children := r.readChildren(v, held); len(children) > 0 || held == holdsMap {
			n.add(keyword{name: name, holds: held, children: children})
		}
	}
}

func (r *reader) readChildren(v outline.Value, held shape) []child {
	children := []child{}
	for sub := range schemasIn(v, held) {
		if r.spent() {
			break
		}
		var key outline.Value
		if held == holdsMap {
			key = sub.Key()
		}
		if r.spend(1+len(key.Raw())) && sub.Raw() != "false" { // which no value matches
			children = append(children, child{key, r.read(sub)})
		}
	}
	return children
}

func (r *reader) mergeParts(n *node, ref outline.Value) {
	parts := n.take("allOf").nodes()
	if ref.Text() != "" && r.spend(len(ref.Text())) {
		n.merge(r.follow(ref), r.budget)
	}
	for _, part := range parts {
		n.merge(part, r.budget)
	}
}

// follow reads a reference's target. One that is being read already, or lies too
// deep, is only named.
func (r *reader) follow(ref outline.Value) *node {
	target, name := r.refs.resolve(ref.Name())
	if target.Kind() == 0 {
		return &node{notes: []keyword{{name: "$ref", value: ref.Raw()}}}
	}
	if len(r.open) > r.refDepth || slices.Contains(r.open, target) {
		types, _ := readTypes(r.refs.child(target, "type"))
		return &node{types: types, notes: []keyword{{name: "shape", value: jsonbuf.Raw(name)}}}
	}
	r.deepest = max(r.deepest, len(r.open))
	r.open = append(r.open, target)
	n := r.read(target)
	r.open = r.open[:len(r.open)-1]
	return n
}
