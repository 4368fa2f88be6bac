package store

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"database/sql"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"
)

const (
	secretPrefix = "sk-triglot-"
	maxName      = 64
	maxRate      = 1_000_000
)

var secretShape = regexp.MustCompile(`^` + secretPrefix + `[A-Z2-7]{26}$`)

// ErrBadSecret refuses a secret that a key's holder chose.
var ErrBadSecret = errors.New("a new secret is " + secretPrefix + " and 26 random characters of base32")

// A KeySpec describes a key to issue, or what one is to become.
type KeySpec struct {
	Name    string    // unique among keys in force, whatever its case
	Balance *Money    // nil spends without limit
	Models  []string  // published ids; empty allows all
	Rate    int       // requests a minute; 0 is no limit
	Monthly *Money    // the allowance for each UTC month; nil is no limit
	Expires time.Time // zero is never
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
	for _, amount := range []*Money{spec.Balance, spec.Monthly} {
		if amount != nil && *amount > MaxBalance {
			return errTooRich
		}
	}
	return nil
}

func foldName(name string) string { return cleanText(strings.ToLower(strings.TrimSpace(name))) }

// newSecret returns 130 random bits. So many cannot be guessed, so a fast hash will do.
func newSecret() string { return secretPrefix + rand.Text() }

func hashOf(secret string) []byte {
	hash := sha256.Sum256([]byte(secret))
	return hash[:]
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
	secret := newSecret()
	scope := ScopeOf([]byte(rand.Text()))
	err := l.changeKeys(func(s *session) {
		var id int64
		if !s.one(into(&id), `INSERT INTO api_keys (name, active_name, hash, scope, models, rate, created_at)
			VALUES ($1, $2, $3, $4, '[]', 0, {now}) ON CONFLICT (active_name) DO NOTHING RETURNING id`,
			strings.TrimSpace(spec.Name), foldName(spec.Name), hashOf(secret), scope[:]) {
			s.fail(fmt.Errorf("there is already a key named %q", spec.Name))
		}
		writeLimits(s, id, &spec)
		if spec.Balance != nil {
			topUp(s, id, *spec.Balance)
		}
	})
	if err != nil {
		return "", err
	}
	return secret, nil
}

func writeLimits(s *session, id int64, spec *KeySpec) {
	expires := sql.NullInt64{Int64: spec.Expires.UnixMicro(), Valid: !spec.Expires.IsZero()}
	// What was used of one rate says nothing of another.
	s.exec(`UPDATE api_keys SET models = $1, rate_at = CASE WHEN rate = $2 THEN rate_at ELSE 0 END, rate = $2,
		monthly = $3, expires_at = $4 WHERE id = $5`,
		encodeList(spec.Models), spec.Rate, (*int64)(spec.Monthly), expires, id)
}

// SetKey lets edit change a key's limits and balance, but not its name. It returns the key as it is then.
func (l *Ledger) SetKey(name string, edit func(*KeySpec)) (Account, error) {
	var old Account
	err := l.changeNamed(name, func(s *session, id int64) {
		old = readAccount(s, id)
		spec := KeySpec{Name: old.Name, Models: old.Models, Rate: old.Rate, Monthly: old.Monthly, Expires: old.Expires}
		if old.Limited {
			spec.Balance = new(old.Balance)
		}
		edit(&spec)
		s.fail(spec.validate())
		writeLimits(s, id, &spec)
		setBalance(s, &old, spec.Balance)
	})
	if err != nil {
		return Account{}, err
	}
	return l.Account(&old.Key)
}

// changeNamed changes the key in force that has this name, while no request can be charged to it.
func (l *Ledger) changeNamed(name string, change func(s *session, id int64)) error {
	return l.changeKeys(func(s *session) {
		var id int64
		if !s.one(into(&id), "SELECT id FROM api_keys WHERE active_name = $1 {lock}", foldName(name)) {
			s.fail(fmt.Errorf("key %q: %w", name, ErrNotFound))
		}
		change(s, id)
	})
}

// Revoke ends a key for good and frees its name. Its rows and its balance stay on record.
func (l *Ledger) Revoke(name string) error {
	return l.changeNamed(name, func(s *session, id int64) {
		s.exec("UPDATE api_keys SET active_name = NULL, hash = NULL WHERE id = $1", id)
	})
}

// Rotate replaces a key's secret. The key keeps its balance, its rows and its stored responses.
func (l *Ledger) Rotate(name string) (string, error) {
	secret := newSecret()
	err := l.changeNamed(name, func(s *session, id int64) {
		s.exec("UPDATE api_keys SET hash = $1 WHERE id = $2", hashOf(secret), id)
	})
	if err != nil {
		return "", err
	}
	return secret, nil
}

// RotateOwn is Rotate for the key's holder, who can choose the secret so as to have it even if the answer
// is lost; "" makes one. It is ErrNotFound if the secret by which the key was identified has just been
// replaced or revoked, so a leaked secret cannot take the key back.
func (l *Ledger) RotateOwn(key *Key, secret string) (string, error) {
	if secret == "" {
		secret = newSecret()
	}
	if !secretShape.MatchString(secret) {
		return "", ErrBadSecret
	}
	err := l.changeKeys(func(s *session) {
		if s.exec("UPDATE api_keys SET hash = $1 WHERE hash = $2", hashOf(secret), key.hash[:]) == 0 {
			s.fail(ErrNotFound)
		}
	})
	if refusedValue(err) {
		return "", ErrBadSecret
	}
	if err != nil {
		return "", err
	}
	return secret, nil
}
