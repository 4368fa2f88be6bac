package store

import (
	"bytes"
	"context"
	"crypto/sha256"
	"slices"
	"strings"
	"time"
)

// keyPoll is how often a running proxy looks for changes to keys.
const keyPoll = 250 * time.Millisecond

// A Key is an issued key, as of the last poll. It is never modified.
type Key struct {
	ID      int64
	Name    string
	Scope   Scope
	Models  []string  // published ids; empty allows all
	Rate    int       // requests a minute; 0 is no limit
	Limited bool      // it has a balance
	Monthly *Money    // the allowance for each UTC month; nil is no limit
	Expires time.Time // zero is never
	Revoked bool
	Created time.Time

	hash [sha256.Size]byte
}

// Capped reports whether there is a limit to what the key can spend.
func (k *Key) Capped() bool { return k.Limited || k.Monthly != nil }

// Expired reports whether the key's time is up.
func (k *Key) Expired() bool { return !k.Expires.IsZero() && !time.Now().Before(k.Expires) }

// An ExpiredError refuses a key whose time is up.
type ExpiredError struct{ At time.Time }

func (e *ExpiredError) Error() string { return "the key expired at " + e.At.Format(time.RFC3339) }

// Allows reports whether the key's list of models admits the name.
func (k *Key) Allows(model string) bool {
	isModel := func(listed string) bool { return strings.EqualFold(listed, model) }
	return len(k.Models) == 0 || slices.ContainsFunc(k.Models, isModel)
}

// A keyring is a copy of the keys, so that a request is identified without a query.
type keyring struct {
	changes int64
	ids     []int64 // of every key ever issued
	active  map[[sha256.Size]byte]*Key
}

// Issued reports whether a key has ever been issued, even if all have been revoked since.
func (l *Ledger) Issued() bool { return len(l.keys.Load().ids) > 0 }

// LooksIssued reports whether a secret begins as those of issued keys do.
func LooksIssued(secret []byte) bool { return bytes.HasPrefix(secret, []byte(secretPrefix)) }

// Identify returns the key with this secret, ErrNotFound or an *ExpiredError. A key works from the
// moment it is issued or extended: a secret that would be refused is looked up in the database.
func (l *Ledger) Identify(secret []byte) (*Key, error) {
	if !LooksIssued(secret) {
		return nil, ErrNotFound
	}
	// Looking up by hash gives away nothing of a secret through timing.
	hash := sha256.Sum256(secret)
	if key := l.keys.Load().active[hash]; key != nil && !key.Expired() {
		return key, nil
	}
	if err := l.refreshKeys(); err != nil {
		return nil, err
	}
	key := l.keys.Load().active[hash]
	switch {
	case key == nil:
		return nil, ErrNotFound
	case key.Expired():
		return nil, &ExpiredError{At: key.Expires}
	}
	return key, nil
}

// refreshKeys shares one query among concurrent callers, so wrong keys cannot flood the database.
func (l *Ledger) refreshKeys() error { return l.refresh.do(struct{}{}) }

func (l *Ledger) loadKeys([]struct{}) error {
	err := l.engine.read(context.Background(), func(s *session) {
		var changes int64
		s.one(into(&changes), "SELECT n FROM key_changes")
		if old := l.keys.Load(); old != nil && old.changes == changes {
			return
		}
		ring := &keyring{changes: changes, active: map[[sha256.Size]byte]*Key{}}
		for _, account := range readAccounts(s, "ORDER BY id") {
			ring.ids = append(ring.ids, account.ID)
			if !account.Revoked {
				ring.active[account.hash] = &account.Key
			}
		}
		if s.err == nil {
			l.keys.Store(ring)
		}
	})
	l.health.readsFail.Store(err != nil)
	return err
}
