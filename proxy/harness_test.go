package proxy

import (
	"bufio"
	"bytes"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/tidwall/gjson"
	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"

	"github.com/triglot-proxy/triglot/internal/fakeupstream"
	"github.com/triglot-proxy/triglot/proxy/config"
	"github.com/triglot-proxy/triglot/proxy/internal/header"
)

const (
	testTimeout = 30 * time.Second

	chatPath, messagesPath, responsesPath = "/v1/chat/completions", "/v1/messages", "/v1/responses"

	// question suits both chat and messages.
	question       = `{"model":"m","max_tokens":50,"messages":[{"role":"user","content":"hi"}]}`
	streamQuestion = `{"model":"m","max_tokens":50,"stream":true,"messages":[{"role":"user","content":"hi"}]}`

	chatAnswer = `{"id":"c","object":"chat.completion","created":1,"model":"m","choices":[{"index":0,` +
		`"message":{"role":"assistant","content":"hello"},` +
		`"finish_reason":"stop"}],"usage":{"prompt_tokens":7,"completion_tokens":2,"total_tokens":9}}`
	messagesAnswer = `{"id":"msg_1","type":"message","role":"assistant","model":"m",` +
		`"content":[{"type":"text","text":"hello"}],"stop_reason":"end_turn","usage":{"input_tokens":7,` +
		`"output_tokens":2}}`
	chatStreamEnd = `data: {"id":"c","choices":[{"index":0,"delta":{},"finish_reason":"stop"}],` +
		`"usage":{"prompt_tokens":7,"completion_tokens":2,"total_tokens":9}}` +
		"\n\ndata: [DONE]\n\n"
)

func chatDelta(text string) string {
	return `data: {"id":"c","model":"m","choices":[{"index":0,"delta":{"content":"` + text + `"}}]}` + "\n\n"
}

// A mock is an upstream that keeps the requests that it gets.
type mock struct {
	*httptest.Server
	mu       sync.Mutex
	requests []seen
}

type seen struct {
	*http.Request
	body string
}

// newMock says nothing of itself when discovery asks, and does not count that.
func newMock(t *testing.T, handler http.HandlerFunc) *mock { return startMock(t, handler, true) }

// newOpenMock gives discovery's questions to the handler too.
func newOpenMock(t *testing.T, handler http.HandlerFunc) *mock { return startMock(t, handler, false) }

func startMock(t *testing.T, handler http.HandlerFunc, hidesDiscovery bool) *mock {
	m := new(mock)
	m.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if hidesDiscovery && fakeupstream.IsDiscovery(r) {
			http.NotFound(w, r)
			return
		}
		body, _ := io.ReadAll(r.Body)
		r.Body = io.NopCloser(bytes.NewReader(body))
		m.mu.Lock()
		m.requests = append(m.requests, seen{r, string(body)})
		m.mu.Unlock()
		handler(w, r)
	}))
	t.Cleanup(func() {
		m.CloseClientConnections()
		m.Close()
	})
	return m
}

func (m *mock) calls() int {
	m.mu.Lock()
	defer m.mu.Unlock()
	return len(m.requests)
}

func (m *mock) last() seen {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.requests[len(m.requests)-1]
}

// answering returns a handler with one JSON reply. Headers are name, value pairs.
func answering(status int, body string, headers ...string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", header.JSON)
		for i := 0; i < len(headers); i += 2 {
			w.Header().Set(headers[i], headers[i+1])
		}
		w.WriteHeader(status)
		fmt.Fprint(w, body)
	}
}

func emit(w http.ResponseWriter, frames string) {
	w.Header().Set("Content-Type", header.Stream)
	fmt.Fprint(w, frames)
	w.(http.Flusher).Flush()
}

// pausing returns a handler that streams a word, and the end once resume is closed.
func pausing(resume <-chan struct{}) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		emit(w, chatDelta("first"))
		select {
		case <-resume:
			emit(w, chatStreamEnd)
		case <-r.Context().Done():
		}
	}
}

// A rig is a running proxy.
type rig struct {
	*Server
	t       *testing.T
	address string
	client  *http.Client
	logs    *observer.ObservedLogs
}

func parse(t testing.TB, format string, args ...any) *config.Config {
	t.Helper()
	cfg, err := config.Parse(fmt.Appendf(nil, format, args...))
	if err != nil {
		t.Fatal(err)
	}
	return cfg
}

// before starts a proxy in front of one chat upstream, with more config at the top level.
func before(t *testing.T, m *mock, settings string) *rig {
	t.Helper()
	return start(t, parse(t, "upstreams: {up: {url: %q}}\n%s", m.URL, settings))
}

// start runs a proxy. Changes are made to it before it serves.
func start(t *testing.T, cfg *config.Config, changes ...func(*Server)) *rig {
	t.Helper()
	core, logs := observer.New(zap.InfoLevel)
	s, err := New(cfg, zap.New(core))
	if err != nil {
		t.Fatal(err)
	}
	for _, change := range changes {
		change(s)
	}
	r := &rig{Server: s, t: t, logs: logs, client: &http.Client{Transport: new(http.Transport), Timeout: testTimeout}}
	r.address = listenOn(t, "127.0.0.1:0", s.Serve)
	t.Cleanup(func() {
		r.client.CloseIdleConnections()
		_ = s.Shutdown(t.Context())
		if s.open.Load() != 0 || s.streams.Load() != 0 || s.budget.Held() != 0 {
			t.Errorf("left over: %d requests, %d streams, %d bytes", s.open.Load(), s.streams.Load(), s.budget.Held())
		}
		for _, entry := range logs.FilterMessage("panic").All() {
			t.Error(entry.ContextMap())
		}
	})
	return r
}

