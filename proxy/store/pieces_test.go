package store

import (
	"bytes"
	"fmt"
	"runtime"
	"strings"
	"testing"

	"github.com/triglot-proxy/triglot/translate"
)

func TestALargeTurnComesBackWhole(t *testing.T) {
	eachState(t, roomy.Limits, func(t *testing.T, s subject) {
		large := turn("a", "")
		large.Input, large.Settings = bytes.Repeat([]byte("input"), pieceSize), bytes.Repeat([]byte("tools"), pieceSize+1)
		check(t, s.Put(alice, large))
		got, err := s.Get(alice, "a")
		check(t, err)
		equal(t, "the turn is whole", bytes.Equal(got.Input, large.Input) && bytes.Equal(got.Settings, large.Settings), true)
		wantChain(t, s, "a", []translate.Turn{large})
	})
}

func TestAResentHistoryIsKeptOnce(t *testing.T) {
	heap := func() int {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return int(stats.HeapAlloc)
	}
	state, before := NewMemory(Limits{ResponseBytes: 1 << 30, MaxAge: day}), heap()
	var history []byte
	for i := range 200 {
		history = append(history, strings.Repeat(fmt.Sprintf("%4d ", i), 1000)...)
		check(t, state.Put(alice, translate.Turn{ID: fmt.Sprint(i), Input: bytes.Clone(history)}))
	}
	// Kept apart, the turns would take a hundred times the history.
	if grown := heap() - before; grown > 10*len(history) {
		t.Errorf("a history of %d bytes takes %d", len(history), grown)
	}
	runtime.KeepAlive(state)
}

func TestAPieceOutlivesTheTurnThatBroughtIt(t *testing.T) {
	s := NewMemory(roomy.Limits)
	common := strings.Repeat("said by both ", 3*pieceSize/10)
	put := func(id, input string) { check(t, s.Put(alice, translate.Turn{ID: id, Input: []byte(input)})) }
	put("first", common+"and the first")
	put("second", common+"and the second")
	check(t, s.Delete(alice, "first"))
	put("other", strings.Repeat("other", 4*pieceSize))
	got, err := s.Get(alice, "second")
	check(t, err)
	equal(t, "the second input is whole", string(got.Input) == common+"and the second", true)
}

func TestPiecesThatBeginAlikeStayApart(t *testing.T) {
	table := pieceTable{byHash: map[uint64]*piece{}}
	one, other := make([]byte, pieceSize), make([]byte, pieceSize)
	other[pieceSize-1] = 1
	first := table.hold(one)
	equal(t, "the other piece is its own", bytes.Equal(table.hold(other).text.B, other), true)
	equal(t, "holders of the first", first.holders, 1)
}
