package store

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"sync/atomic"
	"time"

	"go.uber.org/zap"
)

// A process's reservations are a lease that it keeps renewing. They last as long as it does,
// however long a stream runs, and lapse soon after a crash.
const (
	leaseTime    = 15 * time.Second
	leaseRenewal = 3 * time.Second
)

// ErrRateLimited means that the key has sent too many requests. [Reservation.Rate] says more.
var ErrRateLimited = errors.New("rate limited")

// A QuotaError means that a reservation does not fit the balance.
type QuotaError struct {
	Needed Money
	Left   Money // the balance less Held
	Held   Money // by the key's other open requests
}

func (e *QuotaError) Error() string {
	return fmt.Sprintf("%v is needed and %v is left", e.Needed, e.Left)
}

// A Ledger holds keys, their balances and a row for each request. An error that a method does not
// name means that the database is unavailable.
type Ledger struct {
	engine  engine
	log     *zap.Logger
	replica int64 // names this process's holds

	keys      atomic.Pointer[keyring]
	reachable atomic.Bool
	refresh   batcher[struct{}]

	// The running commit owns the fields below.
	commits batcher[job]
	held    map[int64]Money // what open requests hold, by key
	owed    []pendingCharge // not yet known to be committed, in the order of their numbers
	charges int64           // the last number given
}

// A job is one caller's part in a commit. The zero value asks for every lease to be renewed.
type job struct {
	reservation *Reservation
	work        func(*session)
}

type pendingCharge struct {
	number int64
	keyID  int64
	Charge
}

func newLedger(e engine, log *zap.Logger) *Ledger {
	l := &Ledger{engine: e, log: log, replica: rand.Int64(), held: map[int64]Money{}}
	l.refresh.run, l.commits.run = l.loadKeys, l.commit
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
	want      Money
	settling  bool
	charge    Charge
	delivered bool
	refusal   error
}

// Open reports whether the request was admitted and has not been settled.
func (r *Reservation) Open() bool { return r.open }

// Reserve admits a request under the key's rate and sets the amount aside. Calling it again, for
// a retry or another target, raises the reservation to the amount and counts no second request.
// It refuses with a *QuotaError, ErrRateLimited, or ErrNotFound for a key just revoked.
func (l *Ledger) Reserve(r *Reservation, key *Key, amount Money) error {
	if r.open && (amount <= r.held || !key.Limited) {
		return nil
	}
	r.keyID, r.want, r.settling, r.refusal = key.ID, amount, false, nil
	if err := l.commits.do(job{reservation: r}); err != nil {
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
	r.settling, r.charge, r.delivered = true, charge, delivered
	return l.commits.do(job{reservation: r})
}

// renew extends this process's leases and writes what is owed.
func (l *Ledger) renew() error { return l.commits.do(job{}) }

// share adds other work to the next commit. It must be work that fails only if the database does.
func (l *Ledger) share(work func(*session)) error { return l.commits.do(job{work: work}) }

// flush logs the charges that it cannot write, as the only record of them.
func (l *Ledger) flush() {
	_ = l.renew() // what failed is still owed
	l.commits.running.Lock()
	defer l.commits.running.Unlock()
	for _, c := range l.owed {
		l.log.Error("a charge could not be written", zap.Int64("key_id", c.keyID),
			zap.String("request_id", c.RequestID), zap.String("model", c.Model), zap.Stringer("cost", c.Cost))
	}
}

// commit serves a batch in one transaction.
func (l *Ledger) commit(batch []job) error {
	books := books{}
	var reserving []*Reservation
	var works []func(*session)
	older := len(l.owed)
	for _, j := range batch {
		switch r := j.reservation; {
		case j.work != nil:
			works = append(works, j.work)
		case r == nil:
			for id := range l.held {
				books.include(id)
			}
		case r.settling:
			l.hold(r, 0)
			r.open = false
			l.charges++
			l.owed = append(l.owed, pendingCharge{l.charges, r.keyID, r.charge})
		default:
			books.include(r.keyID)
			reserving = append(reserving, r)
		}
	}
	for _, c := range l.owed {
		books.include(c.keyID)
	}
	if len(books) > 0 {
		works = append(works, func(s *session) { l.transact(s, books, reserving) })
	}
	if err := l.writeAll(works); err != nil {
		keepOwed(l.owed[older:], batch)
		return err
	}
	clear(l.owed)
	l.owed = l.owed[:0]
	for _, r := range reserving {
		if r.refusal == nil {
			r.open = true
			l.hold(r, r.want)
		}
	}
	return nil
}

func (l *Ledger) writeAll(works []func(*session)) error {
	if len(works) == 0 {
		return nil
	}
	return l.engine.write(context.Background(), func(s *session) {
		for _, work := range works {
			work(s)
		}
	})
}

// transact charges before it reserves, so that the money which a batch frees is there for it.
func (l *Ledger) transact(s *session, books books, reserving []*Reservation) {
	now := books.read(s, l.replica)
	if s.err != nil {
		return
	}
	var rows tuples
	for _, c := range l.owed {
		books[c.keyID].charge(c, &rows)
	}
	for id, book := range books {
		book.ours = l.held[id]
	}
	for _, r := range reserving {
		r.refusal = books[r.keyID].reserve(r, now)
	}
	books.write(s, l.replica, now, &rows)
}

// hold sets what a reservation holds.
func (l *Ledger) hold(r *Reservation, amount Money) {
	if l.held[r.keyID] += amount - r.held; l.held[r.keyID] == 0 {
		delete(l.held, r.keyID)
	}
	r.held = amount
}

// keepOwed readies the charges of a failed batch to outlive their requests.
func keepOwed(owed []pendingCharge, batch []job) {
	for _, j := range batch {
		r := j.reservation
		if r == nil || !r.settling {
			continue
		}
		c := &owed[0]
		c.RequestID, c.Model = strings.Clone(c.RequestID), strings.Clone(c.Model)
		if c.Outcome == Completed {
			c.Outcome = Failed
		}
		if !r.delivered {
			c.Cost = 0
		}
		owed = owed[1:]
	}
}
