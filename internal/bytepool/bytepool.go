// Package bytepool pools byte slices by size, so that a small request never pins the memory of a large one.
package bytepool

import (
	"math/bits"
	"sync"

	"github.com/triglot-proxy/triglot/internal/poison"
)

const (
	minShift = 12 // 4 KiB
	maxShift = 25 // 32 MiB; larger buffers are left to the garbage collector
)

// pools[i] holds buffers with room for at least 1<<(minShift+i) bytes.
var pools [maxShift - minShift + 1]sync.Pool

// A Buffer is a pooled slice. Beyond its length lie an earlier user's bytes,
// which must never be read.
type Buffer struct{ B []byte }

// Get returns an empty buffer with room for size bytes.
func Get(size int) *Buffer {
	shift := max(bits.Len(uint(max(size, 1)-1)), minShift)
	if shift > maxShift {
		return &Buffer{B: make([]byte, 0, size)}
	}
	if b, ok := pools[shift-minShift].Get().(*Buffer); ok {
		return b
	}
	return &Buffer{B: make([]byte, 0, 1<<shift)}
}

// Release gives the buffer back. It does nothing on nil.
func (b *Buffer) Release() {
	if b == nil || cap(b.B) < 1<<minShift || cap(b.B) > 1<<maxShift {
		return
	}
	poison.Fill(b.B[:cap(b.B)])
	b.B = b.B[:0]
	pools[bits.Len(uint(cap(b.B)))-1-minShift].Put(b)
}
