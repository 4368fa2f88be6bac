package cli

import (
	"net/http"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"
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
	contains(t, invoke("", "keys", "add", "ben", "-c", file).stderr, "without limit")
	contains(t, keys(t, file, "topup", "ann", "--balance", "2.505"), "12.505")
	keys(t, file, "revoke", "ben")
	list := strings.Join(strings.Fields(keys(t, file, "list")), " ")
	contains(t, list, "Ann active 12.505 0.00 0 60/min smart 2", "ben revoked unlimited 0.00 0 - all 2")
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
	second := keys(t, file, "rotate", "ann")
	contains(t, ask(http.DefaultClient, base, second, "smart"), "200 OK")
	await(first, "Invalid API key")
	keys(t, file, "revoke", "ann")
	await(second, "Invalid API key")
	await("", "Missing authentication")
}
