package store

import (
	"testing"
	"time"
)

func TestBackfillChargesOnPastDays(t *testing.T) {
	eachLedger(t, func(t *testing.T, l *Ledger) {
		key, _ := issue(t, l, KeySpec{Name: "a", Balance: new(10 * Unit)})
		then := time.Now().UTC().Truncate(time.Second).Add(-3 * day)
		check(t, l.Backfill(key, []Row{
			{Time: then, Charge: Charge{RequestID: "first", Cost: Unit}},
			{Time: then, Charge: Charge{RequestID: "second", Cost: 2 * Unit}},
		}))
		check(t, spend(l, key, Charge{RequestID: "live", Cost: 4 * Unit}))

		equal(t, "balance", account(t, l, key).Balance, 3*Unit)
		rows := rowsOf(t, l, key, RowQuery{Limit: 10})
		equal(t, "rows", len(rows), 3)
		equal(t, "oldest row", rows[2], Row{1, then, Charge{RequestID: "first", Cost: Unit}})
		statement, err := l.Statement(key, 7)
		check(t, err)
		costs := map[time.Time]Money{}
		for _, d := range statement.Days {
			costs[d.Start] = d.Cost
		}
		equal(t, "that day's spending", costs[then.Truncate(day)], 3*Unit)
	})
}
