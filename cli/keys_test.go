package cli

import (
	"net/http"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/triglot-proxy/triglot/internal/testdb"
	"github.com/triglot-proxy/triglot/proxy/store"
	"github.com/triglot-proxy/triglot/translate"
)

func keysConfig(t *testing.T, location string) string {
	return writeFile(t, filepath.Join(t.TempDir(), "config.yaml"), `
listen: 127.0.0.1:0
store: '`+location+`'
upstreams: {local: {url: "`+scriptedUpstream(t)+`"}}
models:
  smart: {aliases: [gpt-4o], targets: [{upstream: local, model: m}], price: {input: 1, output: 2}}
`)
}

// keys runs a subcommand that must succeed, and returns its stdout without the last newline.
func keys(t *testing.T, file string, args ...string) string {
	t.Helper()
	got := invoke("", append([]string{"keys", "--config", file}, args...)...)
	if got.status != 0 {
		t.Fatalf("keys %q: %+v", args, got)
	}
	return strings.TrimSuffix(got.stdout, "\n")
}

func TestKeysAreManagedByName(t *testing.T) {
	file := keysConfig(t, "triglot.db")
	secret := keys(t, file, "add", "Ann", "--balance", "10", "--models", "GPT-4o, smart", "--rate", "60")
	if !regexp.MustCompile(`^sk-triglot-\w{26}$`).MatchString(secret) {
		t.Errorf("stdout holds %q, want the key alone", secret)
	}
	contains(t, invoke("", "keys", "add", "ben", "-c", file).stderr, "without limit", "--balance or --monthly")
	contains(t, keys(t, file, "topup", "ann", "--balance", "2.505"), "12.505")
	keys(t, file, "revoke", "ben")
	list := strings.Join(strings.Fields(keys(t, file, "list")), " ")
	contains(t, list, "Ann active 12.505 0.00 0 60/min smart 2", "ben revoked unlimited 0.00 0 - all 2")
}

func TestKeysSetChangesOnlyWhatIsGiven(t *testing.T) {
	testdb.Each(t, func(t *testing.T, location string) {
		file := keysConfig(t, location)
		keys(t, file, "add", "ann", "--balance", "100", "--rate", "60")
		contains(t, keys(t, file, "topup", "ann", "--balance", "-90"), "10.00")
		for _, step := range [][2]string{
			{"--models gpt-4o --monthly 5", `["active","10.00",60,["smart"],"5.00",null]`},
			{"--expires 2020-02-29 --rate None", `["expired","10.00",null,["smart"],"5.00","2020-02-29T23:59:59Z"]`},
			{"--expires 2999-01-01T09:00:00+09:00 --balance 2",
				`["active","2.00",null,["smart"],"5.00","2999-01-01T00:00:00Z"]`},
			{"--expires never --monthly none --models ALL --balance none", `["active",null,null,null,null,null]`},
		} {
			keys(t, file, append([]string{"set", "ANN"}, strings.Fields(step[0])...)...)
			got := gjson.Get(keys(t, file, "list", "--json"), "0.[status,balance,rate,models,monthly,expires]|@ugly")
			contains(t, got.Raw, step[1])
		}
		keys(t, file, "set", "ann", "--expires", "30d")
		left := time.Until(gjson.Get(keys(t, file, "list", "--json"), "0.expires").Time())
		if left.Round(time.Hour) != 30*24*time.Hour {
			t.Errorf("the key expires in %v, want 30 days", left)
		}
	})
}

func TestAllModelsNeedsNoConfigFile(t *testing.T) {
	location := filepath.Join(t.TempDir(), "keys.db")
	keys(t, keysConfig(t, location), "add", "ann", "--models", "smart")
	t.Setenv("TRIGLOT_STORE", location)
	contains(t, invoke("", "keys", "set", "ann", "--models", "smart").stderr, "give its config file with --config")
	contains(t, invoke("", "keys", "set", "ann", "--models", "all").stdout, " all ")
}

