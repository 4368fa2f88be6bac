package store

import (
	"bytes"
	"sync"

	"github.com/zeebo/xxh3"

	"github.com/triglot-proxy/triglot/internal/bytepool"
)

const (
	pieceSize = 8 << 10
	// hashedSize is enough to find the likely match, which is then compared in full.
	hashedSize = 512
)

// A piece is part of an input. Once no turn holds it its buffer is reused, so a full store makes little garbage.
type piece struct {
	text    *bytepool.Buffer
	hash    uint64
	holders int // guarded by the table's lock
}

// A pieceTable keeps one copy of the pieces that inputs have in common. A client that
// resends its history repeats all but the end of it.
type pieceTable struct {
	mu     sync.Mutex
	byHash map[uint64]*piece
}

// share returns the whole pieces of an input, which must be released, and the bytes that are left over.
func (t *pieceTable) share(input []byte) (pieces []*piece, rest []byte) {
	if len(input) >= pieceSize {
		pieces = make([]*piece, len(input)/pieceSize)
	}
	for i := range pieces {
		pieces[i], input = t.hold(input[:pieceSize]), input[pieceSize:]
	}
	return pieces, input
}

// hold compares and copies outside the lock.
func (t *pieceTable) hold(text []byte) *piece {
	hash := xxh3.Hash(text[:hashedSize])
	t.mu.Lock()
	p := t.byHash[hash]
	if p != nil {
		p.holders++
	}
	t.mu.Unlock()
	if p != nil {
		if bytes.Equal(p.text.B, text) {
			return p
		}
		t.release([]*piece{p})
	}

	p = &piece{text: bytepool.Get(pieceSize), hash: hash, holders: 1}
	p.text.B = append(p.text.B, text...)
	t.mu.Lock()
	defer t.mu.Unlock()
	t.byHash[hash] = p
	return p
}

func (t *pieceTable) release(pieces []*piece) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, p := range pieces {
		p.holders--
		if p.holders > 0 {
			continue
		}
		if t.byHash[p.hash] == p {
			delete(t.byHash, p.hash)
		}
		p.text.Release()
	}
}

// join returns a copy of the input that share was given.
func join(pieces []*piece, rest []byte) []byte {
	input := make([]byte, 0, len(pieces)*pieceSize+len(rest))
	for _, p := range pieces {
		input = append(input, p.text.B...)
	}
	return append(input, rest...)
}
