// Package proxy is triglot's HTTP side: it admits a request, routes it to an
// upstream, and relays the reply through package translate.
//
// One goroutine serves a request from its first byte to its last, under the config
// that it began with. Start reading at listener.handle, and then serveTranslated.
package proxy

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"github.com/valyala/fasthttp"
	"go.uber.org/zap"

	"github.com/triglot-proxy/triglot/proxy/config"
	"github.com/triglot-proxy/triglot/proxy/internal/auth"
	"github.com/triglot-proxy/triglot/proxy/internal/buffer"
	"github.com/triglot-proxy/triglot/proxy/internal/downstream"
	"github.com/triglot-proxy/triglot/proxy/internal/metrics"
	"github.com/triglot-proxy/triglot/proxy/internal/observe"
	"github.com/triglot-proxy/triglot/proxy/internal/recent"
	"github.com/triglot-proxy/triglot/proxy/internal/recorder"
	"github.com/triglot-proxy/triglot/proxy/internal/route"
	"github.com/triglot-proxy/triglot/proxy/internal/tracing"
	"github.com/triglot-proxy/triglot/proxy/store"
)

const (
	maxRequestHead = 16 << 10
	// abortGrace is how long requests that are cut at shutdown get to say so, and then to end.
	abortGrace = time.Second
	// lastCall is how long an idle connection outlasts the last request at shutdown. Its client may be about to use it.
	lastCall = 500 * time.Millisecond
)

var errShutdown = errors.New("the proxy is shutting down")

// Server is the proxy. Its methods are safe for concurrent use.
type Server struct {
	observer observe.Observer
	recent   recent.List
	tracer   *tracing.Tracer // nil unless traces are sent
	setup    atomic.Pointer[setup]
	state    store.State
	db       *store.DB     // nil without a store
	ledger   *store.Ledger // likewise
	clients  downstream.Group
	admins   downstream.Group // which are served until the very end
	budget   buffer.Budget

	open     atomic.Int64 // requests, other than probes
	streams  atomic.Int64
	draining atomic.Bool
	changing sync.Mutex // held to replace or close the setup
}

// A setup is one config and what has been learned under it.
type setup struct {
	*config.Config
	keys     *auth.Keyring
	routes   *route.Table
	findings route.Findings
	recorder *recorder.Recorder // nil unless requests are recorded
}

// New returns a server that is ready to Serve.
func New(cfg *config.Config, log *zap.Logger) (*Server, error) {
	registry := metrics.New()
	s := &Server{observer: observe.Observer{Log: log, Metrics: registry}}
	recording, err := openRecorder(cfg, nil, log)
	if err != nil {
		return nil, err
	}
	routes, err := route.NewTable(cfg)
	if err != nil {
		return nil, err
	}
	if err := s.openStore(cfg); err != nil {
		routes.Close()
		return nil, err
	}
	s.adopt(cfg, routes, recording)
	s.tracer = tracing.FromEnvironment(log)
	registry.Gauge("triglot_open_requests", s.open.Load)
	registry.Gauge("triglot_open_streams", s.streams.Load)
	registry.Gauge("triglot_buffered_bytes", s.budget.Held)
	return s, nil
}

// openStore sets up where conversations are kept, and with a database, the ledger.
func (s *Server) openStore(cfg *config.Config) error {
	limits := store.Limits{
		ResponseBytes:  cfg.Limits.StoredResponses,
		ReasoningBytes: cfg.Limits.ReasoningCache,
		LoadBytes:      max(cfg.Limits.Buffered, 2*cfg.Limits.Body),
		MaxAge:         cfg.Retention.Responses,
	}
	if cfg.Store == "" {
		s.state = store.NewMemory(limits)
		return nil
	}
	db, err := store.Open(cfg.Store, store.Options{
		Limits: limits, UsageAge: cfg.Retention.Usage, NoPrompts: !cfg.StorePrompts, Log: s.observer.Log,
	})
	if err == nil {
		s.db, s.state, s.ledger = db, db.State(), db.Ledger()
	}
	return err
}

// Ledger returns the issued keys and their balances, or nil if no store is configured.
func (s *Server) Ledger() *store.Ledger { return s.ledger }

// Serve answers clients on l, over TLS if the config has a certificate. It
// returns nil once Shutdown has closed l.
func (s *Server) Serve(l net.Listener) error {
	var secure *tls.Config
	if s.setup.Load().Certificate != nil {
		secure = &tls.Config{GetConfigForClient: func(*tls.ClientHelloInfo) (*tls.Config, error) {
			return serverTLS(s.setup.Load().Config), nil
		}}
	}
	return s.serve(listener{server: s}, l, secure)
}

func serverTLS(cfg *config.Config) *tls.Config {
	secure := &tls.Config{
		Certificates: []tls.Certificate{*cfg.Certificate}, ClientCAs: cfg.ClientCAs,
		NextProtos: []string{"http/1.1"}, DynamicRecordSizingDisabled: true,
	}
	if cfg.ClientCAs != nil {
		secure.ClientAuth = tls.RequireAndVerifyClientCert
	}
	return secure
}

// ServeAdmin is like Serve, but answers only /healthz, /readyz and /metrics, in
// plain HTTP and with no key.
func (s *Server) ServeAdmin(l net.Listener) error {
	return s.serve(listener{server: s, admin: true}, l, nil)
}

