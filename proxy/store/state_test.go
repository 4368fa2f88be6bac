package store

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/triglot-proxy/triglot/internal/alloctest"
	"github.com/triglot-proxy/triglot/internal/testdb"
	"github.com/triglot-proxy/triglot/translate"
)

var alice, bob = ScopeOf([]byte("alice")), ScopeOf([]byte("bob"))

// A subject is a State with a way to move its clock and to see what it still holds.
type subject struct {
	State
	pass  func(time.Duration) // and then expire
	turns func() int
}

func eachState(t *testing.T, limits Limits, test func(*testing.T, subject)) {
	t.Run("memory", func(t *testing.T) {
		m := NewMemory(limits).(*memory)
		test(t, subject{m, func(d time.Duration) {
			m.start = m.start.Add(-d)
			m.lock()
			m.mu.Unlock()
		}, m.turns.byUse.Len})
		if m.turns.byUse.Len() == 0 && len(m.items) > 0 {
			t.Errorf("%d items outlived their turns", len(m.items))
		}
		m.start = m.start.Add(-limits.MaxAge)
		m.lock()
		equal(t, "pieces that outlived their turns", len(m.pieces.byHash), 0)
	})
	testdb.Each(t, func(t *testing.T, location string) {
		db, raw := open(t, location, Options{Limits: limits, UsageAge: day}), testdb.Connect(t, location)
		test(t, subject{db.State(), func(d time.Duration) {
			check(t, db.state.flushUses())
			for _, table := range []string{turnsTable, reasoningTable, claimsTable} {
				testdb.Exec(t, raw, "UPDATE "+table+" SET used_at = used_at - $1", d.Microseconds())
			}
			check(t, db.expire(t.Context()))
		}, func() int { return int(testdb.Int(t, raw, "SELECT count(*) FROM turns")) }})
		equal(t, "items without a turn", testdb.Int(t, raw, "SELECT count(*) FROM turn_items WHERE turn NOT IN (SELECT seq FROM turns)"), 0)
	})
}

func turn(id, previous string) translate.Turn {
	return translate.Turn{
		ID: id, PreviousID: previous, ItemIDs: []string{"in_" + id, "out_" + id},
		Input: []byte(`["input of ` + id + `"]`), Response: []byte(`{"id":"` + id + `"}`),
	}
}

// converse stores the ids as one chain of alice's.
func converse(tb testing.TB, s State, ids ...string) (chain []translate.Turn) {
	tb.Helper()
	previous := ""
	for _, id := range ids {
		chain = append(chain, turn(id, previous))
		check(tb, s.Put(alice, turn(id, previous)))
		previous = id
	}
	return chain
}

// wantChain takes nil for a chain that must not be found.
func wantChain(t *testing.T, s State, id string, want []translate.Turn) {
	t.Helper()
	got, err := s.Chain(nil, alice, id)
	if want == nil {
		wantError(t, "the chain of "+id, err, ErrNotFound)
	} else {
		check(t, err)
	}
	equal(t, "the chain of "+id, history(got...), history(want...))
}

// history is what resuming needs of the turns.
func history(turns ...translate.Turn) (needed []translate.Turn) {
	for _, t := range turns {
		needed = append(needed, translate.Turn{ID: t.ID, PreviousID: t.PreviousID, Input: t.Input, Response: t.Response})
	}
	return needed
}

func holders(t *testing.T, s State, scope Scope, items ...string) string {
	t.Helper()
	turns, err := s.WithItems(scope, items)
	check(t, err)
	var ids []string
	for _, turn := range turns {
		ids = append(ids, turn.ID)
	}
	return strings.Join(ids, " ")
}

func TestBranchesShareTheirHistory(t *testing.T) {
	eachState(t, roomy.Limits, func(t *testing.T, s subject) {
		chain := converse(t, s, "a", "b", "c")
		check(t, s.Put(alice, turn("fork", "a")))
		wantChain(t, s, "c", chain)
		wantChain(t, s, "fork", []translate.Turn{chain[0], turn("fork", "a")})
		got, err := s.Get(alice, "b")
		check(t, err)
		equal(t, "one turn", history(got), history(chain[1]))
		equal(t, "turns by item", holders(t, s, alice, "in_a", "unknown", "out_a", "out_c"), "a c")
		equal(t, "turns held", s.turns(), 4)
	})
}

