package outline

import (
	"bytes"
	"cmp"
	"slices"

	"github.com/triglot-proxy/triglot/translate/internal/jsonbuf"
)

// Patch collects edits to one Doc and applies them all in a single copy. Each
// sjson edit would scan and copy the whole text again. An edit that lies inside
// an earlier one is ignored.
type Patch struct {
	edits []edit
	text  jsonbuf.Arena
}

type edit struct {
	start, end uint32
	text       jsonbuf.Raw
	removal    bool
}

// Reset forgets the edits.
func (p *Patch) Reset() { p.edits, p.text.Buf = jsonbuf.Recycled(p.edits), p.text.Buf.Emptied() }

// Empty reports whether there is nothing to apply.
func (p *Patch) Empty() bool { return len(p.edits) == 0 }

// Replace puts a copy of value in v's place.
func (p *Patch) Replace(v Value, value jsonbuf.Raw) { p.replace(v, p.text.Buf.Raw(value)) }

// ReplaceText puts a string in v's place.
func (p *Patch) ReplaceText(v Value, text jsonbuf.Escaped) {
	p.replace(v, p.text.Buf.Add(`"`, text, `"`))
}

func (p *Patch) replace(v Value, grown jsonbuf.Buf) {
	n := v.doc.nodes[v.at]
	p.edits = append(p.edits, edit{start: n.start, end: n.end, text: p.text.KeepRaw(grown)})
}

// Set replaces a member of an object, or adds it at the front. The object must
// keep at least one of its own members.
func (p *Patch) Set(object Value, name string, value jsonbuf.Raw) {
	if member := object.Get(name); member.Kind() != 0 {
		p.Replace(member, value)
		return
	}
	at := object.doc.nodes[object.at].start + 1
	text := p.text.KeepRaw(p.text.Buf.Add(`"`).Escape(name).Add(`":`).Raw(value).Add(","))
	p.edits = append(p.edits, edit{start: at, end: at, text: text})
}

// SetText is Set for a string.
func (p *Patch) SetText(object Value, name string, text jsonbuf.Escaped) {
	p.Set(object, name, p.text.KeepRaw(p.text.Buf.Add(`"`, text, `"`)))
}

// RemoveElement takes v out of its array.
func (p *Patch) RemoveElement(v Value) { p.remove(v, v) }

// RemoveMember takes v and its key out of their object.
func (p *Patch) RemoveMember(v Value) { p.remove(v.Key(), v) }

func (p *Patch) remove(first, last Value) {
	nodes := first.doc.nodes
	p.edits = append(p.edits, edit{start: nodes[first.at].start, end: nodes[last.at].end, removal: true})
}

// Apply appends the edited text of root to dst, and forgets the edits.
func (p *Patch) Apply(dst jsonbuf.Buf, root Value) jsonbuf.Buf {
	slices.SortStableFunc(p.edits, func(a, b edit) int {
		return cmp.Or(cmp.Compare(a.start, b.start), cmp.Compare(a.end, b.end))
	})
	whole := root.doc.nodes[root.at]
	src, done := root.doc.src[:whole.end], int(whole.start)
	dst = slices.Grow(dst, len(src)-done+len(p.text.Buf))
	for _, e := range p.edits {
		if int(e.start) < done {
			continue
		}
		dst, done = append(dst, src[done:e.start]...).Raw(e.text), int(e.end)
		if !e.removal {
			continue
		}
		if next, c := nextToken(jsonbuf.Bytes(src), done); c == ',' {
			done = next + 1
		} else {
			dst = bytes.TrimSuffix(bytes.TrimRight(dst, " \t\r\n"), []byte{','})
		}
	}
	p.Reset()
	return append(dst, src[done:]...)
}
