package store

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"strings"
	"sync"
	"testing"

	"go.uber.org/zap"

	"github.com/triglot-proxy/triglot/internal/testdb"
)

// openIdle opens a database whose background tasks have been stopped.
func openIdle(t *testing.T, location string) *DB {
	db := open(t, location, roomy)
	db.stop()
	db.tasks.Wait()
	return db
}

// lossyEngine commits, and then reports a lost connection.
type lossyEngine struct {
	engine
	lose bool
}

func (e *lossyEngine) write(ctx context.Context, work func(*session)) error {
	if err := e.engine.write(ctx, work); err != nil || !e.lose {
		return err
	}
	return errors.New("connection reset")
}

func TestCommitWhoseAnswerIsLostChargesForWhatWasDelivered(t *testing.T) {
	for delivered, cost := range map[bool]Money{true: 7, false: 0} {
		testdb.Each(t, func(t *testing.T, location string) {
			lossy := &lossyEngine{engine: open(t, location, roomy).engine}
			l := newLedger(lossy, zap.NewNop())
			key, _ := issue(t, l, KeySpec{Name: "ann", Balance: new(Money(100))})
			var r Reservation
			check(t, l.Reserve(&r, key, 10))
			lossy.lose = true
			// The second call loses the answer to the refund, too.
			if l.Settle(&r, Charge{Outcome: Completed, Cost: 7}, delivered) == nil || l.Reserve(&Reservation{}, key, 50) == nil {
				t.Fatal("the lost answer was not reported")
			}
			lossy.lose = false
			check(t, spend(l, key, Charge{Cost: 1}))
			wantMoney(t, l, key, 99-cost, 0)
			rows := rowsOf(t, l, key, RowQuery{Limit: 9})
			equal(t, "rows", len(rows), 2)
			equal(t, "the charge", rows[1].Charge, Charge{Outcome: Failed, Cost: cost})
			equal(t, "daily totals", testdb.Int(t, testdb.Connect(t, location), "SELECT sum(cost) FROM spending"), int64(1+cost))
			equal(t, "totals by model",
				testdb.Int(t, testdb.Connect(t, location), "SELECT sum(cost) FROM model_spending"), int64(1+cost))
		})
	}
}

func TestReservationsOutliveAnOutageButNotACrash(t *testing.T) {
	testdb.Each(t, func(t *testing.T, location string) {
		holder, raw := openIdle(t, location).Ledger(), testdb.Connect(t, location)
		key, _ := issue(t, holder, KeySpec{Name: "ann", Balance: new(Money(100))})
		check(t, holder.Reserve(&Reservation{}, key, 100))
		pass := func(microseconds int64) {
			testdb.Exec(t, raw, "UPDATE heartbeat SET at = at - $1, clock = clock - $1", microseconds)
			testdb.Exec(t, raw, "UPDATE holds SET expires_at = expires_at - $1", microseconds)
		}

		pass(100 * leaseTime.Microseconds())
		other := openIdle(t, location).Ledger()
		for _, when := range []string{"before", "after"} {
			equal(t, "reserving "+when+" the first beat", other.Reserve(&Reservation{}, key, 1), error(&QuotaError{Needed: 1, Held: 100}))
			check(t, other.renew())
		}

		for range leaseTime / leaseRenewal {
			pass(leaseRenewal.Microseconds())
			check(t, other.renew())
		}
		check(t, other.Reserve(&Reservation{}, key, 100))
	})
}

func TestFullDiskFailsReadinessUntilThereIsRoom(t *testing.T) {
	db := openIdle(t, testdb.SQLite(t))
	l := db.Ledger()
	key, _ := issue(t, l, KeySpec{Name: "ann"})
	limitPages := func(n int) {
		check(t, db.engine.write(t.Context(), func(s *session) { s.exec(fmt.Sprint("PRAGMA max_page_count = ", n)) }))
	}
	limitPages(1) // which SQLite raises to the present size
	for spend(l, key, Charge{RequestID: strings.Repeat("r", 400)}) == nil {
		equal(t, "ready while writes work", l.Reachable(), true)
	}
	check(t, l.refreshKeys())
	if l.probe() == nil || l.Reachable() {
		t.Error("ready with a full disk")
	}
	limitPages(1 << 20)
	check(t, l.probe())
	equal(t, "ready with room", l.Reachable(), true)
}

