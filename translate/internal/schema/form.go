// Package schema checks JSON Schemas against what servers take, and rewrites them to fit.
//
// A rewrite reads a schema into a tree, reshapes the tree, and writes it. What a
// server would refuse is restated in the description, where the model still reads it.
package schema

import (
	"math"
	"slices"
	"strings"

	"github.com/triglot-proxy/triglot/translate/internal/jsonbuf"
	"github.com/triglot-proxy/triglot/translate/internal/outline"
)

// Level is how much of JSON Schema a server understands.
type Level uint8

const (
	// AsGiven keeps the schema's structure. Only what is malformed is mended.
	AsGiven Level = iota
	// Normal has no references, nulls, allOf, oneOf, const or tuples. Each schema
	// has one type, or is an anyOf with no constraints beside it.
	Normal
	// Minimal is Normal with nothing but type, description, properties, required,
	// items and enums of strings.
	Minimal
)

// Form is what a server takes.
type Form struct {
	Level Level
	Keep  []string // keywords that Minimal keeps as well
	Omit  []string // keywords that no level keeps

	ObjectRoot       bool // the root is an object with no alternatives, as for a tool
	Explicit         bool // an object at the root has properties, and each array has items
	Closed           bool // as Anthropic can enforce it: objects are closed, and nothing has bounds
	PortablePatterns bool // no pattern has lookaround or a Unicode class
}

var (
	coreKeywords = []string{"type", "description", "properties", "required", "items", "enum"}
	// What Anthropic's constrained decoding refuses.
	unenforceable = []string{
		"minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf", "minLength", "maxLength",
		"minItems", "maxItems", "uniqueItems", "minProperties", "maxProperties", "propertyNames", "not", "nullable",
	}
	// What OpenAI and Anthropic refuse at a tool's root.
	notAtRoot       = []string{"$ref", "anyOf", "oneOf", "allOf", "not", "enum", "const"}
	unportableRegex = []string{`\\p{`, `\\P{`, "(?=", "(?!", "(?<", `(?\u003c`} // as escaped in JSON
)

// keeps reports whether a keyword may stay where it is.
func (f *Form) keeps(name string, value jsonbuf.Raw) bool {
	switch {
	case f.Level == Minimal && !slices.Contains(f.Keep, name), slices.Contains(f.Omit, name):
		return slices.Contains(coreKeywords, name)
	case f.Closed && slices.Contains(unenforceable, name):
		return false
	case f.PortablePatterns && name == "pattern":
		return !slices.ContainsFunc(unportableRegex, func(s string) bool { return strings.Contains(string(value), s) })
	}
	return true
}

// Bounds on a rewrite, whatever a schema's references do.
const (
	maxSize      = 1 << 20 // of the schema
	maxGrowth    = 8
	spareBytes   = 1 << 10
	maxDepth     = 100
	maxKeywords  = 64 // in one schema
	costOfSchema = 16

	spareWork     = 1 << 20
	memoryPerWork = 16 // a node takes about that many times its cost
)

// workFor is the budget for reading a schema and reshaping it.
func workFor(schema outline.Value) int {
	size := min(len(schema.Raw()), maxSize)
	return min(2*(maxGrowth*size+spareBytes), 2*size+spareWork)
}

// refDepths are how many references deep to go, in the order tried.
var refDepths = [...]int{16, 6, 3, 2, 1, 0}

// Append appends a schema in this form. Ask Fits first: a rewrite allocates, and
// reorders keywords. If the result would be many times larger than the schema,
// fewer references are spelt out. If even that will not do, it appends nothing
// and reports false.
func (f *Form) Append(dst jsonbuf.Buf, schema outline.Value) (_ jsonbuf.Buf, ok bool) {
	if len(schema.Raw()) > maxSize {
		return dst, false
	}
	limit := maxGrowth*len(schema.Raw()) + spareBytes
	refs := resolver{root: schema}
	deepest := math.MaxInt
	for _, refDepth := range refDepths {
		if refDepth >= deepest { // which would fail just as the last did
			continue
		}
		work := budget(workFor(schema))
		r := reader{budget: &work, refs: &refs, refDepth: refDepth, inline: f.inlines(schema)}
		root := r.readRoot(schema)
		s := shaper{Form: f, budget: &work}
		s.shapeRoot(root)
		w := writer{end: len(dst) + limit}
		if written := w.append(dst, root); !work.spent() && !w.overrun {
			return written, true
		}
		deepest = r.deepest
	}
	return dst, false
}

// inlines reports whether references have to be resolved. Those into a root that
// is about to lose its alternatives would otherwise point at nothing.
func (f *Form) inlines(root outline.Value) bool {
	return f.Level >= Normal || f.ObjectRoot && hasAny(root, notAtRoot)
}

func hasAny(schema outline.Value, names []string) bool {
	for name := range schema.Members() {
		if slices.Contains(names, name) {
			return true
		}
	}
	return false
}

// budget is the work that a rewrite may still do, counted roughly in bytes.
type budget int

// spend reports whether there was enough.
func (b *budget) spend(cost int) bool {
	*b -= budget(cost)
	return !b.spent()
}

func (b *budget) spent() bool { return *b < 0 }

func (b *budget) exhaust() { *b = -1 }
