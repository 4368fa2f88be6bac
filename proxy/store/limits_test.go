package store

import (
	"errors"
	"math"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/triglot-proxy/triglot/internal/testdb"
	"github.com/triglot-proxy/triglot/translate"
)

func set(t *testing.T, l *Ledger, edit func(*KeySpec)) Account {
	t.Helper()
	a, err := l.SetKey("ann", edit)
	check(t, err)
	return a
}

// spentByModel sums the last two days, by the key's name and the model.
func spentByModel(t *testing.T, l *Ledger) map[string]Totals {
	t.Helper()
	spending, err := l.SpendingByModel("", 2)
	check(t, err)
	sums := map[string]Totals{}
	for _, m := range spending {
		name := m.KeyName + " " + m.Model
		sums[name] = sums[name].Plus(m.Totals)
	}
	return sums
}

func TestAllowanceCountsThisMonthAlone(t *testing.T) {
	eachLedger(t, func(t *testing.T, l *Ledger) {
		key, _ := issue(t, l, KeySpec{Name: "ann"})
		month := MonthOf(time.Now())
		check(t, l.Backfill(key, []Row{
			{Time: month.Add(-time.Microsecond), Charge: Charge{Cost: 500}}, {Time: month, Charge: Charge{Cost: 30}},
		}))
		a := set(t, l, func(spec *KeySpec) { spec.Monthly = new(Money(100)) })
		equal(t, "spent", []Money{a.Spent, a.MonthSpent}, []Money{530, 30})

		var first Reservation
		check(t, l.Reserve(&first, &a.Key, 50))
		renews := month.AddDate(0, 1, 0)
		equal(t, "raising it", l.Reserve(&first, &a.Key, 71), error(&QuotaError{71, 70, 0, renews}))
		equal(t, "another", l.Reserve(&Reservation{}, &a.Key, 21), error(&QuotaError{21, 20, 50, renews}))
		check(t, l.Settle(&first, Charge{Cost: 10}, true))

		_, err := l.TopUp("ann", 5)
		check(t, err)
		equal(t, "with a smaller balance", spend(l, &a.Key, Charge{Cost: 6}), error(&QuotaError{Needed: 6, Left: 5}))
		_, err = l.TopUp("ann", 1000)
		check(t, err)
		equal(t, "with a larger one", spend(l, &a.Key, Charge{Cost: 61}), error(&QuotaError{61, 60, 0, renews}))
	})
}

func TestReplicasShareAnAllowance(t *testing.T) {
	testdb.Each(t, func(t *testing.T, location string) {
		replicas := []*Ledger{open(t, location, roomy).Ledger(), open(t, location, roomy).Ledger()}
		key, _ := issue(t, replicas[0], KeySpec{Name: "ann", Monthly: new(Money(305))})
		var served atomic.Int64
		var clients sync.WaitGroup
		for i := range 12 {
			clients.Go(func() {
				err := spend(replicas[i%2], key, Charge{Cost: 10})
				for ; err == nil; err = spend(replicas[i%2], key, Charge{Cost: 10}) {
					served.Add(1)
				}
				equal(t, "refused for money", errors.As(err, new(*QuotaError)), true)
			})
		}
		clients.Wait()
		equal(t, "requests served", served.Load(), 30)
		equal(t, "spent", account(t, replicas[1], key).MonthSpent, 300)
	})
}

func TestExpiryEndsNewRequestsOnEveryReplica(t *testing.T) {
	testdb.Each(t, func(t *testing.T, location string) {
		proxy, command := open(t, location, roomy).Ledger(), open(t, location, roomy).Ledger()
		key, secret := issue(t, proxy, KeySpec{Name: "ann", Balance: new(Unit), Expires: time.Now().Add(time.Hour)})
		var running Reservation
		check(t, proxy.Reserve(&running, key, 10))

		end := time.Now().UTC().Truncate(time.Second)
		set(t, command, func(spec *KeySpec) { spec.Expires = end })
		equal(t, "before the next poll", proxy.Reserve(&Reservation{}, key, 1), error(&ExpiredError{end}))
		check(t, proxy.Reserve(&running, key, 20))
		check(t, proxy.Settle(&running, Charge{Cost: 4}, true))
		eventually(t, "the key is refused", func() bool {
			_, err := proxy.Identify([]byte(secret))
			return errors.As(err, new(*ExpiredError))
		})

		a := set(t, command, func(spec *KeySpec) { spec.Expires = time.Time{} })
		equal(t, "the balance", a.Balance, Unit-4)
		_, err := proxy.Identify([]byte(secret))
		check(t, err)
	})
}

