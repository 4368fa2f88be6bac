// Package backend calls an upstream: it writes a request's path and headers, has
// it authorized, makes the round trip, and words what goes wrong.
package backend

import (
	"context"
	"fmt"
	"io"
	"sync/atomic"

	"github.com/triglot-proxy/triglot/proxy/config"
	"github.com/triglot-proxy/triglot/proxy/internal/auth"
	"github.com/triglot-proxy/triglot/proxy/internal/discover"
	"github.com/triglot-proxy/triglot/proxy/internal/header"
	"github.com/triglot-proxy/triglot/proxy/internal/protocol"
	"github.com/triglot-proxy/triglot/proxy/internal/upstream"
	"github.com/triglot-proxy/triglot/translate"
	"github.com/triglot-proxy/triglot/translate/profile"
)

// A Backend is an upstream and the connections to it. It is safe for concurrent use.
type Backend struct {
	*config.Upstream
	Protocol   *protocol.UpstreamHalf
	Authorizer Authorizer      // with the proxy's own credential
	KeyHeader  string          // by the profile, for requests that name no model
	AskServer  bool            // likewise
	Server     discover.Server // what it has said of itself
	Load       atomic.Int64    // the requests that it is serving, if it is a member of a pool

	Adapter    Adapter           // nil where the format's own API is called
	Framing    translate.Framing // nil for server-sent events
	CountField string            // "" for the format's own

	pool  *upstream.Pool
	root  *upstream.Dialer
	fixed fixedHeaders
}

// New returns a backend that has not connected yet.
func New(u *config.Upstream, timeouts *config.Timeouts) (*Backend, error) {
	pool, err := upstream.NewPool(u.URL, u.RootCAs, timeouts.Connect)
	if err != nil {
		return nil, fmt.Errorf("upstream %s: %w", u.Name, err)
	}
	pool.Certificate = u.Certificate
	anyModel, half := (&config.Target{Upstream: u}).Profile(""), protocol.Upstream(u.Format)
	_, hosted := profile.PresetForHost(u.URL.Hostname())
	return &Backend{
		Upstream: u, Protocol: half,
		Authorizer: &apiKey{u.APIKey}, KeyHeader: anyModel.KeyHeader, AskServer: anyModel.AskServer,
		Server: discover.Server{
			Dialect: u.Dialect, ListQuery: half.ModelsQuery, Hosted: hosted,
			Familiar: u.Dialect != "" || discover.IsUsualPort(u.URL.Port()),
		},
		pool: pool, root: pool.Root(), fixed: newFixedHeaders(u.Headers),
	}, nil
}

// Close closes the idle connections, and those in use as they come back.
func (b *Backend) Close() { b.pool.Close() }

// A Client is the request on whose behalf backends are called. Its strings are borrowed from that request.
type Client struct {
	RequestID, Traceparent, Tracestate string

	Caller  auth.Caller
	Headers header.Fields
	Query   string
	Conn    ClientConn
	Aside   bool // it has connections of its own, so that it changes nothing for the requests of real clients
}

// PassesKey reports whether the client's own key goes to b.
func (c *Client) PassesKey(b *Backend) bool {
	return b.PassKey && !c.Caller.Checked && c.Caller.Key != ""
}

// A ClientConn ends a call when its client has gone.
type ClientConn interface {
	// Context ends, with its cause, when the request is aborted.
	Context() context.Context
	// Guard names what to close on an abort. Nil is nothing.
	Guard(io.Closer)
	// Watch makes a hang-up abort the request. It is not free, so it is asked for only before a long wait.
	Watch()
}

// ConnOf returns a ClientConn for a call that ends with ctx.
func ConnOf(ctx context.Context) ClientConn { return &contextConn{ctx: ctx} }

type contextConn struct {
	ctx     context.Context
	unguard func()
}

func (c *contextConn) Context() context.Context { return c.ctx }

func (c *contextConn) Watch() {}

func (c *contextConn) Guard(call io.Closer) {
	if c.unguard != nil {
		c.unguard()
		c.unguard = nil
	}
	if call == nil {
		return
	}
	closed := make(chan struct{})
	stop := context.AfterFunc(c.ctx, func() {
		_ = call.Close()
		close(closed)
	})
	c.unguard = func() {
		if !stop() {
			<-closed // or the connection could be closed once another request has it
		}
	}
}