func (s *Server) serve(hooks listener, l net.Listener, secure *tls.Config) error {
	server := &fasthttp.Server{
		Handler:        hooks.handle,
		HeaderReceived: hooks.headerReceived,
		ExpectHandler:  hooks.expect,
		ErrorHandler:   hooks.malformed,
		ConnState:      downstream.OnState,
		Logger:         silent{},

		// The handler reads the body, once the key and the byte budget allow it.
		// With streaming on, this size is only how much fasthttp reads ahead.
		StreamRequestBody:            true,
		MaxRequestBodySize:           1,
		DisablePreParseMultipartForm: true,

		// This also makes fasthttp write its own reply at once, which is when downstream.Conn
		// drops it. Otherwise it would wait in a buffer while a pipelined request is served.
		ReduceMemoryUsage: true,

		ReadBufferSize:        maxRequestHead,
		LazyRequestTime:       true,
		NoDefaultServerHeader: true,
		SecureErrorLogMessage: true,
	}
	group := &s.clients
	if hooks.admin {
		group = &s.admins
	}
	return server.Serve(group.Listen(l, secure, func(err error) {
		s.observer.Log.Warn("cannot accept a connection", zap.Error(err))
	}))
}

// silent drops fasthttp's log, which repeats what a request's own line says and can quote the request.
type silent struct{}

func (silent) Printf(string, ...any) {}

// Reload makes new requests use cfg. On an error the old config keeps serving.
func (s *Server) Reload(cfg *config.Config) error {
	s.changing.Lock()
	defer s.changing.Unlock()
	old := s.setup.Load()
	switch {
	case s.draining.Load():
		return errShutdown
	case cfg.Listen != old.Listen || cfg.AdminListen != old.AdminListen:
		return errors.New("changing listen or admin_listen needs a restart")
	case (cfg.Certificate == nil) != (old.Certificate == nil):
		return errors.New("turning TLS on or off needs a restart")
	case cfg.Store != old.Store || cfg.StorePrompts != old.StorePrompts:
		return errors.New("changing the store or store_prompts needs a restart")
	}
	recording, err := openRecorder(cfg, old, s.observer.Log)
	if err != nil {
		return err
	}
	routes, err := route.NewTable(cfg)
	if err != nil {
		return err
	}
	s.adopt(cfg, routes, recording)
	old.routes.Close()
	return nil
}

// CountReloadFailure adds one to the metric of configurations that could not be read, or that Reload refused.
func (s *Server) CountReloadFailure() { s.observer.Metrics.ReloadFailures.Inc() }

func (s *Server) adopt(cfg *config.Config, routes *route.Table, recording *recorder.Recorder) {
	t := cfg.Timeouts
	timeouts := &downstream.Timeouts{Header: t.ClientHeader, Idle: t.ClientIdle, Write: t.ClientWrite}
	s.clients.Timeouts.Store(timeouts)
	s.admins.Timeouts.Store(timeouts)
	s.observer.Metrics.Targets.Reset(routes.Models)
	s.setup.Store(&setup{
		Config: cfg, keys: auth.NewKeyring(cfg, s.ledger), routes: routes, findings: route.NewFindings(),
		recorder: recording,
	})
}

// Shutdown refuses new connections, and serves what comes on the open ones, each
// of which closes after its next reply. If ctx ends first, the requests that are
// left end in an error that their clients can read, and ctx's error is returned.
func (s *Server) Shutdown(ctx context.Context) error {
	s.changing.Lock()
	s.draining.Store(true)
	s.changing.Unlock()

	s.clients.StopAccepting(ctx)
	s.awaitQuiet(ctx)
	err := s.awaitIdle(ctx)
	if err != nil {
		s.clients.Abort(errShutdown)
		s.awaitAborted()
	}
	s.clients.Close()
	s.admins.Close()
	s.awaitAborted()
	s.setup.Load().routes.Close()
	flushReports(s)
	if s.db != nil {
		err = cmp.Or(err, s.db.Close())
	}
	return err
}

// awaitQuiet waits until the clients have left, or have had no request open for lastCall.
func (s *Server) awaitQuiet(ctx context.Context) {
	tick, busy := time.Tick(5*time.Millisecond), time.Now()
	for s.clients.Connected() && time.Since(busy) < lastCall && ctx.Err() == nil {
		now := <-tick
		if s.open.Load() > 0 {
			busy = now
		}
	}
}

func (s *Server) awaitAborted() {
	ctx, cancel := context.WithTimeout(context.Background(), abortGrace)
	defer cancel()
	_ = s.awaitIdle(ctx) // the next step deals with any that are left
}

func (s *Server) awaitIdle(ctx context.Context) error {
	for tick := time.Tick(5 * time.Millisecond); s.open.Load() > 0; {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-tick:
		}
	}
	return nil
}

// Totals sums the requests for a model's reply since the server started.
type Totals struct {
	Requests, Failures        int
	InputTokens, OutputTokens int
	Dropped, Changed          int // what translation could not carry as it was

	Cost        store.Money // of the requests to models that have a price...
	Priced      int         // ...which were this many
	LastFailure string      // its cause, which can quote the upstream; "" if there was none
}

// Totals returns the sums over the requests that have ended.
func (s *Server) Totals() Totals {
	t := Totals{LastFailure: s.observer.Tally.LastFailure()}
	t.Cost, t.Priced = s.observer.Tally.Cost()
	for labels, series := range s.observer.Metrics.All() {
		if !generates(labels.Endpoint) {
			continue
		}
		t.Requests += int(series.Requests.Load())
		t.Failures += int(series.Failures.Load())
		t.InputTokens += int(series.Input.Get())
		t.OutputTokens += int(series.Output.Get())
		t.Dropped += int(series.Dropped.Get())
		t.Changed += int(series.Changed.Get())
	}
	return t
}
