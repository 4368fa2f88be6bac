// Package store keeps what outlives a request.
//
// A [State] holds conversations: stored responses and the reasoning cache. It lives in memory by
// default. A [DB], on SQLite or PostgreSQL, holds a State that survives restarts and a [Ledger] of
// keys, balances and charges. Everything here is safe for concurrent use.
package store

import (
	"crypto/sha256"
	"errors"
	"iter"
	"slices"
	"time"

	"github.com/triglot-proxy/triglot/translate"
)

var (
	// ErrNotFound means that a thing never existed, is someone else's, was deleted or has expired.
	// Callers cannot tell which.
	ErrNotFound = errors.New("not found")
	// ErrTooLarge means that one turn is larger than the room for all of them, or that too many were asked for.
	ErrTooLarge = errors.New("too large to store")
)

// A Scope stands for one credential. Nothing stored under one scope can be seen from another.
type Scope [16]byte

// ScopeOf returns the scope of a fixed or passed-on key. An issued key has a scope of its own,
// which survives rotation.
func ScopeOf(credential []byte) Scope {
	sum := sha256.Sum256(credential)
	return Scope(sum[:])
}

// Limits bound a [State]. What was used longest ago makes room.
type Limits struct {
	ResponseBytes  int
	ReasoningBytes int
	LoadBytes      int           // of turns read from a database at once, or else [ErrTooLarge]; zero is no limit
	MaxAge         time.Duration // counted from the last use
}

// claimBytes is separate room for claims, so that a flood of turns cannot push them out.
func (l Limits) claimBytes() int { return l.ResponseBytes / 8 }

// A Holder is the upstream that stores a response, with that response's tokens. Continuing it makes
// them all input again. They are zero if they are not known.
type Holder struct {
	Upstream      string
	Input, Output int
}

// State holds conversations. Methods keep no id that they are given, so ids may be borrowed. What
// they return is shared and must not be modified. An error that is neither [ErrNotFound] nor
// [ErrTooLarge] means that the database is unavailable.
type State interface {
	// Put stores a turn. It keeps the turn's ids and Settings, and copies its other bytes.
	Put(scope Scope, turn translate.Turn) error
	// Get returns one turn. It may leave out the ItemIDs, and the other methods the Settings too.
	Get(scope Scope, id string) (translate.Turn, error)
	// Chain returns the turn and all that precede it, oldest first, and counts as a use of each.
	// If any is gone the result is ErrNotFound, never a shorter history. It may use room for the result.
	Chain(room []translate.Turn, scope Scope, id string) ([]translate.Turn, error)
	// WithItems returns the turns that hold the given items, each once. Unknown items are skipped.
	WithItems(scope Scope, itemIDs []string) ([]translate.Turn, error)
	// Delete makes a turn and its items unreachable by id. Turns that continue it keep their whole
	// history, so its content is erased when the last of them is deleted or expires.
	Delete(scope Scope, id string) error
	// Pin stands in for a continuation that is still being generated: until unpin is called, which must
	// happen once, deleting the turn does not erase it or its history.
	Pin(scope Scope, id string) (unpin func(), err error)

	// Claim records that an upstream stores these responses or items for the scope.
	Claim(scope Scope, holder Holder, ids ...string) error
	// Holder returns what the scope claimed of the id.
	Holder(scope Scope, id string) (Holder, error)

	// Remember caches reasoning state and takes ownership of its memory.
	Remember(scope Scope, key translate.ReasoningKey, state []byte)
	// Recall returns one entry for each key, nil for a miss.
	Recall(scope Scope, keys []translate.ReasoningKey) [][]byte
}

// claimsOnly keeps conversations in memory, and only claims, which hold none of their text, in a database.
type claimsOnly struct {
	State
	db State
}

func (c claimsOnly) Claim(scope Scope, holder Holder, ids ...string) error {
	return c.db.Claim(scope, holder, ids...)
}

func (c claimsOnly) Holder(scope Scope, id string) (Holder, error) { return c.db.Holder(scope, id) }

// Reasoning is one scope's view of a State. A pointer to it is a [translate.ReasoningCache].
type Reasoning struct {
	State State
	Scope Scope
}

// Recall implements [translate.ReasoningCache].
func (r *Reasoning) Recall(keys []translate.ReasoningKey) [][]byte {
	return r.State.Recall(r.Scope, keys)
}

// Remember implements [translate.ReasoningCache].
func (r *Reasoning) Remember(key translate.ReasoningKey, state []byte) {
	r.State.Remember(r.Scope, key, state)
}

// A storedTurn that is deleted serves only as the history of later turns.
type storedTurn struct {
	translate.Turn
	deleted bool
}

// itemOverhead is about what one slot of the item index costs.
const itemOverhead = 96

func turnSize(turn translate.Turn) int {
	size := len(turn.ID) + len(turn.PreviousID) + len(turn.Input) + len(turn.Response) + len(turn.Settings)
	for _, id := range turn.ItemIDs {
		size += len(id) + itemOverhead
	}
	return size
}

// collectChain takes a turn and those before it, newest first, and returns them oldest first if none is
// missing. The limit on their number ends the loop that an upstream could make by repeating an id.
func collectChain(room []translate.Turn, limit int, turns iter.Seq[translate.Turn]) ([]translate.Turn, error) {
	chain := room[:0]
	for turn := range turns {
		chain = append(chain, turn)
		if len(chain) > limit {
			break
		}
	}
	if len(chain) == 0 || chain[len(chain)-1].PreviousID != "" {
		clear(chain)
		return nil, ErrNotFound
	}
	slices.Reverse(chain)
	return chain, nil
}
