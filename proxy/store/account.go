package store

import (
	"context"
	"database/sql"
	"time"
)

// An Account is a key with its money.
type Account struct {
	Key
	// Balance is top-ups less charges, or zero unless the key is Limited. It is below zero if a request
	// used more than its estimate, or a top-up that had been spent was taken back.
	Balance    Money
	Reserved   Money // what open requests hold
	Requests   int64 // ledger rows ever written
	Spent      Money // ever
	MonthSpent Money // in this UTC month
}

// A Statement is an account with its recent past, all as of one moment.
type Statement struct {
	Account
	Days   []Day   // oldest first, ending with today
	TopUps []TopUp // the latest, newest first
}

// readAccounts leaves out what the keys have spent.
func readAccounts(s *session, clause string, args ...any) (accounts []Account) {
	var a Account
	var hash, scope []byte
	var models string
	var created int64
	var balance, expires sql.NullInt64
	columns := into(&a.ID, &a.Name, &hash, &scope, &models, &a.Rate, &a.Monthly, &expires, &created, &balance,
		&a.Requests, &a.Reserved)
	// The leases' clock is taken to be running, or a crashed proxy's holds would show until it is back.
	s.each(columns, func() {
		copy(a.hash[:], hash)
		copy(a.Scope[:], scope)
		a.Revoked, a.Models, a.Created = hash == nil, decodeList(models), time.UnixMicro(created).UTC()
		a.Limited, a.Balance = balance.Valid, Money(balance.Int64)
		if expires.Valid {
			a.Expires = time.UnixMicro(expires.Int64).UTC()
		}
		accounts = append(accounts, a)
		a = Account{}
	}, `SELECT id, name, hash, scope, models, rate, monthly, expires_at, created_at, balance, requests,
		(SELECT CAST(coalesce(sum(amount), 0) AS BIGINT) FROM holds
			WHERE key_id = id AND holds.expires_at > (SELECT clock + {now} - at FROM heartbeat))
		FROM api_keys `+clause, args...)
	return accounts
}

func readAccount(s *session, id int64) Account {
	accounts := readAccounts(s, "WHERE id = $1", id)
	if len(accounts) == 0 {
		s.fail(ErrNotFound)
		return Account{}
	}
	addSpending(s, accounts)
	return accounts[0]
}

// addSpending fills in what the accounts, which are in the order of their ids, have spent.
func addSpending(s *session, accounts []Account) {
	if len(accounts) == 0 {
		return
	}
	type sums struct{ ever, month Money }
	byKey := map[int64]sums{}
	var id int64
	var spent sums
	s.each(into(&id, &spent.ever, &spent.month), func() { byKey[id] = spent },
		`SELECT key_id, CAST(sum(cost) AS BIGINT), CAST(sum(CASE WHEN day >= $1 THEN cost ELSE 0 END) AS BIGINT)
		FROM spending WHERE key_id BETWEEN $2 AND $3 GROUP BY key_id`,
		dayNumber(MonthOf(time.Now())), accounts[0].ID, accounts[len(accounts)-1].ID)
	for i, a := range accounts {
		accounts[i].Spent, accounts[i].MonthSpent = byKey[a.ID].ever, byKey[a.ID].month
	}
}

// Accounts returns every key ever issued, oldest first.
func (l *Ledger) Accounts() (accounts []Account, err error) {
	ctx, cancel := context.WithTimeout(context.Background(), maintenanceTimeout)
	defer cancel()
	err = l.engine.snapshot(ctx, func(s *session) {
		accounts = readAccounts(s, "ORDER BY id")
		addSpending(s, accounts)
	})
	return accounts, err
}

// Account returns the key's money as it stands now.
func (l *Ledger) Account(key *Key) (account Account, err error) {
	err = l.engine.snapshot(context.Background(), func(s *session) { account = readAccount(s, key.ID) })
	return account, err
}

// Statement returns the key's account, with its spending on each of the last days.
func (l *Ledger) Statement(key *Key, days int) (statement Statement, err error) {
	err = l.engine.snapshot(context.Background(), func(s *session) {
		statement = Statement{readAccount(s, key.ID), readDays(s, key.ID, days), readTopUps(s, key.ID)}
	})
	return statement, err
}
