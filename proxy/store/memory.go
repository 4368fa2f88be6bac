package store

import (
	"bytes"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/triglot-proxy/triglot/translate"
)

type scoped[ID comparable] struct {
	scope Scope
	id    ID
}

type memoryTurn struct {
	translate.Turn          // whose Input is only what follows the pieces
	pieces         []*piece // the start of a long input
	parent         *turnEntry
	children       int32 // the stored turns that continue this one, and its pins
	deleted        bool
}

type turnEntry = entry[scoped[string], memoryTurn]

// whole returns the turn with all of its input.
func (t *memoryTurn) whole() translate.Turn {
	turn := t.Turn
	if t.pieces != nil {
		turn.Input = join(t.pieces, t.Input)
	}
	return turn
}

type memory struct {
	pieces pieceTable

	mu        sync.Mutex
	start     time.Time
	turns     *cache[scoped[string], memoryTurn]
	items     map[scoped[string]]*turnEntry // nil until an item is asked for, as most clients never do
	claims    *cache[scoped[string], Holder]
	reasoning *cache[scoped[translate.ReasoningKey], []byte]
}

// NewMemory returns a State that lives in this process. It starts no goroutine.
func NewMemory(limits Limits) State {
	m := &memory{
		pieces:    pieceTable{byHash: map[uint64]*piece{}},
		start:     time.Now(),
		claims:    newCache[scoped[string], Holder](limits.claimBytes(), limits.MaxAge, nil),
		reasoning: newCache[scoped[translate.ReasoningKey], []byte](limits.ReasoningBytes, limits.MaxAge, nil),
	}
	m.turns = newCache(limits.ResponseBytes, limits.MaxAge, m.unlink)
	return m
}

// lock also drops what has expired, so that no method has to check an age.
func (m *memory) lock() {
	m.mu.Lock()
	now := time.Since(m.start)
	m.turns.advance(now)
	m.claims.advance(now)
	m.reasoning.advance(now)
}

func (m *memory) Put(scope Scope, turn translate.Turn) error {
	size, kept := turnSize(turn), memoryTurn{Turn: turn}
	if turn.PreviousID != "" { // it repeats nothing, and is likely to be continued too
		size += kept.Prepare()
	}
	if !m.turns.fits(size) {
		return ErrTooLarge
	}
	if turn.PreviousID == "" {
		kept.pieces, turn.Input = m.pieces.share(turn.Input)
	}
	text := bytes.Join([][]byte{turn.Input, turn.Response}, nil)
	kept.Input, kept.Response = slices.Clip(text[:len(turn.Input)]), text[len(turn.Input):]

	m.lock()
	defer m.mu.Unlock()
	stored := m.turns.put(scoped[string]{scope, turn.ID}, kept, size)
	if m.items != nil {
		m.index(stored)
	}
	if parent := m.parent(stored); parent != nil {
		parent.value.children++
	}
	return nil
}

func (m *memory) index(e *turnEntry) {
	for _, id := range e.value.ItemIDs {
		m.items[scoped[string]{e.key.scope, id}] = e
	}
}

// parent returns the turn that e continues, or nil. It is looked up only once, unless it has gone since.
func (m *memory) parent(e *turnEntry) *turnEntry {
	turn := &e.value
	if turn.PreviousID != "" && !turn.parent.cached() {
		turn.parent = m.turns.find(scoped[string]{e.key.scope, turn.PreviousID})
	}
	return turn.parent
}

// unlink removes the references to and from a turn that is leaving the cache.
func (m *memory) unlink(e *turnEntry) {
	if m.items != nil {
		for _, id := range e.value.ItemIDs {
			// A later turn may have been sent the same item.
			if item := (scoped[string]{e.key.scope, id}); m.items[item] == e {
				delete(m.items, item)
			}
		}
	}
	if parent := m.parent(e); parent != nil {
		parent.value.children--
	}
	m.pieces.release(e.value.pieces)
}

