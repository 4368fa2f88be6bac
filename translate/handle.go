package translate

// A Request, a Reply or an Exchange is a handle on pooled state. Release empties
// the handle, and no handle is given out twice, so a second Release cannot
// reach whoever has the state by then.

// handles makes them a batch at a time, so that a request seldom allocates for one.
type handles[T any] struct{ unused []T }

func (h *handles[T]) next() *T {
	if len(h.unused) == 0 {
		h.unused = make([]T, 16)
	}
	handle := &h.unused[0]
	h.unused = h.unused[1:]
	return handle
}
