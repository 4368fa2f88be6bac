package backend

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"slices"
	"time"

	"github.com/triglot-proxy/triglot/proxy/internal/buffer"
	"github.com/triglot-proxy/triglot/proxy/internal/fault"
	"github.com/triglot-proxy/triglot/proxy/internal/upstream"
	"github.com/triglot-proxy/triglot/translate"
)

// Silence is the error with which a Waiter gives up, after this long without a byte.
type Silence time.Duration

func (s Silence) Error() string { return fmt.Sprintf("sent nothing for %v", time.Duration(s)) }

// Is makes a Silence a timeout.
func (Silence) Is(target error) bool { return target == os.ErrDeadlineExceeded }

// A Call is one request to a backend and its reply: Begin, RoundTrip, Next until
// the body ends, then Keep, or Close at any point. It can then begin again.
type Call struct {
	client    *Client
	backend   *Backend
	clientKey apiKey
	secrets   []string // the backend's, and last the one that the Authorizer used
	request   Request
	response  Response
	conn      *upstream.Conn
	outlives  bool // its client
}

// Begin addresses the call to b. It returns what must be blanked in anything
// that b says. The credential is not known yet, and RoundTrip adds it in place.
func (c *Call) Begin(b *Backend, client *Client) (secrets []string) {
	c.Close()
	c.response.reset()
	c.client, c.backend, c.outlives = client, b, false
	c.secrets = append(append(c.secrets[:0], b.Hidden...), "")
	return c.secrets
}

// RoundTrip sends r, taking over its body, and waits for the head of the reply.
// The waiter serves the reply's body too. A redirect is a failure.
func (c *Call) RoundTrip(r Request, w upstream.Waiter) (*Response, *fault.Failure) {
	c.request = r
	c.request.Backend = c.backend
	if r.Verbatim {
		c.request.Query = c.request.clientQuery(c.client)
	}
	if failure := c.send(); failure != nil {
		c.request.Body.Release()
		return nil, failure
	}
	head, failure := c.readHead(w)
	if failure != nil {
		return nil, failure
	}
	defer head.Release()
	if status := head.StatusCode(); status/100 == 3 {
		return nil, c.BadReply("upstream %s answered %d, and redirects are not followed; check its URL",
			c.backend.Name, status)
	}
	c.response.read(head, &c.request, c.client, c.secrets)
	if adapter := c.backend.Adapter; adapter != nil {
		c.response.Status = adapter.Status(&c.request, c.response.Status)
	}
	c.response.Renewed = c.renewCredential()
	return &c.response, nil
}

// readHead sends the request once more if the server was just closing an idle connection. That is no
// failure of the upstream's, so nobody hears of it.
func (c *Call) readHead(w upstream.Waiter) (*upstream.Head, *fault.Failure) {
	head, err := c.conn.ReadHead(w)
	if errors.Is(err, upstream.ErrStale) {
		c.client.Conn.Guard(nil)
		c.client.Conn.Watch()
		c.conn, err = c.backend.pool.Resend(c.client.Conn.Context(), c.conn)
		if err != nil {
			return nil, c.Broken("cannot connect to", err)
		}
		c.client.Conn.Guard(c.conn)
		head, err = c.conn.ReadHead(w)
	}
	if err != nil {
		return nil, c.Broken("no reply from", err)
	}
	return head, nil
}

// send hands the body to the connection, unless it fails.
func (c *Call) send() *fault.Failure {
	r, pool, ctx := &c.request, c.backend.pool, c.client.Conn.Context()
	head := buffer.Get(0)
	defer head.Release()
	if failure := c.prepare(head.B); failure != nil {
		return failure
	}
	var conn *upstream.Conn
	if !c.client.Aside {
		conn = pool.Idle()
	}
	if conn == nil {
		c.client.Conn.Watch()
		var err error
		conn, err = pool.Dial(ctx)
		if err != nil {
			return c.Broken("cannot connect to", err)
		}
	}
	c.conn = conn
	c.client.Conn.Guard(conn)

	base := pool.Dialer
	if r.FromRoot {
		base = c.backend.root
	}
	start := base.AppendRequestStart(r.Header[len(r.Header):], r.Method, r.Path, r.Query) // in the rest of head
	conn.Send(append(append(start, r.Header...), "\r\n"...), r.Body)
	r.Header, r.Body = nil, nil
	return nil
}

// prepare makes the request final, with its headers in room.
func (c *Call) prepare(room []byte) *fault.Failure {
	r := &c.request
	r.Header = r.appendHeaders(room, c.client)
	if adapter := c.backend.Adapter; adapter != nil {
		if failure := adapter.Adapt(r); failure != nil {
			return failure
		}
	}
	if r.Method == http.MethodPost {
		r.Header = r.Header.AddInt("Content-Length", len(r.Body.Body()))
	}
	secret, err := c.authorizer().Authorize(c.client.Conn.Context(), r)
	if err != nil {
		return c.Broken("cannot get credentials for", err)
	}
	c.secrets[len(c.secrets)-1] = secret
	return nil
}

