package interop

import (
	"bytes"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"testing"
	"time"

	"github.com/triglot-proxy/triglot/internal/tinymodel"
)

const (
	modelName = "tiny"
	patience  = 2 * time.Minute
)

// A model is what a server is started with.
type model struct {
	template string // one of tinymodel.Templates, without its extension
	says     []string
	window   int // what it was trained for; 0 is 65,536
}

var (
	greeting    = []string{"Hello", " there."}
	weatherCall = []string{"<tool_call>", `{"name": "get_weather", "arguments": {"city": "Oslo"}}`, "</tool_call>"}
)

const afterTool = "Take a coat."

// A server is a real one. Start returns its URL, and the test's end stops it.
type server struct {
	name    string
	start   func(*testing.T, model) string
	formats []string // that triglot is told to use; "" leaves it the choice
}

var (
	llamaCpp = server{"llamacpp", startLlamaCpp, []string{"", "messages", "responses"}}
	ollama   = server{"ollama", startOllama, []string{""}}
)

func eachServer(t *testing.T, test func(t *testing.T, s server)) {
	for _, s := range []server{llamaCpp, ollama} {
		t.Run(s.name, func(t *testing.T) { test(t, s) })
	}
}

func must[T any](value T, err error) func(*testing.T) T {
	return func(t *testing.T) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return value
	}
}

// command runs an installed program with nothing of the user's: no settings, no keys and no models.
func command(t *testing.T, environment, name string, args ...string) *exec.Cmd {
	t.Helper()
	root := os.Getenv("TRIGLOT_TEST_INTEROP")
	if root == "" {
		t.Skip("needs real servers and SDKs: use e2e/interop/run")
	}
	bin := filepath.Join(root, environment, "bin")
	cmd := exec.CommandContext(t.Context(), filepath.Join(bin, name), args...)
	cmd.Env = []string{"HOME=" + t.TempDir(), "PATH=" + bin + ":/usr/bin:/bin", "OMP_NUM_THREADS=1"}
	return cmd
}

func output(t *testing.T, cmd *exec.Cmd) string {
	t.Helper()
	var complaints bytes.Buffer
	cmd.Stderr = &complaints
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s%s", cmd, err, out, &complaints)
	}
	return string(out)
}

func freeAddress(t *testing.T) string {
	l := must(net.Listen("tcp", "127.0.0.1:0"))(t)
	defer l.Close()
	return l.Addr().String()
}

// serve starts a server, and waits until it answers at a URL.
func serve(t *testing.T, cmd *exec.Cmd, ready string) {
	t.Helper()
	log := must(os.Create(filepath.Join(t.TempDir(), "log")))(t)
	cmd.Stdout, cmd.Stderr = log, log
	cmd.Cancel = func() error { return cmd.Process.Signal(os.Interrupt) } // so that Ollama stops its runners
	cmd.WaitDelay = 10 * time.Second
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	exited := make(chan struct{})
	go func() {
		_ = cmd.Wait() // it is interrupted
		close(exited)
	}()
	t.Cleanup(func() {
		<-exited
		if said, _ := os.ReadFile(log.Name()); t.Failed() {
			t.Logf("the server's log ends:\n%s", said[max(0, len(said)-1500):])
		}
		_ = log.Close()
	})
	for deadline := time.After(patience); !answers(ready); {
		select {
		case <-exited:
			t.Fatal("the server has exited")
		case <-deadline:
			t.Fatal("the server has not started")
		case <-time.After(50 * time.Millisecond):
		}
	}
}

func answers(url string) bool {
	response, err := http.Get(url)
	if err != nil {
		return false
	}
	defer response.Body.Close()
	return response.StatusCode == http.StatusOK
}

func template(t *testing.T, file string) string {
	return string(must(tinymodel.Templates.ReadFile("templates/" + file))(t))
}

func write(t *testing.T, name string, content []byte) (path string) {
	path = filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, content, 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func (m model) trainedWindow() int {
	if m.window == 0 {
		return 64 << 10
	}
	return m.window
}

func (m model) file(t *testing.T, jinja string) (path string) {
	var weights bytes.Buffer
	tiny := tinymodel.Model{
		Says: m.says, Template: jinja, Window: m.trainedWindow(),
		Cues: []tinymodel.Cue{{Marker: tinymodel.AfterTool, Says: []string{afterTool}}},
	}
	if err := tiny.Write(&weights); err != nil {
		t.Fatal(err)
	}
	return write(t, "tiny.gguf", weights.Bytes())
}

func startLlamaCpp(t *testing.T, m model) string {
	address := freeAddress(t)
	host, port, _ := net.SplitHostPort(address)
	serve(t, command(t, "llamacpp", "llama-server",
		"--model", m.file(t, template(t, m.template+".jinja")), "--alias", modelName, "--jinja", "--offline",
		"--ctx-size", strconv.Itoa(m.trainedWindow()), "--parallel", "1", "--threads", "1",
		"--host", host, "--port", port,
	), "http://"+address+"/health")
	return "http://" + address
}

// startOllama leaves the window at Ollama's default.
func startOllama(t *testing.T, m model) string {
	address := freeAddress(t)
	settings := []string{"OLLAMA_HOST=" + address, "OLLAMA_NO_CLOUD=1", "OLLAMA_NEW_ENGINE=1"}
	daemon := command(t, "ollama", "ollama", "serve")
	daemon.Env = append(daemon.Env, settings...)
	serve(t, daemon, "http://"+address+"/api/version")

	modelfile := fmt.Appendf(nil, "FROM %s\nPARAMETER num_thread 1\nTEMPLATE \"\"\"%s\"\"\"\n",
		m.file(t, ""), template(t, m.template+".tmpl"))
	create := command(t, "ollama", "ollama", "create", modelName, "--file", write(t, "Modelfile", modelfile))
	create.Env = append(create.Env, settings...)
	output(t, create)
	return "http://" + address
}
