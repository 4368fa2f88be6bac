package config

import (
	"strings"
	"testing"
)

func TestMistakesAreNamedWithTheirLine(t *testing.T) {
	const (
		upstream = "upstreams:\n  a:\n    url: vllm\n" // the next line is 4
		model    = upstream + "models:\n  m:\n"        // and here 6
	)
	for _, tc := range []struct{ file, want string }{
		{upstream + "lisen: x", `line 4: unknown key "lisen"; the keys here are admin_listen,`},
		{upstream + "    API-Key: x", `line 4: unknown key "API-Key" in upstreams.a; write it as api_key`},
		{upstream + "timeouts:\n  idle: 30", `line 5: timeouts.idle: "30" is not a positive length of time`},
		{upstream + "timeouts: {idle: 999999d}", `line 4: timeouts.idle: "999999d" is not`},
		{upstream + "limits: {body: '1,5MB'}", `line 4: limits.body: "1,5MB" is not a positive size`},
		{upstream + "limits: {depth: 1000000}", "line 4: limits.depth: 1000000 is above"},
		{upstream + "limits: 5", "line 4: limits: expected lines of `key: value`"},
		{upstream + "listen: [a]", "line 4: listen: expected a single value"},
		{upstream + "listen: localhost", `line 4: listen: "localhost" is not an address`},
		{upstream + "listen: 127.0.0.1:8000", "line 3: upstreams.a.url: is the address that triglot itself"},
		{upstream + "strict: maybe", "line 4: strict:"},
		{upstream + "store: mysql://u:SECRET@h/d", "line 4: store: expected the path of a SQLite file"},
		{upstream + "allow_origins: app.example", "line 4: allow_origins:"},
		{upstream + "tls: {cert_file: c.yaml}", "line 4: tls.cert_file: needs key_file"},
		{upstream + "tls: {cert_file: c.yaml, key_file: c.yaml}", "line 4: tls.cert_file: tls: failed to find any PEM"},
		{upstream + "keys:\n  - a\n  - ${UNSET}", "line 6: keys[1]: the variable UNSET is not set"},
		{upstream + "keys: ['']", "line 4: keys[0]: the key is empty"},
		{upstream + "keys_file: empty", "empty holds no key"},
		{upstream + "    api_key: ${KEY:-SECRET}", "line 4: upstreams.a.api_key: write a variable as ${NAME}"},
		{upstream + "    api_key: Bearer SECRET", "line 4: upstreams.a.api_key: the key holds a space"},
		{upstream + "    api_key_file: absent", "line 4: upstreams.a.api_key_file: open "},
		{upstream + "    api_key: SECRET\n    api_key_file: empty", "line 5: upstreams.a.api_key_file: the key is also given"},
		{upstream + "    api_key: SECRET\n    pass_key: true", "line 5: upstreams.a.pass_key: this upstream has a key"},
		{upstream + "    pass_key: true\nkeys: [SECRET]", "line 4: upstreams.a.pass_key: cannot be used with client keys"},
		{upstream + "    ca_file: empty", "holds no PEM certificate"},
		{upstream + "    format: openai", `line 4: upstreams.a.format: unknown format "openai"`},
		{upstream + "    dialect: vlm", `line 4: upstreams.a.dialect: "vlm" is not one of`},
		{upstream + "    headers: {X-A: \"SECRET\\nX-B: 1\"}", "line 4: upstreams.a.headers.X-A: a header cannot hold a line break"},
		{upstream + "    headers: {X-Key:SECRET}", "line 4: upstreams.a.headers: expected `Name: value`"},
		{upstream + "    headers: {Content-Length: 1}", "is set by triglot"},
		{upstream + "    body: {model: x}", "line 4: upstreams.a.body.model: is set by triglot"},
		{upstream + "    body: {a: .inf}", "line 4: upstreams.a.body.a: cannot be written as JSON"},
		{upstream + "    profile:\n      imgs: false", `line 5: unknown key "imgs" in upstreams.a.profile`},
		{upstream + "    profile:\n      sampling: often", `line 5: upstreams.a.profile.sampling: "often" is not one of`},
		{upstream + "  b: groq", "line 1: upstreams: with several upstreams, add models"},
		{upstream + "  b:\nmodels: {m: {targets: {upstream: a}}}", "line 4: upstreams.b: needs a url"},
		{upstream + "  b: groq\nmodels: {m: {}}", "line 5: models.m.targets: needs an upstream, one of a, b"},
		{"upstreams: {a: {url: vllm, api_key:SECRET}}", `line 1: unknown key "api_key" in upstreams.a; put a space after its colon`},
		{model + "    targets:\n      - upstream: b", `line 7: models.m.targets[0].upstream: no upstream is named "b"`},
		{model + "    targets: []", "line 6: models.m.targets: needs at least one target"},
		{model + "  n:\n    aliases: [M]", `line 7: models.n.aliases: "M" already names the model m`},
		{model + "  gpt-*:", "line 6: models.gpt-*: a published id is a plain name"},
		{model + "    price: {input: 1}", "line 6: models.m.price: needs both input and output"},
		{model + "    price: {input: -1, output: 1}", `line 6: models.m.price.input: "-1" is not an amount`},
		{model + "    targets: [{price: {input: 1, output: 1}}, {model: x}]", "line 6: models.m.targets: only some targets have a price"},
		{model + "    max_output: 10\n    default_output: 20", "line 5: models.m: default_output is above max_output"},

		{upstream + "    url: groq", `line 4: mapping key "url" already defined at line 3`},
		{upstream + "---\nstrict: true", "line 5: a second YAML document"},
		{upstream + "\n\n   format: chat\nstrict: true", "line 6: not valid YAML"},
		{upstream + "\tformat: chat\n", "line 4: not valid YAML: found a tab character that violates indentation; indent with spaces"},
		{upstream + "keys: [${KEY}]\nstrict: true", `line 4: not valid YAML: did not find expected ',' or ']'; inside [ ] or { }, put a variable in quotes`},
		{model + "    aliases:\n      - *-mini", "line 7: not valid YAML: unknown anchor '-mini' referenced; put a pattern"},
		{upstream + "# caf\xe9\nstrict: true", "line 4: not UTF-8 text"},
		{upstream + "    format:\u00a0chat", "line 4: holds a no-break space"},
		{"```yaml\n" + upstream, "line 1: not valid YAML: found character that cannot start any token; remove the Markdown fence"},
		{"# nothing yet\n", "c.yaml has no upstreams"},
		{upstream + "    body: &b {a: *b}", "contains itself"},
	} {
		dir := t.TempDir()
		writeFile(t, dir, "empty", "\n")
		_, err := loadIn(t, dir, tc.file, nil, nil)
		if err == nil || !strings.Contains(err.Error(), tc.want) || strings.ContainsAny(err.Error(), "\n") || strings.Contains(err.Error(), "SECRET") {
			t.Errorf("%s\n got: %v\nwant: %s (alone, with no secret)", tc.file, err, tc.want)
		}
	}
}

