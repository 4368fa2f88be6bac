package fit

import (
	"iter"
	"slices"
	"strings"

	"github.com/triglot-proxy/triglot/translate/internal/jsonbuf"
	"github.com/triglot-proxy/triglot/translate/internal/loss"
	"github.com/triglot-proxy/triglot/translate/internal/model"
	"github.com/triglot-proxy/triglot/translate/internal/outline"
)

const (
	emptySchema       = `{"type":"object","properties":{}}`
	strictEmptySchema = `{"type":"object","properties":{},"required":[],"additionalProperties":false}`
	defaultSchemaName = "output"
)

var (
	combinators = []string{"oneOf", "anyOf", "allOf"}
	// What Anthropic's constrained decoding refuses.
	unenforceable = []string{
		"minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf", "minLength", "maxLength",
		"minItems", "maxItems", "uniqueItems", "minProperties", "maxProperties", "propertyNames", "not", "nullable",
	}
)

func (f *Fitter) fitToolSchema(tool *model.Tool) {
	schema := tool.Schema
	switch {
	case tool.RawSchema != "":
	case schema.Empty() && tool.Strict == model.Strict:
		tool.RawSchema = strictEmptySchema
	case schema.Empty():
		tool.RawSchema = emptySchema
	case f.Upstream.PlainRoots && !plainRoot(schema):
		tool.RawSchema = f.arena.Keep(appendPlainRoot(f.arena.Buf, schema))
		f.change(loss.Tools)
	case tool.Strict != model.Loose:
		tool.RawSchema = f.enforceable(schema, loss.Tools)
	default:
		tool.RawSchema = schema.Raw()
	}
	if tool.Strict != model.Loose && f.Profile.Omits("tools.strict") {
		tool.Strict = model.Loose
		f.drop(loss.Strict)
	}
	tool.Strict = f.strictness(tool.Strict, schema, loss.Strict)
}

func (f *Fitter) fitOutputSchema(out *model.Output) {
	out.RawSchema = f.enforceable(out.Schema, loss.Output)
	out.Strict = f.strictness(out.Strict, out.Schema, loss.Output)
	if out.Name == "" {
		out.Name = defaultSchemaName
	}
}

func (f *Fitter) strictness(asked model.Strictness, schema outline.Value, rule *loss.Rule) model.Strictness {
	if asked != model.StrictIfAble {
		return asked
	}
	if f.Upstream.StrictSubset && !inStrictSubset(schema) {
		f.change(rule)
		return model.Loose
	}
	return model.Strict
}

func (f *Fitter) enforceable(schema outline.Value, rule *loss.Rule) string {
	if f.Upstream.StrictSubset || !f.Profile.NarrowSchemas || isNarrow(schema) {
		return schema.Raw()
	}
	f.change(rule)
	return f.arena.Keep(appendNarrow(f.arena.Buf, schema))
}

// shape is how a keyword holds other schemas.
type shape uint8

const (
	holdsNone shape = iota
	holdsOne
	holdsList
	holdsMap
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
	return strings.Contains(schema.Get("type").Raw(), `"object"`) || schema.Get("properties").Given()
}

func isOpenObject(schema outline.Value) bool {
	return isObjectSchema(schema) && schema.Get("additionalProperties").Raw() != "false"
}

func inStrictSubset(root outline.Value) bool {
	return root.Get("type").Name() == "object" && everywhere(root, func(schema outline.Value) bool {
		return requiresItsProperties(schema) && !isOpenObject(schema) &&
			!schema.Get("propertyNames").Given() && !schema.Get("oneOf").Given() && !schema.Get("allOf").Given()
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

func isNarrow(root outline.Value) bool {
	return everywhere(root, func(schema outline.Value) bool {
		for keyword := range schema.Members() {
			if keyword == "oneOf" || slices.Contains(unenforceable, keyword) {
				return false
			}
		}
		return !isOpenObject(schema)
	})
}

// appendNarrow closes each object, and moves what cannot be enforced into the
// description, where the model still reads it.
func appendNarrow(dst jsonbuf.Buf, schema outline.Value) jsonbuf.Buf {
	if schema.Kind() != outline.Object {
		return dst.Add(schema.Raw())
	}
	dst = dst.Add("{")
	for keyword, v := range schema.Members() {
		if keyword == "description" || keyword == "additionalProperties" || slices.Contains(unenforceable, keyword) {
			continue
		}
		if keyword == "oneOf" {
			dst = dst.Key("anyOf")
		} else {
			dst = dst.Key(v.Key().Text())
		}
		dst = appendNarrowValue(dst, shapeOf(keyword, v), v)
	}
	if isObjectSchema(schema) {
		dst = dst.Key("additionalProperties").Bool(false)
	}
	return appendRestated(dst, schema, unenforceable).Add("}")
}

func appendNarrowValue(dst jsonbuf.Buf, holds shape, v outline.Value) jsonbuf.Buf {
	switch holds {
	case holdsOne:
		return appendNarrow(dst, v)
	case holdsList:
		dst = dst.Add("[")
		for sub := range v.Elements() {
			dst = appendNarrow(dst.Comma(), sub)
		}
		return dst.Add("]")
	case holdsMap:
		dst = dst.Add("{")
		for _, sub := range v.Members() {
			dst = appendNarrow(dst.Key(sub.Key().Text()), sub)
		}
		return dst.Add("}")
	}
	return dst.Add(v.Raw())
}

// appendRestated appends a schema's description, followed by those of the
// keywords that it has.
func appendRestated(dst jsonbuf.Buf, schema outline.Value, keywords []string) jsonbuf.Buf {
	before := len(dst)
	dst = dst.Key("description").Add(`"`)
	start := len(dst)
	dst = dst.Add(schema.Get("description").Text())
	for keyword, v := range schema.Members() {
		if slices.Contains(keywords, keyword) {
			dst = dst.Add(" (", keyword, ": ").Escape(v.Raw()).Add(")")
		}
	}
	if len(dst) == start {
		return dst[:before]
	}
	return dst.Add(`"`)
}

func plainRoot(schema outline.Value) bool {
	for keyword := range schema.Members() {
		if slices.Contains(combinators, keyword) {
			return false
		}
	}
	return schema.Get("type").Name() == "object"
}

// appendPlainRoot makes a schema a plain object that has the properties of all
// its alternatives, and describes the alternatives instead.
func appendPlainRoot(dst jsonbuf.Buf, schema outline.Value) jsonbuf.Buf {
	dst = dst.Add(`{"type":"object","properties":{`)
	seen := map[string]bool{}
	addProperties := func(of outline.Value) {
		for name, property := range of.Get("properties").Members() {
			if !seen[name] {
				seen[name], dst = true, dst.Key(property.Key().Text()).Add(property.Raw())
			}
		}
	}
	addProperties(schema)
	for _, keyword := range combinators {
		for alternative := range schema.Get(keyword).Elements() {
			addProperties(alternative)
		}
	}
	dst = dst.Add("}")
	for keyword, v := range schema.Members() {
		if keyword != "type" && keyword != "properties" && keyword != "description" && !slices.Contains(combinators, keyword) {
			dst = dst.Key(v.Key().Text()).Add(v.Raw())
		}
	}
	return appendRestated(dst, schema, combinators).Add("}")
}