func TestCorrectionsAreOnRecord(t *testing.T) {
	eachLedger(t, func(t *testing.T, l *Ledger) {
		key, _ := issue(t, l, KeySpec{Name: "ann", Balance: new(Money(100))})
		check(t, spend(l, key, Charge{Cost: 30}))
		balance, err := l.TopUp("ann", -90)
		check(t, err)
		equal(t, "after taking back what was spent", balance, -20)
		if _, err := l.TopUp("ann", -11); err == nil {
			t.Error("more was taken back than had been given")
		}
		equal(t, "after another change", set(t, l, func(spec *KeySpec) { spec.Rate = 5 }).Balance, -20)
		equal(t, "once set", set(t, l, func(spec *KeySpec) { spec.Balance = new(Money(7)) }).Balance, 7)
		equal(t, "limited", set(t, l, func(spec *KeySpec) { spec.Balance = nil }).Limited, false)

		statement, err := l.Statement(key, 1)
		check(t, err)
		var amounts []Money
		for _, topUp := range statement.TopUps {
			amounts = append(amounts, topUp.Amount)
		}
		equal(t, "top-ups", amounts, []Money{-7, 27, -90, 100})
	})
}

func TestStatementAddsUpWhileRequestsAreCharged(t *testing.T) {
	eachLedger(t, func(t *testing.T, l *Ledger) {
		key, _ := issue(t, l, KeySpec{Name: "ann", Balance: new(Money(100))})
		var client sync.WaitGroup
		defer client.Wait()
		client.Go(func() {
			for range 100 {
				wantError(t, "spending", spend(l, key, Charge{Cost: 1}), nil)
			}
		})
		for left := Money(100); left > 0 && !t.Failed(); {
			statement, err := l.Statement(key, 2)
			check(t, err)
			left = statement.Balance
			equal(t, "the balance and the days", left+statement.Days[0].Cost+statement.Days[1].Cost, 100)
		}
	})
}

func TestSpendingByModelOutlivesTheRows(t *testing.T) {
	testdb.Each(t, func(t *testing.T, location string) {
		l := open(t, location, roomy).Ledger()
		ann, _ := issue(t, l, KeySpec{Name: "ann"})
		ben, _ := issue(t, l, KeySpec{Name: "ben"})
		usage := translate.Usage{Input: 9, CacheRead: 4, Output: 2}
		for range 2 {
			check(t, spend(l, ann, Charge{Model: "smart", Usage: usage, Cost: 5}))
			check(t, spend(l, ben, Charge{Model: "smart", Usage: translate.Usage{Input: math.MaxInt, Output: -1}}))
		}
		check(t, spend(l, ann, Charge{Model: "fast", Cost: 1}))
		testdb.Exec(t, testdb.Connect(t, location), "DELETE FROM ledger")
		equal(t, "spending", spentByModel(t, l), map[string]Totals{
			"ann smart": {2, 10, 18, 8, 4}, "ann fast": {1, 1, 0, 0, 0}, "ben smart": {2, 0, 2 * math.MaxInt32, 0, 0},
		})
	})
}

func TestHolderCanChooseTheNextSecret(t *testing.T) {
	eachLedger(t, func(t *testing.T, l *Ledger) {
		key, _ := issue(t, l, KeySpec{Name: "ann"})
		_, taken := issue(t, l, KeySpec{Name: "ben"})
		for _, secret := range []string{"password", secretPrefix + "SHORT", strings.ToLower(taken), taken} {
			_, err := l.RotateOwn(key, secret)
			wantError(t, secret, err, ErrBadSecret)
		}
		chosen := newSecret()
		_, err := l.RotateOwn(key, chosen)
		check(t, err)
		rotated, err := l.Identify([]byte(chosen))
		check(t, err)
		equal(t, "its key", rotated.ID, key.ID)
	})
}
