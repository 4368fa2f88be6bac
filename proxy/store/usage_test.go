package store

import (
	"database/sql"
	"fmt"
	"math"
	"testing"
	"time"

	"github.com/triglot-proxy/triglot/internal/testdb"
	"github.com/triglot-proxy/triglot/proxy/config"
	"github.com/triglot-proxy/triglot/translate"
)

func TestKeySeesPagesOfItsOwnRows(t *testing.T) {
	eachLedger(t, func(t *testing.T, l *Ledger) {
		key, _ := issue(t, l, KeySpec{Name: "ann"})
		other, _ := issue(t, l, KeySpec{Name: "ben"})
		for i := range 5 {
			check(t, spend(l, key, Charge{RequestID: fmt.Sprint("r", i%2), Cost: 10}))
			check(t, spend(l, other, Charge{RequestID: "ben's", Cost: 1}))
		}
		for q, want := range map[RowQuery][]int64{
			{Limit: 2}:                             {5, 4},
			{Limit: 9, Before: 4}:                  {3, 2, 1},
			{Limit: 2, RequestID: "r0"}:            {5, 3},
			{Limit: 2, RequestID: "r0", Before: 3}: {1},
			{Limit: 2, After: 1}:                   {2, 3},
			{Limit: 1, After: 1, RequestID: "r0"}:  {3},
			{Limit: 9, RequestID: "r%"}:            nil,
			{Limit: 9, RequestID: "ben's"}:         nil,
		} {
			var got []int64
			for _, row := range rowsOf(t, l, key, q) {
				got = append(got, row.Seq)
			}
			equal(t, fmt.Sprintf("%+v", q), got, want)
		}
		statement, err := l.Statement(key, 3)
		check(t, err)
		days := statement.Days
		equal(t, "a day with nothing", days[0], Day{Start: days[2].Start.Add(-2 * day)})
		// Midnight may have passed.
		equal(t, "requests", days[1].Requests+days[2].Requests, 5)
		equal(t, "cost", days[1].Cost+days[2].Cost, 50)
	})
}

// fillLedger gives a key n rows dated at, with the request ids "request-1" and so on.
func fillLedger(tb testing.TB, raw *sql.DB, key *Key, n int, at time.Time) {
	testdb.Exec(tb, raw, `WITH RECURSIVE numbers (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM numbers WHERE n < $1)
		INSERT INTO ledger SELECT $2, n, $3, 'request-' || n, 'smart', 'completed', 100, 0, 0, 20, 0, 0, 0, 'claude', 0 FROM numbers`,
		n, key.ID, at.UnixMicro())
	testdb.Exec(tb, raw, "UPDATE api_keys SET requests = $1 WHERE id = $2", n, key.ID)
}

func TestRowsExpireButMoneyDoesNot(t *testing.T) {
	testdb.Each(t, func(t *testing.T, location string) {
		db, raw := open(t, location, roomy), testdb.Connect(t, location)
		key, _ := issue(t, db.Ledger(), KeySpec{Name: "ann", Balance: new(Money(100))})
		fillLedger(t, raw, key, 2*expiryStep+1, time.Now().Add(-2*day))
		check(t, spend(db.Ledger(), key, Charge{Cost: 7}))
		testdb.Exec(t, raw, "UPDATE ledger SET at = 0 WHERE cost = 7")
		check(t, spend(db.Ledger(), key, Charge{Cost: 2}))

		check(t, db.expire(t.Context()))
		equal(t, "rows left", len(rowsOf(t, db.Ledger(), key, RowQuery{Limit: 9})), 1)
		wantMoney(t, db.Ledger(), key, 91, 0)
		equal(t, "daily totals", testdb.Int(t, raw, "SELECT sum(cost) FROM spending"), 9)
	})
}

func TestCost(t *testing.T) {
	price := &config.Price{Input: 5e6, CachedInput: 0.5e6, CacheWrite: 6.25e6, CacheWrite1h: 10e6, Output: 25e6}
	dearest := &config.Price{Input: math.MaxInt64, CachedInput: math.MaxInt64, CacheWrite: math.MaxInt64, Output: math.MaxInt64}
	for _, c := range []struct {
		price *config.Price
		usage translate.Usage
		want  string
	}{
		{price, translate.Usage{Input: 1e6, Output: 1e6, Reasoning: 5e5}, "30.00"},
		{price, translate.Usage{Input: 1000, CacheRead: 600, CacheWrite: 300, Output: 1}, "0.0027"},
		{price, translate.Usage{Input: 3e5, CacheWrite: 3e5, CacheWrite1h: 1e5}, "2.25"},
		{price, translate.Usage{Input: 1, CacheRead: 2}, "0.000001"},
		{price, translate.Usage{Input: -5, CacheRead: -5, Output: -5}, "0.00"},
		{&config.Price{Input: 1}, translate.Usage{Input: 1}, "0.000000001"},
		{nil, translate.Usage{Input: 1}, "0.00"},
		{dearest, translate.Usage{Output: 1000}, unaffordable.String()},
		{dearest, translate.Usage{Input: math.MaxInt, CacheRead: math.MaxInt, CacheWrite: math.MaxInt, Output: math.MaxInt}, unaffordable.String()},
	} {
		equal(t, fmt.Sprintf("%+v at %+v", c.usage, c.price), Cost(c.price, c.usage).String(), c.want)
	}
}

func TestMoneyAsText(t *testing.T) {
	m, err := ParseMoney("10.000001")
	check(t, err)
	equal(t, "negated", (-m).String(), "-10.000001")
	for _, text := range []string{"", "-1", "1e3", "1,50", "1000000001", "99999999999999999999"} {
		if m, err := ParseMoney(text); err == nil {
			t.Errorf("%q was read as %v", text, m)
		}
	}
}

// BenchmarkUsagePage reads what the console shows: the balance, the chart, a page of rows and a search.
func BenchmarkUsagePage(b *testing.B) {
	for _, n := range []int{1_000, 1_000_000} {
		b.Run(fmt.Sprint(n, " rows"), func(b *testing.B) {
			eachDBBenchmark(b, func(b *testing.B, location string) {
				l := open(b, location, roomy).Ledger()
				key, _ := issue(b, l, KeySpec{Name: "ann", Balance: new(Unit)})
				fillLedger(b, testdb.Connect(b, location), key, n, time.Now())
				for b.Loop() {
					_, err := l.Statement(key, 30)
					check(b, err)
					equal(b, "a page", len(rowsOf(b, l, key, RowQuery{Limit: 50})), 50)
					equal(b, "a search", len(rowsOf(b, l, key, RowQuery{RequestID: "request-1", Limit: 50})), 1)
				}
			})
		})
	}
}
