package store

import (
	"crypto/rand"
	"sync/atomic"
)

// probeSize is more than a commit usually needs. A disk that is nearly full still takes a small
// write, so the success of one proves nothing.
const probeSize = 256 << 10

// health is what is known of the database. Any write can show that it is failing, but only a probe
// that it has recovered.
type health struct{ readsFail, writesFail atomic.Bool }

// noteWrite returns the write's error.
func (h *health) noteWrite(err error) error {
	if err != nil && !refusedValue(err) {
		h.writesFail.Store(true)
	}
	return err
}

// Reachable reports whether the database can be both read and written.
func (l *Ledger) Reachable() bool { return !l.health.readsFail.Load() && !l.health.writesFail.Load() }

// probe finds out whether writes work again, since a replica that is not ready is sent no requests.
func (l *Ledger) probe() error {
	if !l.health.writesFail.Load() {
		return nil
	}
	padding := make([]byte, probeSize)
	rand.Read(padding) // so that it cannot be compressed
	err := l.commit(&job{renews: true, work: func(s *session) {
		s.exec("UPDATE heartbeat SET padding = $1", padding)
		s.exec("UPDATE heartbeat SET padding = NULL")
	}})
	if err == nil {
		l.health.writesFail.Store(false)
	}
	return err
}
