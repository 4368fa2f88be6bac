package assemble

import (
	"testing"
	"time"
)

func TestIDsSortByTimeAndDoNotRepeat(t *testing.T) {
	at, seen := time.Date(2031, 5, 4, 3, 2, 1, 0, time.UTC), map[string]bool{}
	for range 1000 {
		id, later := string(appendID(nil, at)), string(appendID(nil, at.Add(time.Millisecond)))
		if len(id) != 32 || id >= later || seen[id] {
			t.Fatalf("got %s, and %s a millisecond later (seen before: %v)", id, later, seen[id])
		}
		seen[id] = true
	}
}
