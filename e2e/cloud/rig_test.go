package cloud

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tidwall/gjson"
	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"

	fake "github.com/triglot-proxy/triglot/internal/fakeupstream"
	"github.com/triglot-proxy/triglot/internal/wirecheck"
	"github.com/triglot-proxy/triglot/proxy"
	"github.com/triglot-proxy/triglot/proxy/config"
)

const (
	chat      = wirecheck.Chat
	messages  = wirecheck.Messages
	responses = wirecheck.Responses

	accessKey    = "AKIDEXAMPLE"
	secretKey    = "static-secret-of-the-tests"
	sessionToken = "static-session-token/of+the=tests"
	googleToken  = "ya29.token-of-the-tests"

	// printKey makes the test binary a key's command, which prints the file that it names.
	printKey = "print-key"
)

// TestMain leaves the clouds' libraries no credentials of the user's, and no metadata server to ask.
func TestMain(m *testing.M) {
	if len(os.Args) == 3 && os.Args[1] == printKey {
		key, err := os.ReadFile(os.Args[2])
		if err != nil {
			fmt.Fprintln(os.Stderr, "the vault is sealed")
			os.Exit(1)
		}
		fmt.Printf("%s\r\n", key)
		return
	}
	home, err := os.MkdirTemp("", "home")
	if err != nil {
		panic(err)
	}
	defer os.RemoveAll(home)
	nothing := httptest.NewServer(http.NotFoundHandler())
	defer nothing.Close()
	for _, pair := range os.Environ() {
		name, _, _ := strings.Cut(pair, "=")
		if name != "SYSTEMROOT" && !strings.HasPrefix(name, "T") && name != "GOCOVERDIR" { // TMPDIR, TMP, TEMP
			_ = os.Unsetenv(name)
		}
	}
	for name, value := range map[string]string{
		"HOME": home, "USERPROFILE": home, "APPDATA": home,
		"AWS_EC2_METADATA_DISABLED": "true",
		"GCE_METADATA_HOST":         nothing.Listener.Addr().String(),
		"AZURE_TOKEN_CREDENTIALS":   "EnvironmentCredential",
	} {
		_ = os.Setenv(name, value)
	}
	m.Run()
}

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

func holds(t *testing.T, text string, words ...string) {
	t.Helper()
	for _, word := range words {
		if !strings.Contains(text, word) {
			t.Errorf("%q is missing from: %s", word, text)
		}
	}
}

func writeFile(t *testing.T, text string) string {
	path := filepath.Join(t.TempDir(), "file")
	check(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

func signInToAWS(t *testing.T) {
	t.Setenv("AWS_ACCESS_KEY_ID", accessKey)
	t.Setenv("AWS_SECRET_ACCESS_KEY", secretKey)
	t.Setenv("AWS_SESSION_TOKEN", sessionToken)
}

func tokenServer(t *testing.T, answer func(*http.Request) string) string {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		_, _ = io.WriteString(w, answer(r))
	}))
	t.Cleanup(server.Close)
	return server.URL
}

func signInToGoogle(t *testing.T) {
	url := tokenServer(t, func(*http.Request) string {
		return `{"access_token":"` + googleToken + `","token_type":"Bearer","expires_in":3600}`
	})
	t.Setenv("GOOGLE_APPLICATION_CREDENTIALS", writeFile(t, `{"type":"authorized_user","client_id":"c",
		"client_secret":"s","refresh_token":"r","quota_project_id":"acme","token_uri":"`+url+`"}`))
}

// signInToAzure stands in for App Service's identity. Each token names what it is for.
func signInToAzure(t *testing.T) {
	t.Setenv("AZURE_TOKEN_CREDENTIALS", "ManagedIdentityCredential")
	t.Setenv("IDENTITY_HEADER", "header")
	t.Setenv("IDENTITY_ENDPOINT", tokenServer(t, func(r *http.Request) string {
		const answer = `{"access_token":"entra:%s","resource":"%[1]s","expires_in":3600,"token_type":"Bearer"}`
		return fmt.Sprintf(answer, r.FormValue("resource"))
	}))
}

// A gateway is a running proxy.
type gateway struct {
	t      *testing.T
	config *config.Config
	url    string
	client *http.Client
	logs   *observer.ObservedLogs
}

func start(t *testing.T, document string) *gateway {
	t.Helper()
	cfg, err := config.Parse([]byte(document))
	check(t, err)
	core, logs := observer.New(zap.DebugLevel)
	server, err := proxy.New(cfg, zap.New(core))
	check(t, err)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	go func() { _ = server.Serve(listener) }() // a failure shows as failed requests
	t.Cleanup(func() { check(t, server.Shutdown(context.Background())) })
	client := &http.Client{Transport: &http.Transport{DisableKeepAlives: true}} // an idle connection delays Shutdown
	return &gateway{t, cfg, "http://" + listener.Addr().String(), client, logs}
}

func only(upstream string) string { return "upstreams: {up: {" + upstream + "}}\n" }

type reply struct {
	status int
	header http.Header
	body   string
}

func (g *gateway) post(path, body string, header ...string) reply {
	g.t.Helper()
	request, err := http.NewRequest(http.MethodPost, g.url+"/v1"+path, strings.NewReader(body))
	check(g.t, err)
	request.Header.Set("Content-Type", "application/json")
	for i := 0; i < len(header); i += 2 {
		request.Header.Set(header[i], header[i+1])
	}
	response, err := g.client.Do(request)
	check(g.t, err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	check(g.t, err)
	return reply{response.StatusCode, response.Header, string(text)}
}

// ask says hello to a model, in a client's format.
func (g *gateway) ask(format, model string, stream bool) reply {
	g.t.Helper()
	turns := `"max_tokens":64,"messages"`
	if format == responses {
		turns = `"input"`
	}
	const question = `{"model":%q,"stream":%t,%s:[{"role":"user","content":"hello"}]}`
	return g.post(fake.Paths[format], fmt.Sprintf(question, model, stream, turns))
}

func (g *gateway) answers(model string) {
	g.t.Helper()
	got := g.ask(chat, model, false)
	if gjson.Get(got.body, "choices.0.message.content").Str != "ok" {
		g.t.Fatalf("got %d %s", got.status, got.body)
	}
}

// finding is what `triglot check` says of the first upstream.
func (g *gateway) finding() proxy.Finding { return proxy.Check(g.t.Context(), g.config)[0] }

func (g *gateway) logged() string { return fmt.Sprint(g.logs.All()) }
