package console_test

import (
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"
	"go.uber.org/zap"

	"github.com/triglot-proxy/triglot/internal/fakeupstream"
	"github.com/triglot-proxy/triglot/proxy"
	"github.com/triglot-proxy/triglot/proxy/config"
	"github.com/triglot-proxy/triglot/proxy/store"
	"github.com/triglot-proxy/triglot/translate"
)

const (
	// markup runs a script, and adds an element, wherever it is not kept as text.
	markup = `<img id=injected src=x onerror="alert(1)"></pre><script>alert(2)</script>`

	published = `
models:
  smart:
    aliases: [gpt-4o, "claude-*"]
    targets: [{model: inner}]
    context_window: 200000
    price: {input: 5, cached_input: 0.075, output: 25}
  cheap: {price: {input: 0.1, output: 0}}
  local: {}
`
	accounts = published + "store: ':memory:'\nallow_keyless: true\n"
)

// A site is a running proxy and its one upstream, all of whose secrets hold the word "hidden".
type site struct {
	t        *testing.T
	url      string
	server   *proxy.Server
	upstream *fakeupstream.Server
	ledger   *store.Ledger
}

func start(t *testing.T, format, settings string) *site {
	t.Helper()
	upstream := fakeupstream.Start(t, format)
	upstream.Lenient()
	return serve(t, upstream, format, settings)
}

// serve starts a proxy in front of the upstream, which it calls "up". Settings may begin with more upstreams.
func serve(t *testing.T, upstream *fakeupstream.Server, format, settings string, edits ...func(*config.Config)) *site {
	t.Helper()
	cfg, err := config.Parse(fmt.Appendf(nil, `
upstreams:
  up:
    url: %s/v1?token=hidden-query
    format: %s
    api_key: hidden-key
    headers: {X-Team: hidden-header}
    body: {tenant: hidden-override, priority: 3}
%s`, upstream.URL, format, settings))
	check(t, err)
	for _, edit := range edits {
		edit(cfg)
	}
	server, err := proxy.New(cfg, zap.NewNop())
	check(t, err)
	t.Cleanup(func() { _ = server.Shutdown(t.Context()) }) // which has ended, so nothing is waited for
	return &site{t, listen(t, server.Serve), server, upstream, server.Ledger()}
}

func listen(t *testing.T, accept func(net.Listener) error) string {
	l, err := proxy.Listen("127.0.0.1:0")
	check(t, err)
	go func() { _ = accept(l) }()
	return "http://" + l.Addr().String()
}

// issue adds a key with a balance of 10, less 0.01 for each of n requests of yesterday: name-1, name-2...
func (s *site) issue(name string, n int, models ...string) (secret string) {
	s.t.Helper()
	secret, err := s.ledger.AddKey(store.KeySpec{Name: name, Balance: new(10 * store.Unit), Models: models})
	check(s.t, err)
	s.charge(secret, 1, n)
	return secret
}

// charge adds the requests of yesterday with the numbers first to last.
func (s *site) charge(secret string, first, last int) {
	s.t.Helper()
	key, err := s.ledger.Identify([]byte(secret))
	check(s.t, err)
	var rows []store.Row
	for i := first; i <= last; i++ {
		rows = append(rows, store.Row{Time: time.Now().Add(-24 * time.Hour), Charge: store.Charge{
			RequestID: fmt.Sprint(key.Name, "-", i), Model: "smart", Outcome: store.Completed,
			Usage: translate.Usage{Input: 1200, CacheRead: 200, Output: 30}, Cost: store.Unit / 100,
		}})
	}
	check(s.t, s.ledger.Backfill(key, rows))
}

// front puts a server before the proxy that ends TLS, strips a prefix and rewrites Host, as nginx does by default.
// It returns the proxy's address through it. Intercept, if there is one, sees each request first.
func (s *site) front(intercept func(w http.ResponseWriter, r *http.Request, next http.Handler)) string {
	target, err := url.Parse(s.url)
	check(s.t, err)
	next := &httputil.ReverseProxy{
		Rewrite: func(r *httputil.ProxyRequest) { r.SetURL(target) }, ErrorLog: log.New(io.Discard, "", 0),
	}
	var handler http.Handler = next
	if intercept != nil {
		handler = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { intercept(w, r, next) })
	}
	server := httptest.NewTLSServer(http.StripPrefix("/llm", handler))
	s.t.Cleanup(server.Close)
	return server.URL + "/llm"
}

type answer struct {
	*http.Response
	t    *testing.T
	body string
}

// do sends a POST if there is a body. Headers are name, value pairs.
func (s *site) do(path, key, body string, headers ...string) answer {
	s.t.Helper()
	method := http.MethodGet
	if body != "" {
		method = http.MethodPost
	}
	request, err := http.NewRequestWithContext(s.t.Context(), method, s.url+path, strings.NewReader(body))
	check(s.t, err)
	request.Header.Set("Content-Type", "application/json")
	if key != "" {
		request.Header.Set("Authorization", "Bearer "+key)
	}
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	request.Host = request.Header.Get("Host")
	response, err := http.DefaultClient.Do(request)
	check(s.t, err)
	defer response.Body.Close()
	reply, err := io.ReadAll(response.Body)
	check(s.t, err)

	everything := fmt.Sprint(response.Header, string(reply))
	if strings.HasPrefix(path, "/console/api/") &&
		(strings.Contains(everything, "hidden") || strings.Contains(everything, s.upstream.Listener.Addr().String())) {
		s.t.Errorf("%s gives the upstream away: %s", path, everything)
	}
	return answer{response, s.t, string(reply)}
}

// want checks the status, then pairs of a gjson path and the JSON there.
func (a answer) want(status int, fields ...string) answer {
	a.t.Helper()
	if a.StatusCode != status {
		a.t.Fatalf("%s: status %d, want %d: %.300s", a.Request.URL, a.StatusCode, status, a.body)
	}
	for i := 0; i < len(fields); i += 2 {
		equal(a.t, fields[i], a.get(fields[i]).Raw, fields[i+1])
	}
	return a
}

func (a answer) get(path string) gjson.Result { return gjson.Get(a.body, path) }

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}
