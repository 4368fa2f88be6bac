package store

import (
	"cmp"
	"context"
	"strconv"
	"strings"

	"go.uber.org/zap"
)

// A job is one caller's part in a commit.
type job struct {
	reserving *Reservation
	settling  *Reservation
	renews    bool // every lease of this process
	work      func(*session)

	err error // the answer
}

// A pendingCharge is not yet known to be committed.
type pendingCharge struct {
	Charge
	number int64
	keyID  int64
	seq    int64 // of its row, if the last commit that held it took effect
	job    *job  // nil once its request has been answered
}

// A committer moves one process's money, for a batch of requests at a time.
type committer struct {
	engine  engine
	health  *health
	log     *zap.Logger
	replica int64 // names this process's holds

	held    map[int64]Money  // what open requests hold, by key
	owed    []*pendingCharge // in the order of their numbers
	charges int64            // the last number given
}

// run serves a batch in one transaction, and gives each job its answer.
func (c *committer) run(batch []*job) error {
	for _, j := range batch {
		if r := j.settling; r != nil {
			c.hold(r, 0)
			r.open = false
			c.charges++
			c.owed = append(c.owed, &pendingCharge{Charge: r.charge, number: c.charges, keyID: r.keyID, job: j})
		}
	}
	err := c.write(batch, c.owed)
	switch {
	case err == nil:
		clear(c.owed)
		c.owed = c.owed[:0]
	case refusedValue(err):
		c.writeApart(batch)
	default:
		c.fail(batch, err)
	}
	return nil
}

// writeApart gives each charge and each job a transaction of its own, so that a value which the
// database refuses fails no one else.
func (c *committer) writeApart(batch []*job) {
	for len(c.owed) > 0 {
		if err := c.writeCharge(c.owed[0]); err != nil {
			c.fail(batch, err)
			return
		}
		c.owed = c.owed[1:]
	}
	for i, j := range batch {
		if j.settling == nil {
			j.err = c.write(batch[i:i+1], nil)
		}
	}
}

// writeCharge fails only if the database is unavailable. A charge that it will never take is logged.
func (c *committer) writeCharge(charge *pendingCharge) error {
	alone := []*pendingCharge{charge}
	err := c.write(nil, alone)
	if refusedValue(err) {
		for _, text := range []*string{&charge.RequestID, &charge.Model, &charge.Upstream} {
			*text = toASCII(*text)
		}
		err = c.write(nil, alone)
	}
	if !refusedValue(err) {
		return err
	}
	if charge.job != nil {
		charge.job.err = err
	}
	c.logLost(charge, err)
	return nil
}

// toASCII escapes what a database's encoding may lack.
func toASCII(text string) string {
	quoted := strconv.QuoteToASCII(text)
	return quoted[1 : len(quoted)-1]
}

func (c *committer) logLost(charge *pendingCharge, cause error) {
	c.log.Error("a charge could not be written", zap.Int64("key_id", charge.keyID),
		zap.String("request_id", charge.RequestID), zap.String("model", charge.Model),
		zap.Stringer("cost", charge.Cost), zap.Error(cause))
}

// fail answers the batch with an error. Its charges outlive their requests, as what the clients will
// now get: an error in place of the reply's end, or of the whole reply.
func (c *committer) fail(batch []*job, err error) {
	for _, j := range batch {
		if j.settling == nil {
			j.err = err
		}
	}
	for _, charge := range c.owed {
		j := charge.job
		if j == nil {
			continue
		}
		j.err, charge.job = err, nil
		charge.RequestID, charge.Model = strings.Clone(charge.RequestID), strings.Clone(charge.Model)
		if charge.Outcome == Completed {
			charge.Outcome = Failed
		}
		if !j.settling.delivered {
			charge.Cost = 0
		}
	}
}

// write commits the jobs and the charges together.
func (c *committer) write(jobs []*job, charges []*pendingCharge) error {
	books := c.booksFor(jobs, charges)
	err := c.engine.write(context.Background(), func(s *session) {
		for _, j := range jobs {
			if j.work != nil {
				j.work(s)
			}
		}
		if len(books) > 0 {
			c.transact(s, books, jobs, charges)
		}
	})
	if err != nil {
		return c.health.noteWrite(err)
	}
	for _, j := range jobs {
		if r := j.reserving; r != nil && r.refusal == nil {
			r.open = true
			c.hold(r, r.want)
		}
	}
	return nil
}

func (c *committer) booksFor(jobs []*job, charges []*pendingCharge) books {
	books := books{}
	for _, j := range jobs {
		if r := cmp.Or(j.reserving, j.settling); r != nil {
			books.include(r.keyID)
		}
		if j.renews {
			for id := range c.held {
				books.include(id)
			}
		}
	}
	for _, charge := range charges {
		books.include(charge.keyID)
	}
	return books
}

// transact charges before it reserves, so that the money which a batch frees is there for it.
func (c *committer) transact(s *session, books books, jobs []*job, charges []*pendingCharge) {
	now := books.read(s, c.replica)
	if s.err != nil {
		return
	}
	var rows tuples
	for _, charge := range charges {
		if book := books[charge.keyID]; charge.number > book.lastCharge {
			book.charge(charge, &rows)
		} else { // a commit that seemed to fail took effect after all
			book.amend(s, charge)
		}
	}
	for id, book := range books {
		book.ours = c.held[id]
	}
	for _, j := range jobs {
		if r := j.reserving; r != nil {
			r.refusal = books[r.keyID].reserve(r, now)
		}
	}
	books.write(s, c.replica, now, &rows)
}

// hold sets what a reservation holds.
func (c *committer) hold(r *Reservation, amount Money) {
	c.held[r.keyID] += amount - r.held
	if c.held[r.keyID] == 0 {
		delete(c.held, r.keyID)
	}
	r.held = amount
}
