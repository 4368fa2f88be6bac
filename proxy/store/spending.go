package store

import (
	"context"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/triglot-proxy/triglot/translate"
)

const day = 24 * time.Hour

// dayNumber counts UTC days from 1970, as the tables do.
func dayNumber(t time.Time) int64 { return t.UnixMicro() / day.Microseconds() }

func dayStart(number int64) time.Time { return time.UnixMicro(number * day.Microseconds()).UTC() }

// MonthOf returns the start of the time's UTC month, which is when an allowance is renewed.
func MonthOf(t time.Time) time.Time {
	year, month, _ := t.UTC().Date()
	return time.Date(year, month, 1, 0, 0, 0, 0, time.UTC)
}

// A Day is a key's spending on one day, by UTC.
type Day struct {
	Start    time.Time
	Requests int64
	Cost     Money
}

func readDays(s *session, id int64, days int) []Day {
	today := dayNumber(time.Now())
	first := today - int64(days) + 1
	spending := make([]Day, days)
	for i := range spending {
		spending[i].Start = dayStart(first + int64(i))
	}
	var n, requests int64
	var cost Money
	s.each(into(&n, &requests, &cost), func() {
		spending[n-first].Requests, spending[n-first].Cost = requests, cost
	}, "SELECT day, requests, cost FROM spending WHERE key_id = $1 AND day BETWEEN $2 AND $3", id, first, today)
	return spending
}

// Totals are the sums of some charges.
type Totals struct {
	Requests                 int64
	Cost                     Money
	Input, CacheRead, Output int64 // tokens; Input includes CacheRead
}

func totalsOf(u translate.Usage, cost Money) Totals {
	// No true count is as large as the bound, which keeps a false one from overflowing a sum.
	bounded := func(tokens int) int64 { return int64(min(max(tokens, 0), math.MaxInt32)) }
	return Totals{1, cost, bounded(u.Input), bounded(u.CacheRead), bounded(u.Output)}
}

// Plus returns the sums of both.
func (t Totals) Plus(u Totals) Totals {
	return Totals{
		t.Requests + u.Requests, t.Cost + u.Cost, t.Input + u.Input, t.CacheRead + u.CacheRead, t.Output + u.Output,
	}
}

// ModelSpending is what one key used of one model on one UTC day.
type ModelSpending struct {
	Day     time.Time
	KeyID   int64 // which tells apart the keys that have had the same name
	KeyName string
	Model   string // "" for what only the day's total records
	Totals
}

// The second part is whatever the days' totals have beyond the models': see the table model_spending.
const selectModelSpending = `SELECT day, key_id, name, model, used.requests, cost, input_tokens, cache_read_tokens,
		output_tokens
	FROM (
		SELECT * FROM model_spending WHERE day >= $1
		UNION ALL
		SELECT day, key_id, '', CAST(sum(requests) AS BIGINT), CAST(sum(cost) AS BIGINT), 0, 0, 0 FROM (
			SELECT day, key_id, requests, cost FROM spending WHERE day >= $1
			UNION ALL
			SELECT day, key_id, -requests, -cost FROM model_spending WHERE day >= $1
		) AS parts GROUP BY day, key_id HAVING sum(requests) > 0
	) AS used JOIN api_keys ON api_keys.id = key_id
	ORDER BY day, name, key_id, model`

// SpendingByModel covers the last days, oldest first. With a name, it covers only the keys that have or had it.
func (l *Ledger) SpendingByModel(name string, days int) (spending []ModelSpending, err error) {
	ctx, cancel := context.WithTimeout(context.Background(), maintenanceTimeout)
	defer cancel()
	wanted := func(keyName string) bool { return name == "" || foldName(keyName) == foldName(name) }
	err = l.engine.read(ctx, func(s *session) {
		if name != "" && !slices.ContainsFunc(readAccounts(s, ""), func(a Account) bool { return wanted(a.Name) }) {
			s.fail(fmt.Errorf("key %q: %w", name, ErrNotFound))
		}
		var m ModelSpending
		var n int64
		s.each(into(&n, &m.KeyID, &m.KeyName, &m.Model, &m.Requests, &m.Cost, &m.Input, &m.CacheRead, &m.Output),
			func() {
				if wanted(m.KeyName) {
					m.Day = dayStart(n)
					spending = append(spending, m)
				}
			}, selectModelSpending, dayNumber(time.Now())-int64(days)+1)
	})
	return spending, err
}
