package store

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"sync/atomic"
	"time"

	"go.uber.org/zap"
)

// ErrRateLimited means that the key has sent too many requests. [Reservation.Rate] says more.
var ErrRateLimited = errors.New("rate limited")

// A QuotaError means that a reservation does not fit the balance, or the monthly allowance.
type QuotaError struct {
	Needed Money
	Left   Money     // less Held
	Held   Money     // by the key's other open requests
	Renews time.Time // when the allowance does; zero if it is the balance that is short
}

func (e *QuotaError) Error() string {
	return fmt.Sprintf("%v is needed and %v is left", e.Needed, e.Left)
}

// A Ledger holds keys, their balances and a row for each request. An error that a method does not
// name means that the database is unavailable.
type Ledger struct {
	engine engine
	health health

	keys    atomic.Pointer[keyring]
	refresh batcher[struct{}]

	commits   batcher[*job]
	committer committer // owned by the running commit
}

func newLedger(e engine, log *zap.Logger) *Ledger {
	l := &Ledger{engine: e}
	l.committer = committer{engine: e, health: &l.health, log: log, replica: rand.Int64(), held: map[int64]Money{}}
	l.refresh.run, l.commits.run = l.loadKeys, l.committer.run
	return l
}

// A Reservation is one request's claim on a key. Its zero value is ready for [Ledger.Reserve], and
// once it is Open it must be settled.
type Reservation struct {
	Rate RateStatus // as of the request's admission or refusal

	keyID int64
	open  bool
	held  Money

	// What the next commit is asked to do, and its answer.
	job       job
	want      Money
	charge    Charge
	delivered bool
	refusal   error
}

// Open reports whether the request was admitted and has not been settled.
func (r *Reservation) Open() bool { return r.open }

// Reserve admits a request under the key's rate and sets the amount aside. Calling it again, for
// a retry or another target, raises the reservation to the amount and counts no second request.
// It refuses with a *QuotaError, an *ExpiredError, ErrRateLimited, or ErrNotFound for a key just revoked.
func (l *Ledger) Reserve(r *Reservation, key *Key, amount Money) error {
	if r.open && (amount <= r.held || !key.Capped()) {
		return nil
	}
	r.keyID, r.want, r.refusal, r.job = key.ID, amount, nil, job{reserving: r}
	if err := l.commit(&r.job); err != nil {
		return err
	}
	return r.refusal
}

// Admit counts a request that costs nothing against the key's rate. It writes no row.
func (l *Ledger) Admit(key *Key) (RateStatus, error) {
	if key.Rate == 0 {
		return RateStatus{}, nil
	}
	var r Reservation
	err := l.Reserve(&r, key, 0)
	return r.Rate, err
}

// Settle releases the reservation and writes the charge, which is durable when it returns nil.
//
// If it fails, the reply must not be completed, and the charge is written once the database is
// back. delivered says whether the client has had any of the output; if not, that charge is free.
func (l *Ledger) Settle(r *Reservation, charge Charge, delivered bool) error {
	if !r.open {
		return nil
	}
	r.charge, r.delivered, r.job = charge, delivered, job{settling: r}
	return l.commit(&r.job)
}

// commit makes the job a part of the next transaction, which also writes whatever charges are owed.
func (l *Ledger) commit(j *job) error {
	if err := l.commits.do(j); err != nil {
		return err
	}
	return j.err
}

// renew extends this process's leases, and keeps their clock running.
func (l *Ledger) renew() error {
	return l.commit(&job{renews: true, work: func(s *session) { s.exec(beat) }})
}

// share adds other work to the next commit. The work may be run again if the commit fails.
func (l *Ledger) share(work func(*session)) error { return l.commit(&job{work: work}) }

// flush logs the charges that it cannot write, as the only record of them.
func (l *Ledger) flush() {
	err := l.commit(&job{renews: true})
	l.commits.running.Lock()
	defer l.commits.running.Unlock()
	for _, charge := range l.committer.owed {
		l.committer.logLost(charge, err)
	}
}
