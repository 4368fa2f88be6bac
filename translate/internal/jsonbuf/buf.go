// Package jsonbuf appends JSON text, and moves text in and out of JSON strings,
// without allocating.
package jsonbuf

import (
	"strconv"
	"strings"
)

// Buf is JSON under construction. Like append, each method returns the result.
type Buf []byte

// Add appends literal syntax, and the escaped text that goes between its quotes.
func (b Buf) Add(pieces ...Escaped) Buf {
	for _, piece := range pieces {
		b = append(b, piece...)
	}
	return b
}

// Raw appends JSON as it is.
func (b Buf) Raw(json Raw) Buf { return append(b, json...) }

// Int appends a number.
func (b Buf) Int(n int) Buf {
	if 0 <= n && n <= 9 { // as most indexes and counts are
		return append(b, '0'+byte(n))
	}
	return strconv.AppendInt(b, int64(n), 10)
}

// Bool appends true or false.
func (b Buf) Bool(v bool) Buf { return strconv.AppendBool(b, v) }

// Comma appends a comma, unless an object or an array has just been opened.
func (b Buf) Comma() Buf {
	if last := b[len(b)-1]; last == '{' || last == '[' {
		return b
	}
	return append(b, ',')
}

// Key begins a member of the open object.
//
//go:noinline
func (b Buf) Key(name Escaped) Buf { return b.Comma().Add(`"`, name, `":`) }

// Member appends a string member, unless its escaped text is empty.
//
// It is not inlined, since each copy takes room in its caller's frame, and an open stream keeps its stack.
//
//go:noinline
func (b Buf) Member(name, escaped Escaped) Buf {
	if escaped == "" {
		return b
	}
	return b.Key(name).Add(`"`, escaped, `"`)
}

// RawMember appends a member whose value is JSON already, unless that is empty.
//
//go:noinline
func (b Buf) RawMember(name Escaped, raw Raw) Buf {
	if raw == "" {
		return b
	}
	return b.Key(name).Raw(raw)
}

// StringOrNull appends escaped text as a string, or null if it is empty.
func (b Buf) StringOrNull(escaped Escaped) Buf {
	if escaped == "" {
		return b.Add("null")
	}
	return b.Add(`"`, escaped, `"`)
}

// Strings appends an array of escaped texts.
func (b Buf) Strings(escaped []Escaped) Buf {
	b = b.Add("[")
	for _, text := range escaped {
		b = b.Comma().Add(`"`, text, `"`)
	}
	return b.Add("]")
}

// Compact appends valid JSON without its line breaks, so that it fits in one
// line of an event stream. A raw line break is never inside a string.
func (b Buf) Compact(raw Raw) Buf {
	if strings.IndexByte(string(raw), '\n') < 0 && strings.IndexByte(string(raw), '\r') < 0 {
		return append(b, raw...)
	}
	start := 0
	for i := range len(raw) {
		if raw[i] == '\n' || raw[i] == '\r' {
			b = append(b, raw[start:i]...)
			start = i + 1
		}
	}
	return append(b, raw[start:]...)
}
