// Package fakeupstream is a scripted model server for tests. It speaks one format
// on loopback, refuses what that format's vendor refuses, signs the reasoning that
// it sends, verifies it when it comes back, and records every request.
package fakeupstream

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"

	"github.com/triglot-proxy/triglot/internal/wirecheck"
)

// Paths gives each format's endpoint, below the base URL.
var Paths = map[string]string{wirecheck.Chat: "/chat/completions", wirecheck.Messages: "/messages", wirecheck.Responses: "/responses"}

// A Request is one that a server received.
type Request struct {
	wirecheck.Conversation
	Format, Method, Path, Query string
	Header                      http.Header
	Body                        []byte
	Refusal                     error           // why it was answered with a 400, if it was
	Context                     context.Context // ends when the client hangs up

	server *Server
}

// Get returns the body's value at a gjson path.
func (r *Request) Get(path string) gjson.Result { return gjson.GetBytes(r.Body, path) }

// A Server answers with what was queued, then with its default.
type Server struct {
	*httptest.Server
	Format string

	serial, connections atomic.Int64

	mu       sync.Mutex
	queue    []Responder
	fallback Responder
	requests []*Request
	lenient  bool
	forget   bool
}

// Start starts a server that lasts as long as the test. By default it says "ok".
func Start(t testing.TB, format string) *Server {
	s := newServer(t, format)
	s.Start()
	return s
}

// StartTLS is [Start] for HTTPS.
func StartTLS(t testing.TB, format string) *Server {
	s := newServer(t, format)
	s.StartTLS()
	return s
}

func newServer(t testing.TB, format string) *Server {
	s := &Server{Format: format, fallback: Say(Text("ok"))}
	s.Server = httptest.NewUnstartedServer(http.HandlerFunc(s.serve))
	s.Config.ErrorLog = log.New(io.Discard, "", 0) // tests break connections on purpose
	s.Config.ConnState = func(_ net.Conn, state http.ConnState) {
		if state == http.StateNew {
			s.connections.Add(1)
		}
	}
	t.Cleanup(func() {
		s.CloseClientConnections()
		s.Close()
	})
	return s
}

func (s *Server) locked(do func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	do()
}

// Queue adds replies, each for one accepted request.
func (s *Server) Queue(replies ...Responder) {
	s.locked(func() { s.queue = append(s.queue, replies...) })
}

// Always sets the reply for when the queue is empty.
func (s *Server) Always(reply Responder) { s.locked(func() { s.fallback = reply }) }

// Lenient makes the server accept any request, as one with a dialect of its own might.
func (s *Server) Lenient() { s.locked(func() { s.lenient = true }) }

// Forget stops the recording of requests, for tests that measure memory.
func (s *Server) Forget() { s.locked(func() { s.forget = true }) }

// Requests returns what was received so far, refused requests included.
func (s *Server) Requests() (requests []*Request) {
	s.locked(func() { requests = slices.Clone(s.requests) })
	return requests
}

// Connections counts the connections accepted so far.
func (s *Server) Connections() int { return int(s.connections.Load()) }

// IsDiscovery reports whether triglot is asking what the server is. A Server neither says, nor records that.
func IsDiscovery(r *http.Request) bool { return r.Header.Get("X-Request-Id") == "triglot-discovery" }

func (s *Server) serve(w http.ResponseWriter, in *http.Request) {
	if IsDiscovery(in) {
		http.NotFound(w, in)
		return
	}
	body, err := io.ReadAll(in.Body)
	if err != nil {
		return
	}
	r := &Request{
		Format: s.Format, Method: in.Method, Path: in.URL.Path, Query: in.URL.RawQuery,
		Header: in.Header, Body: body, Context: in.Context(), server: s,
	}
	reply, refusal := r.route()
	s.locked(func() {
		if !s.forget {
			s.requests = append(s.requests, r)
		}
		switch {
		case refusal != nil && !s.lenient:
			r.Refusal, reply = refusal, Failure(s.Format, http.StatusBadRequest, refusal.Error())
		case len(s.queue) > 0:
			reply, s.queue = s.queue[0], s.queue[1:]
		case reply == nil:
			reply = s.fallback
		}
	})
	reply.Respond(w, r)
}

// CountedTokens is what the counting endpoints answer.
const CountedTokens = 4242

// route checks the request, and returns the default reply of a side endpoint.
func (r *Request) route() (Responder, error) {
	_, rest, found := strings.Cut(r.Path, Paths[r.Format])
	switch {
	case found && rest == "" && r.Method == http.MethodPost:
		return nil, r.check(r.Body)
	case rest == "/count_tokens" && r.Format == wirecheck.Messages:
		if r.Get("max_tokens").Exists() || r.Get("stream").Exists() {
			return nil, errors.New("max_tokens and stream are not permitted when counting")
		}
		body, err := sjson.SetBytes(slices.Clone(r.Body), "max_tokens", 64000)
		return JSON(http.StatusOK, fmt.Sprintf(`{"input_tokens":%d}`, CountedTokens)), cmp.Or(err, r.check(body))
	case rest == "/input_tokens" && r.Format == wirecheck.Responses:
		return JSON(http.StatusOK, fmt.Sprintf(`{"object":"response.input_tokens","input_tokens":%d}`, CountedTokens)), r.check(r.Body)
	}
	return Failure(r.Format, http.StatusNotFound, "no such endpoint: "+r.Path), nil
}

func (r *Request) check(body []byte) (err error) {
	r.Conversation, err = wirecheck.Read(r.Format, body)
	if err != nil {
		r.Model, r.Stream = r.Get("model").Str, r.Get("stream").Bool()
		return err
	}
	if !strings.HasPrefix(r.Header.Get("Content-Type"), "application/json") {
		return errors.New("the content type must be application/json")
	}
	if r.Format == wirecheck.Messages && r.Header.Get("Anthropic-Version") == "" {
		return errors.New("anthropic-version: header is required")
	}
	if len(r.Betas) > 0 && r.Header.Get("Anthropic-Beta") == "" {
		return fmt.Errorf("%s: not permitted without its anthropic-beta header", r.Betas[0])
	}
	return r.verify()
}
