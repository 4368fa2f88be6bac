package store

import (
	"cmp"
	"context"
	"math"
	"time"

	"github.com/triglot-proxy/triglot/translate"
)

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

// A RowQuery selects a page of a key's rows.
type RowQuery struct {
	RequestID string // matched exactly; "" matches all
	Before    int64  // the last Seq of the previous page; 0 starts at the newest row
	After     int64  // selects the rows just above this Seq, oldest first
	Limit     int
}

// Rows returns a page of the key's rows, newest first. It reads only the rows that it returns.
func (l *Ledger) Rows(key *Key, q RowQuery) (rows []Row, err error) {
	page := " AND seq < $2 AND seq > $3 ORDER BY seq DESC LIMIT $4"
	if q.After > 0 {
		page = " AND seq < $2 AND seq > $3 ORDER BY seq LIMIT $4"
	}
	query := `SELECT seq, at, request_id, model, upstream, outcome, input_tokens, cache_read_tokens,
		cache_write_tokens, cache_write_1h_tokens, output_tokens, reasoning_tokens, estimated, cost
		FROM ledger WHERE key_id = $1`
	args := []any{key.ID, cmp.Or(q.Before, math.MaxInt64), q.After, max(q.Limit, 0)}
	if q.RequestID != "" {
		// As a subquery it is answered from the index. Otherwise SQLite walks the key's rows.
		query += " AND seq IN (SELECT seq FROM ledger WHERE key_id = $1 AND request_id = $5" + page + ")"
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
		}, query+page, args...)
	})
	return rows, err
}
