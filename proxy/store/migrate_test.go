package store

import (
	"crypto/sha256"
	"fmt"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/triglot-proxy/triglot/internal/testdb"
	"github.com/triglot-proxy/triglot/translate"
)

// The rows here are as the first release wrote them. Later migrations must keep this test passing.
func TestFirstSchemaStillOpens(t *testing.T) {
	const name, secret = "migrations/001_initial.sql", "sk-triglot-FROMTHEFIRSTRELEASE"
	script, err := migrations.ReadFile(name)
	check(t, err)
	equal(t, "the checksum of a released migration",
		fmt.Sprintf("%.8x", sha256.Sum256([]byte(strings.ReplaceAll(string(script), "\r\n", "\n")))), "a45dc17dc6655533")
	hash := sha256.Sum256([]byte(secret))

	testdb.Each(t, func(t *testing.T, location string) {
		old, _, err := connect(t.Context(), location)
		check(t, err)
		check(t, old.migrate(t.Context(), func(s *session) {
			applyMigrations(s, fstest.MapFS{name: {Data: script}})
			s.exec(`INSERT INTO api_keys (name, active_name, hash, scope, models, rate, created_at, balance, requests)
				VALUES ('Ann', 'ann', $1, $2, '[["smart"]]', 60, 1, 2500000000, 1)`, hash[:], alice[:])
			s.exec("INSERT INTO ledger VALUES (1, 1, {now}, 'r1', 'smart', 'cancelled', 9, 2, 3, 5, 4, 1, 77)")
			s.exec("INSERT INTO holds VALUES (1, 7, 1000, {now} + 60000000, 0), (1, 8, 50, {now} - 1, 0)")
			s.exec("INSERT INTO spending VALUES (1, {now} / 86400000000, 3, 100)") // two rows have expired
			s.exec("INSERT INTO claims (scope, id, used_at, size, content) VALUES ($1, 'resp_1', {now}, 9, $2)", alice[:], []byte("openai"))
			s.exec(`INSERT INTO turns (scope, id, previous_id, deleted, used_at, size, item_ids, input, response)
				VALUES ($1, 'a', '', 0, {now}, 500, '[["in_a"],["out_a"]]', $2, $3)`, alice[:], turn("a", "").Input, turn("a", "").Response)
		}))
		check(t, old.close())

		db := open(t, location, roomy)
		key, err := db.Ledger().Identify([]byte(secret))
		check(t, err)
		equal(t, "the key", fmt.Sprint(key.Name, key.Models, key.Rate, key.Scope == alice), "Ann[smart] 60 true")
		wantMoney(t, db.Ledger(), key, 5*Unit/2, 1000)
		usage := translate.Usage{Input: 9, CacheRead: 2, CacheWrite: 3, Output: 5, Reasoning: 4, Estimated: true}
		equal(t, "the row", rowsOf(t, db.Ledger(), key, RowQuery{Limit: 1})[0].Charge, Charge{"r1", "smart", "", Cancelled, usage, 77})
		wantChain(t, db.State(), "a", []translate.Turn{turn("a", "")})
		holder, err := db.State().Holder(alice, "resp_1")
		check(t, err)
		equal(t, "the claim", holder, Holder{Upstream: "openai"})

		charge := Charge{RequestID: "r2", Model: "next", Upstream: "claude", Outcome: Completed, Cost: 3}
		check(t, spend(db.Ledger(), key, charge))
		equal(t, "the next row", rowsOf(t, db.Ledger(), key, RowQuery{Limit: 1})[0].Charge, charge)
		equal(t, "all spending", testdb.Int(t, testdb.Connect(t, location), "SELECT sum(cost) FROM spending"), 103)
		equal(t, "spending by model", spentByModel(t, db.Ledger()), map[string]Totals{
			"Ann smart": {Requests: 1, Cost: 77, Input: 9, CacheRead: 2, Output: 5},
			"Ann next":  {Requests: 1, Cost: 3},
			"Ann ":      {Requests: 2, Cost: 23},
		})
	})
}