// renewCredential reports whether the upstream has refused a fetched credential, and the next call gets another.
func (c *Call) renewCredential() bool {
	renewer, ok := c.backend.Authorizer.(Renewer)
	status := c.response.Status
	refused := status == http.StatusUnauthorized || status == http.StatusForbidden // AWS's for an expired token
	// What we ask on our own account may be closed to a credential that is good.
	return ok && refused && !c.client.Aside && renewer.Refused(c.secrets[len(c.secrets)-1])
}

func (c *Call) authorizer() Authorizer {
	if !c.client.PassesKey(c.backend) {
		return c.backend.Authorizer
	}
	c.clientKey.key = c.client.Caller.Key
	return &c.clientKey
}

// Response is the head of the reply, or empty if none has come.
func (c *Call) Response() *Response { return &c.response }

// Next returns what has arrived of the reply's body, as [upstream.Conn.Next] does.
func (c *Call) Next() ([]byte, error) { return c.conn.Next() }

// Length returns the size of the body that is still to come, or -1 if unknown.
func (c *Call) Length() int { return c.conn.Length() }

// Open reports whether the upstream may still be working on the request.
func (c *Call) Open() bool { return c.conn != nil }

// OutliveClient keeps the call going if the client hangs up. A shutdown still ends it.
func (c *Call) OutliveClient() {
	if !c.outlives {
		c.outlives = true
		c.client.Conn.Guard(shutdownGuard{c.client.Conn.Context(), c.conn})
	}
}

type shutdownGuard struct {
	ctx  context.Context
	conn *upstream.Conn
}

func (g shutdownGuard) Close() error {
	if fault.Aborted(g.ctx).Is(fault.Client) {
		return nil
	}
	return g.conn.Close()
}

// Keep pools the connection, whose reply has ended or is about to.
func (c *Call) Keep() {
	if c.conn != nil && c.client.Aside {
		c.Close()
	}
	if c.conn != nil {
		c.client.Conn.Guard(nil)
		c.backend.pool.Put(c.conn)
		c.conn = nil
	}
}

// Close closes the connection, which tells the upstream to stop generating.
func (c *Call) Close() {
	if c.conn != nil {
		c.client.Conn.Guard(nil)
		c.conn.Discard()
		c.conn = nil
	}
}

// Reset closes the call and makes it forget its client, but keeps its buffers.
func (c *Call) Reset() {
	c.Close()
	c.response.reset()
	clear(c.secrets[:cap(c.secrets)])
	*c = Call{secrets: c.secrets[:0], response: c.response}
}

// Broken explains a failed dial or read. Doing reads well before "upstream NAME".
func (c *Call) Broken(doing string, err error) *fault.Failure {
	if f := fault.Aborted(c.client.Conn.Context()); f != nil {
		return f
	}
	name := c.backend.Name
	f := fault.New(fault.Connection, http.StatusBadGateway, "%s upstream %s: %v"+fault.RetryAdvice, doing, name, err)
	if silence, ok := errors.AsType[Silence](err); ok {
		f = fault.New(fault.Timeout, http.StatusGatewayTimeout, "upstream %s %v"+fault.RetryAdvice, name, silence)
	}
	f.Err = err
	return c.withAdvice(f)
}

// BadReply blames the upstream for a reply that cannot be used. The message is logged.
func (c *Call) BadReply(format string, args ...any) *fault.Failure {
	return c.withAdvice(fault.New(fault.Upstream, http.StatusBadGateway, format, args...))
}

// Reported is the failure for an error of the upstream's own. Its message can
// quote the prompt, so only the status and the code are logged.
func (c *Call) Reported(e *translate.Error) *fault.Failure {
	cause := fmt.Sprintf("upstream %s failed with %d", c.backend.Name, e.Status)
	if e.Code != "" {
		cause += " " + fault.Clip(e.Code)
	}
	clientsKey := c.backend.PassKey && !c.client.Caller.Checked // even if it sent none
	proxyKey := e.KeyRefused() && !clientsKey
	if proxyKey {
		cause += ", refusing the proxy's key"
	}
	return c.withAdvice(&fault.Failure{Error: e, Fault: fault.Upstream, Cause: cause, ProxyKey: proxyKey})
}

// ReadError reads an error's body that needs no translation, and blanks the call's secrets in it.
func (c *Call) ReadError(status int, body []byte) *translate.Error {
	return translate.ReadError(status, body, c.secrets...)
}

// Secrets are what must be blanked in anything that the backend says. They are borrowed.
func (c *Call) Secrets() []string { return c.secrets }

// Name is the upstream's.
func (c *Call) Name() string { return c.backend.Name }

func (c *Call) withAdvice(f *fault.Failure) *fault.Failure {
	f.RetryAfter = cmp.Or(c.response.RetryAfter, f.Error.RetryAfter)
	f.UpstreamStatus, f.Headers = c.response.Status, slices.Clone(c.response.Headers)
	return f
}
