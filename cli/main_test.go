package cli

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/triglot-proxy/triglot/cli/internal/agent"
	"github.com/triglot-proxy/triglot/proxy/config"
	"github.com/triglot-proxy/triglot/proxy/demo"
)

// patience is how long a test waits for something that is bound to happen.
const patience = time.Minute

// TestMain lets the test binary stand in for triglot, and for a tool that it runs.
func TestMain(m *testing.M) {
	if agent.Find(os.Args[0]) != nil {
		os.Exit(actAsTool("nothing"))
	}
	if len(os.Args) > 1 {
		switch os.Args[1] {
		case "as-triglot":
			os.Args = os.Args[1:]
			os.Exit(Main())
		case "as-tool":
			os.Exit(actAsTool(os.Args[2]))
		}
	}
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); strings.HasPrefix(name, config.VariablePrefix) {
			os.Unsetenv(name) // a developer's own set-up
		}
	}
	os.Exit(m.Run())
}

type outcome struct {
	status         int
	stdout, stderr string
}

// invoke runs a command that ends by itself, in this process.
func invoke(stdin string, args ...string) outcome {
	var stdout, stderr bytes.Buffer
	root := newRootCommand()
	root.SetArgs(append([]string{}, args...))
	root.SetIn(strings.NewReader(stdin))
	root.SetOut(&stdout)
	root.SetErr(&stderr)
	status := execute(root)
	return outcome{status, stdout.String(), stderr.String()}
}

// A process is triglot running by itself, with an empty environment.
type process struct {
	*exec.Cmd

	t     *testing.T
	lines chan string // of stdout and stderr
	seen  []string
}

func spawn(t *testing.T, args ...string) *process {
	t.Helper()
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	p := &process{Cmd: exec.Command(self, append([]string{"as-triglot"}, args...)...), t: t, lines: make(chan string, 1000)}
	p.Dir, p.Env = t.TempDir(), []string{}
	detach(p.Cmd)
	r, w, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	defer w.Close()
	p.Stdout, p.Stderr = w, w
	if err := p.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		_ = p.Process.Kill()
		_ = p.Wait()
	})
	go func() {
		defer r.Close()
		defer close(p.lines)
		for scanner := bufio.NewScanner(r); scanner.Scan(); {
			p.lines <- scanner.Text()
		}
	}()
	return p
}

// await returns the next line of output that holds text.
func (p *process) await(text string) string {
	p.t.Helper()
	for timeout := time.After(patience); ; {
		select {
		case line, open := <-p.lines:
			p.seen = append(p.seen, line)
			if strings.Contains(line, text) {
				return line
			} else if open {
				continue
			}
		case <-timeout:
		}
		p.t.Fatalf("no line holds %q in:\n%s", text, strings.Join(p.seen, "\n"))
	}
}

func (p *process) address() string {
	p.t.Helper()
	return gjson.Get(p.await(`"listening"`), "address").Str
}

func (p *process) signal(sig os.Signal) {
	p.t.Helper()
	if err := p.Process.Signal(sig); err != nil {
		p.t.Fatal(err)
	}
}

func (p *process) status() int {
	defer time.AfterFunc(patience, func() { _ = p.Process.Kill() }).Stop()
	_ = p.Wait()
	return p.ProcessState.ExitCode()
}

func scriptedUpstream(t *testing.T) string {
	server := httptest.NewServer(demo.Handler(0))
	t.Cleanup(server.Close)
	return server.URL
}

func writeFile(t *testing.T, path, text string) string {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

// ask sends a Messages request, and returns the status and body as one string.
func ask(client *http.Client, base, key, model string) string {
	body := fmt.Sprintf(`{"model":%q,"max_tokens":99,"messages":[{"role":"user","content":"hello"}]}`, model)
	return post(client, base, key, body)
}

func post(client *http.Client, base, key, body string) string {
	request, err := http.NewRequest(http.MethodPost, base+"/v1/messages", strings.NewReader(body))
	if err != nil {
		return err.Error()
	}
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("X-Api-Key", key)
	response, err := client.Do(request)
	if err != nil {
		return err.Error()
	}
	defer response.Body.Close()
	reply, _ := io.ReadAll(response.Body)
	return response.Status + " " + string(reply)
}

func contains(t *testing.T, got string, want ...string) {
	t.Helper()
	for _, w := range want {
		if !strings.Contains(got, w) {
			t.Errorf("%q is missing from:\n%s", w, got)
		}
	}
}

func TestExitStatusAndMessage(t *testing.T) {
	bad := writeFile(t, filepath.Join(t.TempDir(), "bad.yaml"), "upstreams: {a: vllm}\nlisen: 1\nstrict: 2")
	taken := strings.TrimPrefix(scriptedUpstream(t), "http://")
	for _, tc := range []struct {
		args   []string
		status int
		want   string
	}{
		{[]string{"--version"}, 0, "triglot "},
		{[]string{"--help"}, 0, "Examples:"},
		{[]string{"completion", "zsh"}, 0, "#compdef triglot"},
		{[]string{"__complete", "--upstream", ""}, 0, "anthropic\n"},
		{nil, exitUsage, "triglot demo"},
		{[]string{"--upstrem", "x"}, exitUsage, "See 'triglot --help'"},
		{[]string{"chek"}, exitUsage, "Did you mean this?"},
		{[]string{"--config", bad}, exitUsage, "triglot: " + bad + ", line 3: strict"},
		{[]string{"check", "--config", bad + ".absent"}, exitUsage, "bad.yaml.absent"},
		{[]string{"--upstream", "vllm", "--listen", taken}, exitFailure, "--listen chooses another"},
		{[]string{"translate", "--from", "chat"}, exitUsage, "--from and --to are required"},
		{[]string{"translate", "--from", "chat", "--to", "claude"}, exitUsage, "use chat, messages or responses"},
		{[]string{"translate", "--from", "completions", "--to", "chat"}, exitUsage, "cannot be converted"},
		{[]string{"run", "--upstream", "vllm"}, exitUsage, "name a tool"},
	} {
		got := invoke("", tc.args...)
		if got.status != tc.status {
			t.Errorf("%q: status %d, want %d", tc.args, got.status, tc.status)
		}
		contains(t, got.stdout+got.stderr, tc.want)
	}
}

func TestDemoAnswersInEveryFormatAndKeepsServing(t *testing.T) {
	t.Parallel()
	p := spawn(t, "demo", "--listen", "127.0.0.1:0")
	for range demoRequests {
		contains(t, p.await("  > "), "scripted", demoQuestion)
	}
	contains(t, p.await("Console:"), "http://127.0.0.1:", "/console")
	key := strings.Fields(p.await("Sample key:"))[2]
	base := "http://" + p.address()
	for _, sent := range []string{"", "any-key", key} {
		contains(t, ask(http.DefaultClient, base, sent, "any-name"), "200 OK", "You said: hello")
	}
	if files, _ := os.ReadDir(p.Dir); len(files) > 0 {
		t.Errorf("the demo wrote %v", files)
	}
}
