package store

import (
	"context"
	"time"
)

const (
	// expiryStep is how many rows one transaction deletes, so that requests' commits fit in between.
	expiryStep     = 500
	firstExpiry    = 10 * time.Second
	expiryInterval = 5 * time.Minute
	// deadHoldAge is how long a stopped process's hold is kept for the sake of its last_charge.
	deadHoldAge = 7 * day
	// deadPinAge is longer than any reply takes, so a pin of this age is a stopped process's.
	deadPinAge = 6 * time.Hour
)

// expire deletes what is too old or no longer fits. Replicas may do so at the same time.
func (db *DB) expire(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, maintenanceTimeout)
	defer cancel()
	defer db.state.scrubber.afterDelete()
	if err := db.state.flushUses(); err != nil {
		return err
	}
	limits := db.options.Limits
	rooms := map[string]int{
		turnsTable: limits.ResponseBytes, reasoningTable: limits.ReasoningBytes, claimsTable: limits.claimBytes(),
	}
	if db.options.NoPrompts {
		rooms[turnsTable], rooms[reasoningTable] = 0, 0
	}
	for table, room := range rooms {
		if err := db.trim(ctx, table, int64(room)); err != nil {
			return err
		}
	}
	if err := db.expireRows(ctx); err != nil {
		return err
	}
	return db.engine.write(ctx, func(s *session) {
		s.exec("DELETE FROM holds WHERE expires_at < (SELECT clock FROM heartbeat) - $1", deadHoldAge.Microseconds())
		eraseAbandoned(s)
	})
}

// eraseAbandoned erases the pins of processes that have stopped, and deleted turns that nothing
// continues any more.
func eraseAbandoned(s *session) {
	var found []scoped[string]
	var scope []byte
	var id string
	s.each(into(&scope, &id), func() { found = append(found, scoped[string]{Scope(scope), id}) },
		"SELECT scope, id FROM turns WHERE deleted = 1 AND (size > 0 OR used_at < $1) AND "+childless+" LIMIT $2",
		time.Now().Add(-deadPinAge).UnixMicro(), expiryStep)
	for _, turn := range found {
		erase(s, turn.scope, turn.id)
	}
}

// trim deletes a table's least recently used rows until the rest are young enough and fit in room.
// Among equals the later row goes first, so a conversation is cut from its end.
func (db *DB) trim(ctx context.Context, table string, room int64) error {
	var total int64
	err := db.engine.read(ctx, func(s *session) {
		s.one(into(&total), "SELECT CAST(coalesce(sum(size), 0) AS BIGINT) FROM "+table)
	})
	for count := expiryStep; count == expiryStep && err == nil && ctx.Err() == nil; {
		count = 0
		err = db.engine.write(ctx, func(s *session) {
			var doomed tuples
			var seq, usedAt, size int64
			oldest := db.state.oldest()
			s.each(into(&seq, &usedAt, &size), func() {
				if usedAt < oldest || total > room {
					doomed.row().ints(seq, usedAt)
					total -= size
					count++
				}
			}, "SELECT seq, used_at, size FROM "+table+" ORDER BY used_at, seq DESC LIMIT $1", expiryStep)
			// Matching used_at spares a row that has just been renewed.
			s.exec("DELETE FROM "+table+` WHERE (seq, used_at) IN
				(SELECT CAST(value->>0 AS BIGINT), CAST(value->>1 AS BIGINT) FROM {each}($1))`, doomed.String())
		})
	}
	return err
}

// expireRows deletes from the start of each key's rows, which needs no index by time.
func (db *DB) expireRows(ctx context.Context) error {
	cutoff := time.Now().Add(-db.options.UsageAge).UnixMicro()
	for _, id := range db.ledger.keys.Load().ids {
		for deleted := int64(expiryStep); deleted == expiryStep && ctx.Err() == nil; {
			err := db.engine.write(ctx, func(s *session) {
				deleted = s.exec(`DELETE FROM ledger WHERE key_id = $1 AND at < $2
					AND seq < (SELECT min(seq) FROM ledger WHERE key_id = $1) + $3`, id, cutoff, expiryStep)
			})
			if err != nil {
				return err
			}
		}
	}
	return nil
}
