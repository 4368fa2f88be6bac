package store

import (
	"database/sql"
	"time"
)

// A commit runs these statements once each, whatever the number of its requests and keys.
const (
	lockKeys = `SELECT api_keys.id, hash IS NOT NULL, balance, requests, rate, rate_at, expires_at, monthly, {now}
		FROM {each}($1) CROSS JOIN api_keys WHERE api_keys.id = CAST(value->>0 AS BIGINT) {lock}`
	// This is no part of lockKeys, which on PostgreSQL would see holds as they were before it waited.
	readHolds = `SELECT key_id, replica, amount, last_charge FROM {each}($1) CROSS JOIN holds
		WHERE key_id = CAST(value->>0 AS BIGINT)
			AND (replica = $2 OR expires_at > (SELECT ` + leaseClock + ` FROM heartbeat))`
	readMonth = `SELECT CAST(value->>0 AS BIGINT), (SELECT CAST(coalesce(sum(cost), 0) AS BIGINT) FROM spending
		WHERE key_id = CAST(value->>0 AS BIGINT) AND day >= $2) FROM {each}($1)`

	writeKeys = `UPDATE api_keys SET balance = balance - CAST(value->>1 AS BIGINT),
		requests = CAST(value->>2 AS BIGINT), rate_at = CAST(value->>3 AS BIGINT)
		FROM {each}($1) WHERE api_keys.id = CAST(value->>0 AS BIGINT)`
	writeHolds = `INSERT INTO holds (key_id, replica, amount, expires_at, last_charge)
		SELECT CAST(value->>0 AS BIGINT), $2, CAST(value->>1 AS BIGINT),
			(SELECT ` + leaseClock + ` FROM heartbeat) + $3, CAST(value->>2 AS BIGINT)
		FROM {each}($1) WHERE true
		ON CONFLICT (key_id, replica) DO UPDATE
		SET amount = excluded.amount, expires_at = excluded.expires_at, last_charge = excluded.last_charge`
	writeRows = `INSERT INTO ledger (at, request_id, model, upstream, outcome, key_id, seq, cost, estimated,
			input_tokens, cache_read_tokens, cache_write_tokens, cache_write_1h_tokens, output_tokens, reasoning_tokens)
		SELECT $2, value->>0, value->>1, value->>2, value->>3, CAST(value->>4 AS BIGINT), CAST(value->>5 AS BIGINT),
			CAST(value->>6 AS BIGINT), CAST(value->>7 AS BIGINT), CAST(value->>8 AS BIGINT), CAST(value->>9 AS BIGINT),
			CAST(value->>10 AS BIGINT), CAST(value->>11 AS BIGINT), CAST(value->>12 AS BIGINT),
			CAST(value->>13 AS BIGINT)
		FROM {each}($1)`
	writeSpending = `INSERT INTO spending (key_id, day, requests, cost)
		SELECT CAST(value->>0 AS BIGINT), $2, CAST(value->>1 AS BIGINT), CAST(value->>2 AS BIGINT)
		FROM {each}($1) WHERE true
		ON CONFLICT (key_id, day) DO UPDATE
		SET requests = spending.requests + excluded.requests, cost = spending.cost + excluded.cost`
	writeModels = `INSERT INTO model_spending AS old
			(day, model, key_id, requests, cost, input_tokens, cache_read_tokens, output_tokens)
		SELECT $2, value->>0, CAST(value->>1 AS BIGINT), CAST(value->>2 AS BIGINT), CAST(value->>3 AS BIGINT),
			CAST(value->>4 AS BIGINT), CAST(value->>5 AS BIGINT), CAST(value->>6 AS BIGINT)
		FROM {each}($1) WHERE true
		ON CONFLICT (day, key_id, model) DO UPDATE
		SET requests = old.requests + excluded.requests, cost = old.cost + excluded.cost,
			input_tokens = old.input_tokens + excluded.input_tokens,
			cache_read_tokens = old.cache_read_tokens + excluded.cache_read_tokens,
			output_tokens = old.output_tokens + excluded.output_tokens`
)

// A book is one key's figures while a transaction has its row locked.
type book struct {
	exists          bool // false only if someone has deleted the row by hand
	active, limited bool
	balance         Money
	requests        int64
	rate            int
	rateAt          int64
	expiresAt       sql.NullInt64
	monthly         sql.Null[Money]
	monthSpent      Money // before this transaction; read only if there is an allowance

	ours, theirs Money // held by this process, and by the others that are alive
	lastCharge   int64

	// By this transaction.
	rows            int64
	spent, refunded Money
	byModel         map[string]Totals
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
	var withAllowance tuples
	columns := into(&id, &b.active, &balance, &b.requests, &b.rate, &b.rateAt, &b.expiresAt, &b.monthly, &now)
	s.each(columns, func() {
		b.exists, b.limited, b.balance = true, balance.Valid, Money(balance.Int64)
		*bs[id] = b
		if b.monthly.Valid {
			withAllowance.row().ints(id)
		}
	}, lockKeys, ids)

	if !withAllowance.empty() {
		var spent Money
		s.each(into(&id, &spent), func() { bs[id].monthSpent = spent },
			readMonth, withAllowance.String(), dayNumber(MonthOf(time.UnixMicro(now))))
	}

	var replica, amount, lastCharge int64
	s.each(into(&id, &replica, &amount, &lastCharge), func() {
		if replica == self {
			bs[id].lastCharge = lastCharge
		} else {
			bs[id].theirs += Money(amount)
		}
	}, readHolds, ids, self)
	return now
}

