package schema

import (
	"iter"
	"slices"

	"github.com/triglot-proxy/triglot/translate/internal/outline"
)

var (
	combinators = []string{"oneOf", "anyOf", "allOf"}
	// The string formats that OpenAI enforces.
	strictFormats = []string{"date-time", "time", "date", "duration", "email", "hostname", "ipv4", "ipv6", "uuid"}
)

func shapeOf(keyword string, v outline.Value) shape {
	switch keyword {
	case "properties", "$defs", "definitions":
		if v.Kind() == outline.Object {
			return holdsMap
		}
	case "items", "prefixItems", "oneOf", "anyOf", "allOf":
		if v.Kind() == outline.Array {
			return holdsList
		}
		return holdsOne
	}
	return holdsNone
}

// subschemas yields the schemas directly inside one.
func subschemas(schema outline.Value) iter.Seq[outline.Value] {
	return func(yield func(outline.Value) bool) {
		for keyword, v := range schema.Members() {
			more := true
			switch shapeOf(keyword, v) {
			case holdsOne:
				more = yield(v)
			case holdsList:
				v.Elements()(func(sub outline.Value) bool { more = yield(sub); return more })
			case holdsMap:
				v.Members()(func(_ string, sub outline.Value) bool { more = yield(sub); return more })
			}
			if !more {
				return
			}
		}
	}
}

func everywhere(schema outline.Value, holds func(outline.Value) bool) bool {
	if !holds(schema) {
		return false
	}
	for sub := range subschemas(schema) {
		if !everywhere(sub, holds) {
			return false
		}
	}
	return true
}

func isObjectSchema(schema outline.Value) bool {
	return schema.Get("type").Raw().Contains(`"object"`) || schema.Get("properties").Given()
}

func isOpenObject(schema outline.Value) bool {
	return isObjectSchema(schema) && schema.Get("additionalProperties").Raw() != "false"
}

// InStrictSubset reports whether OpenAI can enforce a schema.
func InStrictSubset(root outline.Value) bool {
	return root.Get("type").Name() == "object" && everywhere(root, func(schema outline.Value) bool {
		refers := schema.Get("$ref").Given() // and so may say nothing else
		for keyword, v := range schema.Members() {
			if keyword == "propertyNames" || keyword == "oneOf" || keyword == "allOf" ||
				keyword == "format" && !slices.Contains(strictFormats, v.Name()) || refers && keyword != "$ref" {
				return false
			}
		}
		return requiresItsProperties(schema) && !isOpenObject(schema) && saysItems(schema)
	})
}

// saysItems is false only for an array that does not describe its elements.
func saysItems(schema outline.Value) bool {
	return !schema.Get("type").Raw().Contains(`"array"`) || schema.Get("items").Kind() != 0
}

// requiresItsProperties reports whether "required" names every property, and nothing else.
func requiresItsProperties(schema outline.Value) bool {
	required := map[string]struct{}{}
	for name := range schema.Get("required").Elements() {
		required[name.Name()] = struct{}{}
	}
	for name := range schema.Get("properties").Members() {
		if _, ok := required[name]; !ok {
			return false
		}
		delete(required, name)
	}
	return len(required) == 0
}

// IsNarrow reports whether Anthropic can enforce a schema.
func IsNarrow(root outline.Value) bool {
	return everywhere(root, func(schema outline.Value) bool {
		for keyword := range schema.Members() {
			if keyword == "oneOf" || slices.Contains(unenforceable, keyword) {
				return false
			}
		}
		return !isOpenObject(schema)
	})
}

// HasPlainRoot reports whether a schema is an object with no alternatives.
func HasPlainRoot(schema outline.Value) bool {
	for keyword := range schema.Members() {
		if slices.Contains(combinators, keyword) {
			return false
		}
	}
	return schema.Get("type").Name() == "object"
}

// HasBareArray reports whether some array does not describe its elements.
func HasBareArray(root outline.Value) bool { return !everywhere(root, saysItems) }

// HasDictionary reports whether some object takes any keys and names none. Once
// closed, it could only be {}.
func HasDictionary(root outline.Value) bool {
	return !everywhere(root, func(schema outline.Value) bool { return !isOpenObject(schema) || !schema.Get("properties").Empty() })
}