func TestReferenceToASecretIsNotAKey(t *testing.T) {
	for _, reference := range []string{
		"$APP_KEY", "$appKey", "$(APP_KEY)", "%APP_KEY%", "$env:APP_KEY", "os.environ/MASTER", `os.environ["K"]`,
		`os.getenv("K")`, "process.env.K", "env:K", "env.K", "{env:K}", "{{ .Values.key }}", "<your-key>",
		"op://team/triglot/key", "file:/run/key", "sk-$${APP_KEY}",
	} {
		dir := t.TempDir()
		writeFile(t, dir, "keys", reference)
		for _, tc := range []struct {
			file string
			env  vars
		}{
			{file: oneUpstream + "keys: ['" + reference + "']"},
			{file: oneUpstream + "keys_file: keys"},
			{file: oneUpstream, env: vars{"TRIGLOT_KEYS": reference}},
			{file: "upstreams: {a: {url: vllm, api_key: '" + reference + "'}}"},
			{file: "upstreams: {a: {url: vllm, headers: {Authorization: 'Bearer " + reference + "'}}}"},
		} {
			if _, err := loadIn(t, dir, tc.file, tc.env, nil); err == nil || !strings.Contains(err.Error(), `as "${NAME}"`) {
				t.Errorf("%s in %v: got %v", reference, tc, err)
			}
		}
	}
	for _, keys := range []string{"[!env OTHER]", "[!secret master]", "[APP_KEY]"} {
		_, err := loadIn(t, t.TempDir(), oneUpstream+"keys: "+keys, vars{"APP_KEY": "k"}, nil)
		if err == nil || !strings.Contains(err.Error(), "${NAME}") {
			t.Errorf("%s: got %v", keys, err)
		}
	}
	for _, key := range []string{"sk-env.a/b+c=", "pa$$word", "$2b$12$abc", "environment", "id:secret", "100%sure%"} {
		if _, err := parseKey(key); err != nil {
			t.Errorf("%s: %v", key, err)
		}
	}
}

