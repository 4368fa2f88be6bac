package demo

import (
	"cmp"
	"strings"

	"github.com/tidwall/gjson"
)

// maxSampled bounds the work on a schema that is huge or refers to itself.
const maxSampled = 100

// sampleObject makes up a JSON object of the shape that a schema describes.
func sampleObject(schema gjson.Result) string {
	s := sampler{root: schema}
	if sample := s.sample(schema); strings.HasPrefix(sample, "{") {
		return sample
	}
	return "{}"
}

type sampler struct {
	root    gjson.Result
	sampled int
}

func (s *sampler) sample(schema gjson.Result) string {
	s.sampled++
	if s.sampled > maxSampled {
		return "null"
	}
	if given := cmp.Or(schema.Get("const").Raw, schema.Get("enum.0").Raw, schema.Get("examples.0").Raw); given != "" {
		return given
	}
	if pointer, ok := strings.CutPrefix(schema.Get("$ref").Str, "#/"); ok {
		target := s.root
		for name := range strings.SplitSeq(pointer, "/") {
			target = target.Get(gjson.Escape(name))
		}
		return s.sample(target)
	}
	for _, choices := range []string{"anyOf.0", "oneOf.0", "allOf.0"} {
		if first := schema.Get(choices); first.Exists() {
			return s.sample(first)
		}
	}
	switch kind := cmp.Or(schema.Get("type").Str, schema.Get("type.0").Str); {
	case schema.Get("properties").IsObject() || kind == "object":
		var members []string
		for name, property := range schema.Get("properties").ForEach {
			members = append(members, name.Raw+":"+s.sample(property))
		}
		return "{" + strings.Join(members, ",") + "}"
	case kind == "array":
		return "[" + s.sample(schema.Get("items")) + "]"
	case kind == "integer" || kind == "number":
		return cmp.Or(schema.Get("minimum").Raw, "1")
	case kind == "boolean":
		return "true"
	case kind == "null":
		return "null"
	}
	return `"demo"`
}