func TestOneScopeCannotReachAnother(t *testing.T) {
	eachState(t, roomy.Limits, func(t *testing.T, s subject) {
		chain := converse(t, s, "a")
		key := []translate.ReasoningKey{{1}}
		s.Remember(alice, key[0], []byte("thought"))
		check(t, s.Claim(alice, Holder{"openai", 70, 8}, "resp_1", "msg_1", "msg_1"))

		_, err := s.Get(bob, "a")
		wantError(t, "get", err, ErrNotFound)
		wantError(t, "delete", s.Delete(bob, "a"), ErrNotFound)
		check(t, s.Put(bob, turn("b", "a")))
		_, err = s.Chain(nil, bob, "b")
		wantError(t, "a chain into another scope", err, ErrNotFound)
		equal(t, "turns by item", holders(t, s, bob, "in_a"), "")
		_, err = s.Holder(bob, "resp_1")
		wantError(t, "a claim", err, ErrNotFound)
		equal(t, "reasoning", s.Recall(bob, key), [][]byte{nil})

		check(t, s.Put(bob, turn("a", "elsewhere")))
		wantChain(t, s, "a", chain)
		upstream, err := s.Holder(alice, "msg_1")
		check(t, err)
		equal(t, "the holder", upstream, Holder{"openai", 70, 8})
	})
}

func TestBrokenChainIsNotFound(t *testing.T) {
	eachState(t, roomy.Limits, func(t *testing.T, s subject) {
		for _, link := range [][2]string{{"b", "gone"}, {"c", "b"}, {"self", "self"}, {"x", "y"}, {"y", "x"}} {
			check(t, s.Put(alice, turn(link[0], link[1])))
		}
		for _, id := range []string{"c", "self", "x", "", "nul\x00", "\xff", strings.Repeat("long", 10_000)} {
			wantChain(t, s, id, nil)
		}
		check(t, s.Delete(alice, "self"))
	})
}

func TestDeletedTurnRemainsOnlyAsHistory(t *testing.T) {
	eachState(t, roomy.Limits, func(t *testing.T, s subject) {
		chain := converse(t, s, "a", "b", "c", "d")
		check(t, s.Delete(alice, "b"))
		check(t, s.Delete(alice, "c"))
		wantError(t, "deleting twice", s.Delete(alice, "b"), ErrNotFound)
		_, err := s.Get(alice, "b")
		wantError(t, "get", err, ErrNotFound)
		equal(t, "turns by item", holders(t, s, alice, "out_b"), "")
		wantChain(t, s, "b", nil)
		wantChain(t, s, "d", chain)

		check(t, s.Delete(alice, "d"))
		equal(t, "turns held once nothing needs the deleted ones", s.turns(), 1)
		wantChain(t, s, "a", chain[:1])
	})
}

func TestItemSentAgainOutlivesItsFirstTurn(t *testing.T) {
	eachState(t, roomy.Limits, func(t *testing.T, s subject) {
		converse(t, s, "a")
		later := turn("b", "")
		later.ItemIDs = []string{"out_a", "out_a", "odd\x00\"id"}
		check(t, s.Put(alice, later))
		check(t, s.Delete(alice, "a"))
		equal(t, "turns by item", holders(t, s, alice, "out_a"), "b")
	})
}

func TestWhatIsInUseDoesNotExpire(t *testing.T) {
	eachState(t, roomy.Limits, func(t *testing.T, s subject) {
		chain := converse(t, s, "a", "b")
		converse(t, s, "idle")
		keys := []translate.ReasoningKey{{1}, {2}}
		s.Remember(alice, keys[0], []byte("used"))
		s.Remember(alice, keys[1], []byte("idle"))
		check(t, s.Claim(alice, Holder{"openai", 70, 8}, "used", "idle"))
		for range 3 {
			s.pass(20 * time.Hour)
			wantChain(t, s, "b", chain)
			s.Recall(alice, keys[:1])
			_, err := s.Holder(alice, "used")
			check(t, err)
		}
		wantChain(t, s, "idle", nil)
		equal(t, "reasoning", s.Recall(alice, keys), [][]byte{[]byte("used"), nil})
		_, err := s.Holder(alice, "idle")
		wantError(t, "an idle claim", err, ErrNotFound)

		s.pass(25 * time.Hour)
		equal(t, "turns held", s.turns(), 0)
	})
}

