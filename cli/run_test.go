package cli

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/signal"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/triglot-proxy/triglot/proxy/demo"
)

const (
	toolStatus        = 7
	interruptedStatus = 9
)

// tool returns the arguments that make `triglot run` start actAsTool.
func tool(t *testing.T, act string) []string {
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	return []string{"--", self, "as-tool", act}
}

// actAsTool waits to be interrupted, or else sends the request that act is, or asks for the
// model that it names, or does nothing. Then it prints its environment.
func actAsTool(act string) int {
	if act == "wait" {
		interrupt := make(chan os.Signal, 1)
		signal.Notify(interrupt, os.Interrupt)
		fmt.Println("waiting")
		select {
		case <-interrupt:
		case <-time.After(patience):
		}
		return interruptedStatus
	}
	if strings.HasPrefix(act, "{") {
		fmt.Println(post(http.DefaultClient, os.Getenv("ANTHROPIC_BASE_URL"), os.Getenv("ANTHROPIC_API_KEY"), act))
	} else if act != "nothing" {
		fmt.Println(ask(http.DefaultClient, os.Getenv("ANTHROPIC_BASE_URL"), os.Getenv("ANTHROPIC_API_KEY"), act))
	}
	fmt.Println(strings.Join(os.Environ(), "\n"))
	return toolStatus
}

func TestRunKeepsEachKeyOnItsOwnSide(t *testing.T) {
	const upstreamKey, ownKey = "sk-upstream-0123456789", "sk-the-tools-own"
	t.Setenv("TRIGLOT_UPSTREAM_KEY", upstreamKey)
	t.Setenv("ANTHROPIC_API_KEY", ownKey)
	upstream := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if got := r.Header.Get("Authorization") + r.Header.Get("X-Api-Key"); got != "Bearer "+upstreamKey {
			t.Errorf("the upstream got %q", got)
		}
		demo.Handler(0).ServeHTTP(w, r)
	}))
	defer upstream.Close()
	logFile := filepath.Join(t.TempDir(), "log")

	got := invoke("", append([]string{"run", "--upstream", upstream.URL, "--log-file", logFile}, tool(t, "m")...)...)
	if got.status != toolStatus || strings.Contains(got.stdout, upstreamKey) || strings.Contains(got.stdout, ownKey) {
		t.Errorf("status %d, or the tool saw a key", got.status)
	}
	reply, _, _ := strings.Cut(got.stdout, "\n")
	contains(t, reply, "200 OK")
	usage := gjson.Get(strings.TrimPrefix(reply, "200 OK "), "usage")
	want := fmt.Sprintf("triglot: 1 request, %d tokens in, %d out, nothing dropped or changed\n", usage.Get("input_tokens").Int(), usage.Get("output_tokens").Int())
	page, closing, _ := strings.Cut(got.stderr, "\n")
	contains(t, page, "see each request at http://127.0.0.1:", "/console#live?key=triglot-")
	if closing != want {
		t.Errorf("stderr is %q, want %q", got.stderr, want)
	}
	log, _ := os.ReadFile(logFile)
	contains(t, string(log), `"status":200`)
}

func TestRunRoutesModels(t *testing.T) {
	upstream := scriptedUpstream(t)
	file := writeFile(t, filepath.Join(t.TempDir(), "c.yaml"), fmt.Sprintf(
		"listen: 0.0.0.0:80\nkeys: [team]\nupstreams: {a: %[1]q, b: %[1]q}\nmodels: {smart: {targets: {upstream: b}}}", upstream))
	for _, tc := range []struct {
		flags      []string
		asks, want string
	}{
		{[]string{"-u", upstream, "-m", "big", "--small-model", "tiny"}, "claude-opus-5", `"model":"big"`},
		{[]string{"-u", upstream, "-m", "big", "--small-model", "tiny"}, "tiny", `"model":"tiny"`},
		{[]string{"-c", file, "-m", "smart"}, "smart", `"model":"smart"`},
		{[]string{"-c", file, "-m", "smarter"}, "smart", "triglot: unknown model: smarter"},
	} {
		got := invoke("", append(append([]string{"run"}, tc.flags...), tool(t, tc.asks)...)...)
		reply, _, _ := strings.Cut(got.stdout, "\n")
		contains(t, reply+got.stderr, tc.want)
	}
}

func TestRunSaysWhatIsMissing(t *testing.T) {
	// No tool starts, so nothing connects to the preset.
	got := invoke("", "run", "--upstream", "openai", "no-such-tool", "--help")
	if got.status != exitNotFound {
		t.Errorf("%+v", got)
	}
	contains(t, got.stderr, "no-such-tool", "openai has no key")
}

func TestTheClosingLine(t *testing.T) {
	refusing := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		http.Error(w, `{"error":{"message":"no such\u001b[2J account"}}`, http.StatusForbidden)
	}))
	defer refusing.Close()
	file := writeFile(t, filepath.Join(t.TempDir(), "c.yaml"), fmt.Sprintf(`
upstreams: {good: %q, bad: %q}
models:
  paid: {targets: {upstream: good}, price: {input: 0, output: 1000000}}
  refused: {targets: {upstream: bad}}`, scriptedUpstream(t), refusing.URL))
	run := func(act string) outcome { return invoke("", append([]string{"run", "-c", file}, tool(t, act)...)...) }

	paid := run("paid")
	output := gjson.Get(strings.TrimPrefix(paid.stdout, "200 OK "), "usage.output_tokens").Int()
	contains(t, paid.stderr, fmt.Sprintf(" %d out, cost %[1]d.00, nothing", output))
	contains(t, run("refused").stderr,
		"1 request (1 failed)", "; the last failure: upstream bad failed with 403", `: no such\x1b[2J account`)
	contains(t, run("nothing").stderr, "warning: ", " made no request through the proxy")
}
