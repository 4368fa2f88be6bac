package store

import (
	"maps"
	"slices"
	"sync"
	"time"
)

const (
	// useInterval is how soon other replicas learn of a use.
	useInterval = time.Minute
	// maxUses bounds how many of a table's rows wait to be written.
	maxUses = 50_000
)

// A useLog gathers the times at which one table's rows are used. Writing each use at once would
// rewrite all of a long conversation on every turn.
type useLog struct {
	table string
	// maxLag is the most that a row's used_at may be behind, so that a row in use does not expire.
	maxLag time.Duration

	mu    sync.Mutex
	times map[int64]int64 // by seq
}

// A rowUse names a row that was read, with the last use that it records.
type rowUse struct{ seq, usedAt int64 }

func newUseLog(table string, maxAge time.Duration) *useLog {
	return &useLog{table: table, maxLag: maxAge / 64, times: map[int64]int64{}}
}

// add notes a use of the rows, and reports whether the log must be written now.
func (u *useLog) add(rows []rowUse) (urgent bool) {
	now := time.Now().UnixMicro()
	u.mu.Lock()
	defer u.mu.Unlock()
	for _, row := range rows {
		u.times[row.seq] = now
		urgent = urgent || now-row.usedAt > u.maxLag.Microseconds()
	}
	return urgent || len(u.times) > maxUses
}

// flush writes the log. What it cannot write is kept for the next time, if there is room.
func (u *useLog) flush(write func(func(*session)) error) error {
	u.mu.Lock()
	times := u.times
	u.times = map[int64]int64{}
	u.mu.Unlock()

	// In order, so that two replicas do not lock each other's rows.
	for step := range slices.Chunk(slices.Sorted(maps.Keys(times)), expiryStep) {
		var rows tuples
		for _, seq := range step {
			rows.row().ints(seq, times[seq])
		}
		err := write(func(s *session) {
			s.exec("UPDATE "+u.table+` SET used_at = CAST(value->>1 AS BIGINT) FROM {each}($1)
				WHERE seq = CAST(value->>0 AS BIGINT) AND used_at < CAST(value->>1 AS BIGINT)`, rows.String())
		})
		if err != nil {
			u.restore(times)
			return err
		}
	}
	return nil
}

func (u *useLog) restore(times map[int64]int64) {
	u.mu.Lock()
	defer u.mu.Unlock()
	if len(times) <= maxUses {
		maps.Copy(times, u.times)
		u.times = times
	}
}
