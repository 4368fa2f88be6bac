package config

import (
	"errors"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode/utf16"

	"github.com/triglot-proxy/triglot/translate"
)

type vars = map[string]string

const oneUpstream = "upstreams: {local: {url: vllm}}\n"

func writeFile(t *testing.T, dir, name, text string) string {
	t.Helper()
	path := filepath.Join(dir, name)
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func loadIn(t *testing.T, dir, file string, env, flags vars) (*Config, error) {
	t.Helper()
	s := Sources{Flags: flags, Getenv: func(name string) string { return env[name] }}
	if file != "" {
		s.File = writeFile(t, dir, "c.yaml", file)
	}
	return Load(s)
}

func mustLoad(t *testing.T, file string, env, flags vars) *Config {
	t.Helper()
	c, err := loadIn(t, t.TempDir(), file, env, flags)
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("%s = %+v, want %+v", what, got, want)
	}
}

func TestExampleLoadsWithAnEmptyEnvironmentAndShowsTheDefaults(t *testing.T) {
	c, err := Load(Sources{File: "../../config.yaml", Getenv: func(string) string { return "" }})
	if err != nil {
		t.Fatal(err)
	}
	want := defaults()
	equal(t, "listen", c.Listen, want.Listen)
	equal(t, "limits", c.Limits, want.Limits)
	equal(t, "timeouts", c.Timeouts, want.Timeouts)
	equal(t, "log", c.Log, want.Log)
}

func TestFlagsBeatVariablesWhichBeatTheFile(t *testing.T) {
	const file = oneUpstream + "listen: 127.0.0.1:1\nstrict: true\ntimeouts: {idle: 1s, drain: 2s}\nkeys: [a]"
	env := vars{"TRIGLOT_LISTEN": "127.0.0.1:2", "TRIGLOT_TIMEOUTS_IDLE": "3s", "TRIGLOT_KEYS": "b, c", "TRIGLOT_PORT": "tcp://set-by-kubernetes"}

	c := mustLoad(t, file, env, nil)
	equal(t, "listen", c.Listen, "127.0.0.1:2")
	equal(t, "idle", c.Timeouts.Idle, 3*time.Second)
	equal(t, "drain", c.Timeouts.Drain, 2*time.Second)
	equal(t, "keys", c.Keys, []string{"b", "c"})
	equal(t, "strict", c.Strict, true)

	c = mustLoad(t, file, env, vars{"listen": "3", "strict": "false", "format": "Responses"})
	equal(t, "listen", c.Listen, "127.0.0.1:3")
	equal(t, "strict", c.Strict, false)
	equal(t, "format", c.Upstreams[0].Format, translate.Responses)
}

func TestUpstreamFlagNeverInheritsTheFilesKey(t *testing.T) {
	const file = "upstreams: {a: {url: anthropic, api_key: secret}}\nmodels: {smart: {}}"
	c := mustLoad(t, file, nil, vars{"upstream": "groq", "model": "llama"})
	equal(t, "key", c.Upstreams[0].APIKey, "")
	equal(t, "upstream", c.Model("anything").Targets[0].Upstream.Name, "groq")
	equal(t, "model", c.Model("smart").Targets[0].Model, "llama")
}

func TestNothingIsReadUnasked(t *testing.T) {
	t.Chdir("../..") // where a config.yaml lies
	if _, err := loadIn(t, "", "", nil, nil); !errors.Is(err, ErrNoUpstream) {
		t.Errorf("with no sources: %v", err)
	}
	c := mustLoad(t, "", vars{"OPENAI_API_KEY": "sk-1"}, vars{"upstream": "openai"})
	equal(t, "key", c.Upstreams[0].APIKey, "")
	equal(t, "upstream", mustLoad(t, "", vars{"TRIGLOT_CONFIG": "config.yaml"}, nil).Upstreams[0].Name, "local")
}

func TestVariablesAreExpandedAfterParsing(t *testing.T) {
	const file = `
upstreams:
  a:
    url: http://${HOST}:${PORT}/v1   # ${UNSET} in a comment
    api_key: ${KEY}
    headers: {X-Price: "$5 $${KEY}"}
limits:
  open_requests: ${PORT}
`
	c := mustLoad(t, file, vars{"HOST": "gpu", "PORT": "81", "KEY": "\"a:#{${HOST}}\n"}, nil)
	equal(t, "url", c.Upstreams[0].URL.String(), "http://gpu:81/v1")
	equal(t, "key", c.Upstreams[0].APIKey, `"a:#{${HOST}}`)
	equal(t, "headers", c.Upstreams[0].Headers, []Header{{"X-Price", "$5 ${KEY}"}})
	equal(t, "open requests", c.Limits.OpenRequests, 81)
}

