package store

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/triglot-proxy/triglot/internal/testdb"
	"github.com/triglot-proxy/triglot/translate"
)

func wantMoney(t *testing.T, l *Ledger, key *Key, balance, reserved Money) {
	t.Helper()
	a := account(t, l, key)
	equal(t, "balance and reserved", [2]Money{a.Balance, a.Reserved}, [2]Money{balance, reserved})
}

func TestReserveThenSettle(t *testing.T) {
	eachLedger(t, func(t *testing.T, l *Ledger) {
		key, _ := issue(t, l, KeySpec{Name: "ann", Balance: new(Money(100))})
		var first, second Reservation
		check(t, l.Reserve(&first, key, 40))
		check(t, l.Reserve(&first, key, 30))
		check(t, l.Reserve(&first, key, 60))
		equal(t, "raising it too far", l.Reserve(&first, key, 101), error(&QuotaError{Needed: 101, Left: 100}))
		equal(t, "another request", l.Reserve(&second, key, 41), error(&QuotaError{Needed: 41, Left: 40, Held: 60}))
		wantMoney(t, l, key, 100, 60)

		usage := translate.Usage{Input: 9, CacheRead: 2, CacheWrite: 3, CacheWrite1h: 1, Output: 5, Reasoning: 4, Estimated: true}
		charge := Charge{RequestID: `r"1`, Model: "smärt", Upstream: "claude", Outcome: Cancelled, Usage: usage, Cost: 25}
		for _, r := range []*Reservation{&first, &first, &second} {
			check(t, l.Settle(r, charge, true))
		}
		wantMoney(t, l, key, 75, 0)
		rows := rowsOf(t, l, key, RowQuery{Limit: 9})
		if len(rows) != 1 || rows[0].Charge != charge || time.Since(rows[0].Time).Abs() > time.Hour {
			t.Errorf("got the rows %+v, want one of %+v", rows, charge)
		}
	})
}

func TestUsageBeyondTheEstimateIsOwed(t *testing.T) {
	eachLedger(t, func(t *testing.T, l *Ledger) {
		key, _ := issue(t, l, KeySpec{Name: "ann", Balance: new(Money(100))})
		open := make([]Reservation, 20)
		for i := range open {
			check(t, l.Reserve(&open[i], key, 5))
		}
		check(t, l.Settle(&open[0], Charge{Cost: 130}, true))
		wantMoney(t, l, key, -30, 95)
		equal(t, "in debt", l.Reserve(&Reservation{}, key, 1), error(&QuotaError{Needed: 1, Left: -125, Held: 95}))
		for i := range open {
			check(t, l.Settle(&open[i], Charge{Cost: unaffordable}, true))
		}
		wantMoney(t, l, key, -MaxBalance, 0)
	})
}

func TestKeyWithoutBalanceIsRecordedButNotLimited(t *testing.T) {
	eachLedger(t, func(t *testing.T, l *Ledger) {
		key, _ := issue(t, l, KeySpec{Name: "ann"})
		check(t, spend(l, key, Charge{RequestID: "nul\x00 \xff", Model: strings.Repeat("é", 9000), Cost: 1000 * Unit}))
		wantMoney(t, l, key, 0, 0)
		equal(t, "the cost", rowsOf(t, l, key, RowQuery{RequestID: "nul\x00 \xff", Limit: 1})[0].Cost, 1000*Unit)
	})
}

func TestReplicasNeverReserveMoreThanTheBalance(t *testing.T) {
	testdb.Each(t, func(t *testing.T, location string) {
		replicas := []*Ledger{open(t, location, roomy).Ledger(), open(t, location, roomy).Ledger()}
		keys := make([]*Key, 2) // taken in either order, to show that replicas do not deadlock
		for i := range keys {
			keys[i], _ = issue(t, replicas[0], KeySpec{Name: fmt.Sprint(i), Balance: new(Money(175))})
		}
		reservations := make([]Reservation, 400)
		all := func(do func(l *Ledger, key *Key, r *Reservation)) {
			var requests sync.WaitGroup
			for i := range reservations {
				requests.Go(func() {
					time.Sleep(rand.N(20 * time.Millisecond))
					do(replicas[i%2], keys[i/2%2], &reservations[i])
				})
			}
			requests.Wait()
		}
		all(func(l *Ledger, key *Key, r *Reservation) {
			if err := l.Reserve(r, key, 10); err != nil && !errors.As(err, new(*QuotaError)) {
				t.Error(err)
			}
		})
		for _, key := range keys {
			wantMoney(t, replicas[1], key, 175, 170)
		}
		all(func(l *Ledger, _ *Key, r *Reservation) {
			wantError(t, "settling", l.Settle(r, Charge{RequestID: "repeated", Cost: 3}, true), nil)
		})
		for _, key := range keys {
			wantMoney(t, replicas[1], key, 175-17*3, 0)
			equal(t, "rows", len(rowsOf(t, replicas[1], key, RowQuery{RequestID: "repeated", Limit: 99})), 17)
		}
	})
}