// visible returns the turn unless it is deleted, or else nil.
func (m *memory) visible(scope Scope, id string) *turnEntry {
	if e := m.turns.find(scoped[string]{scope, id}); e != nil && !e.value.deleted {
		return e
	}
	return nil
}

func (m *memory) Get(scope Scope, id string) (translate.Turn, error) {
	m.lock()
	defer m.mu.Unlock()
	if e := m.visible(scope, id); e != nil {
		return e.value.whole(), nil
	}
	return translate.Turn{}, ErrNotFound
}

// Chain renews the oldest turn last, so a conversation is evicted from its end and what remains
// of it can still be continued.
func (m *memory) Chain(room []translate.Turn, scope Scope, id string) ([]translate.Turn, error) {
	m.lock()
	defer m.mu.Unlock()
	return collectChain(room, m.turns.byUse.Len(), func(yield func(translate.Turn) bool) {
		for e := m.visible(scope, id); e != nil && yield(e.value.whole()); e = m.parent(e) {
			m.turns.renew(e)
		}
	})
}

func (m *memory) WithItems(scope Scope, itemIDs []string) ([]translate.Turn, error) {
	m.lock()
	defer m.mu.Unlock()
	if m.items == nil {
		m.items = map[scoped[string]]*turnEntry{}
		for place := m.turns.byUse.Back(); place != nil; place = place.Prev() {
			m.index(place.Value.(*turnEntry))
		}
	}
	var turns []translate.Turn
	seen := map[*turnEntry]bool{}
	for _, id := range itemIDs {
		if e := m.items[scoped[string]{scope, id}]; e != nil && !e.value.deleted && !seen[e] {
			seen[e] = true
			m.turns.renew(e)
			turns = append(turns, e.value.whole())
		}
	}
	return turns, nil
}

func (m *memory) Delete(scope Scope, id string) error {
	m.lock()
	defer m.mu.Unlock()
	e := m.visible(scope, id)
	if e == nil {
		return ErrNotFound
	}
	e.value.deleted = true
	m.erase(e)
	return nil
}

func (m *memory) Pin(scope Scope, id string) (unpin func(), err error) {
	m.lock()
	defer m.mu.Unlock()
	e := m.visible(scope, id)
	if e == nil {
		return nil, ErrNotFound
	}
	e.value.children++
	return func() {
		m.lock()
		defer m.mu.Unlock()
		e.value.children--
		m.erase(e)
	}, nil
}

// erase removes a deleted turn unless another continues it, and then likewise those before it.
func (m *memory) erase(e *turnEntry) {
	for e.cached() && e.value.deleted && e.value.children <= 0 {
		parent := m.parent(e)
		m.turns.remove(e)
		e = parent
	}
}

func (m *memory) Claim(scope Scope, holder Holder, ids ...string) error {
	m.lock()
	defer m.mu.Unlock()
	for _, id := range ids {
		m.claims.put(scoped[string]{scope, strings.Clone(id)}, holder, len(id))
	}
	return nil
}

func (m *memory) Holder(scope Scope, id string) (Holder, error) {
	m.lock()
	defer m.mu.Unlock()
	if e := m.claims.use(scoped[string]{scope, id}); e != nil {
		return e.value, nil
	}
	return Holder{}, ErrNotFound
}

func (m *memory) Remember(scope Scope, key translate.ReasoningKey, state []byte) {
	m.lock()
	defer m.mu.Unlock()
	m.reasoning.put(scoped[translate.ReasoningKey]{scope, key}, state, cap(state))
}

func (m *memory) Recall(scope Scope, keys []translate.ReasoningKey) [][]byte {
	states := make([][]byte, len(keys))
	m.lock()
	defer m.mu.Unlock()
	for i, key := range keys {
		if e := m.reasoning.use(scoped[translate.ReasoningKey]{scope, key}); e != nil {
			states[i] = e.value
		}
	}
	return states
}
