// Package buffer pools byte slices by size, so that a small request never pins
// the memory of a large one, and bounds how many bytes are held at once.
package buffer

import (
	"math/bits"
	"slices"
	"sync"
	"unsafe"

	"github.com/triglot-proxy/triglot/internal/poison"
)

const (
	minShift = 12 // 4 KiB
	maxShift = 25 // 32 MiB; larger buffers are left to the garbage collector

	// headroom fits nearly every HTTP head.
	headroom = 2048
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

// A Message is a buffer that keeps room in front of its body for a head that
// is known only afterwards, so that both leave in one write and the body is
// not copied. Append the body to B, but read it only through Body: the room
// holds an earlier user's bytes.
type Message Buffer

// NewMessage returns a message with room for a body of size bytes.
func NewMessage(size int) *Message {
	m := (*Message)(Get(headroom + size))
	m.Reset()
	return m
}

// Reset empties the body.
func (m *Message) Reset() { m.B = m.B[:headroom] }

// Body returns what has been appended.
func (m *Message) Body() []byte { return m.B[headroom:] }

// Seal returns head followed by the body. Only Release may follow.
func (m *Message) Seal(head []byte) []byte {
	if len(head) > headroom {
		m.B = slices.Replace(m.B, 0, headroom, head...)
		return m.B
	}
	whole := m.B[headroom-len(head):]
	copy(whole, head)
	return whole
}

// Release gives the message back. It does nothing on nil.
func (m *Message) Release() { (*Buffer)(m).Release() }

// MessageOf returns a message whose body is a copy of body.
func MessageOf(body []byte) *Message {
	m := NewMessage(len(body))
	m.B = append(m.B, body...)
	return m
}

// View returns a string that is valid only while b is unchanged.
func View(b []byte) string { return unsafe.String(unsafe.SliceData(b), len(b)) }