func TestEveryMistakeIsListedInOrder(t *testing.T) {
	_, err := Parse([]byte("upstreams: {a: {url: vllm, format: x}}\nstrict: 2\nlog: {colour: 1, size: 2}"))
	const want = `config, line 1: upstreams.a.format: unknown format "x": use chat, messages, responses or ollama
config, line 2: strict: "2" is neither true nor false
config, line 3: unknown key "colour" in log; the keys here are format, level
config, line 3: unknown key "size" in log; the keys here are format, level`
	if err == nil || err.Error() != want {
		t.Errorf("got:\n%v", err)
	}
}

func TestMistakesOutsideTheFileNameTheirSource(t *testing.T) {
	const two = "upstreams: {a: vllm, b: groq}\nmodels: {m: {targets: {upstream: a}}}"
	for _, tc := range []struct {
		file       string
		env, flags vars
		want       string
	}{
		{"", nil, vars{"upstream": "opnai"}, `--upstream: got "opnai", but expected a URL that starts with http:// or https://, or a preset: openai,`},
		{oneUpstream, vars{"TRIGLOT_LIMITS_BODY": "big"}, nil, `TRIGLOT_LIMITS_BODY: "big" is not`},
		{oneUpstream, vars{"TRIGLOT_KEYS": " "}, nil, "TRIGLOT_KEYS: the key is empty"},
		{oneUpstream, vars{"TRIGLOT_UPSTREAM_KEY": "k"}, vars{"listen": ":80"}, "--listen: anyone who can reach :80"},
		{two, nil, vars{"model": "x"}, "--model: applies to one upstream"},
	} {
		_, err := loadIn(t, t.TempDir(), tc.file, tc.env, tc.flags)
		if err == nil || !strings.HasPrefix(err.Error(), tc.want) || strings.Contains(err.Error(), "\n") {
			t.Errorf("got %v, want %s", err, tc.want)
		}
	}
}

func TestKeysThatCannotBeReadAreNotAlsoReportedAsMissing(t *testing.T) {
	const exposed = "listen: ':4000'\nupstreams: {a: {url: vllm, api_key: k}}\n"
	for keys, want := range map[string]string{
		`keys: ["${UNSET}"]`: "the variable UNSET is not set",
		"keys_file: absent":  "keys_file: open ",
		"keys: []":           "anyone who can reach :4000",
	} {
		_, err := loadIn(t, t.TempDir(), exposed+keys, nil, nil)
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "\n") {
			t.Errorf("%s: got %v, want only %q", keys, err, want)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add([]byte(oneUpstream + "models: {m: {aliases: ['a*'], targets: [{model: x, body: {a: [1]}, profile: {images: no}}]}}"))
	f.Add([]byte("upstreams:\n  a: &a {url: 'http://h/v1/messages?key=1', headers: {A: b}}\n  b: {<<: *a}\n"))
	f.Fuzz(func(t *testing.T, document []byte) {
		if strings.Contains(string(document), "_file") {
			t.Skip("would open files by made-up names")
		}
		c, err := Parse(document)
		if err == nil && (len(c.Upstreams) == 0 || (c.Passthrough == nil) == (len(c.Models) == 0)) {
			t.Errorf("accepted a config that routes nothing: %+v", c)
		}
	})
}
