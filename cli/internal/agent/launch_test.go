package agent

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"
)

const (
	testURL = "http://127.0.0.1:1"
	testKey = "one-off"
)

// serving returns a proxy whose main model is m.
func serving(m Model) *Proxy {
	return &Proxy{URL: testURL, Key: testKey, Secrets: []string{"team", "sk-upstream-0123456789"}, Main: m}
}

// prepare sets a command up for a user with an empty home, unless environ names another.
func prepare(t *testing.T, p *Proxy, command []string, environ ...string) *Launch {
	t.Helper()
	environ = append(environ, "HOME="+t.TempDir(), "QWEN_CODE_SYSTEM_SETTINGS_PATH="+filepath.Join(t.TempDir(), "none"))
	l, err := Prepare(command, environ, p)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(l.Close)
	return l
}

func (l *Launch) read(t *testing.T, name string) string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(l.folder, name))
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func save(t *testing.T, path, text string) string {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func hasValues(t *testing.T, json string, want map[string]string) {
	t.Helper()
	for path, value := range want {
		if got := gjson.Get(json, path); !got.Exists() || got.String() != value {
			t.Errorf("%s is %s, want %q", path, got.Raw, value)
		}
	}
}

func hasVariables(t *testing.T, l *Launch, want map[string]string) {
	t.Helper()
	for name, value := range want {
		if got := l.env.get(name); got != value {
			t.Errorf("%s=%q, want %q", name, got, value)
		}
	}
}

func hasArguments(t *testing.T, l *Launch, want ...string) {
	t.Helper()
	if !slices.Equal(l.args, want) {
		t.Errorf("got  %q\nwant %q", l.args, want)
	}
}

func TestAToolInheritsEverythingButCredentials(t *testing.T) {
	kept := []string{"HOME=/home/team", "GITHUB_TOKEN=g", "CLAUDE_CODE_MAX_OUTPUT_TOKENS=9", "OLLAMA_HOST=h"}
	got := environmentFor(append([]string{
		"OPENAI_API_KEY=x", "OPENAI_ADMIN_KEY=x", "ANTHROPIC_AUTH_TOKEN=x", "CLAUDE_CODE_OAUTH_TOKEN=x",
		"CODEX_API_KEY=x", "Groq_Api_Key=x", "TRIGLOT_STORE=postgres://u:x@db", "MINE=team",
		"CURL_HEADER=Bearer sk-upstream-0123456789", "NO_PROXY=.corp",
	}, kept...), serving(Model{}))
	want := slices.Concat(kept, []string{
		"OPENAI_BASE_URL=" + testURL + "/v1", "OPENAI_API_BASE=" + testURL + "/v1", "OPENAI_API_KEY=" + testKey,
		"ANTHROPIC_BASE_URL=" + testURL, "ANTHROPIC_API_KEY=" + testKey,
		"no_proxy=.corp,127.0.0.1", "NO_PROXY=.corp,127.0.0.1",
	})
	if !slices.Equal(got, want) {
		t.Errorf("got  %q\nwant %q", got, want)
	}
}

func TestNoAgentShowsItsKeyOrLeavesAFile(t *testing.T) {
	for _, program := range Programs() {
		temporary := t.TempDir()
		for _, name := range []string{"TMPDIR", "TMP"} {
			t.Setenv(name, temporary)
		}
		l := prepare(t, serving(Model{Name: "m"}), []string{program})
		if line := strings.Join(l.args, " "); strings.Contains(line, testKey) {
			t.Errorf("the key is on the command line: %s %s", program, line)
		}
		l.Close()
		if left, _ := os.ReadDir(temporary); len(left) > 0 {
			t.Errorf("%s left %v", program, left)
		}
	}
}

func TestWhatCannotWorkIsRefused(t *testing.T) {
	for command, want := range map[string]string{
		"pi --provider anthropic":        "pi --provider would go past the proxy",
		"qwen --auth-type=gemini":        "--auth-type would go past",
		"codex exec --oss":               "--oss would go past",
		"claude --settings absent.json":  "absent.json",
		"claude --settings {theme:dark}": "--settings is not a JSON object",
		"cn --config absent.yaml":        "absent.yaml",
	} {
		_, err := Prepare(strings.Fields(command), nil, serving(Model{Name: "m"}))
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v", command, err)
		}
	}
	_, err := Prepare([]string{"crush"}, nil, serving(Model{}))
	if err == nil || !strings.Contains(err.Error(), "--model") {
		t.Errorf("with no model: %v", err)
	}
	prepare(t, serving(Model{}), []string{"codex", "exec", "--", "--oss"}) // a prompt, not an option
}

func TestAnAgentsOwnModelOptionCannotNameAnotherProvider(t *testing.T) {
	command := []string{"crush", "run", "-m", "first", "--model=triglot/org/q3", "task", "--", "-m", "text"}
	if got := Find(command[0]).AskedModel(command[1:]); got != "org/q3" {
		t.Errorf("it asks for %q", got)
	}
	hasArguments(t, prepare(t, serving(Model{Name: "org/q3"}), command), "run", "task", "--", "-m", "text")
}
