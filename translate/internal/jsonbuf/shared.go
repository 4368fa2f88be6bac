package jsonbuf

import (
	"sync"
	"unique"
)

// Shared is text of which the process keeps one copy, however many hold it.
// An agent sends the same tools and instructions on every turn, so its open streams share them.
type Shared struct {
	text   string
	handle unique.Handle[string] // keeps the copy findable
}

var scratch = sync.Pool{New: func() any { return new(Buf) }} // sync.Pool deals in any

// Share returns what write appends to an empty Buf.
func Share(write func(Buf) Buf) Shared {
	b := scratch.Get().(*Buf)
	*b = write(*b)
	handle := unique.Make(View(*b))
	*b = b.Emptied()
	scratch.Put(b)
	return Shared{handle.Value(), handle}
}

// Raw returns the text.
func (s Shared) Raw() Raw { return Raw(s.text) }
