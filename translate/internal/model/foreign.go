package model

import (
	"slices"

	"github.com/triglot-proxy/triglot/translate/internal/outline"
	"github.com/triglot-proxy/triglot/translate/internal/wire"
)

// PartReader reads one object of a turn's content.
type PartReader func(*Reader, Role, outline.Value)

// Vocabulary is what a format's reader offers to the others. Cursor and many
// gateways put one format's turns, parts and tools into another's request.
type Vocabulary struct {
	Format wire.Format

	IsPart   func(outline.Value) bool
	ReadPart PartReader

	Turn, Tool Shape
}

// OfType matches the objects that have one of the types.
func OfType(types ...string) func(outline.Value) bool {
	return func(v outline.Value) bool { return slices.Contains(types, v.Get("type").Name()) }
}

// Shape reads the objects that it knows by sight. The zero Shape knows none.
type Shape struct {
	Matches func(outline.Value) bool
	Read    func(*Reader, outline.Value)
}

// ReadForeignTurn reads a turn or an item if it is in another format.
func (r *Reader) ReadForeignTurn(scope string, v outline.Value) bool {
	return r.readForeign(scope, v, func(other *Vocabulary) Shape { return other.Turn })
}

// ReadForeignTool reads a tool if it is in another format.
func (r *Reader) ReadForeignTool(v outline.Value) bool {
	return r.readForeign("tools", v, func(other *Vocabulary) Shape { return other.Tool })
}

func (r *Reader) readForeignPart(role Role, part outline.Value) bool {
	return r.readForeign("content", part, func(other *Vocabulary) Shape {
		return Shape{Matches: other.IsPart, Read: func(r *Reader, v outline.Value) { other.ReadPart(r, role, v) }}
	})
}

func (r *Reader) readForeign(scope string, v outline.Value, shapeIn func(*Vocabulary) Shape) bool {
	own := r.Source
	for _, other := range r.Vocabularies {
		if shape := shapeIn(other); other.Format != own && shape.Matches != nil && shape.Matches(v) {
			r.NoteIrregular(scope, v.Get("type").Or(v.Get("role")).Name())
			r.Source = other.Format // whose names its reader looks up
			shape.Read(r, v)
			r.Source = own
			return true
		}
	}
	return false
}

// NoteIrregular records something that a server of the client's own format
// might ignore without a word.
func (r *Reader) NoteIrregular(scope, name string) {
	r.Irregular = true
	r.Notes.AddRespelt(scope, name)
}

// NoteMalformed records something that has one reading, but that a strict
// server of the client's own format refuses.
func (r *Reader) NoteMalformed(scope, name string) {
	r.Malformed = true
	r.Notes.AddRespelt(scope, name)
}
