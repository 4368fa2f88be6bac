package model

import (
	"iter"

	"github.com/triglot-proxy/triglot/translate/internal/jsonbuf"
	"github.com/triglot-proxy/triglot/translate/internal/outline"
)

// A Checker checks the types of values, and remembers the first fault.
type Checker struct {
	// Invalid is a fault below the top level. It matters only if the request has to be rebuilt.
	Invalid *Error
}

// Expect reports whether v is of one of the kinds, and records a fault if not.
func (c *Checker) Expect(v outline.Value, kinds outline.Kind) bool {
	if v.Kind()&kinds != 0 {
		return true
	}
	if c.Invalid == nil {
		c.Invalid = WrongType(v, kinds.String())
	}
	return false
}

// Optional is Expect for a value that may also be missing or null.
func (c *Checker) Optional(v outline.Value, kinds outline.Kind) bool {
	return v.Given() && c.Expect(v, kinds)
}

// String returns an optional string's text.
func (c *Checker) String(v outline.Value) jsonbuf.Escaped {
	c.Optional(v, outline.String)
	return v.Text()
}

// Required returns a string member that has to be there.
func (c *Checker) Required(object outline.Value, name string) jsonbuf.Escaped {
	v := object.Get(name)
	if v.Kind() == 0 && c.Invalid == nil {
		c.Invalid = MissingField(object, name)
	}
	c.Expect(v, outline.String)
	return v.Text()
}

// Reject records a value that is of the right type but makes no sense.
func (c *Checker) Reject(v outline.Value, why string) {
	if c.Invalid == nil {
		c.Invalid = Refuse(v.Path(), why)
	}
}

// Objects yields the elements of a list, each of which has to be an object.
func (c *Checker) Objects(list outline.Value) iter.Seq[outline.Value] {
	return func(yield func(outline.Value) bool) {
		c.Optional(list, outline.Array)
		for v := range list.Elements() {
			if c.Expect(v, outline.Object) && !yield(v) {
				return
			}
		}
	}
}
