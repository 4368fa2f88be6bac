package store

import (
	"bytes"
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
	id, previousID  string
	itemIDs         []string
	input, settings shared
	response        []byte
	output          []byte // in response, once the turn has been part of a chain
	children        int    // the stored turns that continue this one, and its pins
	deleted         bool
}

func newMemoryTurn(turn translate.Turn) memoryTurn {
	var input shared
	if turn.PreviousID == "" {
		input = share(turn.Input)
	} else { // a turn that continues another repeats nothing
		input.rest = bytes.Clone(turn.Input)
	}
	return memoryTurn{
		id: turn.ID, previousID: turn.PreviousID, itemIDs: turn.ItemIDs,
		input: input, settings: share(turn.Settings), response: bytes.Clone(turn.Response),
	}
}

func (t *memoryTurn) history() translate.Turn {
	return translate.Turn{
		ID: t.id, PreviousID: t.previousID, ItemIDs: t.itemIDs, Input: t.input.bytes(), Response: t.response,
	}
}

type memory struct {
	mu        sync.Mutex
	start     time.Time
	turns     *cache[scoped[string], memoryTurn]
	items     map[scoped[string]]*memoryTurn // nil until an item is asked for, as most clients never do
	claims    *cache[scoped[string], Holder]
	reasoning *cache[scoped[translate.ReasoningKey], []byte]
}

// NewMemory returns a State that lives in this process. It starts no goroutine.
func NewMemory(limits Limits) State {
	m := &memory{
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
	kept := newMemoryTurn(turn)
	m.lock()
	defer m.mu.Unlock()
	stored := m.turns.put(scoped[string]{scope, turn.ID}, kept, turnSize(turn))
	if stored == nil {
		return ErrTooLarge
	}
	if m.items != nil {
		m.index(scope, stored)
	}
	if parent := m.parent(scope, stored); parent != nil {
		parent.children++
	}
	return nil
}

func (m *memory) index(scope Scope, turn *memoryTurn) {
	for _, id := range turn.itemIDs {
		m.items[scoped[string]{scope, id}] = turn
	}
}

func (m *memory) parent(scope Scope, turn *memoryTurn) *memoryTurn {
	if turn.previousID == "" {
		return nil
	}
	return m.turns.peek(scoped[string]{scope, turn.previousID})
}

// unlink removes the references to a turn that has left the cache.
func (m *memory) unlink(key scoped[string], turn *memoryTurn) {
	for _, id := range turn.itemIDs {
		// A later turn may have been sent the same item.
		if item := (scoped[string]{key.scope, id}); m.items[item] == turn {
			delete(m.items, item)
		}
	}
	if parent := m.parent(key.scope, turn); parent != nil {
		parent.children--
	}
}

func (m *memory) Get(scope Scope, id string) (translate.Turn, error) {
	m.lock()
	defer m.mu.Unlock()
	turn := m.turns.peek(scoped[string]{scope, id})
	if turn == nil || turn.deleted {
		return translate.Turn{}, ErrNotFound
	}
	whole := turn.history()
	whole.Settings = turn.settings.bytes()
	return whole, nil
}

// Chain renews the oldest turn last, so a conversation is evicted from its end and what remains
// of it can still be continued.
func (m *memory) Chain(scope Scope, id string) ([]translate.Turn, error) {
	m.lock()
	defer m.mu.Unlock()
	var found storedTurn
	return walkChain(id, m.turns.lru.Len(), func(id string) *storedTurn {
		turn := m.turns.use(scoped[string]{scope, id})
		if turn == nil {
			return nil
		}
		found = storedTurn{turn.history(), turn.deleted}
		if turn.output == nil {
			turn.output = found.FindOutput()
		}
		found.Output = turn.output
		return &found
	})
}

func (m *memory) WithItems(scope Scope, itemIDs []string) ([]translate.Turn, error) {
	m.lock()
	defer m.mu.Unlock()
	if m.items == nil {
		m.items = map[scoped[string]]*memoryTurn{}
		for _, e := range m.turns.lru.Values() {
			m.index(e.key.scope, &e.value)
		}
	}
	var turns []translate.Turn
	seen := map[*memoryTurn]bool{}
	for _, id := range itemIDs {
		if turn := m.items[scoped[string]{scope, id}]; turn != nil && !turn.deleted && !seen[turn] {
			seen[turn] = true
			m.turns.use(scoped[string]{scope, turn.id})
			turns = append(turns, turn.history())
		}
	}
	return turns, nil
}

func (m *memory) Delete(scope Scope, id string) error {
	m.lock()
	defer m.mu.Unlock()
	turn := m.turns.peek(scoped[string]{scope, id})
	if turn == nil || turn.deleted {
		return ErrNotFound
	}
	turn.deleted = true
	m.erase(scope, turn)
	return nil
}

func (m *memory) Pin(scope Scope, id string) (unpin func(), err error) {
	m.lock()
	defer m.mu.Unlock()
	turn := m.turns.peek(scoped[string]{scope, id})
	if turn == nil || turn.deleted {
		return nil, ErrNotFound
	}
	turn.children++
	return func() {
		m.lock()
		defer m.mu.Unlock()
		turn.children--
		if m.turns.peek(scoped[string]{scope, turn.id}) == turn { // else evicted meanwhile
			m.erase(scope, turn)
		}
	}, nil
}

// erase removes a deleted turn unless another continues it, and then likewise those before it.
func (m *memory) erase(scope Scope, turn *memoryTurn) {
	for turn != nil && turn.deleted && turn.children <= 0 {
		m.turns.lru.Remove(m.turns.hash(scoped[string]{scope, turn.id}))
		turn = m.parent(scope, turn)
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
	if holder := m.claims.use(scoped[string]{scope, id}); holder != nil {
		return *holder, nil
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
		if state := m.reasoning.use(scoped[translate.ReasoningKey]{scope, key}); state != nil {
			states[i] = *state
		}
	}
	return states
}
