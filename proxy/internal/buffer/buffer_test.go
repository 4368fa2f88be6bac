package buffer

import (
	"strings"
	"testing"
)

func TestGetHasRoomAndIsEmpty(t *testing.T) {
	for _, size := range []int{0, 1, 4096, 4097, 100_000, 4 << 20, 4<<20 + 1} {
		// A buffer that has grown goes back to the class that it can serve.
		(&Buffer{B: make([]byte, size/2, max(size-1, 0))}).Release()
		if b := Get(size); len(b.B) != 0 || cap(b.B) < size {
			t.Errorf("Get(%d) has length %d and room for %d", size, len(b.B), cap(b.B))
		}
	}
}

func TestSealPutsAnyHeadBeforeTheBody(t *testing.T) {
	for _, size := range []int{0, 1, headroom, headroom + 1, 3 * headroom} {
		m, head := NewMessage(0), strings.Repeat("h", size)
		m.B = append(m.B, "body"...)
		if got := string(m.Seal([]byte(head))); got != head+"body" {
			t.Errorf("a head of %d bytes gave %d bytes", size, len(got))
		}
		m.Release()
	}
}

func TestBudgetRefusesOnlyThoseWhoAreNotAlone(t *testing.T) {
	var budget Budget
	a, b := Share{Budget: &budget}, Share{Budget: &budget}
	if !a.Take(80, 100) || !a.Take(70, 100) {
		t.Error("a request that is alone was refused")
	}
	if b.Take(1, 100) {
		t.Error("a second request passed the limit")
	}
	a.Release()
	if !b.Take(60, 100) || !a.Take(40, 100) || budget.Held() != 100 {
		t.Errorf("two requests that fit hold %d bytes, want 100", budget.Held())
	}
}
