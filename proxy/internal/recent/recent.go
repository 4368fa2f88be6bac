// Package recent keeps the summaries of the latest requests in memory, for the console.
package recent

import (
	"slices"
	"sync"
	"unsafe"

	"github.com/triglot-proxy/triglot/proxy/internal/observe"
	"github.com/triglot-proxy/triglot/proxy/internal/relay"
	"github.com/triglot-proxy/triglot/proxy/internal/summary"
	"github.com/triglot-proxy/triglot/proxy/store"
)

const (
	// Capacity is the most requests that are kept.
	Capacity = 256
	// maxExtra bounds what they hold outside their slots. Only long errors on many attempts reach it.
	maxExtra = 1 << 20
)

// An Entry is one request.
type Entry struct {
	Seq uint64 `json:"seq"` // grows with the time at which requests end, so it outlasts a restart
	summary.Summary
	Recording string `json:"recording,omitempty"` // the name of its file
}

type slot struct {
	Entry
	owner store.Scope
	extra int
	room  [2]summary.Attempt
}

// A List is safe for concurrent use. It takes no memory until the first request, and allocates nothing after it.
type List struct {
	mu             sync.Mutex
	slots          *[Capacity]slot
	dropped, added uint64 // the entries between the two are kept
	extra          int
	seq            uint64 // of the latest
}

// Add keeps a request that has been concluded, in place of the oldest.
func (l *List) Add(r *observe.Request, o *relay.Outcome, owner store.Scope, recording string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.slots == nil {
		l.slots = new([Capacity]slot)
	}
	if l.added-l.dropped == Capacity {
		l.dropOldest()
	}
	l.added++
	s := l.slot(l.added)
	l.seq = max(l.seq+1, uint64(max(r.Time(r.End).UnixMicro(), 0)))
	s.Seq, s.Recording, s.owner = l.seq, recording, owner
	s.Fill(r, o, s.room[:0])
	s.extra = s.TextSize() + (cap(s.Attempts)-len(s.room))*int(unsafe.Sizeof(s.room[0]))
	l.extra += s.extra
	for l.extra > maxExtra {
		l.dropOldest()
	}
}

func (l *List) slot(n uint64) *slot { return &l.slots[n%Capacity] }

func (l *List) dropOldest() {
	l.dropped++
	s := l.slot(l.dropped)
	l.extra -= s.extra
	*s = slot{}
}

// Select returns the entries of v that match, newest first, and counts the entries that v may not see.
func (l *List) Select(v Viewer, match func(*Entry) bool) (found []Entry, hidden int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	found = []Entry{}
	for n := l.added; n > l.dropped; n-- {
		switch s := l.slot(n); {
		case !v.sees(s.owner):
			hidden++
		case match(&s.Entry):
			entry := s.Entry
			entry.Attempts = slices.Clone(entry.Attempts)
			found = append(found, entry)
		}
	}
	return found, hidden
}