func TestLeastRecentlyUsedMakesRoom(t *testing.T) {
	limits := roomy.Limits
	const bulk = 100_000
	limits.ResponseBytes = 8*bulk + bulk/2
	eachState(t, limits, func(t *testing.T, s subject) {
		chain := converse(t, s, "old", "new")
		for i := range 30 {
			s.pass(time.Hour)
			wantChain(t, s, "new", chain)
			check(t, s.Put(alice, translate.Turn{ID: fmt.Sprintf("t%02d", i), Input: make([]byte, bulk)}))
		}
		s.pass(0)
		equal(t, "turns held", s.turns(), 10)
		wantChain(t, s, "t00", nil)

		huge := translate.Turn{ID: "huge", Input: make([]byte, limits.ResponseBytes)}
		wantError(t, "a turn larger than the store", s.Put(alice, huge), ErrTooLarge)
		equal(t, "turns held after refusing it", s.turns(), 10)
	})
}

func TestMemoryPutAllocatesLittle(t *testing.T) {
	alloctest.SkipUnderRace(t)
	s, stored := NewMemory(roomy.Limits), turn("a", "")
	if n := testing.AllocsPerRun(100, func() { _ = s.Put(alice, stored) }); n > 3 {
		t.Errorf("a put allocates %v times, want an entry, its place in the list and a copy of the text", n)
	}
}

func eachStateBenchmark(b *testing.B, run func(*testing.B, State)) {
	b.Run("memory", func(b *testing.B) { run(b, NewMemory(roomy.Limits)) })
	eachDBBenchmark(b, func(b *testing.B, location string) { run(b, open(b, location, roomy).State()) })
}

func eachDBBenchmark(b *testing.B, run func(b *testing.B, location string)) {
	b.Run("sqlite", func(b *testing.B) { run(b, testdb.SQLite(b)) })
	b.Run("postgres", func(b *testing.B) { run(b, testdb.Postgres(b)) })
}

func BenchmarkChainOf500(b *testing.B) {
	eachStateBenchmark(b, func(b *testing.B, s State) {
		id := ""
		for i := range 500 {
			next := turn(fmt.Sprintf("resp_%032d", i), id)
			next.Response = bytes.Repeat([]byte("x"), 2000)
			check(b, s.Put(alice, next))
			id = next.ID
		}
		for b.Loop() {
			_, err := s.Chain(nil, alice, id)
			check(b, err)
		}
	})
}

func BenchmarkRecall200(b *testing.B) {
	eachStateBenchmark(b, func(b *testing.B, s State) {
		keys := make([]translate.ReasoningKey, 200)
		for i := range keys {
			keys[i][0] = byte(i)
			s.Remember(alice, keys[i], make([]byte, 1000))
		}
		for b.Loop() {
			if s.Recall(alice, keys)[199] == nil {
				b.Fatal("a miss")
			}
		}
	})
}

// BenchmarkPut stores small turns with ids like ours, 32 at a time.
func BenchmarkPut(b *testing.B) {
	eachStateBenchmark(b, func(b *testing.B, s State) {
		input, response := make([]byte, 100), make([]byte, 900)
		concurrently(b, func() error {
			id := fmt.Sprintf("resp_%016x%016x", time.Now().UnixMilli(), rand.Uint64())
			return s.Put(alice, translate.Turn{ID: id, ItemIDs: []string{"msg" + id[4:]}, Input: input, Response: response})
		})
	})
}

func TestAChainFollowsATurnThatIsStoredAgain(t *testing.T) {
	eachState(t, roomy.Limits, func(t *testing.T, s subject) {
		chain := converse(t, s, "a", "b")
		wantChain(t, s, "b", chain)
		chain[0].Input = []byte(`["again"]`)
		check(t, s.Put(alice, chain[0]))
		wantChain(t, s, "b", chain)
	})
}
