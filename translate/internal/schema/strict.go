package schema

import (
	"slices"

	"github.com/triglot-proxy/triglot/translate/internal/outline"
)

// The string formats that OpenAI enforces.
var strictFormats = []string{"date-time", "time", "date", "duration", "email", "hostname", "ipv4", "ipv6", "uuid"}

// everywhere reports whether something holds of a schema and of all that describe a part of its value.
func everywhere(schema outline.Value, holds func(outline.Value) bool) bool {
	if !holds(schema) {
		return false
	}
	for name, v := range schema.Members() {
		if v.Kind()&(outline.Object|outline.Array) == 0 || keywordTraits[name].condition {
			continue
		}
		for sub := range schemasIn(v, keywordTraits[name].shapeOf(v)) {
			if !everywhere(sub, holds) {
				return false
			}
		}
	}
	return true
}

func isOpenObject(schema outline.Value) bool {
	isObject := schema.Get("type").Raw().Contains(`"object"`) || schema.Get("properties").Given()
	return isObject && schema.Get("additionalProperties").Raw() != "false"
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
		bareArray := schema.Get("type").Raw().Contains(`"array"`) && schema.Get("items").Kind() == 0
		return requiresItsProperties(schema) && !isOpenObject(schema) && !bareArray
	})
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

// HasDictionary reports whether some object takes any keys and names none. Once
// closed, it could only be {}.
func HasDictionary(root outline.Value) bool {
	return !everywhere(root, func(schema outline.Value) bool {
		return !isOpenObject(schema) || !schema.Get("properties").Empty()
	})
}
