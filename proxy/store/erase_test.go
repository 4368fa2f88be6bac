package store

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/triglot-proxy/triglot/internal/testdb"
	"github.com/triglot-proxy/triglot/translate"
)

func TestTurnDeletedWhileItIsContinuedRemainsAsHistory(t *testing.T) {
	eachState(t, roomy.Limits, func(t *testing.T, s subject) {
		chain := converse(t, s, "a", "b")
		_, err := s.Pin(bob, "b")
		wantError(t, "pinning another's turn", err, ErrNotFound)
		abandoned, err := s.Pin(alice, "b")
		check(t, err)
		finished, err := s.Pin(alice, "b")
		check(t, err)
		check(t, s.Delete(alice, "a"))
		check(t, s.Delete(alice, "b"))
		_, err = s.Pin(alice, "b")
		wantError(t, "pinning a deleted turn", err, ErrNotFound)
		abandoned()
		s.pass(0)
		check(t, s.Put(alice, turn("c", "b")))
		finished()
		wantChain(t, s, "c", append(chain, turn("c", "b")))

		unpin, err := s.Pin(alice, "c")
		check(t, err)
		check(t, s.Delete(alice, "c"))
		unpin()
		equal(t, "turns held after a continuation that failed", s.turns(), 0)
	})
}

func TestPinOfAStoppedProcessLapses(t *testing.T) {
	eachState(t, roomy.Limits, func(t *testing.T, s subject) {
		if _, inMemory := s.State.(*memory); inMemory {
			t.Skip("memory ends with its process")
		}
		converse(t, s, "a")
		_, err := s.Pin(alice, "a")
		check(t, err)
		check(t, s.Delete(alice, "a"))
		s.pass(2 * deadPinAge)
		equal(t, "turns held", s.turns(), 0)
	})
}

var secretPattern = regexp.MustCompile(`secret-\d{4};`)

func secretTurn(n, repeats int) translate.Turn {
	text := bytes.Repeat(fmt.Appendf(nil, "secret-%04d;", n), repeats)
	return translate.Turn{ID: fmt.Sprint(n), Input: text, Response: text[:12], Settings: text[:12]}
}

// readable returns the secrets that can be found in a SQLite database's files.
func readable(t *testing.T, path string) map[string]bool {
	files, err := filepath.Glob(path + "*")
	check(t, err)
	found := map[string]bool{}
	for _, file := range files {
		content, err := os.ReadFile(file)
		check(t, err)
		for _, secret := range secretPattern.FindAll(content, -1) {
			found[string(secret)] = true
		}
	}
	return found
}

// Rows of mixed sizes, deleted in any order, make SQLite move the others from page to page.
func TestDeletedPromptIsNotInTheFiles(t *testing.T) {
	path, random := testdb.SQLite(t), rand.New(rand.NewPCG(1, 2))
	db := open(t, path, roomy)
	const turns = 400
	for n := range turns {
		check(t, db.State().Put(alice, secretTurn(n, 1+random.IntN([]int{5, 60, 900}[n%3]))))
	}
	for i, n := range random.Perm(turns)[:turns-20] {
		check(t, db.State().Delete(alice, fmt.Sprint(n)))
		if i%40 == 39 {
			equal(t, "prompts in the files", len(readable(t, path)), turns-1-i)
		}
	}
	check(t, db.state.write(func(s *session) { s.exec("UPDATE turns SET used_at = 1") }))
	check(t, db.expire(t.Context()))
	equal(t, "prompts in the files after they have expired", readable(t, path), map[string]bool{})
}

func TestReaderDelaysAScrubButNotTheDelete(t *testing.T) {
	path := testdb.SQLite(t)
	db := openIdle(t, path)
	check(t, db.State().Put(alice, secretTurn(1, 10)))
	backup, err := testdb.Connect(t, path).Query("SELECT id FROM turns")
	check(t, err)
	backup.Next()
	check(t, db.State().Delete(alice, "1"))
	if db.state.scrubber.catchUp() == nil {
		t.Error("a scrub passed a reader")
	}
	check(t, backup.Close())
	check(t, db.state.scrubber.catchUp())
	equal(t, "prompts in the files", readable(t, path), map[string]bool{})
}

func TestNoPromptsKeepsOnlyClaimsInTheDatabase(t *testing.T) {
	testdb.Each(t, func(t *testing.T, location string) {
		earlier := open(t, location, roomy).State()
		converse(t, earlier, "earlier")
		earlier.Remember(alice, translate.ReasoningKey{1}, []byte("earlier"))
		options := roomy
		options.NoPrompts = true
		db := open(t, location, options)
		check(t, db.expire(t.Context()))

		wantChain(t, db.State(), "b", converse(t, db.State(), "a", "b"))
		db.State().Remember(alice, translate.ReasoningKey{2}, []byte("thought"))
		check(t, db.State().Claim(alice, Holder{"openai", 70, 8}, "resp_1"))
		raw := testdb.Connect(t, location)
		for table, want := range map[string]int64{turnsTable: 0, reasoningTable: 0, claimsTable: 1} {
			equal(t, "rows in "+table, testdb.Int(t, raw, "SELECT count(*) FROM "+table), want)
		}
	})
}

func TestWhatWasUsedAMomentAgoIsEvictedLast(t *testing.T) {
	limits := Limits{ResponseBytes: 30_000, ReasoningBytes: 20_000, MaxAge: 30 * day}
	eachState(t, limits, func(t *testing.T, s subject) {
		chain, key := converse(t, s, "a", "b"), []translate.ReasoningKey{{0}}
		s.Remember(alice, key[0], []byte("used"))
		bulk := []byte(strings.Repeat("x", 4000))
		for i := range byte(10) {
			check(t, s.Put(alice, translate.Turn{ID: fmt.Sprint("idle", i), Input: bulk}))
			s.Remember(alice, translate.ReasoningKey{1 + i}, bulk)
			wantChain(t, s, "b", chain)
			s.Recall(alice, key)
		}
		s.pass(0)
		wantChain(t, s, "idle0", nil)
		wantChain(t, s, "b", chain)
		equal(t, "reasoning", s.Recall(alice, append(key, translate.ReasoningKey{1})), [][]byte{[]byte("used"), nil})
	})
}
