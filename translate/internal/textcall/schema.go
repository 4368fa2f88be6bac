package textcall

import (
	"strings"

	"github.com/triglot-proxy/triglot/translate/internal/outline"
)

// maxVisits ends a walk through references that loop or multiply.
const maxVisits = 256

// schemaWalk follows the references and unions of one schema.
type schemaWalk struct {
	root   outline.Value
	visits int
}

// visit calls found for a schema, and for each that it refers to or is made of.
func (w *schemaWalk) visit(schema outline.Value, found func(outline.Value)) {
	if schema.Kind() != outline.Object || w.visits == maxVisits {
		return
	}
	w.visits++
	found(schema)
	if path, local := strings.CutPrefix(schema.Get("$ref").Name(), "#/"); local {
		target := w.root
		for name := range strings.SplitSeq(path, "/") {
			target = target.Get(name)
		}
		w.visit(target, found)
	}
	for _, keyword := range [...]string{"anyOf", "oneOf", "allOf"} {
		for part := range schema.Get(keyword).Elements() {
			w.visit(part, found)
		}
	}
}

var kindsByType = map[string]outline.Kind{
	"null": outline.Null, "boolean": outline.Bool, "integer": outline.Number, "number": outline.Number,
	"string": outline.String, "array": outline.Array, "object": outline.Object,
}

// ownKinds returns the types that a schema names, or that its constants have.
func ownKinds(schema outline.Value) outline.Kind {
	kinds := kindsByType[strings.ToLower(schema.Get("type").Name())] | schema.Get("const").Kind()
	for name := range schema.Get("type").Elements() {
		kinds |= kindsByType[strings.ToLower(name.Name())]
	}
	for choice := range schema.Get("enum").Elements() {
		kinds |= choice.Kind()
	}
	return kinds
}
