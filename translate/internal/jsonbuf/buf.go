// Package jsonbuf appends JSON text, and moves text in and out of JSON strings,
// without allocating.
package jsonbuf

import (
	"slices"
	"strconv"
	"strings"
	"unsafe"
)

// Buf is JSON under construction. Like append, each method returns the result.
type Buf []byte

// Add appends its arguments as they are.
func (b Buf) Add(pieces ...string) Buf {
	for _, piece := range pieces {
		b = append(b, piece...)
	}
	return b
}

// Int appends a number.
func (b Buf) Int(n int) Buf { return strconv.AppendInt(b, int64(n), 10) }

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
func (b Buf) Key(name string) Buf { return b.Comma().Add(`"`, name, `":`) }

// Member appends a string member, unless its escaped text is empty.
func (b Buf) Member(name, escaped string) Buf {
	if escaped == "" {
		return b
	}
	return b.Key(name).Add(`"`, escaped, `"`)
}

// RawMember appends a member whose value is JSON already, unless that is empty.
func (b Buf) RawMember(name, raw string) Buf {
	if raw == "" {
		return b
	}
	return b.Key(name).Add(raw)
}

// StringOrNull appends escaped text as a string, or null if it is empty.
func (b Buf) StringOrNull(escaped string) Buf {
	if escaped == "" {
		return b.Add("null")
	}
	return b.Add(`"`, escaped, `"`)
}

// Strings appends an array of escaped texts.
func (b Buf) Strings(escaped []string) Buf {
	b = b.Add("[")
	for _, text := range escaped {
		b = b.Comma().Add(`"`, text, `"`)
	}
	return b.Add("]")
}

// Compact appends valid JSON without its line breaks, so that it fits in one
// line of an event stream. A raw line break is never inside a string.
func (b Buf) Compact(raw string) Buf {
	if strings.IndexByte(raw, '\n') < 0 && strings.IndexByte(raw, '\r') < 0 {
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

// View returns b as a string that is valid for as long as b is not changed.
func View(b []byte) string { return unsafe.String(unsafe.SliceData(b), len(b)) }

// maxPooled keeps one huge request from pinning its memory in a pool.
const maxPooled = 256 << 10

// Emptied returns b ready for reuse, or nil if it is too large to keep.
func (b Buf) Emptied() Buf {
	if cap(b) > maxPooled {
		return nil
	}
	return b[:0]
}

// Recycled returns s ready for reuse, holding no pointers, or nil if it is too
// large to keep.
func Recycled[T any](s []T) []T {
	var element T
	if uintptr(cap(s))*unsafe.Sizeof(element) > 4*maxPooled {
		return nil
	}
	clear(s)
	return s[:0]
}

// Roomy returns s with room for one more. It doubles, where append would grow a
// large slice by a quarter and copy it five times over.
func Roomy[T any](s []T) []T {
	if len(s) < cap(s) {
		return s
	}
	return slices.Grow(s, len(s)+1)
}

// Arena makes strings that last until its buffer is emptied.
type Arena struct{ Buf Buf }

// Join returns its arguments as one string.
func (a *Arena) Join(pieces ...string) string { return a.Keep(a.Buf.Add(pieces...)) }

// Keep takes the result of appending to a.Buf, and returns what was appended.
func (a *Arena) Keep(grown Buf) string {
	added := grown[len(a.Buf):]
	a.Buf = grown
	return View(added)
}

// Bytes returns s as bytes that must not be changed.
func Bytes(s string) []byte { return unsafe.Slice(unsafe.StringData(s), len(s)) }
