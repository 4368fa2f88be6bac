package jsonbuf

import (
	"unique"

	"github.com/triglot-proxy/triglot/internal/bytepool"
)

// Shared is text of which the process keeps one copy, however many hold it.
// An agent sends the same tools and instructions on every turn, so its open streams share them.
type Shared struct {
	text   string
	handle unique.Handle[string] // keeps the copy findable
}

// Share returns what write appends to an empty Buf, which has room for size bytes.
func Share(size int, write func(Buf) Buf) Shared {
	scratch := bytepool.Get(size)
	defer scratch.Release()
	scratch.B = write(scratch.B)
	handle := unique.Make(View(scratch.B))
	return Shared{handle.Value(), handle}
}

// Raw returns the text.
func (s Shared) Raw() Raw { return Raw(s.text) }
