package store

import (
	"errors"
	"reflect"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/triglot-proxy/triglot/internal/testdb"
)

var roomy = Options{Limits: Limits{ResponseBytes: 1 << 28, ReasoningBytes: 1 << 28, MaxAge: day}, UsageAge: day}

func open(tb testing.TB, location string, o Options) *DB {
	tb.Helper()
	db, err := Open(location, o)
	check(tb, err)
	tb.Cleanup(func() { check(tb, db.Close()) })
	return db
}

// eachLedger also covers SQLite in memory, which reads and writes through one connection.
func eachLedger(t *testing.T, test func(*testing.T, *Ledger)) {
	t.Run("in memory", func(t *testing.T) { test(t, open(t, InMemory, roomy).Ledger()) })
	testdb.Each(t, func(t *testing.T, location string) { test(t, open(t, location, roomy).Ledger()) })
}

func issue(tb testing.TB, l *Ledger, spec KeySpec) (*Key, string) {
	tb.Helper()
	secret, err := l.AddKey(spec)
	check(tb, err)
	key, err := l.Identify([]byte(secret))
	check(tb, err)
	return key, secret
}

func account(tb testing.TB, l *Ledger, key *Key) Account {
	tb.Helper()
	a, err := l.Account(key)
	check(tb, err)
	return a
}

func rowsOf(tb testing.TB, l *Ledger, key *Key, q RowQuery) []Row {
	tb.Helper()
	rows, err := l.Rows(key, q)
	check(tb, err)
	return rows
}

// spend reserves and settles one request.
func spend(l *Ledger, key *Key, charge Charge) error {
	var r Reservation
	if err := l.Reserve(&r, key, charge.Cost); err != nil {
		return err
	}
	return l.Settle(&r, charge, true)
}

func check(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}

func wantError(tb testing.TB, what string, got, want error) {
	tb.Helper()
	if !errors.Is(got, want) {
		tb.Errorf("%s: got the error %v, want %v", what, got, want)
	}
}

func equal[T any](tb testing.TB, what string, got, want T) {
	tb.Helper()
	if !reflect.DeepEqual(got, want) {
		tb.Errorf("%s: got %+v, want %+v", what, got, want)
	}
}

func eventually(tb testing.TB, what string, holds func() bool) {
	tb.Helper()
	for deadline := time.Now().Add(30 * time.Second); !holds(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			tb.Fatalf("gave up waiting until %s", what)
		}
	}
}

// concurrently shares a benchmark's iterations among 32 callers.
func concurrently(b *testing.B, do func() error) {
	var started atomic.Int64
	var callers sync.WaitGroup
	b.ResetTimer()
	for range 32 {
		callers.Go(func() {
			for started.Add(1) <= int64(b.N) {
				wantError(b, "a call", do(), nil)
			}
		})
	}
	callers.Wait()
}