func TestReadOnlyPostgresFailsReadinessUntilItIsWritable(t *testing.T) {
	location := testdb.PostgresDatabase(t, "UTF8")
	parsed, err := url.Parse(location)
	check(t, err)
	name, admin := parsed.Path[1:], testdb.Connect(t, testdb.Postgres(t))
	l := open(t, location, roomy).Ledger()
	key, _ := issue(t, l, KeySpec{Name: "ann"})

	// A connection keeps the setting that it began with, as one to a former primary does.
	testdb.Exec(t, admin, "ALTER DATABASE "+name+" SET default_transaction_read_only = on")
	testdb.Exec(t, admin, "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = $1", name)
	eventually(t, "writes are refused as read-only", func() bool {
		return strings.Contains(fmt.Sprint(spend(l, key, Charge{})), "25006")
	})
	eventually(t, "reads work", func() bool { return l.refreshKeys() == nil })
	equal(t, "ready while read-only", l.Reachable(), false)

	testdb.Exec(t, admin, "ALTER DATABASE "+name+" RESET default_transaction_read_only")
	eventually(t, "it is ready again, with no request to show it", l.Reachable)
}

func TestAnyTextIsChargedOnAnyEncoding(t *testing.T) {
	for encoding, options := range map[string]string{"SQL_ASCII": "", "EUC_JP": "", "LATIN1": "client_encoding=UTF8"} {
		t.Run(encoding, func(t *testing.T) {
			location, err := url.Parse(testdb.PostgresDatabase(t, encoding))
			check(t, err)
			location.RawQuery = strings.Trim(location.RawQuery+"&"+options, "&")
			l := open(t, location.String(), roomy).Ledger()
			key, _ := issue(t, l, KeySpec{Name: "ann", Balance: new(Money(100))})
			texts := []string{"plain", "a\u2029b", "🙂", "\xff\x00\x01", `"\u0000\`, "<&>\x7f", strings.Repeat("語", 400)}
			var requests sync.WaitGroup
			for _, text := range texts {
				requests.Go(func() { wantError(t, text, spend(l, key, Charge{RequestID: text, Model: text, Cost: 1}), nil) })
			}
			requests.Wait()
			wantMoney(t, l, key, Money(100-len(texts)), 0)
			equal(t, "ready", l.Reachable(), true)
		})
	}
}

func TestRefusedRowFailsNoOneElse(t *testing.T) {
	testdb.Each(t, func(t *testing.T, location string) {
		l := openIdle(t, location).Ledger()
		key, _ := issue(t, l, KeySpec{Name: "ann", Balance: new(Money(100))})
		testdb.Exec(t, testdb.Connect(t, location), "CREATE UNIQUE INDEX refuses ON ledger (request_id)")
		check(t, spend(l, key, Charge{RequestID: "taken", Cost: 1}))
		var before, bad, after, next Reservation
		for id, r := range map[string]*Reservation{"before": &before, "taken": &bad, "after": &after} {
			check(t, l.Reserve(r, key, 10))
			r.charge = Charge{RequestID: id, Cost: 2}
		}
		next.keyID, next.want = key.ID, 30
		batch := []*job{
			{settling: &before}, {settling: &bad}, {settling: &after}, {reserving: &next},
			{work: func(s *session) { s.exec("INSERT INTO key_changes VALUES (NULL)") }},
		}
		check(t, l.committer.run(batch))
		var failed []bool
		for _, j := range batch {
			failed = append(failed, j.err != nil)
		}
		equal(t, "jobs that failed", failed, []bool{false, true, false, false, true})
		check(t, spend(l, key, Charge{RequestID: "later", Cost: 5}))
		wantMoney(t, l, key, 90, 30)
		equal(t, "ready", l.Reachable(), true)
	})
}

func TestPgBouncerInTransactionMode(t *testing.T) {
	for name, create := range map[string]func(testing.TB) string{
		"a schema":   testdb.Postgres,
		"a database": func(tb testing.TB) string { return testdb.PostgresDatabase(tb, "UTF8") },
	} {
		t.Run(name, func(t *testing.T) {
			location := testdb.Pooled(t, create(t))
			replicas := []*DB{open(t, location, roomy), open(t, location, roomy)}
			key, _ := issue(t, replicas[0].Ledger(), KeySpec{Name: "ann", Balance: new(Money(100))})
			var requests sync.WaitGroup
			for i := range 40 {
				requests.Go(func() {
					id := fmt.Sprint(i)
					wantError(t, "charging", spend(replicas[i%2].Ledger(), key, Charge{Cost: 1}), nil)
					wantError(t, "storing", replicas[i%2].State().Put(alice, turn(id, "")), nil)
					_, err := replicas[1-i%2].State().Chain(nil, alice, id)
					wantError(t, "loading", err, nil)
				})
			}
			requests.Wait()
			check(t, replicas[0].expire(t.Context()))
			wantMoney(t, replicas[1].Ledger(), key, 60, 0)

			pool, _, _ := strings.Cut(location, "?")
			neighbour := testdb.Connect(t, pool+"?default_query_exec_mode=exec")
			equal(t, "settings and statements left for another client", testdb.Int(t, neighbour, `SELECT
				(SELECT count(*) FROM pg_prepared_statements) + (SELECT count(*) FROM pg_settings
				WHERE source = 'session' AND name IN ('search_path', 'idle_in_transaction_session_timeout'))`), 0)
		})
	}
}
