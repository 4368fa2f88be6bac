package cli

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/triglot-proxy/triglot/proxy/demo"
)

// runAgent runs the test binary under an agent's name. It only prints its environment.
func runAgent(t *testing.T, name string, flags []string, args ...string) outcome {
	t.Helper()
	program := filepath.Join(t.TempDir(), name+".exe")
	if err := os.Symlink(tool(t, "")[1], program); err != nil {
		t.Skip(err)
	}
	return invoke("", slices.Concat([]string{"run"}, flags, []string{"--", program}, args)...)
}

func TestClaudeCodesTiersGoToPublishedModels(t *testing.T) {
	file := writeFile(t, filepath.Join(t.TempDir(), "c.yaml"), fmt.Sprintf(`
upstreams: {a: %q}
models:
  usual: {aliases: ["*"], targets: {model: demo}}
  deep: {aliases: [Claude-Opus-*], targets: {model: demo}}
  haiku: {targets: {model: demo}}`, scriptedUpstream(t)))
	contains(t, runAgent(t, "claude", []string{"-c", file}).stdout,
		"ANTHROPIC_MODEL=usual\n", "OPUS_MODEL=deep\n", "SONNET_MODEL=usual\n", "HAIKU_MODEL=haiku\n")
	contains(t, runAgent(t, "claude", []string{"-c", file, "-m", "usual"}).stdout,
		"OPUS_MODEL=usual\n", "HAIKU_MODEL=usual\n")
}

func TestAnAgentIsToldWhatEachModelTakes(t *testing.T) {
	file := writeFile(t, filepath.Join(t.TempDir(), "c.yaml"), fmt.Sprintf(`
upstreams: {a: %q}
models:
  eye: {context_window: 200000, targets: {model: demo}}
  text: {context_window: 8000, targets: {model: demo, profile: {images: false, files: false}}}`, scriptedUpstream(t)))
	environment := runAgent(t, "opencode", []string{"-c", file}, "-m", "text").stdout
	_, told, _ := strings.Cut(environment, "OPENCODE_CONFIG_CONTENT=")
	got := gjson.Get(told, "[model,provider.triglot.models.@values.#.[limit.context,modalities.input]]").Raw
	if want := `["triglot/text",[[200000,["text","image","pdf"]],[8000,["text"]]]]`; got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

// upstreamWith serves fixed pages by path, and otherwise answers as the demo does, but only for the given models.
func upstreamWith(t *testing.T, pages map[string]string, models ...string) string {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		model := gjson.GetBytes(body, "model").Str
		w.Header().Set("Content-Type", "application/json")
		switch page, ok := pages[r.URL.Path+model]; {
		case ok:
			fmt.Fprint(w, page)
		case slices.Contains(models, model):
			r.Body = io.NopCloser(bytes.NewReader(body))
			demo.Handler(0).ServeHTTP(w, r)
		default:
			http.Error(w, `{"error":{"message":"no such model"}}`, http.StatusNotFound)
		}
	}))
	t.Cleanup(server.Close)
	return server.URL
}

func listing(ids ...string) map[string]string {
	return map[string]string{"/v1/models": `{"data":[{"id":"` + strings.Join(ids, `"},{"id":"`) + `"}]}`}
}

func TestAnAgentGetsTheModelThatTheServerHas(t *testing.T) {
	ollama := upstreamWith(t, map[string]string{
		"/v1/models": `{"data":[{"id":"a:latest","owned_by":"library"},{"id":"b:7b","owned_by":"library"}]}`,
		"/api/tags":  `{"models":[{"name":"a:latest"},{"name":"b:7b"}]}`,
		"/api/ps":    `{"models":[{"name":"b:7b","context_length":120000}]}`,
		"/api/showa": `{"model_info":{}}`, "/api/showb:7b": `{"model_info":{}}`,
	})
	one, two := upstreamWith(t, listing("only")), upstreamWith(t, listing("x", "y"), "alias")
	for name, tc := range map[string]struct {
		flags, args []string
		status      int
		want        string
	}{
		"the only one":        {[]string{"-u", one}, nil, toolStatus, "ANTHROPIC_MODEL=only\n"},
		"the loaded one":      {[]string{"-u", ollama}, nil, toolStatus, "HAIKU_MODEL=b:7b\n"},
		"the server's window": {[]string{"-u", ollama}, nil, toolStatus, "MAX_CONTEXT_TOKENS=120000\n"},
		"the user's window": {
			[]string{"-u", ollama, "--context-window", "110000"}, nil, toolStatus, "MAX_CONTEXT_TOKENS=110000\n",
		},
		"the agent's own option": {[]string{"-u", ollama}, []string{"--model", "a"}, toolStatus, "HAIKU_MODEL=a\n"},
		"several":                {[]string{"-u", two}, nil, exitUsage, "name one with --model: x, y\n"},
		"an unlisted alias":      {[]string{"-u", two, "-m", "alias"}, nil, toolStatus, "ANTHROPIC_MODEL=alias\n"},
		"an unlisted mistake":    {[]string{"-u", two, "-m", "z"}, nil, exitFailure, "does not know this model"},
		"one that is not pulled": {
			[]string{"-u", ollama, "-m", "c"}, nil, exitFailure,
			"does not have the model c. Its models: a:latest, b:7b",
		},
		"a missing small model": {[]string{"-u", ollama, "--small-model", "c"}, nil, exitFailure, "the model c."},
		"a chat server's search": {
			[]string{"-u", two, "-m", "x", "--search-model", "y"}, nil, exitFailure, "has no web search",
		},
	} {
		t.Run(name, func(t *testing.T) {
			got := runAgent(t, "claude", tc.flags, tc.args...)
			if got.status != tc.status {
				t.Errorf("status %d: %s", got.status, got.stderr)
			}
			contains(t, got.stdout+got.stderr, tc.want)
		})
	}
}

