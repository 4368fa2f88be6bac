package outline

import (
	"cmp"
	"math"
	"math/bits"
	"slices"
	"strings"

	"github.com/triglot-proxy/triglot/translate/internal/jsonbuf"
)

// Saved is the outline of an array, kept apart from its text. The zero value is none.
type Saved struct{ nodes []node }

// Save outlines an array, so that a Joiner need not scan it.
func Save(array jsonbuf.Raw, scratch *Doc) Saved {
	return Saved{slices.Clone(scratch.soundArray(strings.TrimSpace(string(array))))}
}

// Size is the memory that the outline takes.
func (s Saved) Size() int { return cap(s.nodes) * nodeSize }

// soundArray returns the outline of src, or nil unless that is an array which needs no mending.
func (d *Doc) soundArray(src string) []node {
	root, invalid := d.Parse(src)
	if invalid != nil || root.Kind() != Array || d.HasLoneSurrogates() || !jsonbuf.IsUTF8(src) {
		return nil
	}
	return d.nodes
}

// A Joiner makes one array of many, as the last member of an object. It puts
// the outline together from theirs, which costs far less than scanning the result.
type Joiner struct {
	doc, scratch *Doc
	text         jsonbuf.Buf
	array        int // its node, or zero once the outline has been given up
}

const objectEnd = "]}"

// Join starts on an object whose text ends in "[]}", and takes over that buffer. The outline goes into d.
func (d *Doc) Join(object jsonbuf.Buf, scratch *Doc) Joiner {
	j := Joiner{doc: d, scratch: scratch, text: object[:len(object)-len(objectEnd)]}
	if _, invalid := d.Parse(jsonbuf.View(object)); invalid == nil {
		j.array = len(d.nodes) - 1
	}
	scratch.MaxDepth = max(1, cmp.Or(d.MaxDepth, DefaultMaxDepth)-1)
	return j
}

// Add appends an array's elements. It scans them unless their outline is given.
func (j *Joiner) Add(array jsonbuf.Raw, saved Saved) {
	src := strings.TrimSpace(string(array))
	if len(src) < len("[]") || src[0] != '[' || strings.TrimLeft(src[1:], " \t\r\n") == "]" {
		return
	}
	j.text = j.text.Comma()
	if saved.nodes == nil && j.array > 0 {
		saved.nodes = j.scratch.soundArray(src)
	}
	if saved.nodes == nil || len(j.doc.nodes)+len(saved.nodes) > MaxValues {
		j.array = 0
	}
	if j.array > 0 {
		j.doc.appendMoved(saved.nodes[1:], uint32(len(j.text)-len("[")))
	}
	j.text = append(j.text, src[1:len(src)-1]...)
}

// appendMoved appends the nodes that follow another outline's root, whose text is now further on by distance.
func (d *Doc) appendMoved(nodes []node, distance uint32) {
	first := len(d.nodes)
	if size := first + len(nodes); size > cap(d.nodes) {
		size = 1 << bits.Len(uint(size)) // as scan expects
		d.Allowance.Expect(size * nodeSize)
		d.nodes = append(make([]node, 0, size), d.nodes...)
	}
	d.nodes = append(d.nodes, nodes...)
	moved := d.nodes[first:]
	for i := range moved {
		n := &moved[i]
		n.start, n.end, n.next = n.start+distance, n.end+distance, n.next+uint32(first-1)
	}
}

// End returns the object and its text. If an array was not sound the Value is missing, and
// parsing the text says why.
func (j *Joiner) End() (Value, jsonbuf.Buf) {
	d, text := j.doc, j.text.Add(objectEnd)
	if j.array == 0 || uint64(len(text)) > math.MaxUint32 {
		return Value{}, text
	}
	object, array := &d.nodes[0], &d.nodes[j.array]
	object.end, object.next = uint32(len(text)), uint32(len(d.nodes))
	array.end, array.next = object.end-1, object.next
	d.src = jsonbuf.View(text)
	return Value{d, 0}, text
}
