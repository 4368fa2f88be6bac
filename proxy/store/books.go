package store

import "database/sql"

// A commit runs these statements once each, whatever the number of its requests and keys.
const (
	lockKeys = `SELECT api_keys.id, hash IS NOT NULL, balance, requests, rate, rate_at, {now}
		FROM {each}($1) CROSS JOIN api_keys WHERE api_keys.id = CAST(value->>0 AS BIGINT) {lock}`
	// This is no part of lockKeys, which on PostgreSQL would see holds as they were before it waited.
	readHolds = `SELECT key_id, replica, amount, last_charge FROM {each}($1) CROSS JOIN holds
		WHERE key_id = CAST(value->>0 AS BIGINT) AND (replica = $2 OR expires_at > $3)`

	writeKeys = `UPDATE api_keys SET balance = balance - CAST(value->>1 AS BIGINT),
		requests = CAST(value->>2 AS BIGINT), rate_at = CAST(value->>3 AS BIGINT)
		FROM {each}($1) WHERE api_keys.id = CAST(value->>0 AS BIGINT)`
	writeHolds = `INSERT INTO holds (key_id, replica, amount, expires_at, last_charge)
		SELECT CAST(value->>0 AS BIGINT), $2, CAST(value->>1 AS BIGINT), $3, CAST(value->>2 AS BIGINT) FROM {each}($1) WHERE true
		ON CONFLICT (key_id, replica) DO UPDATE
		SET amount = excluded.amount, expires_at = excluded.expires_at, last_charge = excluded.last_charge`
	writeRows = `INSERT INTO ledger (at, request_id, model, outcome, key_id, seq, cost, estimated,
			input_tokens, cache_read_tokens, cache_write_tokens, output_tokens, reasoning_tokens)
		SELECT $2, value->>0, value->>1, value->>2, CAST(value->>3 AS BIGINT), CAST(value->>4 AS BIGINT),
			CAST(value->>5 AS BIGINT), CAST(value->>6 AS BIGINT), CAST(value->>7 AS BIGINT), CAST(value->>8 AS BIGINT),
			CAST(value->>9 AS BIGINT), CAST(value->>10 AS BIGINT), CAST(value->>11 AS BIGINT)
		FROM {each}($1)`
	writeSpending = `INSERT INTO spending (key_id, day, requests, cost)
		SELECT CAST(value->>0 AS BIGINT), $2, CAST(value->>1 AS BIGINT), CAST(value->>2 AS BIGINT) FROM {each}($1) WHERE true
		ON CONFLICT (key_id, day) DO UPDATE
		SET requests = spending.requests + excluded.requests, cost = spending.cost + excluded.cost`
)

// A book is one key's figures while a transaction has its row locked.
type book struct {
	exists          bool // false only if someone has deleted the row by hand
	active, limited bool
	balance         Money
	requests        int64
	rate            int
	rateAt          int64

	ours, theirs Money // held by this process, and by the others that are alive
	lastCharge   int64

	rows  int64 // added by this transaction
	spent Money
}

// books are the keys that a transaction concerns, by id.
type books map[int64]*book

func (bs books) include(id int64) {
	if bs[id] == nil {
		bs[id] = &book{}
	}
}

// read locks and loads the keys, and returns the database's time.
func (bs books) read(s *session, self int64) (now int64) {
	var list tuples
	for id := range bs {
		list.row().ints(id)
	}
	ids := list.String()

	var id int64
	var b book
	var balance sql.NullInt64
	s.each(into(&id, &b.active, &balance, &b.requests, &b.rate, &b.rateAt, &now), func() {
		b.exists, b.limited, b.balance = true, balance.Valid, Money(balance.Int64)
		*bs[id] = b
	}, lockKeys, ids)

	var replica, amount, lastCharge int64
	s.each(into(&id, &replica, &amount, &lastCharge), func() {
		if replica == self {
			bs[id].lastCharge = lastCharge
		} else {
			bs[id].theirs += Money(amount)
		}
	}, readHolds, ids, self, now)
	return now
}

// charge adds a row, unless an earlier commit that seemed to fail has written it after all.
func (b *book) charge(c pendingCharge, rows *tuples) {
	if c.number <= b.lastCharge || !b.exists {
		return
	}
	cost := min(c.Cost, MaxBalance+b.balance)
	b.balance -= cost
	b.spent += cost
	b.lastCharge = c.number
	b.requests++
	b.rows++

	u, estimated := c.Usage, int64(0)
	if u.Estimated {
		estimated = 1
	}
	rows.row().texts(c.RequestID, c.Model, string(c.Outcome)).ints(c.keyID, b.requests, int64(cost), estimated,
		int64(u.Input), int64(u.CacheRead), int64(u.CacheWrite), int64(u.Output), int64(u.Reasoning))
}

// reserve returns why the reservation is refused, or nil. A refused request is not counted.
func (b *book) reserve(r *Reservation, now int64) error {
	if !b.active {
		return ErrNotFound
	}
	if !b.limited {
		r.want = 0
	}
	held := b.ours + b.theirs - r.held
	if left := b.balance - held; r.want > max(left, 0) {
		return &QuotaError{Needed: r.want, Left: left, Held: held}
	}
	if !r.open && b.rate > 0 {
		if r.Rate, b.rateAt = admit(b.rate, b.rateAt, now); r.Rate.RetryAfter > 0 {
			return ErrRateLimited
		}
	}
	b.ours += r.want - r.held
	return nil
}

func (bs books) write(s *session, self, now int64, rows *tuples) {
	var keys, holds, spending tuples
	for id, b := range bs {
		holds.row().ints(id, int64(b.ours), b.lastCharge)
		if b.rows > 0 || b.rate > 0 {
			keys.row().ints(id, int64(b.spent), b.requests, b.rateAt)
		}
		if b.rows > 0 {
			spending.row().ints(id, b.rows, int64(b.spent))
		}
	}
	s.exec(writeHolds, holds.String(), self, now+leaseTime.Microseconds())
	if !keys.empty() {
		s.exec(writeKeys, keys.String())
	}
	if !rows.empty() {
		s.exec(writeRows, rows.String(), now)
		s.exec(writeSpending, spending.String(), now/day.Microseconds())
	}
}