func TestFilesSavedOnWindowsLoadTheSame(t *testing.T) {
	const file = "# née\nkeys_file: keys.txt\nupstreams:\n  a:\n    url: vllm\n    api_key_file: key.txt\n"
	crlf := func(s string) string { return strings.ReplaceAll(s, "\n", "\r\n") }
	for name, save := range map[string]func(string) string{
		"plain": func(s string) string { return s },
		"CRLF":  crlf,
		"BOM":   func(s string) string { return "\ufeff" + crlf(s) },
		"UTF-16": func(s string) string {
			var b []byte
			for _, unit := range utf16.Encode([]rune("\ufeff" + crlf(s))) {
				b = append(b, byte(unit), byte(unit>>8))
			}
			return string(b)
		},
	} {
		dir := t.TempDir()
		writeFile(t, dir, "keys.txt", save("one\n\n# retired\ntwo\n"))
		writeFile(t, dir, "key.txt", save("sk-up\n"))
		c, err := loadIn(t, dir, save(file), nil, nil)
		if err != nil {
			t.Fatalf("%s: %v", name, err)
		}
		equal(t, name+": keys", c.Keys, []string{"one", "two"})
		equal(t, name+": key", c.Upstreams[0].APIKey, "sk-up")
	}
}

func TestStaleSeesAChangeToAnyFile(t *testing.T) {
	for _, name := range []string{"c.yaml", "key"} {
		dir := t.TempDir()
		writeFile(t, dir, "key", "old")
		c, err := loadIn(t, dir, "upstreams: {a: {url: vllm, api_key_file: key}}", nil, nil)
		if err != nil {
			t.Fatal(err)
		}
		equal(t, "stale at once", c.Stale(), false)
		writeFile(t, dir, name, "longer")
		equal(t, "stale after a change to "+name, c.Stale(), true)
	}
}

func TestValuesAsPeopleWriteThem(t *testing.T) {
	dir := t.TempDir()
	c, err := loadIn(t, dir, oneUpstream+`
listen: http://LocalHost:9000/
strict: Yes
store: state/triglot.db
keys:
allow_origins: [HTTPS://App.Example:443/, "http://localhost:3000"]
allow_hosts: Triglot.Internal:8484, other
limits: {body: 100 MiB, open_requests: 20_000}
retention: {usage: 1.5d, responses: 2 H}
log: {level: WARN}
`, nil, nil)
	if err != nil {
		t.Fatal(err)
	}
	equal(t, "listen", c.Listen, "localhost:9000")
	equal(t, "strict", c.Strict, true)
	equal(t, "store", c.Store, filepath.Join(dir, "state", "triglot.db"))
	equal(t, "origins", c.AllowOrigins, []string{"https://app.example", "http://localhost:3000"})
	equal(t, "hosts", c.AllowHosts, []string{"triglot.internal", "other"})
	equal(t, "limits", []int{c.Limits.Body, c.Limits.Buffered, c.Limits.OpenRequests}, []int{100 << 20, 256 << 20, 20000})
	equal(t, "room in a store", c.Limits.StoredResponses, storedResponsesOnDisk)
	equal(t, "retention", c.Retention, Retention{Responses: 2 * time.Hour, Usage: 36 * time.Hour})
	equal(t, "level", c.Log.Level, "warn")
}

func TestTheStoreIsFoundWithoutTheSecrets(t *testing.T) {
	dir := t.TempDir()
	file := writeFile(t, dir, "c.yaml", "store: t.db\nupstreams: {a: {url: openai, api_key: '${UNSET}'}}")
	for variable, want := range map[string]string{"": filepath.Join(dir, "t.db"), "postgres://db/t": "postgres://db/t"} {
		got, err := LoadStore(Sources{File: file, Getenv: func(name string) string { return vars{"TRIGLOT_STORE": variable}[name] }})
		if got != want || err != nil {
			t.Errorf("got %q, %v; want %q", got, err, want)
		}
	}
}

