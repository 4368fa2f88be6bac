package jsonbuf

import (
	"slices"
	"unsafe"

	"github.com/triglot-proxy/triglot/internal/poison"
	"github.com/triglot-proxy/triglot/translate/internal/allowance"
)

// maxPooled keeps one huge request from pinning its memory in a pool.
const maxPooled = 256 << 10

// Emptied returns b ready for reuse, or nil if it is too large to keep. Nothing
// may still point into it.
func (b Buf) Emptied() Buf {
	poison.Fill(b)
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
type Arena struct {
	Buf       Buf
	Allowance *allowance.Allowance // may be nil
}

// Join returns its arguments as one text.
func (a *Arena) Join(pieces ...Escaped) Escaped { return a.Keep(a.Buf.Add(pieces...)) }

// Keep takes the result of appending text to a.Buf, and returns what was appended.
func (a *Arena) Keep(grown Buf) Escaped {
	added := grown[len(a.Buf):]
	a.Allowance.Spend(2 * len(added)) // with the room that is left unused
	a.Buf = grown
	if len(grown) > maxPooled {
		a.Buf = make(Buf, 0, 2*maxPooled) // growing would copy texts that still pin their first place
	}
	return added.AsEscaped()
}

// KeepRaw is Keep for JSON.
func (a *Arena) KeepRaw(grown Buf) Raw { return Raw(a.Keep(grown)) }
