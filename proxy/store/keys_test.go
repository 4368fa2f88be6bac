package store

import (
	"strings"
	"testing"

	"github.com/triglot-proxy/triglot/internal/testdb"
)

func TestRotationKeepsEverythingButTheSecret(t *testing.T) {
	eachLedger(t, func(t *testing.T, l *Ledger) {
		key, old := issue(t, l, KeySpec{Name: "Ann", Balance: new(Unit), Models: []string{"smart", `a"b`}, Rate: 60})
		secret, err := l.Rotate(" ann ")
		check(t, err)
		_, err = l.Identify([]byte(old))
		wantError(t, "the old secret", err, ErrNotFound)
		_, err = l.RotateOwn(key, "")
		wantError(t, "rotating by the old secret", err, ErrNotFound)

		rotated, err := l.Identify([]byte(secret))
		check(t, err)
		secret, err = l.RotateOwn(rotated, "")
		check(t, err)
		rotated, err = l.Identify([]byte(secret))
		check(t, err)
		want := *key
		want.hash = rotated.hash
		equal(t, "the key, scope included", *rotated, want)
		equal(t, "models allowed", []bool{key.Allows("SMART"), key.Allows(`a"b`), key.Allows("fast")}, []bool{true, true, false})
		equal(t, "the balance", account(t, l, rotated).Balance, Unit)
	})
}

func TestRevokedKeyIsGoneButItsRequestIsCharged(t *testing.T) {
	eachLedger(t, func(t *testing.T, l *Ledger) {
		equal(t, "issued, at first", l.Issued(), false)
		key, secret := issue(t, l, KeySpec{Name: "ann", Balance: new(Unit)})
		var r Reservation
		check(t, l.Reserve(&r, key, 10))
		check(t, l.Revoke("ann"))
		equal(t, "issued, with no key left", l.Issued(), true)
		_, err := l.Identify([]byte(secret))
		wantError(t, "identifying", err, ErrNotFound)
		wantError(t, "reserving", l.Reserve(&Reservation{}, key, 1), ErrNotFound)
		wantError(t, "revoking again", l.Revoke("ann"), ErrNotFound)
		check(t, l.Settle(&r, Charge{Cost: 4}, true))

		successor, _ := issue(t, l, KeySpec{Name: "ann"})
		if successor.Scope == key.Scope || len(rowsOf(t, l, successor, RowQuery{Limit: 9})) > 0 {
			t.Error("a new key inherits from the revoked key of the same name")
		}
		accounts, err := l.Accounts()
		check(t, err)
		equal(t, "revoked", []bool{accounts[0].Revoked, accounts[1].Revoked}, []bool{true, false})
		equal(t, "the revoked key's balance", accounts[0].Balance, Unit-4)
	})
}

func TestBadKeysAndTopUpsChangeNothing(t *testing.T) {
	eachLedger(t, func(t *testing.T, l *Ledger) {
		key, _ := issue(t, l, KeySpec{Name: "ann", Balance: new(MaxBalance - 1)})
		for _, spec := range []KeySpec{
			{Name: "ANN"}, {Name: " "}, {Name: "a\nb"}, {Name: "\xff"}, {Name: strings.Repeat("n", 65)},
			{Name: "b", Rate: -1}, {Name: "b", Balance: new(Money(-1))}, {Name: "b", Balance: new(MaxBalance + 1)},
		} {
			if _, err := l.AddKey(spec); err == nil {
				t.Errorf("%+v was issued", spec)
			}
		}
		for _, amount := range []Money{2, -MaxBalance, 1<<63 - 1, -1 << 63} {
			if _, err := l.TopUp("ann", amount); err == nil {
				t.Errorf("a top-up of %v was taken", amount)
			}
		}
		accounts, err := l.Accounts()
		check(t, err)
		equal(t, "accounts", accounts, []Account{{Key: *key, Balance: MaxBalance - 1}})
	})
}

func TestKeyChangesReachAnotherProcess(t *testing.T) {
	testdb.Each(t, func(t *testing.T, location string) {
		proxy, command := open(t, location, roomy).Ledger(), open(t, location, roomy).Ledger()
		_, secret := issue(t, command, KeySpec{Name: "ann"})
		key, err := proxy.Identify([]byte(secret))
		check(t, err) // at once, without waiting for a poll

		balance, err := command.TopUp("ann", 5)
		check(t, err)
		equal(t, "the balance", balance, 5)
		equal(t, "a limit that the poll has yet to see", proxy.Reserve(&Reservation{}, key, 6), error(&QuotaError{Needed: 6, Left: 5}))

		check(t, command.Revoke("ann"))
		eventually(t, "the key is refused", func() bool {
			_, err := proxy.Identify([]byte(secret))
			return err != nil
		})
	})
}
