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

// maxScratch is above maxPooled, since there are only as many of these buffers as there are processors.
const maxScratch = 4 << 20

var scratch = sync.Pool{New: func() any { return new(Buf) }} // sync.Pool deals in any

// Share returns what write appends to an empty Buf.
func Share(write func(Buf) Buf) Shared {
	b := scratch.Get().(*Buf)
	*b = write(*b)
	handle := unique.Make(View(*b))
	if cap(*b) <= maxScratch {
		*b = (*b)[:0]
		scratch.Put(b)
	}
	return Shared{handle.Value(), handle}
}

// Raw returns the text.
func (s Shared) Raw() Raw { return Raw(s.text) }
