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

// Held returns the bytes in the share.
func (s *Share) Held() int { return int(s.held) }

// Fits reports whether Take would succeed now.
func (s *Share) Fits(n, limit int) bool { return s.fits(s.Budget.Held(), n, limit) }

func (s *Share) fits(all int64, n, limit int) bool {
	return all+int64(n) <= int64(limit) || all == s.held
}

// Take adds n bytes to the share, unless the budget would then pass limit. A
// request that is alone is never refused, since waiting would not help it.
func (s *Share) Take(n, limit int) bool {
	for {
		all := s.Budget.Held()
		if !s.fits(all, n, limit) {
			return false
		}
		if s.Budget.held.CompareAndSwap(all, all+int64(n)) {
			s.held += int64(n)
			return true
		}
	}
}

// Set makes the share n bytes, whatever the limit. It is for memory that is in use already.
func (s *Share) Set(n int) {
	if change := int64(n) - s.held; change != 0 {
		s.Budget.held.Add(change)
		s.held += change
	}
}

// Release gives the whole share back.
func (s *Share) Release() { s.Set(0) }
