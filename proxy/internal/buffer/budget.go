package buffer

import "sync/atomic"

// A Budget counts the bytes that all requests hold.
type Budget struct{ held atomic.Int64 }

// Held returns the bytes held now.
func (b *Budget) Held() int64 { return b.held.Load() }

// A Share is one request's part of a Budget.
type Share struct {
	Budget *Budget
	held   int64
}

// Take adds n bytes to the share, unless the budget would then pass limit. A
// request that is alone is never refused, since waiting would not help it.
func (s *Share) Take(n, limit int) bool {
	for {
		held := s.Budget.held.Load()
		if held+int64(n) > int64(limit) && held > s.held {
			return false
		}
		if s.Budget.held.CompareAndSwap(held, held+int64(n)) {
			s.held += int64(n)
			return true
		}
	}
}

// Release gives the whole share back.
func (s *Share) Release() {
	if s.held > 0 {
		s.Budget.held.Add(-s.held)
		s.held = 0
	}
}
