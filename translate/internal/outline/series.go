package outline

import (
	"encoding/binary"
	"math/bits"

	"github.com/triglot-proxy/triglot/translate/internal/jsonbuf"
)

// Series outlines the frames of streams. Most differ from the one before only
// in a few strings and numbers, so it keeps a copy of the last, and where the
// next is like it, moves that one's outline to fit instead of scanning.
type Series struct {
	doc  Doc
	last []byte // whose outline doc has, unless it is empty
}

// maxAlike is the size beyond which a frame is no delta, and is not worth a copy.
const maxAlike = 1024

// Parse is Doc.Parse.
func (s *Series) Parse(src string) (Value, *SyntaxError) {
	last := jsonbuf.View(s.last)
	s.last = s.last[:0]
	if last == "" || !s.doc.refit(last, src) {
		if _, invalid := s.doc.Parse(src); invalid != nil {
			return Value{}, invalid
		}
	}
	if len(src) <= maxAlike {
		s.last = append(s.last, src...)
	}
	return Value{&s.doc, 0}, nil
}

// Release lets go of the text that was last given.
func (s *Series) Release() { s.doc.Reset() }

// refit turns the outline of old into that of src, if they differ only inside
// scalars. Otherwise it leaves the outline useless.
func (d *Doc) refit(old, src string) bool {
	d.src, d.lone = src, nil
	// The outline's offsets, like at, are those of src. Beyond at, they are ahead of old's by shift.
	for at, shift, next := 0, 0, 0; ; next++ {
		at += commonPrefix(old[at-shift:], src[at:])
		if at == len(src) && at-shift == len(old) {
			return true
		}
		for next < len(d.nodes) && !d.nodes[next].reaches(at) {
			next++
		}
		if next == len(d.nodes) || int(d.nodes[next].start) > at {
			return false
		}
		n := &d.nodes[next]
		end := d.rescan(n)
		if end == 0 {
			return false
		}
		growth := end - int(n.end)
		d.move(n.end, growth)
		at, shift = end, shift+growth
	}
}

// reaches reports whether n is a scalar that a change at the offset may be part of, or that lies beyond it.
func (n *node) reaches(offset int) bool {
	return n.kind&(Object|Array) == 0 && (offset < int(n.end) || offset == int(n.end) && n.kind == Number)
}

// rescan returns where a scalar of the same kind now ends, or zero if none begins there.
func (d *Doc) rescan(n *node) (end int) {
	start := int(n.start)
	switch {
	case start == len(d.src) || kindOf[d.src[start]] != n.kind:
		return 0
	case n.kind != String:
		if size := scalarSize(d.src[start:], n.kind); size > 0 {
			return start + size
		}
		return 0
	}
	end = d.skipString(n, start+1)
	if end == len(d.src) || d.src[end] != '"' {
		return 0
	}
	return end + 1
}

// move adds distance to every offset from the given one on.
func (d *Doc) move(from uint32, distance int) {
	if distance == 0 {
		return
	}
	for i := range d.nodes {
		n := &d.nodes[i]
		if n.end >= from {
			n.end += uint32(distance)
			if n.start >= from {
				n.start += uint32(distance)
			}
		}
	}
}

func commonPrefix(a, b string) int {
	size := min(len(a), len(b))
	x, y, i := jsonbuf.Bytes(a[:size]), jsonbuf.Bytes(b[:size]), 0
	for ; i+8 <= size; i += 8 {
		if difference := binary.LittleEndian.Uint64(x[i:]) ^ binary.LittleEndian.Uint64(y[i:]); difference != 0 {
			return i + bits.TrailingZeros64(difference)/8
		}
	}
	for i < size && x[i] == y[i] {
		i++
	}
	return i
}