func TestOnlyACrashedReplicaLosesItsReservations(t *testing.T) {
	testdb.Each(t, func(t *testing.T, location string) {
		healthy, crashed := open(t, location, roomy).Ledger(), open(t, location, roomy)
		key, _ := issue(t, healthy, KeySpec{Name: "ann", Balance: new(Money(100))})
		check(t, healthy.Reserve(&Reservation{}, key, 30))
		check(t, crashed.Ledger().Reserve(&Reservation{}, key, 60))
		crashed.stop()
		crashed.tasks.Wait()

		testdb.Exec(t, testdb.Connect(t, location), "UPDATE holds SET expires_at = expires_at - $1", leaseTime.Microseconds())
		eventually(t, "the healthy replica renews its lease", func() bool { return account(t, healthy, key).Reserved == 30 })
		other := open(t, location, roomy).Ledger()
		equal(t, "reserving", other.Reserve(&Reservation{}, key, 71), error(&QuotaError{Needed: 71, Left: 70, Held: 30}))
	})
}

func TestChargesWaitOutAnOutage(t *testing.T) {
	testdb.Each(t, func(t *testing.T, location string) {
		l := open(t, location, roomy).Ledger()
		key, _ := issue(t, l, KeySpec{Name: "ann", Balance: new(Money(100))})
		var streamed, withheld, refused Reservation
		check(t, l.Reserve(&streamed, key, 10))
		check(t, l.Reserve(&withheld, key, 10))

		mend := testdb.Break(t, testdb.Connect(t, location), "spending")
		for i, err := range []error{
			l.Settle(&streamed, Charge{Outcome: Completed, Cost: 7}, true),
			l.Settle(&withheld, Charge{Outcome: Completed, Cost: 5}, false),
			l.Reserve(&refused, key, 10),
		} {
			if err == nil {
				t.Errorf("call %d succeeded during the outage", i)
			}
		}
		mend()
		check(t, l.renew())
		wantMoney(t, l, key, 93, 0)
		rows := rowsOf(t, l, key, RowQuery{Limit: 9})
		equal(t, "charges", []Charge{rows[0].Charge, rows[1].Charge}, []Charge{{Outcome: Failed}, {Outcome: Failed, Cost: 7}})
	})
}

func TestRateHoldsAcrossReplicas(t *testing.T) {
	testdb.Each(t, func(t *testing.T, location string) {
		one, two := open(t, location, roomy).Ledger(), open(t, location, roomy).Ledger()
		key, _ := issue(t, one, KeySpec{Name: "ann", Balance: new(Money(100)), Rate: 2})
		var retried, refused Reservation
		check(t, one.Reserve(&retried, key, 1))
		check(t, one.Reserve(&retried, key, 2))
		_, err := two.Admit(key)
		check(t, err)
		wantError(t, "the third request", one.Reserve(&refused, key, 1), ErrRateLimited)
		wantMoney(t, one, key, 100, 2)
	})
}

func TestRateRefillsEvenly(t *testing.T) {
	const s = time.Second
	var fullAt int64
	for i, step := range []struct {
		at   time.Duration
		want RateStatus
	}{
		{100 * s, RateStatus{3, 2, 20 * s, 0}},
		{100 * s, RateStatus{3, 1, 40 * s, 0}},
		{100 * s, RateStatus{3, 0, 60 * s, 0}},
		{105 * s, RateStatus{3, 0, 55 * s, 15 * s}},
		{120 * s, RateStatus{3, 0, 60 * s, 0}},
		{900 * s, RateStatus{3, 2, 20 * s, 0}},
		{1 * s, RateStatus{3, 0, 60 * s, 20 * s}}, // the clock was set back
	} {
		var got RateStatus
		got, fullAt = admit(3, fullAt, step.at.Microseconds())
		equal(t, fmt.Sprint("step ", i), got, step.want)
	}
}

func TestCallersShareARunThatBeginsAfterThem(t *testing.T) {
	entered, release := make(chan int), make(chan struct{})
	b := batcher[int]{run: func(items []int) error {
		entered <- len(items)
		<-release
		return nil
	}}
	var callers sync.WaitGroup
	callers.Go(func() { _ = b.do(0) })
	equal(t, "the first batch", <-entered, 1)
	for i := range 31 {
		callers.Go(func() { _ = b.do(i) })
	}
	eventually(t, "all are waiting", func() bool {
		b.mu.Lock()
		defer b.mu.Unlock()
		return b.open != nil && len(b.open.items) == 31
	})
	close(release)
	equal(t, "the second batch", <-entered, 31)
	callers.Wait()
}

// BenchmarkReserveAndSettle runs 32 requests at a time.
func BenchmarkReserveAndSettle(b *testing.B) {
	eachDBBenchmark(b, func(b *testing.B, location string) {
		l := open(b, location, roomy).Ledger()
		key, _ := issue(b, l, KeySpec{Name: "ann", Balance: new(MaxBalance)})
		concurrently(b, func() error {
			return spend(l, key, Charge{RequestID: fmt.Sprintf("%012x", rand.Int64N(1<<48)), Model: "smart", Outcome: Completed, Cost: 1000})
		})
	})
}
