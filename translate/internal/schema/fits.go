package schema

import "github.com/triglot-proxy/triglot/translate/internal/outline"

// Fits reports whether a schema is in this form already. A form that asks for
// nothing below the root is not checked there.
func (f *Form) Fits(root outline.Value) bool {
	isObject := root.Get("type").Text() == "object"
	if f.ObjectRoot && (!isObject || hasAny(root, notAtRoot)) ||
		f.Explicit && isObject && !root.Get("properties").Given() {
		return false
	}
	return f.fits(root, true)
}

func (f *Form) looksBelowRoot() bool {
	return f.Level > AsGiven || f.Explicit || f.Closed || f.PortablePatterns || len(f.Omit) > 0
}

// survey is what a schema's keywords add up to.
type survey struct {
	types         typeSet
	constrained   bool // has a keyword that is about some types only
	alternatives  bool
	items, closed bool
	properties    outline.Value
}

// fits checks a schema that either describes a value, or is part of a condition.
func (f *Form) fits(schema outline.Value, describes bool) bool {
	if schema.Kind() != outline.Object {
		return false
	}
	var s survey
	for name, v := range schema.Members() {
		if !f.keywordFits(&s, name, v, describes) {
			return false
		}
	}
	switch {
	case !describes:
		return true
	case (f.Explicit || f.Level >= Normal) && s.types&arrayType != 0 && !s.items:
		return false
	case f.Closed && (s.types&objectType != 0 || s.properties.Given()) && !s.closed:
		return false
	}
	return f.Level == AsGiven || f.isNormal(schema, &s)
}

func (f *Form) keywordFits(s *survey, name string, v outline.Value, describes bool) (ok bool) {
	switch name { // the commonest, spared a look-up
	case "type":
		s.types, ok = readTypes(v)
		return ok && (f.Level == AsGiven || !describes || v.Kind() == outline.String)
	case "description":
		return v.Kind() == outline.String
	}
	t := keywordTraits[name]
	if !t.wellFormed(name, v) || f.Level >= Normal && !v.Given() {
		return false
	}
	held := t.shapeOf(v)
	switch name {
	case "items":
		s.items = true
	case "properties":
		s.properties = v
	case "anyOf":
		s.alternatives = true
	case "additionalProperties":
		s.closed = v.Raw() == "false"
	}
	s.constrained = s.constrained || t.of != 0 || name == "enum"
	switch {
	case !f.keeps(name, v.Raw()) && (!f.Closed || name != "additionalProperties"):
		return false
	case describes && f.Closed && name == "oneOf":
		return false
	case describes && f.Level >= Normal && (t.unplain || name == "items" && held == holdsList):
		return false
	case held == holdsNone || !f.looksBelowRoot():
		return true
	}
	for sub := range schemasIn(v, held) {
		if !f.fits(sub, describes && !t.condition) {
			return false
		}
	}
	return true
}

func (f *Form) isNormal(schema outline.Value, s *survey) bool {
	if s.alternatives {
		return s.types == 0 && !s.constrained
	}
	if !s.constrained {
		return s.types != 0
	}
	for name := range schema.Members() {
		if of := keywordTraits[name].of; of != 0 && of&s.types == 0 {
			return false
		}
	}
	for value := range schema.Get("enum").Elements() {
		if typesOf(value)&s.types&^nullType == 0 || f.Level == Minimal && s.types != stringType {
			return false
		}
	}
	return declaresRequired(schema)
}

// declaresRequired reports whether each required name is that of a property.
func declaresRequired(schema outline.Value) bool {
	const fewNames = 32 // for which a search is cheaper than an index
	var (
		properties = schema.Get("properties")
		index      resolver
		count      int
	)
	for name := range schema.Get("required").Elements() {
		count++
		switch {
		case name.Kind() != outline.String:
			return false
		case count <= fewNames && properties.Get(name.Name()).Kind() == 0:
			return false
		case count > fewNames && index.child(properties, name.Name()).Kind() == 0:
			return false
		}
	}
	return true
}