// charge adds a row.
func (b *book) charge(c *pendingCharge, rows *tuples) {
	if !b.exists {
		return
	}
	cost := min(c.Cost, MaxBalance+b.balance)
	b.balance -= cost
	b.spent += cost
	b.lastCharge = c.number
	b.requests++
	b.rows++
	c.seq = b.requests

	if b.byModel == nil {
		b.byModel = map[string]Totals{}
	}
	model := cleanText(c.Model)
	b.byModel[model] = b.byModel[model].Plus(totalsOf(c.Usage, cost))

	u, estimated := c.Usage, int64(0)
	if u.Estimated {
		estimated = 1
	}
	rows.row().texts(c.RequestID, c.Model, c.Upstream, string(c.Outcome)).ints(c.keyID, c.seq, int64(cost), estimated,
		int64(u.Input), int64(u.CacheRead), int64(u.CacheWrite), int64(u.CacheWrite1h),
		int64(u.Output), int64(u.Reasoning))
}

// amend brings a row that is written already into line with its charge, and refunds the difference.
// Doing so twice changes nothing.
func (b *book) amend(s *session, c *pendingCharge) {
	var paid Money
	var at int64
	var model string
	if !s.one(into(&paid, &at, &model),
		"SELECT cost, at, model FROM ledger WHERE key_id = $1 AND seq = $2", c.keyID, c.seq) {
		return
	}
	refund := max(paid-c.Cost, 0)
	b.balance += refund
	b.refunded += refund
	s.exec("UPDATE ledger SET outcome = $1, cost = cost - $2 WHERE key_id = $3 AND seq = $4",
		string(c.Outcome), int64(refund), c.keyID, c.seq)
	s.exec("UPDATE spending SET cost = cost - $1 WHERE key_id = $2 AND day = $3",
		int64(refund), c.keyID, at/day.Microseconds())
	s.exec("UPDATE model_spending SET cost = cost - $1 WHERE key_id = $2 AND day = $3 AND model = $4",
		int64(refund), c.keyID, at/day.Microseconds(), model)
}

// reserve returns why the reservation is refused, or nil. A refused request is not counted.
func (b *book) reserve(r *Reservation, now int64) error {
	if !b.active {
		return ErrNotFound
	}
	if !r.open && b.expiresAt.Valid && b.expiresAt.Int64 <= now {
		return &ExpiredError{At: time.UnixMicro(b.expiresAt.Int64).UTC()}
	}
	if !b.limited && !b.monthly.Valid {
		r.want = 0
	}
	held := b.ours + b.theirs - r.held
	if left, renews := b.spendable(now); r.want > max(left-held, 0) {
		return &QuotaError{Needed: r.want, Left: left - held, Held: held, Renews: renews}
	}
	if !r.open && b.rate > 0 {
		r.Rate, b.rateAt = admit(b.rate, b.rateAt, now)
		if r.Rate.RetryAfter > 0 {
			return ErrRateLimited
		}
	}
	b.ours += r.want - r.held
	return nil
}

// spendable is the lesser of the balance and the rest of the allowance. If it is the latter, renews says until when.
func (b *book) spendable(now int64) (left Money, renews time.Time) {
	allowed := b.monthly.V - b.monthSpent - b.spent + b.refunded
	if !b.monthly.Valid || b.limited && b.balance <= allowed {
		return b.balance, time.Time{}
	}
	return allowed, MonthOf(time.UnixMicro(now)).AddDate(0, 1, 0)
}

func (bs books) write(s *session, self, now int64, rows *tuples) {
	var keys, holds, spending, models tuples
	for id, b := range bs {
		holds.row().ints(id, int64(b.ours), b.lastCharge)
		if b.rows > 0 || b.rate > 0 || b.refunded > 0 {
			keys.row().ints(id, int64(b.spent-b.refunded), b.requests, b.rateAt)
		}
		if b.rows > 0 {
			spending.row().ints(id, b.rows, int64(b.spent))
		}
		for model, t := range b.byModel {
			models.row().texts(model).ints(id, t.Requests, int64(t.Cost), t.Input, t.CacheRead, t.Output)
		}
	}
	s.exec(writeHolds, holds.String(), self, leaseTime.Microseconds())
	if !keys.empty() {
		s.exec(writeKeys, keys.String())
	}
	if !rows.empty() {
		s.exec(writeRows, rows.String(), now)
		s.exec(writeSpending, spending.String(), now/day.Microseconds())
		s.exec(writeModels, models.String(), now/day.Microseconds())
	}
}
