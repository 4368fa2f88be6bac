package store

import (
	"bytes"
	"fmt"
	"runtime"
	"strings"
	"testing"

	"github.com/triglot-proxy/triglot/translate"
)

func TestALargeTurnComesBackWholeAndAChainWithoutItsSettings(t *testing.T) {
	eachState(t, roomy.Limits, func(t *testing.T, s subject) {
		large := turn("a", "")
		large.Input, large.Settings = bytes.Repeat([]byte("input"), pieceSize), bytes.Repeat([]byte("tools"), pieceSize+1)
		check(t, s.Put(alice, large))
		got, err := s.Get(alice, "a")
		check(t, err)
		equal(t, "the turn is whole", bytes.Equal(got.Input, large.Input) && bytes.Equal(got.Settings, large.Settings), true)
		large.Settings = nil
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
