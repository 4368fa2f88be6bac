package outline

import (
	"encoding/binary"
	"math/bits"
	"strings"

	"github.com/triglot-proxy/triglot/translate/internal/jsonbuf"
)

// Series outlines the frames of streams. Most differ from the one before only
// in a few strings and numbers, so it keeps a copy of the last, and where the
// next is like it, moves that one's outline to fit instead of scanning.
type Series struct {
	doc     Doc
	last    []byte // whose outline doc has, unless it is empty
	varying int    // the node at which that began to differ from the frame before
}

// maxAlike is the size beyond which a frame is no delta, and is not worth a copy.
const maxAlike = 1024

// Parse is Doc.Parse.
func (s *Series) Parse(src string) (Value, *SyntaxError) {
	last := jsonbuf.View(s.last)
	s.last = s.last[:0]
	if last == "" || !s.refit(last, src) {
		s.varying = 0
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
func (s *Series) refit(old, src string) bool {
	d := &s.doc
	d.src, d.lone = src, nil
	at, next := int(d.nodes[s.varying].start), s.varying
	if !strings.HasPrefix(src, old[:at]) {
		at, next = 0, 0
	}
	// The outline's offsets, like at, are those of src. Beyond at, they are ahead of old's by shift.
	for shift, first := 0, true; old[at-shift:] != src[at:]; next, first = next+1, false {
		at += commonPrefix(old[at-shift:], src[at:])
		for next < len(d.nodes) && !d.nodes[next].reaches(at) {
			next++
		}
		if next == len(d.nodes) || int(d.nodes[next].start) > at {
			return false
		}
		if first {
			s.varying = next
		}
		n := &d.nodes[next]
		end := d.rescan(n)
		if end == 0 {
			return false
		}
		growth := end - int(n.end)
		d.grow(uint32(next), uint32(growth))
		at, shift = end, shift+growth
	}
	return true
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

// grow makes a scalar longer, and with it the values that hold it. A negative growth wraps around.
func (d *Doc) grow(scalar, growth uint32) {
	if growth == 0 {
		return
	}
	nodes := d.nodes
	for at := uint32(0); at <= scalar; {
		if n := &nodes[at]; n.next > scalar {
			n.end, at = n.end+growth, at+1
		} else {
			at = n.next
		}
	}
	later := nodes[scalar+1:]
	for i := range later {
		later[i].start += growth
		later[i].end += growth
	}
}

func commonPrefix(a, b string) int {
	size := min(len(a), len(b))
	x, y, i := jsonbuf.Bytes(a[:size]), jsonbuf.Bytes(b[:size]), 0
	for ; i+8 <= size; i += 8 {
		difference := binary.LittleEndian.Uint64(x[i:i+8:i+8]) ^ binary.LittleEndian.Uint64(y[i:i+8:i+8])
		if difference != 0 {
			return i + bits.TrailingZeros64(difference)>>3
		}
	}
	for i < size && x[i] == y[i] {
		i++
	}
	return i
}
