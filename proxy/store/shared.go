package store

import (
	"bytes"
	"slices"
	"unique"
	"unsafe"
)

const pieceSize = 8 << 10

// shared is bytes that other turns are likely to begin with too. A client that
// resends its history repeats all but the end of it, and its tools in full, so
// whole pieces are interned and exist once however many turns hold them.
type shared struct {
	pieces []unique.Handle[string]
	rest   []byte
}

// share copies b.
func share(b []byte) shared {
	if len(b) < pieceSize {
		return shared{rest: bytes.Clone(b)}
	}
	pieces := make([]unique.Handle[string], 0, len(b)/pieceSize+1)
	for piece := range slices.Chunk(b, pieceSize) {
		pieces = append(pieces, unique.Make(unsafe.String(&piece[0], len(piece)))) // which copies a new one
	}
	return shared{pieces: pieces}
}

func (s shared) bytes() []byte {
	if s.pieces == nil {
		return s.rest
	}
	b := make([]byte, 0, len(s.pieces)*pieceSize)
	for _, piece := range s.pieces {
		b = append(b, piece.Value()...)
	}
	return b
}
