package cli

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/triglot-proxy/triglot/proxy/config"
)

const (
	testBase = "http://127.0.0.1:1"
	testKey  = "one-off"
)

func testLaunch(t *testing.T, command []string, environ ...string) *launch {
	t.Helper()
	cfg, err := config.Parse([]byte("keys: [team]\nupstreams: {a: {url: vllm, format: messages, api_key: sk-upstream-0123456789}}"))
	if err != nil {
		t.Fatal(err)
	}
	l := newLaunch(command, environ, cfg, testBase, testKey)
	t.Cleanup(l.cleanUp)
	return l
}

func mustPrepare(t *testing.T, l *launch, model, small string, window int) {
	t.Helper()
	l.model, l.smallModel, l.contextWindow = model, small, window
	if err := l.prepare(); err != nil {
		t.Fatal(err)
	}
}

func hasValues(t *testing.T, json string, want map[string]string) {
	t.Helper()
	for path, value := range want {
		if got := gjson.Get(json, path); !got.Exists() || got.String() != value {
			t.Errorf("%s is %s, want %q", path, got.Raw, value)
		}
	}
}

func TestAToolInheritsEverythingButCredentials(t *testing.T) {
	kept := []string{"HOME=/home/team", "GITHUB_TOKEN=g", "CLAUDE_CODE_MAX_OUTPUT_TOKENS=9", "OLLAMA_HOST=h"}
	l := testLaunch(t, []string{"python"}, append([]string{
		"OPENAI_API_KEY=x", "OPENAI_ADMIN_KEY=x", "ANTHROPIC_AUTH_TOKEN=x", "CLAUDE_CODE_OAUTH_TOKEN=x", "CODEX_API_KEY=x", "Groq_Api_Key=x",
		"TRIGLOT_STORE=postgres://u:x@db", "MINE=team", "CURL_HEADER=Bearer sk-upstream-0123456789", "NO_PROXY=.corp",
	}, kept...)...)
	want := slices.Concat(kept, []string{
		"OPENAI_BASE_URL=" + testBase + "/v1", "OPENAI_API_BASE=" + testBase + "/v1", "OPENAI_API_KEY=" + testKey,
		"ANTHROPIC_BASE_URL=" + testBase, "ANTHROPIC_API_KEY=" + testKey, "no_proxy=.corp,127.0.0.1", "NO_PROXY=.corp,127.0.0.1",
	})
	if !slices.Equal(l.env, want) {
		t.Errorf("got  %q\nwant %q", l.env, want)
	}
}

func claudeSettings(t *testing.T, l *launch) string {
	t.Helper()
	text, err := os.ReadFile(l.args[1])
	if err != nil || l.args[0] != "--settings" {
		t.Fatal(l.args, err)
	}
	return string(text)
}

func TestClaudeCodeSettingsGoOnTopOfTheUsers(t *testing.T) {
	const own = `{"theme":"dark","apiKeyHelper":"vault","env":{"ANTHROPIC_BASE_URL":"elsewhere"}}`
	for _, given := range [][]string{{"--settings", writeFile(t, filepath.Join(t.TempDir(), "s.json"), own)}, {"--settings=" + own}} {
		l := testLaunch(t, slices.Concat([]string{filepath.Join("bin", "Claude.exe")}, given, []string{"-p", "hi"}), "CLAUDE_CODE_USE_BEDROCK=1")
		mustPrepare(t, l, "big", "tiny", 0)
		hasValues(t, claudeSettings(t, l), map[string]string{
			"theme": "dark", "apiKeyHelper": "",
			"env.ANTHROPIC_BASE_URL": testBase, "env.ANTHROPIC_AUTH_TOKEN": testKey, "env.ANTHROPIC_API_KEY": "",
			"env.ANTHROPIC_MODEL": "big", "env.ANTHROPIC_DEFAULT_HAIKU_MODEL": "tiny",
		})
		if !slices.Equal(l.args[2:], []string{"-p", "hi"}) || l.getenv("ANTHROPIC_API_KEY")+l.getenv("CLAUDE_CODE_USE_BEDROCK") != "" {
			t.Errorf("args %q, env %q", l.args, l.env)
		}

		// The command that it prints for resuming names a file that has gone.
		l.cleanUp()
		if _, err := os.Stat(l.args[1]); err == nil {
			t.Error("the settings file is left behind")
		}
		mustPrepare(t, testLaunch(t, append([]string{"claude"}, l.args...)), "", "", 0)
	}
}

