package store

import (
	"errors"
	"fmt"
	"time"
)

const topUpsInStatement = 20

// A TopUp is money that the operator gave a key. A correction has a negative Amount.
type TopUp struct {
	Time   time.Time
	Amount Money
}

// TopUp adds to a key's balance and returns the new one. A key that had none is limited from then on.
// A negative amount corrects earlier top-ups, so it can be no more than their sum.
func (l *Ledger) TopUp(name string, amount Money) (balance Money, err error) {
	err = l.changeNamed(name, func(s *session, id int64) { balance = topUp(s, id, amount) })
	return balance, err
}

func topUp(s *session, id int64, amount Money) (balance Money) {
	if amount < 0 {
		var limited bool
		var given Money
		s.one(into(&limited, &given), `SELECT balance IS NOT NULL,
			(SELECT CAST(coalesce(sum(amount), 0) AS BIGINT) FROM topups WHERE key_id = id)
			FROM api_keys WHERE id = $1`, id)
		if !limited {
			s.fail(errors.New("the key has no balance, so there is no top-up to correct"))
		}
		if amount < -given {
			s.fail(fmt.Errorf("the key's top-ups come to %v, and no more can be taken back", given))
		}
	}
	if amount > MaxBalance {
		s.fail(errTooRich)
	}
	return credit(s, id, amount)
}

// setBalance records the difference, so that top-ups less charges still equal the balance. Nil is no limit.
func setBalance(s *session, old *Account, balance *Money) {
	switch {
	case balance == nil && old.Limited:
		credit(s, old.ID, -old.Balance)
		s.exec("UPDATE api_keys SET balance = NULL WHERE id = $1", old.ID)
	case balance != nil && (*balance != old.Balance || !old.Limited):
		credit(s, old.ID, *balance-old.Balance)
	}
}

func credit(s *session, id int64, amount Money) (balance Money) {
	s.one(into(&balance), "UPDATE api_keys SET balance = coalesce(balance, 0) + $1 WHERE id = $2 RETURNING balance",
		int64(amount), id)
	if max(balance, -balance) > MaxBalance {
		s.fail(errTooRich)
	}
	if amount != 0 {
		// No two of a key's top-ups have the same time, so they have an order.
		s.exec(`INSERT INTO topups (key_id, at, amount)
			SELECT $1, CASE WHEN max(at) >= {now} THEN max(at) + 1 ELSE {now} END, $2 FROM topups WHERE key_id = $1`,
			id, int64(amount))
	}
	return balance
}

func readTopUps(s *session, id int64) (topUps []TopUp) {
	var at int64
	var amount Money
	s.each(into(&at, &amount), func() { topUps = append(topUps, TopUp{time.UnixMicro(at).UTC(), amount}) },
		"SELECT at, amount FROM topups WHERE key_id = $1 ORDER BY at DESC LIMIT $2", id, topUpsInStatement)
	return topUps
}
