package schema

import "slices"

// shaper brings a tree into a Form, from the root down.
type shaper struct {
	*Form
	*budget
}

func (s shaper) shapeRoot(root *node) {
	if s.ObjectRoot {
		for _, name := range [...]string{"anyOf", "oneOf"} {
			root.fold(root.take(name), s.budget)
		}
		root.note(root.take("not"))
		root.take("nullable")
		root.noteEnum()
		root.types, root.nullable = objectType, false
	}
	s.shape(root, true)
	if s.Explicit && root.types == objectType && root.properties == nil {
		root.properties = []child{}
	}
}

// shape takes a schema that either describes a value, or is part of a condition.
func (s shaper) shape(n *node, describes bool) {
	if !s.spend(1) {
		return
	}
	if describes && s.Level >= Normal {
		s.normalize(n)
	}
	if s.Level >= Normal {
		n.keywords = slices.DeleteFunc(n.keywords, func(k keyword) bool { return k.value == "null" })
	}
	if describes && s.Closed {
		n.renameOneOf()
	}
	n.noteAll(func(k keyword) bool { return !s.keeps(k.name, k.value) })
	n.required = distinct(n.required)
	if describes {
		s.complete(n)
	}
	for _, p := range n.properties {
		s.shape(p.node, describes)
	}
	for _, k := range n.keywords {
		for _, c := range k.children {
			s.shape(c.node, describes && !keywordTraits[k.name].condition)
		}
	}
}

// complete adds the keywords that the form demands.
func (s shaper) complete(n *node) {
	if (s.Explicit || s.Level >= Normal) && n.types&arrayType != 0 && n.find("items") == nil {
		n.add(holding("items", holdsOne, &node{}))
	}
	if s.Closed && (n.types&objectType != 0 || n.properties != nil) {
		n.take("additionalProperties")
		n.add(keyword{name: "additionalProperties", value: "false"})
	}
}

// normalize leaves n with one type, or with alternatives and no constraints.
func (s shaper) normalize(n *node) {
	if !s.spend(costOfSchema + len(n.enum) + len(n.required)) {
		return
	}
	n.respell()
	alternatives := n.take("anyOf")
	switch {
	case alternatives.children == nil:
		s.settleType(n)
		return
	case n.properties != nil || n.types == objectType && !slices.ContainsFunc(alternatives.nodes(), isDetailed):
		n.fold(alternatives, s.budget)
	case slices.ContainsFunc(n.keywords, func(k keyword) bool { return k.children != nil && isTyped(k) }):
		n.note(alternatives) // a copy of the constraints in each could be vast
	case len(alternatives.children) == 1:
		n.merge(alternatives.children[0].node, s.budget)
	case !slices.ContainsFunc(alternatives.nodes(), saysMoreThanValues):
		n.merge(unite(alternatives.nodes()), s.budget)
	default:
		s.setAlternatives(n, n.distribute(alternatives.nodes(), s.budget))
		return
	}
	s.normalize(n)
}

func isTyped(k keyword) bool { return keywordTraits[k.name].of != 0 }

func isDetailed(n *node) bool { return n.properties != nil }

func (s shaper) settleType(n *node) {
	n.inferTypes()
	switch {
	case n.types == 0 && s.keeps("anyOf", ""):
		n.add(anything())
	case n.types == 0:
		n.types = stringType
		n.note(keyword{name: "or", value: "any other JSON value"})
	case n.types.single():
		s.tidy(n)
	default:
		s.setAlternatives(n, n.splitByType())
	}
}

// tidy notes what does not go with n's one type.
func (s shaper) tidy(n *node) {
	n.noteMisfits()
	if s.Level == Minimal && n.types != stringType {
		n.noteEnum()
	}
}

func (s shaper) setAlternatives(n *node, alternatives []*node) {
	if s.keeps("anyOf", "") {
		n.add(holding("anyOf", holdsList, alternatives...))
		return
	}
	for _, alternative := range alternatives {
		s.normalize(alternative)
	}
	n.chooseAmong(alternatives, s.budget)
	s.tidy(n)
}

// anything spells out the schema that every value matches. One type in its place
// would make servers that parse calls by the schema turn numbers into strings.
func anything() keyword {
	simple := func() []*node {
		return []*node{{types: stringType}, {types: numberType}, {types: booleanType}, {types: objectType}}
	}
	element := &node{keywords: []keyword{holding("anyOf", holdsList, simple()...)}}
	list := &node{types: arrayType, keywords: []keyword{holding("items", holdsOne, element)}}
	return holding("anyOf", holdsList, append(simple(), list, &node{types: nullType})...)
}
