package schema

import (
	"slices"

	"github.com/triglot-proxy/triglot/translate/internal/jsonbuf"
	"github.com/triglot-proxy/triglot/translate/internal/outline"
)

// oneOfThese is a schema that matches what any of some others match.
func oneOfThese(alternatives []*node) *node {
	seen := map[jsonbuf.Raw]bool{}
	alternatives = slices.DeleteFunc(alternatives, func(n *node) bool {
		repeated := n.source != "" && seen[n.source]
		seen[n.source] = true
		return repeated
	})
	switch {
	case len(alternatives) == 1:
		return alternatives[0]
	case !slices.ContainsFunc(alternatives, saysMoreThanValues):
		return unite(alternatives)
	}
	return &node{keywords: []keyword{holding("anyOf", holdsList, alternatives...)}}
}

func saysMoreThanValues(n *node) bool {
	return n.enum == nil || n.description != "" || len(n.keywords)+len(n.notes) > 0
}

// unite makes one enum of several.
func unite(enums []*node) *node {
	united := &node{}
	for _, n := range enums {
		n.inferTypes()
		united.types, united.enum = united.types|n.types, append(united.enum, n.enum...)
	}
	united.enum = distinct(united.enum)
	return united
}

// distribute moves n's constraints, none of which holds a schema, into each alternative.
func (n *node) distribute(alternatives []*node, work *budget) []*node {
	shared := n.takeConstraints(^typeSet(0))
	shared.types, shared.enum = n.types, n.enum
	for _, alternative := range alternatives {
		if alternative.types != nullType {
			alternative.merge(shared, work)
		}
	}
	if n.nullable {
		alternatives = append(alternatives, &node{types: nullType})
	}
	n.types, n.enum, n.nullable = 0, nil, false
	return alternatives
}

// chooseAmong makes n the first of some alternatives that have one type each,
// widened by the others of its type, and notes the rest.
func (n *node) chooseAmong(alternatives []*node, work *budget) {
	first := alternatives[max(0, slices.IndexFunc(alternatives, func(a *node) bool { return a.types != nullType }))]
	var alike, others []*node
	for _, alternative := range alternatives {
		if alternative.types == first.types {
			alike = append(alike, alternative)
		} else {
			others = append(others, alternative)
		}
	}
	n.types = first.types
	switch {
	case len(alike) == 1:
		n.merge(first, work)
	case n.types == objectType:
		n.fold(holding("anyOf", holdsList, alike...), work)
	default:
		if !slices.ContainsFunc(alike, func(a *node) bool { return a.enum == nil }) {
			n.enum = unite(alike).enum
		}
		if items := first.find("items"); items != nil {
			n.add(*items)
		}
		n.note(holding("anyOf", holdsList, alike...))
	}
	for _, other := range others {
		n.note(holding("or", holdsOne, other))
	}
}

// fold gives an object the properties of all its alternatives, requires those
// that each of them requires, and notes which belong together.
func (n *node) fold(alternatives keyword, work *budget) {
	if alternatives.children == nil {
		return
	}
	var (
		summary  buf
		keys     []outline.Value
		variants = map[string][]*node{}
		demands  = map[string]int{}
	)
	leaves := flatten(nil, alternatives.nodes(), work)
	for i, leaf := range leaves {
		if !work.spend(costOfSchema*(1+len(leaf.properties)+len(leaf.required)) + len(leaf.description)) {
			return
		}
		if i > 0 {
			summary = summary.Add(" | ")
		}
		summary = appendSummary(summary, leaf)
		for _, p := range leaf.properties {
			if variants[p.key.Name()] == nil {
				keys = append(keys, p.key)
			}
			variants[p.key.Name()] = append(variants[p.key.Name()], p.node)
		}
		for _, name := range distinct(leaf.required) {
			demands[name.Name()]++
			if demands[name.Name()] == len(leaves) {
				n.required = append(n.required, name)
			}
		}
	}
	for _, key := range keys {
		if n.property(key.Name()) == nil {
			n.addProperty(child{key, oneOfThese(variants[key.Name()])})
		}
	}
	n.note(keyword{name: alternatives.name, value: summary.AsRaw()})
}

// flatten replaces each alternative that has alternatives of its own with those.
// One that also has properties takes theirs in instead.
func flatten(leaves, alternatives []*node, work *budget) []*node {
	for _, alternative := range alternatives {
		alternative.renameOneOf()
		switch {
		case alternative.find("anyOf") == nil:
			leaves = append(leaves, alternative)
		case alternative.properties == nil && alternative.required == nil:
			leaves = flatten(leaves, alternative.take("anyOf").nodes(), work)
		default:
			alternative.fold(alternative.take("anyOf"), work)
			leaves = append(leaves, alternative)
		}
	}
	return leaves
}

// appendSummary appends an alternative in brief, as in {"mode":"move","from","to"?}.
func appendSummary(dst buf, n *node) buf {
	if n.properties == nil && n.required == nil {
		return dst.Raw(n.source)
	}
	required := map[string]bool{}
	dst = dst.Add("{")
	for _, name := range distinct(n.required) {
		required[name.Name()] = true
		if n.property(name.Name()) == nil {
			dst = dst.Comma().Raw(name.Raw())
		}
	}
	for _, p := range n.properties {
		dst = dst.Comma().Raw(p.key.Raw())
		if !required[p.key.Name()] {
			dst = dst.Add("?")
		}
		if len(p.enum) == 1 {
			dst = dst.Add(":").Raw(p.enum[0].Raw())
		}
	}
	dst = dst.Add("}")
	if n.description != "" {
		dst = dst.Add(" ").Unescape(n.description)
	}
	return dst
}
