package store

import (
	"cmp"
	"context"
	"database/sql"
	"math"
	"time"

	"github.com/triglot-proxy/triglot/translate"
)

const day = 24 * time.Hour

// An Account is a key with its money. The amounts are zero unless the key is Limited.
type Account struct {
	Key
	Balance  Money // top-ups less charges; below zero if a request used more than its estimate
	Reserved Money // the part of Balance that open requests hold
	Requests int64 // ledger rows ever written
}

// An Outcome says how a request ended.
type Outcome string

// The outcomes, as they are stored.
const (
	Completed Outcome = "completed"
	Cancelled Outcome = "cancelled" // the client hung up
	Failed    Outcome = "failed"
)

// A Charge is what one request used.
type Charge struct {
	RequestID string // the client may choose it, so it can repeat
	Model     string
	Upstream  string // "" in a row from before the ledger named it
	Outcome   Outcome
	Usage     translate.Usage
	Cost      Money
}

// A Row is a charge in the ledger.
type Row struct {
	Seq  int64 // counts the key's rows from 1
	Time time.Time
	Charge
}

// A Day is a key's spending on one day, by UTC.
type Day struct {
	Start    time.Time
	Requests int64
	Cost     Money
}

// A RowQuery selects a page of a key's rows.
type RowQuery struct {
	RequestID string // matched exactly; "" matches all
	Before    int64  // the last Seq of the previous page; 0 starts at the newest row
	Limit     int
}

func readAccounts(s *session, clause string, args ...any) (accounts []Account) {
	var a Account
	var hash, scope []byte
	var models string
	var created int64
	var balance sql.NullInt64
	columns := into(&a.ID, &a.Name, &hash, &scope, &models, &a.Rate, &created, &balance, &a.Requests, &a.Reserved)
	// The leases' clock is taken to be running, or a crashed proxy's holds would show until it is back.
	s.each(columns, func() {
		copy(a.hash[:], hash)
		copy(a.Scope[:], scope)
		a.Revoked, a.Models, a.Created = hash == nil, decodeList(models), time.UnixMicro(created).UTC()
		a.Limited, a.Balance = balance.Valid, Money(balance.Int64)
		accounts = append(accounts, a)
	}, `SELECT id, name, hash, scope, models, rate, created_at, balance, requests,
		(SELECT CAST(coalesce(sum(amount), 0) AS BIGINT) FROM holds
			WHERE key_id = id AND expires_at > (SELECT clock + {now} - at FROM heartbeat))
		FROM api_keys `+clause, args...)
	return accounts
}

// Accounts returns every key ever issued, oldest first.
func (l *Ledger) Accounts() (accounts []Account, err error) {
	err = l.engine.read(context.Background(), func(s *session) { accounts = readAccounts(s, "ORDER BY id") })
	return accounts, err
}

// Account returns the key's money as it stands now.
func (l *Ledger) Account(key *Key) (Account, error) {
	var accounts []Account
	err := l.engine.read(context.Background(), func(s *session) {
		accounts = readAccounts(s, "WHERE id = $1", key.ID)
	})
	if err != nil || len(accounts) == 0 {
		return Account{}, cmp.Or(err, ErrNotFound)
	}
	return accounts[0], nil
}

// Spending returns one entry for each of the last days, oldest first and ending with today.
func (l *Ledger) Spending(key *Key, days int) ([]Day, error) {
	today := time.Now().UnixMicro() / day.Microseconds()
	first := today - int64(days) + 1
	spending := make([]Day, days)
	for i := range spending {
		spending[i].Start = time.UnixMicro((first + int64(i)) * day.Microseconds()).UTC()
	}
	err := l.engine.read(context.Background(), func(s *session) {
		var n, requests int64
		var cost Money
		s.each(into(&n, &requests, &cost), func() {
			spending[n-first].Requests, spending[n-first].Cost = requests, cost
		}, "SELECT day, requests, cost FROM spending WHERE key_id = $1 AND day BETWEEN $2 AND $3", key.ID, first, today)
	})
	return spending, err
}

// Rows returns a page of the key's rows, newest first. It reads only the rows that it returns.
func (l *Ledger) Rows(key *Key, q RowQuery) (rows []Row, err error) {
	query := `SELECT seq, at, request_id, model, upstream, outcome, input_tokens, cache_read_tokens,
		cache_write_tokens, cache_write_1h_tokens, output_tokens, reasoning_tokens, estimated, cost
		FROM ledger WHERE key_id = $1 AND seq < $2`
	args := []any{key.ID, cmp.Or(q.Before, math.MaxInt64), max(q.Limit, 0)}
	if q.RequestID != "" {
		// As a subquery it is answered from the index. Otherwise SQLite walks the key's rows.
		query += ` AND seq IN (SELECT seq FROM ledger WHERE key_id = $1 AND request_id = $4 AND seq < $2
			ORDER BY seq DESC LIMIT $3)`
		args = append(args, cleanText(q.RequestID))
	}
	err = l.engine.read(context.Background(), func(s *session) {
		var r Row
		var at int64
		u := &r.Usage
		s.each(into(&r.Seq, &at, &r.RequestID, &r.Model, &r.Upstream, &r.Outcome, &u.Input, &u.CacheRead,
			&u.CacheWrite, &u.CacheWrite1h, &u.Output, &u.Reasoning, &u.Estimated, &r.Cost), func() {
			r.Time = time.UnixMicro(at).UTC()
			rows = append(rows, r)
		}, query+" ORDER BY seq DESC LIMIT $3", args...)
	})
	return rows, err
}