func TestAnchorsShareSettings(t *testing.T) {
	c := mustLoad(t, `
upstreams:
  a: &base {url: vllm, api_key: k}
  b: {<<: *base, url: llamacpp}
models: {m: {targets: [{upstream: b}]}}`, nil, nil)
	equal(t, "b", []string{c.Upstreams[1].Dialect, c.Upstreams[1].APIKey}, []string{"llamacpp", "k"})
}

func TestAnUpstreamsKeyIsNotLentToTheNetwork(t *testing.T) {
	for _, tc := range []struct {
		listen, upstream, rest string
		refused, keyRequired   bool
	}{
		{"127.0.0.1:1", "api_key: k", "", false, false},
		{"[::1]:1", "api_key: k", "", false, false},
		{"unix:/run/t.sock", "api_key: k", "", false, false},
		{"0.0.0.0:1", "api_key: k", "", true, false},
		{":1", "api_key: k", "", true, false},
		{"[::]:1", "api_key: k", "", true, false},
		{"localhost.example:1", "api_key: k", "", true, false},
		{"0.0.0.0:1", "api_key: k", "keys: []", true, false},
		{"0.0.0.0:1", "headers: {Authorization: Bearer k}", "", true, false},
		{"0.0.0.0:1", "headers: {X-Team: a}", "", false, false},
		{"0.0.0.0:1", "api_key: k", "allow_keyless: true", false, false},
		{"0.0.0.0:1", "api_key: k", "keys: [c]", false, true},
		{"0.0.0.0:1", "api_key: k", "store: postgres://db/t", false, true},
		{"127.0.0.1:1", "api_key: k", "store: missing.db", false, true},
		{"127.0.0.1:1", "format: chat", "store: missing.db", false, true},
		{"127.0.0.1:1", "api_key: k", "store: missing.db\nallow_keyless: true", false, false},
	} {
		c, err := Parse([]byte("listen: '" + tc.listen + "'\nupstreams: {a: {url: vllm, " + tc.upstream + "}}\n" + tc.rest))
		if refused := err != nil && strings.Contains(err.Error(), "allow_keyless"); refused != tc.refused {
			t.Errorf("%+v: error %v", tc, err)
		} else if !refused && c.KeyRequired != tc.keyRequired {
			t.Errorf("%+v: KeyRequired = %v", tc, c.KeyRequired)
		}
	}
}

func TestWhenTheClientsKeyIsPassedOn(t *testing.T) {
	const models = "\nmodels: {m: {targets: {upstream: a}}}"
	for file, want := range map[string][]bool{
		"upstreams: {a: vllm}":                                          {true},
		"upstreams: {a: vllm}\nkeys: [c]":                               {false},
		"upstreams: {a: {url: vllm, api_key: k}}":                       {false},
		"upstreams: {a: {url: vllm, headers: {X-Api-Key: k}}}":          {false},
		"upstreams: {a: {url: vllm, pass_key: false}}":                  {false},
		"upstreams: {a: vllm, b: groq}" + models:                        {false, false},
		"upstreams: {a: vllm, b: {url: groq, pass_key: true}}" + models: {false, true},
	} {
		var got []bool
		for _, u := range mustLoad(t, file, nil, nil).Upstreams {
			got = append(got, u.PassKey)
		}
		equal(t, file, got, want)
	}
}

func TestSecretsAreFoundWhereverTheyAreSet(t *testing.T) {
	c := mustLoad(t, `upstreams: {a: {url: "https://h.example/v1?key=q%2B1&api-version=2", api_key: k,
  headers: {Helicone-Auth: Bearer h, X-Token-Budget: "5"}}}`, nil, nil)
	equal(t, "secrets", c.Upstreams[0].Secrets, []string{"q%2B1", "q+1", "h", "k"})
}

func TestPrivateServesOneKeyAndTheSmallModel(t *testing.T) {
	shared := mustLoad(t, oneUpstream+"keys: [team]\nstore: t.db\nadmin_listen: 9484", nil, vars{"model": "big"})
	c, err := shared.Private("once", SideModels{Small: "small"})
	if err != nil {
		t.Fatal(err)
	}
	equal(t, "keys", c.Keys, []string{"once"})
	equal(t, "store and admin", c.Store+c.AdminListen, "")
	equal(t, "small", c.Model("small").Targets[0].Model, "small")
	equal(t, "any other", c.Model("claude-opus-5").Targets[0].Model, "big")
	if shared.Model("small").Targets[0].Model != "big" || !slices.Equal(shared.Keys, []string{"team"}) {
		t.Error("the original was changed")
	}
}
