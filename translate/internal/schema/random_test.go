package schema

import (
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

var (
	someKeywords = append(slices.Sorted(maps.Keys(keywordTraits)),
		"type", "type", "type", "type", "type", "properties", "anyOf", "oneOf", "allOf", "$ref", "enum", "default")
	someValues = []string{
		`null`, `true`, `false`, `1`, `2.5`, `"a"`, `[]`, `{}`, `["a","b"]`, `["a",1,null]`, `[1.5,2]`, `[null]`,
	}
	someTypes = []string{
		`"string"`, `"object"`, `"array"`, `"integer"`, `"Number"`, `"null"`, `["string","null"]`,
		`["object","array"]`, `["number","integer"]`,
	}
	someRefs = []string{`"#"`, `"#/$defs/a"`, `"#/properties/b"`, `"#/anyOf/0"`, `"b"`}
)

func randomSchema(r *rand.Rand, depth int) string {
	pick := func(among []string) string { return among[r.IntN(len(among))] }
	if r.IntN(12) == 0 {
		return pick(someValues)
	}
	var members []string
	for range r.IntN(6) {
		name, value := pick(someKeywords), pick(someValues)
		switch holds := keywordTraits[name].holds; {
		case r.IntN(8) == 0:
		case name == "type":
			value = pick(someTypes)
		case name == "$ref":
			value = pick(someRefs)
		case depth == 0 || holds == holdsNone:
		case holds == holdsOne:
			value = randomSchema(r, depth-1)
		case holds == holdsList:
			value = "[" + randomSchema(r, depth-1) + "," + randomSchema(r, depth-1) + "]"
		default:
			value = `{"a":` + randomSchema(r, depth-1) + `,"b":` + randomSchema(r, depth-1) + "}"
		}
		members = append(members, `"`+name+`":`+value)
	}
	return "{" + strings.Join(members, ",") + "}"
}

func TestRandomSchemasFitOnceRewritten(t *testing.T) {
	const count = 4000
	r, refused := rand.New(rand.NewPCG(1, 2)), 0
	for i := range count {
		refused += checkEveryForm(t, randomSchema(r, 1+i%4))
	}
	if refused > count*len(forms)/100 {
		t.Errorf("%d rewrites were given up", refused)
	}
}
