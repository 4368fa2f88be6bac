//go:build unix

package cli

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/tidwall/gjson"
)

// detach keeps a process off the terminal that the tests may be run from.
func detach(cmd *exec.Cmd) { cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true} }

func TestReload(t *testing.T) {
	t.Parallel()
	dir, upstream := t.TempDir(), scriptedUpstream(t)
	// Laid out as Kubernetes mounts a ConfigMap: only a folder's link changes.
	var version int
	mount := func(listen, rest string) {
		version++
		folder := fmt.Sprint("v", version)
		writeFile(t, filepath.Join(dir, folder, "c.yaml"), fmt.Sprintf("listen: %s\nkeys_file: keys\nupstreams: {a: %q}\n%s", listen, upstream, rest))
		if err := os.Symlink(folder, filepath.Join(dir, "next")); err != nil {
			t.Fatal(err)
		}
		if err := os.Rename(filepath.Join(dir, "next"), filepath.Join(dir, "data")); err != nil {
			t.Fatal(err)
		}
	}
	mount("127.0.0.1:0", "models: {one: {}}")
	keys := writeFile(t, filepath.Join(dir, "keys"), "first")
	file := filepath.Join(dir, "c.yaml")
	if err := os.Symlink("data/c.yaml", file); err != nil {
		t.Fatal(err)
	}
	p := spawn(t, "--config", file)
	base := "http://" + p.address()
	expect := func(key, model, want string) {
		t.Helper()
		contains(t, ask(http.DefaultClient, base, key, model), want)
	}
	expect("first", "two", "unknown model: two")

	mount("127.0.0.1:0", "models: {two: {}}")
	p.await("configuration reloaded")
	expect("first", "two", "200 OK")

	writeFile(t, keys, "second")
	p.await("configuration reloaded")
	expect("first", "two", "Invalid API key")

	p.signal(syscall.SIGHUP)
	p.await("configuration reloaded")

	mount("127.0.0.1:0", "modles: {three: {}}")
	contains(t, p.await("not reloaded"), "line 4: unknown key")
	mount("127.0.0.2:0", "models: {three: {}}")
	contains(t, p.await("not reloaded"), "needs a restart")
	contains(t, scrape(t, base, "second"), "\ntriglot_reload_failures_total 2\n")
	expect("second", "two", "200 OK")

	mount("127.0.0.1:0", "models: {three: {}}")
	p.await("configuration reloaded")
	expect("second", "three", "200 OK")
}

// openStream starts a stream through a new process, and leaves it half done
// until finish is closed.
func openStream(t *testing.T, finish <-chan struct{}) (*process, io.Reader) {
	t.Helper()
	upstream := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		w.Header().Set("Content-Type", "text/event-stream")
		fmt.Fprint(w, `data: {"choices":[{"index":0,"delta":{"content":"half"}}]}`+"\n\n")
		_ = http.NewResponseController(w).Flush()
		select {
		case <-finish:
			fmt.Fprint(w, `data: {"choices":[{"index":0,"delta":{},"finish_reason":"stop"}]}`+"\n\ndata: [DONE]\n\n")
		case <-r.Context().Done():
		}
	}))
	t.Cleanup(upstream.Close)
	p := spawn(t, "--upstream", upstream.URL, "--listen", "127.0.0.1:0")
	response, err := http.Post("http://"+p.address()+"/v1/responses", "application/json", strings.NewReader(`{"model":"m","input":"hi","stream":true}`))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { response.Body.Close() })
	return p, response.Body
}

func TestTermLetsStreamsFinishUnlessRepeated(t *testing.T) {
	t.Parallel()
	for _, want := range []string{"response.completed", "response.failed"} {
		finish := make(chan struct{})
		p, stream := openStream(t, finish)
		p.signal(syscall.SIGTERM)
		p.await("draining")
		if want == "response.completed" {
			close(finish)
		} else {
			p.signal(syscall.SIGTERM)
		}
		events, _ := io.ReadAll(stream)
		contains(t, string(events), want)
		p.await(`"status":200`) // the buffered log is not lost
		if status := p.status(); status != 0 {
			t.Errorf("status %d", status)
		}
	}
}

func TestTLSOnAUnixSocketWithAnAdminListener(t *testing.T) {
	t.Parallel()
	issuer := httptest.NewTLSServer(nil) // for its certificate, which names example.com
	defer issuer.Close()
	key, err := x509.MarshalPKCS8PrivateKey(issuer.TLS.Certificates[0].PrivateKey)
	if err != nil {
		t.Fatal(err)
	}
	dir, err := os.MkdirTemp("", "t") // a socket's path must be short
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { os.RemoveAll(dir) })
	writeFile(t, filepath.Join(dir, "crt"), string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: issuer.Certificate().Raw})))
	writeFile(t, filepath.Join(dir, "key"), string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})))
	socket := filepath.Join(dir, "s")
	p := spawn(t, "--config", writeFile(t, filepath.Join(dir, "c.yaml"), fmt.Sprintf(
		"listen: unix:%s\nadmin_listen: 127.0.0.1:0\ntls: {cert_file: crt, key_file: key}\nkeys: [k]\nupstreams: {a: %q}", socket, scriptedUpstream(t))))
	admin := gjson.Get(p.await(`"listening"`), "admin").Str

	roots := x509.NewCertPool()
	roots.AddCert(issuer.Certificate())
	client := &http.Client{Transport: &http.Transport{
		TLSClientConfig: &tls.Config{RootCAs: roots},
		DialContext:     func(context.Context, string, string) (net.Conn, error) { return net.Dial("unix", socket) },
	}}
	contains(t, ask(client, "https://example.com", "k", "m"), "200 OK")

	response, err := http.Get("http://" + admin + "/metrics")
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	contains(t, response.Status, "200")
	contains(t, ask(http.DefaultClient, "http://"+admin, "k", "m"), "404")
}

func TestRunPassesSignalsToTheTool(t *testing.T) {
	t.Parallel()
	for sig, want := range map[syscall.Signal]int{
		syscall.SIGINT:  interruptedStatus, // which the tool handles
		syscall.SIGTERM: 128 + int(syscall.SIGTERM),
	} {
		p := spawn(t, append([]string{"run", "--upstream", scriptedUpstream(t)}, tool(t, "wait")...)...)
		p.await("waiting")
		p.signal(sig)
		p.await("made no request")
		if got := p.status(); got != want {
			t.Errorf("after %v: status %d, want %d", sig, got, want)
		}
	}
}

func scrape(t *testing.T, base, key string) string {
	t.Helper()
	request, _ := http.NewRequestWithContext(t.Context(), http.MethodGet, base+"/metrics", nil)
	request.Header.Set("X-Api-Key", key)
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	text, _ := io.ReadAll(response.Body)
	return string(text)
}
