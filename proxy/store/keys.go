package store

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"
)

const (
	secretPrefix = "sk-triglot-"
	maxName      = 64
	maxRate      = 1_000_000
)

// A KeySpec describes a key to issue.
type KeySpec struct {
	Name    string   // unique among keys in force, whatever its case
	Balance *Money   // nil spends without limit
	Models  []string // published ids; empty allows all
	Rate    int      // requests a minute; 0 is no limit
}

func (spec KeySpec) validate() error {
	name := strings.TrimSpace(spec.Name)
	unprintable := func(r rune) bool { return !unicode.IsPrint(r) || r == utf8.RuneError }
	if name == "" || utf8.RuneCountInString(name) > maxName || strings.ContainsFunc(name, unprintable) {
		return fmt.Errorf("a key's name is 1 to %d printable characters", maxName)
	}
	if spec.Rate < 0 || spec.Rate > maxRate {
		return fmt.Errorf("a rate is 1 to %d requests a minute", maxRate)
	}
	return nil
}

func foldName(name string) string { return cleanText(strings.ToLower(strings.TrimSpace(name))) }

// newSecret returns 130 random bits and their hash. So many cannot be guessed, so a fast hash will do.
func newSecret() (string, []byte) {
	secret := secretPrefix + rand.Text()
	hash := sha256.Sum256([]byte(secret))
	return secret, hash[:]
}

// changeKeys runs one change at a time across all processes, and makes it known to them.
func (l *Ledger) changeKeys(work func(*session)) error {
	err := l.engine.write(context.Background(), func(s *session) {
		s.exec("UPDATE key_changes SET n = n + 1")
		work(s)
	})
	if err == nil {
		_ = l.refreshKeys() // the change is made, and the next poll will see it
	}
	return err
}

// AddKey issues a key and returns its secret, which is not stored.
func (l *Ledger) AddKey(spec KeySpec) (string, error) {
	if err := spec.validate(); err != nil {
		return "", err
	}
	secret, hash := newSecret()
	scope := ScopeOf([]byte(rand.Text()))
	err := l.changeKeys(func(s *session) {
		var id int64
		if !s.one(into(&id), `INSERT INTO api_keys (name, active_name, hash, scope, models, rate, created_at)
			VALUES ($1, $2, $3, $4, $5, $6, {now}) ON CONFLICT (active_name) DO NOTHING RETURNING id`,
			strings.TrimSpace(spec.Name), foldName(spec.Name), hash, scope[:], encodeList(spec.Models), spec.Rate) {
			s.fail(fmt.Errorf("there is already a key named %q", spec.Name))
		}
		if spec.Balance != nil {
			credit(s, id, *spec.Balance)
		}
	})
	if err != nil {
		return "", err
	}
	return secret, nil
}

func credit(s *session, id int64, amount Money) (balance Money) {
	if amount < 0 {
		s.fail(errors.New("a top-up cannot be negative"))
	}
	s.one(into(&balance), "UPDATE api_keys SET balance = coalesce(balance, 0) + $1 WHERE id = $2 RETURNING balance",
		int64(min(amount, unaffordable)), id)
	if max(amount, balance) > MaxBalance {
		s.fail(errTooRich)
	}
	s.exec("INSERT INTO topups (key_id, at, amount) VALUES ($1, {now}, $2)", id, int64(amount))
	return balance
}

// changeNamed changes the key in force that has this name.
func (l *Ledger) changeNamed(name string, change func(s *session, id int64)) error {
	return l.changeKeys(func(s *session) {
		var id int64
		if !s.one(into(&id), "SELECT id FROM api_keys WHERE active_name = $1", foldName(name)) {
			s.fail(fmt.Errorf("key %q: %w", name, ErrNotFound))
		}
		change(s, id)
	})
}

// TopUp adds to a key's balance and returns the new one. A key that had none is limited from then on.
func (l *Ledger) TopUp(name string, amount Money) (balance Money, err error) {
	err = l.changeNamed(name, func(s *session, id int64) { balance = credit(s, id, amount) })
	return balance, err
}

// Revoke ends a key for good and frees its name. Its rows and its balance stay on record.
func (l *Ledger) Revoke(name string) error {
	return l.changeNamed(name, func(s *session, id int64) {
		s.exec("UPDATE api_keys SET active_name = NULL, hash = NULL WHERE id = $1", id)
	})
}

// Rotate replaces a key's secret. The key keeps its balance, its rows and its stored responses.
func (l *Ledger) Rotate(name string) (string, error) {
	secret, hash := newSecret()
	err := l.changeNamed(name, func(s *session, id int64) {
		s.exec("UPDATE api_keys SET hash = $1 WHERE id = $2", hash, id)
	})
	if err != nil {
		return "", err
	}
	return secret, nil
}

// RotateOwn is Rotate for the key's holder. It is ErrNotFound if the secret by which the key was
// identified has just been replaced or revoked, so a leaked secret cannot take the key back.
func (l *Ledger) RotateOwn(key *Key) (string, error) {
	secret, hash := newSecret()
	err := l.changeKeys(func(s *session) {
		if s.exec("UPDATE api_keys SET hash = $1 WHERE hash = $2", hash, key.hash[:]) == 0 {
			s.fail(ErrNotFound)
		}
	})
	if err != nil {
		return "", err
	}
	return secret, nil
}