func TestKeysShowSpending(t *testing.T) {
	location := testdb.SQLite(t)
	file := keysConfig(t, location)
	contains(t, keys(t, file, "usage", "--json"), "[]")
	db, err := store.Open(location, store.Options{})
	if err != nil {
		t.Fatal(err)
	}
	defer db.Close()
	then := time.Now().UTC().AddDate(0, 0, -40)
	for name, model := range map[string]string{"ann": "smart", "ben": "a\tb\x1b[2J"} {
		key, err := db.Ledger().Identify([]byte(keys(t, file, "add", name)))
		if err != nil {
			t.Fatal(err)
		}
		charge := store.Charge{Model: model, Cost: store.Unit, Usage: translate.Usage{Input: 9, CacheRead: 4, Output: 2}}
		if err := db.Ledger().Backfill(key, []store.Row{{Time: then, Charge: charge}}); err != nil {
			t.Fatal(err)
		}
	}
	words := func(args ...string) string { return strings.Join(strings.Fields(keys(t, file, args...)), " ") }
	date := then.Format(time.DateOnly)
	contains(t, words("list"), "never - 0.00 1.00")
	contains(t, words("usage"), "COST total 0 0 0 0 0.00")
	contains(t, words("usage", "--days", "60"),
		date+" ann smart 1 9 4 2 1.00 "+date+` ben "a\tb\x1b[2J" 1 9 4 2 1.00 total 2 18 8 4 2.00`)
	contains(t, gjson.Get(keys(t, file, "usage", "Ann", "--days", "60", "--json"), "#.[day,key,model,cost]|@ugly").Raw,
		`[["`+date+`","ann","smart","1.00"]]`)
}

func TestKeysMistakes(t *testing.T) {
	file := keysConfig(t, "triglot.db")
	keys(t, file, "add", "ann")
	for _, tc := range []struct {
		args   string
		status int
		want   string
	}{
		{"add ann", exitFailure, "already a key"},
		{"add", exitUsage, "name"},
		{"add ben --balance -1", exitUsage, "not an amount"},
		{"add ben --models fast", exitUsage, `no model "fast"`},
		{"add ben --models=", exitUsage, "is empty"},
		{"topup ann", exitUsage, `"balance" not set`},
		{"topup ann 5", exitUsage, "--balance"},
		{"topup ann --balance -1", exitFailure, "no balance"},
		{"add ben --expires 2020-01-31", exitUsage, "in the past"},
		{"set ann", exitUsage, "say what to change"},
		{"set ben --rate 1", exitFailure, "keys list"},
		{"set ann --rate fast", exitUsage, "whole number"},
		{"set ann --expires 30", exitUsage, "such as 30d"},
		{"set ann --expires 2030-02-30", exitUsage, "not a date"},
		{"set ann --monthly -1", exitUsage, "not an amount"},
		{"usage ben", exitFailure, "keys list"},
		{"usage --days 0", exitUsage, "--days"},
		{"rotate ben", exitFailure, "keys list"},
		{"list --config=", exitUsage, "store: triglot.db"},
		{"remove ann", exitUsage, "unknown command"},
	} {
		got := invoke("", append([]string{"keys", "--config", file}, strings.Fields(tc.args)...)...)
		if got.status != tc.status || got.stdout != "" {
			t.Errorf("%s: %+v, want status %d and no output", tc.args, got, tc.status)
		}
		contains(t, got.stderr, tc.want)
	}
}

func TestKeyChangesReachARunningProxy(t *testing.T) {
	t.Parallel()
	file := keysConfig(t, "triglot.db")
	base := "http://" + spawn(t, "--config", file).address()
	await := func(key, want string) {
		t.Helper()
		for deadline := time.Now().Add(patience); ; time.Sleep(20 * time.Millisecond) {
			if got := ask(http.DefaultClient, base, key, "smart"); strings.Contains(got, want) {
				return
			} else if time.Now().After(deadline) {
				t.Fatalf("got %s, want %s", got, want)
			}
		}
	}
	await("", "Missing authentication") // though the file was missing, and no key has been issued
	first := keys(t, file, "add", "ann", "--balance", "0")
	contains(t, ask(http.DefaultClient, base, first, "smart"), "Quota exceeded")
	keys(t, file, "topup", "ann", "--balance", "1")
	contains(t, ask(http.DefaultClient, base, first, "smart"), "200 OK")
	keys(t, file, "set", "ann", "--monthly", "0")
	contains(t, ask(http.DefaultClient, base, first, "smart"), "429", "monthly allowance", "renewed on")
	keys(t, file, "set", "ann", "--monthly", "none", "--expires", "2020-01-31")
	contains(t, ask(http.DefaultClient, base, first, "smart"), "401", "expired at 2020-01-31T23:59:59Z")
	keys(t, file, "set", "ann", "--expires", "1d")
	await(first, "200 OK")
	second := keys(t, file, "rotate", "ann")
	contains(t, ask(http.DefaultClient, base, second, "smart"), "200 OK")
	await(first, "Invalid API key")
	keys(t, file, "revoke", "ann")
	await(second, "Invalid API key")
	await("", "Missing authentication")
}