func listenOn(t testing.TB, address string, serve func(net.Listener) error) string {
	t.Helper()
	l, err := Listen(address)
	if err != nil {
		t.Fatal(err)
	}
	go func() { _ = serve(l) }()
	return l.Addr().String()
}

// begin sends a request and returns once the reply's head has come. Headers are name, value pairs.
func (r *rig) begin(
	ctx context.Context, method, path string, body io.Reader, headers ...string,
) (*http.Response, error) {
	request, err := http.NewRequestWithContext(ctx, method, "http://"+r.address+path, body)
	if err != nil {
		return nil, err
	}
	request.Header.Set("Content-Type", header.JSON)
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
		if headers[i] == "Host" {
			request.Host = headers[i+1]
		}
	}
	return r.client.Do(request)
}

// stream starts a streamed messages request.
func (r *rig) stream() *http.Response {
	r.t.Helper()
	response, err := r.begin(r.t.Context(), http.MethodPost, messagesPath, strings.NewReader(streamQuestion))
	if err != nil {
		r.t.Fatal(err)
	}
	return response
}

// An answer is a whole reply from the proxy.
type answer struct {
	*http.Response
	t    *testing.T
	body string
}

func (r *rig) do(method, path, body string, headers ...string) answer {
	r.t.Helper()
	response, err := r.begin(r.t.Context(), method, path, strings.NewReader(body), headers...)
	if err != nil {
		r.t.Fatal(err)
	}
	return readAnswer(r.t, response)
}

func (r *rig) post(path, body string, headers ...string) answer {
	r.t.Helper()
	return r.do(http.MethodPost, path, body, headers...)
}

func (r *rig) get(path string, headers ...string) answer {
	r.t.Helper()
	return r.do(http.MethodGet, path, "", headers...)
}

func readAnswer(t *testing.T, response *http.Response) answer {
	t.Helper()
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err != nil {
		t.Fatalf("%v after %q", err, body)
	}
	return answer{response, t, string(body)}
}

// want checks the status and that the body holds each text. An error must be in an envelope.
func (a answer) want(status int, texts ...string) answer {
	a.t.Helper()
	if a.StatusCode != status {
		a.t.Fatalf("status %d, want %d: %.500s", a.StatusCode, status, a.body)
	}
	if status >= 400 && (a.field("error.type") == "" || a.field("error.message") == "") ||
		a.Header.Get("X-Request-Id") == "" {
		a.t.Errorf("no envelope or no request id: %v %s", a.Header, a.body)
	}
	for _, text := range texts {
		if !strings.Contains(a.body, text) {
			a.t.Errorf("%q is not in %.2000s", text, a.body)
		}
	}
	return a
}

func (a answer) field(path string) string { return gjson.Get(a.body, path).String() }

// wantHeaders takes name, value pairs. An empty value means absent.
func wantHeaders(t *testing.T, h http.Header, pairs ...string) {
	t.Helper()
	for i := 0; i < len(pairs); i += 2 {
		if got := strings.Join(h.Values(pairs[i]), " | "); got != pairs[i+1] {
			t.Errorf("%s is %q, want %q", pairs[i], got, pairs[i+1])
		}
	}
}

// A wire is a connection for what net/http would not send.
type wire struct {
	net.Conn
	t      *testing.T
	reader *bufio.Reader
}

func (r *rig) dial(sent string) wire {
	r.t.Helper()
	conn, err := net.Dial("tcp", r.address)
	if err != nil {
		r.t.Fatal(err)
	}
	r.t.Cleanup(func() { conn.Close() })
	_ = conn.SetDeadline(time.Now().Add(testTimeout))
	if _, err := io.WriteString(conn, sent); err != nil {
		r.t.Fatal(err)
	}
	return wire{conn, r.t, bufio.NewReader(conn)}
}

func (w wire) answer() answer {
	w.t.Helper()
	response, err := http.ReadResponse(w.reader, nil)
	if err != nil {
		w.t.Fatal(err)
	}
	return readAnswer(w.t, response)
}

func rawHead(version string, length int, more string) string {
	return fmt.Sprintf("POST %s HTTP/%s\r\nHost: localhost\r\nContent-Type: application/json\r\n"+
		"Content-Length: %d\r\n%s\r\n", messagesPath, version, length, more)
}

func rawPost(body string) string { return rawHead("1.1", len(body), "") + body }

// line returns the nth request's log line, counting from 1.
func (r *rig) line(n int) map[string]any {
	r.t.Helper()
	eventually(r.t, "the request is logged", func() bool { return r.logs.FilterMessage("request").Len() >= n })
	return r.logs.FilterMessage("request").All()[n-1].ContextMap()
}

func eventually(t *testing.T, what string, done func() bool) {
	t.Helper()
	for limit := time.Now().Add(testTimeout); !done(); time.Sleep(time.Millisecond) {
		if time.Now().After(limit) {
			t.Fatal("timed out waiting until " + what)
		}
	}
}

func await(t *testing.T, what string, done <-chan struct{}) {
	t.Helper()
	select {
	case <-done:
	case <-time.After(testTimeout):
		t.Fatal("timed out waiting until " + what)
	}
}
