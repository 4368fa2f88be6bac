package backend

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/triglot-proxy/triglot/proxy/config"
	"github.com/triglot-proxy/triglot/proxy/internal/auth"
	"github.com/triglot-proxy/triglot/proxy/internal/buffer"
	"github.com/triglot-proxy/triglot/proxy/internal/clock"
	"github.com/triglot-proxy/triglot/proxy/internal/fault"
	"github.com/triglot-proxy/triglot/proxy/internal/header"
	"github.com/triglot-proxy/triglot/proxy/internal/upstream"
)

// signer stands for a credential that is new on each request, and that covers the body and the headers.
type signer struct {
	calls int
	err   error
}

func (s *signer) Authorize(_ context.Context, r *Request) (string, error) {
	s.calls++
	token := fmt.Sprint("fresh-token-", s.calls)
	r.AddKey(token)
	r.Header = r.Header.Add("X-Signed", fmt.Sprintf("%s %s %t", r.Path, r.Body.Body(), r.Header.Has("Content-Length")))
	return token, s.err
}

func newBackend(t *testing.T, settings string, handler http.HandlerFunc) *Backend {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	cfg, err := config.Parse(fmt.Appendf(nil, "upstreams: {up: {url: %q, %s}}", server.URL, settings))
	if err != nil {
		t.Fatal(err)
	}
	b, err := New(cfg.Upstreams[0], &cfg.Timeouts)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(b.Close)
	return b
}

func post(c *Call) (*Response, *fault.Failure) {
	r := Request{Method: http.MethodPost, Path: "/p", ContentType: header.JSON, Body: buffer.MessageOf([]byte("{}"))}
	return c.RoundTrip(r, upstream.Until(clock.Now().Add(30*time.Second)))
}

func TestEachCallIsAuthorizedAndItsTokenBlanked(t *testing.T) {
	b := newBackend(t, "", func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("X-Ratelimit-Signed", r.Header.Get("X-Signed"))
		w.Header().Set("X-Request-Id", r.Header.Get("Authorization"))
	})
	b.Authorizer = new(signer)
	var c Call
	defer c.Reset()
	for _, token := range []string{"fresh-token-1", "fresh-token-2"} {
		secrets := c.Begin(b, &Client{Conn: ConnOf(t.Context())})
		response, f := post(&c)
		if f != nil {
			t.Fatal(f.Message)
		}
		if got := string(response.Headers); got != "X-Ratelimit-Signed: /p {} true\r\n" {
			t.Errorf("the client would get %q", got)
		}
		if !slices.Equal(secrets, []string{token}) {
			t.Errorf("the secrets are %q", secrets)
		}
	}
}

func TestNothingIsSentWithoutCredentials(t *testing.T) {
	b := newBackend(t, "", func(http.ResponseWriter, *http.Request) { t.Error("the upstream was called") })
	b.Authorizer = &signer{err: errors.New("the token has expired")}
	var c Call
	defer c.Reset()
	c.Begin(b, &Client{Conn: ConnOf(t.Context())})
	if _, f := post(&c); !f.Is(fault.Connection) || !strings.Contains(f.Cause, "the token has expired") {
		t.Errorf("got %+v", f)
	}
}

func TestWhereAKeyGoes(t *testing.T) {
	for settings, want := range map[string]string{
		"api_key: k":                              "Authorization: Bearer k",
		"api_key: k, format: messages":            "X-Api-Key: k",
		"api_key: sk-ant-oat-1, format: messages": "Authorization: Bearer sk-ant-oat-1",
		"pass_key: true":                          "Authorization: Bearer theirs",
	} {
		b := newBackend(t, settings, func(_ http.ResponseWriter, r *http.Request) {
			if name, value, _ := strings.Cut(want, ": "); r.Header.Get(name) != value {
				t.Errorf("with %s the upstream got %v", settings, r.Header)
			}
		})
		var c Call
		c.Begin(b, &Client{Conn: ConnOf(t.Context()), Caller: auth.Caller{Key: "theirs"}})
		if _, f := post(&c); f != nil {
			t.Error(f.Message)
		}
		c.Reset()
	}
}

func TestAFailureOutlivesItsCall(t *testing.T) {
	var delay atomic.Int32
	b := newBackend(t, "", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Retry-After", fmt.Sprint(delay.Add(1)))
		w.WriteHeader(http.StatusTooManyRequests)
	})
	var c Call
	defer c.Reset()
	var failures []*fault.Failure
	for range 2 {
		c.Begin(b, &Client{Conn: ConnOf(t.Context())})
		if _, f := post(&c); f != nil {
			t.Fatal(f.Message)
		}
		failures = append(failures, c.Reported(c.ReadError(429, []byte("the prompt"))))
	}
	f := failures[0]
	if f.RetryAfter != time.Second || string(f.Headers) != "Retry-After: 1\r\n" || strings.Contains(f.Cause, "prompt") {
		t.Errorf("the first failure is %+v", f)
	}
}
