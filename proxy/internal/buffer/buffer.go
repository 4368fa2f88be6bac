// Package buffer holds the proxy's bytes in pooled slices, and bounds how many are held at once.
package buffer

import (
	"slices"
	"unsafe"

	"github.com/triglot-proxy/triglot/internal/bytepool"
)

// headroom fits nearly every HTTP head.
const headroom = 2048

// A Buffer is a pooled slice.
type Buffer = bytepool.Buffer

// Get returns an empty buffer with room for size bytes.
func Get(size int) *Buffer { return bytepool.Get(size) }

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
