package schema

import (
	"slices"

	"github.com/triglot-proxy/triglot/translate/internal/jsonbuf"
	"github.com/triglot-proxy/triglot/translate/internal/outline"
)

// Writer appends a schema in another form.
type Writer func(dst jsonbuf.Buf, schema outline.Value) jsonbuf.Buf

// AppendNarrow closes each object, and moves what cannot be enforced into the
// description, where the model still reads it.
func AppendNarrow(dst jsonbuf.Buf, schema outline.Value) jsonbuf.Buf {
	if schema.Kind() != outline.Object {
		return dst.Raw(schema.Raw())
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
		dst = appendKeyword(dst, keyword, v, AppendNarrow)
	}
	if isObjectSchema(schema) {
		dst = dst.Key("additionalProperties").Bool(false)
	}
	return appendRestated(dst, schema, unenforceable).Add("}")
}

// AppendWithItems says of each array that does not that its elements may be anything.
func AppendWithItems(dst jsonbuf.Buf, schema outline.Value) jsonbuf.Buf {
	if schema.Kind() != outline.Object {
		return dst.Raw(schema.Raw())
	}
	dst = dst.Add("{")
	for keyword, v := range schema.Members() {
		dst = appendKeyword(dst.Key(v.Key().Text()), keyword, v, AppendWithItems)
	}
	if !saysItems(schema) {
		dst = dst.RawMember("items", "{}")
	}
	return dst.Add("}")
}

// appendKeyword appends a keyword's value, with each schema in it rewritten.
func appendKeyword(dst jsonbuf.Buf, keyword string, v outline.Value, write Writer) jsonbuf.Buf {
	switch shapeOf(keyword, v) {
	case holdsOne:
		return write(dst, v)
	case holdsList:
		dst = dst.Add("[")
		for sub := range v.Elements() {
			dst = write(dst.Comma(), sub)
		}
		return dst.Add("]")
	case holdsMap:
		dst = dst.Add("{")
		for _, sub := range v.Members() {
			dst = write(dst.Key(sub.Key().Text()), sub)
		}
		return dst.Add("}")
	}
	return dst.Raw(v.Raw())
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
			dst = dst.Add(" (", v.Key().Text(), ": ").EscapeRaw(v.Raw()).Add(")")
		}
	}
	if len(dst) == start {
		return dst[:before]
	}
	return dst.Add(`"`)
}

// AppendPlainRoot makes a schema a plain object that has the properties of all
// its alternatives, and describes the alternatives instead.
func AppendPlainRoot(dst jsonbuf.Buf, schema outline.Value) jsonbuf.Buf {
	dst = dst.Add(`{"type":"object","properties":{`)
	seen := map[string]bool{}
	addProperties := func(of outline.Value) {
		for name, property := range of.Get("properties").Members() {
			if !seen[name] {
				seen[name], dst = true, dst.Key(property.Key().Text()).Raw(property.Raw())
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
			dst = dst.Key(v.Key().Text()).Raw(v.Raw())
		}
	}
	return appendRestated(dst, schema, combinators).Add("}")
}
