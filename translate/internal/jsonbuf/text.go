package jsonbuf

import (
	"strings"
	"unsafe"

	"github.com/segmentio/asm/utf8"
)

// Text comes in three forms, and each has its own type so that the compiler
// catches one written where another belongs. A plain string is what a person
// would read.

// Escaped is the inside of a JSON string: a line break is a backslash and an n.
type Escaped string

// Raw is JSON text.
type Raw string

// HasPrefix reports whether e begins with prefix, spelt with the same escapes.
func (e Escaped) HasPrefix(prefix Escaped) bool { return strings.HasPrefix(string(e), string(prefix)) }

// Clone returns a copy of e that borrows nothing.
func (e Escaped) Clone() Escaped { return Escaped(strings.Clone(string(e))) }

// Contains reports whether r holds text, spelt with the same escapes.
func (r Raw) Contains(text Escaped) bool { return strings.Contains(string(r), string(text)) }

// Clone returns a copy of r that borrows nothing.
func (r Raw) Clone() Raw { return Raw(strings.Clone(string(r))) }

// IsUTF8 is utf8.ValidString, but many times faster outside ASCII where the processor has AVX2.
func IsUTF8(s string) bool { return utf8.Valid(Bytes(s)) }

// View returns b as a string that is valid for as long as b is not changed.
func View(b []byte) string { return unsafe.String(unsafe.SliceData(b), len(b)) }

// AsEscaped is View for a buffer that holds the inside of a string.
func (b Buf) AsEscaped() Escaped { return Escaped(View(b)) }

// AsRaw is View for a buffer that holds JSON.
func (b Buf) AsRaw() Raw { return Raw(View(b)) }

// Bytes returns s as bytes that must not be changed.
func Bytes[T ~string](s T) []byte { return unsafe.Slice(unsafe.StringData(string(s)), len(s)) }
