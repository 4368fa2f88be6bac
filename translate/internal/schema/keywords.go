package schema

import (
	"iter"
	"math/bits"
	"strings"

	"github.com/triglot-proxy/triglot/translate/internal/jsonbuf"
	"github.com/triglot-proxy/triglot/translate/internal/outline"
)

// typeSet is a set of JSON Schema's types.
type typeSet uint8

const (
	stringType typeSet = 1 << iota
	numberType
	integerType
	booleanType
	objectType
	arrayType
	nullType

	numeric = numberType | integerType
)

var typeNames = [...]jsonbuf.Escaped{"string", "number", "integer", "boolean", "object", "array", "null"}

// typeAliases are what tools that were declared in Python or by hand have instead.
var typeAliases = map[string]typeSet{
	"str": stringType, "text": stringType, "float": numberType, "double": numberType, "int": integerType,
	"long": integerType, "bool": booleanType, "dict": objectType, "map": objectType, "list": arrayType,
	"tuple": arrayType,
}

// readTypes reads the value of "type", and reports whether it was spelt correctly.
func readTypes(v outline.Value) (types typeSet, correct bool) {
	if v.Kind() != outline.Array {
		return typeNamed(v)
	}
	correct = !v.Empty()
	for name := range v.Elements() {
		one, ok := typeNamed(name)
		types, correct = types|one, correct && ok && types&one == 0
	}
	return types, correct
}

func typeNamed(v outline.Value) (one typeSet, correct bool) {
	for bit, name := range typeNames {
		if v.Text() == name {
			return 1 << bit, true
		}
	}
	lower := strings.ToLower(v.Name())
	for bit, name := range typeNames {
		if lower == string(name) {
			return 1 << bit, false
		}
	}
	return typeAliases[lower], false
}

// typesOf is the types that a value has.
func typesOf(v outline.Value) typeSet {
	switch v.Kind() {
	case outline.String:
		return stringType
	case outline.Bool:
		return booleanType
	case outline.Object:
		return objectType
	case outline.Array:
		return arrayType
	case outline.Null:
		return nullType
	}
	if strings.ContainsAny(string(v.Raw()), ".eE") {
		return numberType
	}
	return numeric
}

func (t typeSet) single() bool { return bits.OnesCount8(uint8(t)) == 1 }

func (t typeSet) each() iter.Seq2[typeSet, jsonbuf.Escaped] {
	return func(yield func(typeSet, jsonbuf.Escaped) bool) {
		for bit, name := range typeNames {
			if t&(1<<bit) != 0 && !yield(1<<bit, name) {
				return
			}
		}
	}
}

// shape is how a keyword holds other schemas.
type shape uint8

const (
	holdsNone shape = iota
	holdsOne
	holdsList
	holdsMap
)

// traits are what is known of a keyword. An unlisted one has the zero value.
type traits struct {
	kinds     outline.Kind // of a well-formed value; zero is any
	holds     shape
	of        typeSet // the types that it says something about; zero is any
	condition bool    // its schemas test a value, and do not describe one
	unplain   bool    // the normal form says it in another way
	silent    bool    // it tells a model nothing
}

const schemaKinds = outline.Object | outline.Bool

var keywordTraits = map[string]traits{
	"description": {kinds: outline.String},
	"title":       {kinds: outline.String},
	"enum":        {kinds: outline.Array},
	"examples":    {kinds: outline.Array},
	"const":       {unplain: true},
	"nullable":    {kinds: outline.Bool, unplain: true},

	"$ref":        {kinds: outline.String, unplain: true},
	"$defs":       {kinds: outline.Object, holds: holdsMap, unplain: true, silent: true},
	"definitions": {kinds: outline.Object, holds: holdsMap, unplain: true, silent: true},
	"$schema":     {kinds: outline.String, unplain: true, silent: true},
	"$id":         {kinds: outline.String, unplain: true, silent: true},
	"$anchor":     {kinds: outline.String, unplain: true, silent: true},
	"$comment":    {kinds: outline.String, unplain: true, silent: true},

	"anyOf": {kinds: outline.Array, holds: holdsList},
	"oneOf": {kinds: outline.Array, holds: holdsList, unplain: true},
	"allOf": {kinds: outline.Array, holds: holdsList, unplain: true},
	"not":   {kinds: schemaKinds, holds: holdsOne, condition: true},
	"if":    {kinds: schemaKinds, holds: holdsOne, condition: true},
	"then":  {kinds: schemaKinds, holds: holdsOne, condition: true},
	"else":  {kinds: schemaKinds, holds: holdsOne, condition: true},

	"properties":            {kinds: outline.Object, holds: holdsMap, of: objectType},
	"required":              {kinds: outline.Array, of: objectType},
	"additionalProperties":  {kinds: schemaKinds, holds: holdsOne, of: objectType},
	"unevaluatedProperties": {kinds: schemaKinds, holds: holdsOne, of: objectType, condition: true},
	"patternProperties":     {kinds: outline.Object, holds: holdsMap, of: objectType, condition: true},
	"dependentSchemas":      {kinds: outline.Object, holds: holdsMap, of: objectType, condition: true},
	"propertyNames":         {kinds: schemaKinds, holds: holdsOne, of: objectType, condition: true},
	"minProperties":         {kinds: outline.Number, of: objectType},
	"maxProperties":         {kinds: outline.Number, of: objectType},

	"items":           {kinds: outline.Object | outline.Array, holds: holdsOne, of: arrayType},
	"prefixItems":     {kinds: outline.Array, holds: holdsList, of: arrayType, unplain: true},
	"additionalItems": {kinds: schemaKinds, holds: holdsOne, of: arrayType, unplain: true},
	"contains":        {kinds: schemaKinds, holds: holdsOne, of: arrayType, condition: true},
	"minItems":        {kinds: outline.Number, of: arrayType},
	"maxItems":        {kinds: outline.Number, of: arrayType},
	"uniqueItems":     {kinds: outline.Bool, of: arrayType},

	"pattern":   {kinds: outline.String, of: stringType},
	"format":    {kinds: outline.String, of: stringType | numeric},
	"minLength": {kinds: outline.Number, of: stringType},
	"maxLength": {kinds: outline.Number, of: stringType},

	"minimum":          {kinds: outline.Number, of: numeric},
	"maximum":          {kinds: outline.Number, of: numeric},
	"exclusiveMinimum": {kinds: outline.Number, of: numeric},
	"exclusiveMaximum": {kinds: outline.Number, of: numeric},
	"multipleOf":       {kinds: outline.Number, of: numeric},
}

// wellFormed reports whether v is a value that the keyword can have.
func (t traits) wellFormed(name string, v outline.Value) bool {
	if v.Kind() == outline.Array && v.Empty() && (t.holds != holdsNone || name == "enum") {
		return false
	}
	return t.kinds == 0 || v.Kind()&t.kinds != 0
}

// shapeOf is how a well-formed value holds schemas.
func (t traits) shapeOf(v outline.Value) shape {
	switch {
	case t.holds == holdsOne && v.Kind() == outline.Bool:
		return holdsNone
	case t.holds == holdsOne && v.Kind() == outline.Array: // a tuple, before draft 2020-12
		return holdsList
	}
	return t.holds
}

// schemasIn yields the schemas in a keyword's value.
func schemasIn(v outline.Value, held shape) iter.Seq[outline.Value] {
	return func(yield func(outline.Value) bool) {
		switch held {
		case holdsOne:
			yield(v)
		case holdsList:
			v.Elements()(yield)
		case holdsMap:
			v.Members()(func(_ string, sub outline.Value) bool { return yield(sub) })
		}
	}
}
