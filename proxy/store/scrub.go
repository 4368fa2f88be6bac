package store

import (
	"sync/atomic"
	"time"
)

// scrubRetry is how soon a scrub that failed is tried again.
const scrubRetry = 5 * time.Second

// A scrubber keeps deleted conversations from staying readable in the database's files.
type scrubber struct {
	owed atomic.Bool
	runs batcher[struct{}]
}

func newScrubber(e engine) *scrubber {
	s := &scrubber{}
	s.owed.Store(true) // the last process may have died before its own scrub
	s.runs.run = func([]struct{}) error {
		if !s.owed.Swap(false) {
			return nil
		}
		err := e.scrub()
		if err != nil {
			s.owed.Store(true)
		}
		return err
	}
	return s
}

// afterDelete scrubs now if it can.
func (s *scrubber) afterDelete() {
	s.owed.Store(true)
	_ = s.catchUp() // which is called again until it succeeds
}

// catchUp scrubs if a deletion is still waiting for that.
func (s *scrubber) catchUp() error { return s.runs.do(struct{}{}) }
