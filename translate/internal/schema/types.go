package schema

import (
	"slices"

	"github.com/triglot-proxy/triglot/translate/internal/outline"
)

// respell puts oneOf, nullable and tuples in the terms of the normal form.
func (n *node) respell() {
	n.renameOneOf()
	n.nullable = n.take("nullable").value == "true" || n.nullable
	tuple, rest := n.take("prefixItems"), n.take("additionalItems")
	if items := n.find("items"); items != nil && items.holds == holdsList {
		tuple = n.take("items")
	} else if items != nil && tuple.children != nil {
		rest = n.take("items")
	}
	if tuple.children == nil {
		return
	}
	order := appendList(nil, tuple.children, func(dst buf, c child) buf { return dst.Raw(c.source) })
	n.note(keyword{name: "in order", value: order.AsRaw()})
	n.add(holding("items", holdsOne, oneOfThese(append(tuple.nodes(), rest.nodes()...))))
}

func (n *node) renameOneOf() {
	if oneOf := n.find("oneOf"); oneOf != nil && n.find("anyOf") == nil {
		oneOf.name = "anyOf"
	}
	n.note(n.take("oneOf"))
}

// inferTypes goes by the enum, and failing that by the other keywords.
func (n *node) inferTypes() {
	var listed typeSet
	for _, value := range n.enum {
		if types := typesOf(value); types == numeric && n.types&numeric != numberType {
			listed |= integerType
		} else {
			listed |= types &^ integerType
		}
	}
	switch {
	case n.types == 0 && listed != 0:
		n.types = listed
	case n.types&listed&^nullType != 0:
		n.types &= listed | nullType
	case n.types == 0 && (n.properties != nil || n.required != nil):
		n.types = objectType
	}
	for _, k := range n.keywords {
		if of := keywordTraits[k.name].of; n.types == 0 {
			n.types = of & -of // the first of them
		}
	}
	if n.types&numberType != 0 {
		n.types &^= integerType
	}
	if n.nullable && n.types != 0 {
		n.types |= nullType
	}
	n.nullable = false
}

// takeConstraints moves what n says about values of some types into a new node.
func (n *node) takeConstraints(types typeSet) *node {
	taken := &node{}
	if types&objectType != 0 {
		taken.properties, taken.required = n.properties, n.required
		n.properties, n.required, n.byName = nil, nil, nil
	}
	n.keywords = slices.DeleteFunc(n.keywords, func(k keyword) bool {
		applies := keywordTraits[k.name].of&types != 0
		if applies {
			taken.add(k)
		}
		return applies
	})
	return taken
}

// splitByType returns a schema for each of n's types, and leaves n without constraints.
func (n *node) splitByType() (alternatives []*node) {
	for one := range n.types.each() {
		alternative := n.takeConstraints(one)
		alternative.types, alternative.enum = one, valuesOfType(n.enum, one)
		alternatives = append(alternatives, alternative)
	}
	if valuesOfType(n.enum, n.types) == nil {
		n.noteEnum()
	}
	n.types, n.enum = 0, nil
	n.noteMisfits()
	return alternatives
}

// valuesOfType leaves null out, which its type says already.
func valuesOfType(values []outline.Value, types typeSet) (matching []outline.Value) {
	for _, value := range values {
		if typesOf(value)&types&^nullType != 0 {
			matching = append(matching, value)
		}
	}
	return matching
}

// noteMisfits notes the constraints that are about other types than n's, and
// required names that no property has.
func (n *node) noteMisfits() {
	if matching := valuesOfType(n.enum, n.types); matching != nil || n.types == nullType {
		n.enum = matching
	} else {
		n.noteEnum()
	}
	n.noteAll(func(k keyword) bool { return isTyped(k) && keywordTraits[k.name].of&n.types == 0 })
	if n.types != objectType {
		if len(n.properties) > 0 {
			n.note(keyword{name: "properties", holds: holdsMap, children: n.properties})
		}
		n.properties, n.required, n.byName = nil, nil, nil
	}
	var dangling []outline.Value
	n.required = slices.DeleteFunc(n.required, func(name outline.Value) bool {
		missing := n.property(name.Name()) == nil
		if missing {
			dangling = append(dangling, name)
		}
		return missing
	})
	if dangling != nil {
		n.note(listing("required", dangling))
	}
}