func TestAnAgentKeepsItsDefaultAtItsOwnVendor(t *testing.T) {
	for _, pages := range []map[string]string{listing("claude-opus-5", "claude-haiku-5"), nil} {
		got := runAgent(t, "claude", []string{"-u", upstreamWith(t, pages)})
		if got.status != toolStatus || strings.Contains(got.stdout, "ANTHROPIC_DEFAULT_OPUS_MODEL=") {
			t.Errorf("status %d, or it was given a model: %s", got.status, got.stderr)
		}
	}
}

func TestAnAgentIsNotStartedOnAnUpstreamThatCannotWork(t *testing.T) {
	down := httptest.NewServer(nil)
	down.Close()
	locked := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		http.Error(w, `{"error":{"message":"who are you?"}}`, http.StatusUnauthorized)
	}))
	defer locked.Close()
	for want, flags := range map[string][]string{
		"the server is running": {"-u", down.URL},
		"cannot be reached":     {"-u", down.URL, "-m", "m"},
		"wants a key":           {"-u", locked.URL, "-m", "m"},
	} {
		got := runAgent(t, "codex", flags)
		if got.status != exitFailure || got.stdout != "" {
			t.Errorf("%q: status %d, or the agent ran", flags, got.status)
		}
		contains(t, got.stderr, want)
	}

	file := writeFile(t, filepath.Join(t.TempDir(), "c.yaml"), fmt.Sprintf(
		"upstreams: {a: %q, b: %q}\nmodels: {demo: {targets: [{upstream: a}, {upstream: b}]}}",
		down.URL, scriptedUpstream(t)))
	if got := runAgent(t, "codex", []string{"-c", file}); got.status != toolStatus {
		t.Errorf("with a target to fail over to: %s", got.stderr)
	}
}

func TestImagesAndSearchesGoToTheirOwnModels(t *testing.T) {
	var mu sync.Mutex
	var asked []string
	upstream := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		if r.URL.Path != "/v1/messages" {
			http.NotFound(w, r)
			return
		}
		mu.Lock()
		defer mu.Unlock()
		asked = append(asked, gjson.GetBytes(body, "model").Str)
		w.Header().Set("Content-Type", "application/json")
		if bytes.Contains(body, []byte("outage")) {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
		fmt.Fprint(w, `{"type":"message","role":"assistant","content":[],"stop_reason":"end_turn"}`)
	}))
	defer upstream.Close()
	file := writeFile(t, filepath.Join(t.TempDir(), "c.yaml"), fmt.Sprintf(`
upstreams: {a: {url: %q, format: messages}}
models: {smart: {aliases: ["claude-*"], targets: {model: main}}, looker: {targets: {model: eye}}}`, upstream.URL))

	const (
		image  = `{"type":"image","source":{"type":"base64","media_type":"image/png","data":"iVBORw0KGgo="}}`
		search = `{"type":"web_search_20250305","name":"web_search"}`
		hello  = `"messages":[{"role":"user","content":"hello"}]`
	)
	for _, tc := range []struct{ request, want string }{
		{hello, "main"},
		{`"messages":[{"role":"user","content":"outage"}]`, "main"},
		{`"messages":[{"role":"user","content":[` + image + `]}]`, "eye"},
		{`"messages":[{"role":"user","content":"look"},` +
			`{"role":"assistant","content":[{"type":"tool_use","id":"a","name":"read","input":{}}]},` +
			`{"role":"user","content":[{"type":"tool_result","tool_use_id":"a","content":[` + image + `]}]}]`, "eye"},
		{hello + `,"tools":[` + search + `]`, "finder"},
		{hello + `,"tools":[` + search + `,{"name":"read","input_schema":{"type":"object"}}]`, "main"},
		{hello + `,"tools":[` + search + `,{"name":"read","input_schema":{"type":"object"}}],` +
			`"tool_choice":{"type":"tool","name":"web_search"}`, "finder"},
	} {
		for _, flags := range [][]string{
			{"-u", upstream.URL, "-f", "messages", "-m", "main", "--small-model", "tiny", "--vision-model", "eye"},
			{"-c", file, "--vision-model", "looker"},
		} {
			body := `{"model":"claude-opus-5","max_tokens":9,` + tc.request + `}`
			got := invoke("", slices.Concat([]string{"run", "--search-model", "finder"}, flags, tool(t, body))...)
			mu.Lock()
			if !slices.Equal(slices.Compact(asked), []string{tc.want}) {
				t.Errorf("%q: %s went to %q, want %s: %s", flags, tc.request, asked, tc.want, got.stderr)
			}
			asked = nil
			mu.Unlock()
		}
	}
}