func TestClaudeCodeCompactsInsideASmallWindow(t *testing.T) {
	for window, want := range map[int]map[string]string{
		32_768:  {"CLAUDE_CODE_AUTO_COMPACT_WINDOW": "100000", "CLAUDE_AUTOCOMPACT_PCT_OVERRIDE": "26", "CLAUDE_CODE_MAX_OUTPUT_TOKENS": "8192"},
		400_000: {"CLAUDE_CODE_MAX_CONTEXT_TOKENS": "400000", "CLAUDE_AUTOCOMPACT_PCT_OVERRIDE": "", "CLAUDE_CODE_MAX_OUTPUT_TOKENS": ""},
	} {
		l := testLaunch(t, []string{"claude"})
		mustPrepare(t, l, "", "", window)
		for name, value := range want {
			if got := l.getenv(name); got != value {
				t.Errorf("window %d: %s=%q, want %q", window, name, got, value)
			}
		}
	}
}

func TestCodexGetsAProviderBeforeItsOwnArguments(t *testing.T) {
	l := testLaunch(t, []string{"codex", "exec", "task"})
	mustPrepare(t, l, `7"b`, "", 65536)
	want := []string{
		"-c", `model_provider="triglot"`,
		"-c", `model_providers.triglot={name="triglot",base_url="` + testBase + `/v1",env_key="OPENAI_API_KEY",wire_api="responses"}`,
		"-c", `model="7\"b"`, "-c", "model_context_window=65536", "exec", "task",
	}
	if !slices.Equal(l.args, want) {
		t.Errorf("got  %q\nwant %q", l.args, want)
	}
}

func TestEachPublishedModelKeepsItsOwnWindow(t *testing.T) {
	cfg, err := config.Parse([]byte("upstreams: {a: vllm}\nmodels: {big: {context_window: 200000}, small: {context_window: 8000}}"))
	if err != nil {
		t.Fatal(err)
	}
	l := newLaunch([]string{"opencode"}, nil, cfg, testBase, testKey)
	mustPrepare(t, l, "big", "", 0)
	hasValues(t, l.getenv("OPENCODE_CONFIG_CONTENT"), map[string]string{
		"provider.triglot.models.big.limit.context": "200000", "provider.triglot.models.small.limit.context": "8000",
	})
}

func TestOpenCodeKnowsOnlyTheProxy(t *testing.T) {
	l := testLaunch(t, []string{"opencode", "run", "-m", "org/q3.5", "task"}, `OPENCODE_CONFIG_CONTENT={"share":"disabled"}`)
	mustPrepare(t, l, "", "tiny", 32768)
	hasValues(t, l.getenv("OPENCODE_CONFIG_CONTENT"), map[string]string{
		"share": "disabled", "enabled_providers": `["triglot"]`, "model": "triglot/org/q3.5", "small_model": "triglot/tiny",
		"provider.triglot.npm":     "@ai-sdk/anthropic",
		"provider.triglot.options": `{"apiKey":"` + testKey + `","baseURL":"` + testBase + `/v1"}`,
		// With its usual output limit, it would compact on every turn.
		`provider.triglot.models.org/q3\.5.limit`: `{"context":32768,"output":8192}`,
	})
	if got := strings.Join(l.args, " "); got != "run --model triglot/org/q3.5 task" {
		t.Errorf("args: %s", got)
	}
	if err := testLaunch(t, []string{"opencode"}).prepare(); err == nil || !strings.Contains(err.Error(), "--model") {
		t.Errorf("with no model: %v", err)
	}
}
