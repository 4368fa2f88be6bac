package proxy

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/sjson"
	"golang.org/x/sync/errgroup"

	"github.com/triglot-proxy/triglot/proxy/config"
	"github.com/triglot-proxy/triglot/proxy/internal/buffer"
	"github.com/triglot-proxy/triglot/proxy/internal/clock"
	"github.com/triglot-proxy/triglot/proxy/internal/upstream"
	"github.com/triglot-proxy/triglot/translate"
)

const (
	checkQuestion = `{"model":"","max_tokens":16,"messages":[{"role":"user","content":"Say ok."}]}`
	checkTimeout  = time.Minute // a local server may have to load the model
	checksAtOnce  = 4
)

// A Finding is the outcome of trying one upstream, or one model on it.
type Finding struct {
	Upstream string
	Model    string // as sent; "" if none was tried
	OK       bool
	Text     string // what happened, and what to do about it
}

// Check asks each configured target one short question, through the connections
// and the translation that a request would use. An upstream with no model to
// try is checked without generating anything. No finding holds a key.
func Check(ctx context.Context, cfg *config.Config) []Finding {
	s, err := newSetup(cfg)
	if err != nil {
		return []Finding{{Text: err.Error()}}
	}
	defer s.close()
	var checks []*check
	for _, b := range s.backends {
		checks = append(checks, s.checksOf(ctx, b)...)
	}
	findings := make([]Finding, len(checks))
	var group errgroup.Group
	group.SetLimit(checksAtOnce)
	for i, k := range checks {
		group.Go(func() error {
			findings[i] = k.run()
			return nil
		})
	}
	_ = group.Wait() // a failure is a finding
	return findings
}

// A check tries one route, or with none, one backend.
type check struct {
	ctx     context.Context
	setup   *setup
	backend *backend
	route   *route
}

func (s *setup) checksOf(ctx context.Context, b *backend) (checks []*check) {
	for _, m := range s.models() {
		for _, t := range s.targets[m] {
			r := t.route(m.ID)
			if t.backend == b && r.model != "" && !slices.ContainsFunc(checks, func(k *check) bool { return k.route.model == r.model }) {
				checks = append(checks, &check{ctx, s, b, r})
			}
		}
	}
	if checks == nil {
		return []*check{{ctx, s, b, nil}}
	}
	return checks
}

func (k *check) run() Finding {
	f, try := Finding{Upstream: k.backend.Name}, k.knock
	if k.route != nil {
		f.Model, try = k.route.model, k.ask
	}
	failure, err := try()
	switch {
	case err != nil:
		f.Text = k.explainTransport(err)
	case failure != nil:
		f.OK, f.Text = k.explain(failure)
	case k.route != nil:
		f.OK, f.Text = true, fmt.Sprintf("answered in the %s format", k.backend.Format)
	default:
		f.OK, f.Text = true, fmt.Sprintf("has the %s endpoint and did not refuse the key; name a model to try a whole request", k.backend.Format)
	}
	return f
}

// ask sends the question, healing it as a request would be.
func (k *check) ask() (*translate.Error, error) {
	question, _ := sjson.SetBytes([]byte(checkQuestion), "model", k.route.model) // the path is valid
	request, err := translate.ParseRequest(translate.Chat, question, translate.ParseOptions{})
	if err != nil {
		return asError(err), nil
	}
	defer request.Release()
	for heals, p := 0, k.route.profile.Load(); ; heals++ {
		target := k.route.translation(p, k.backend.Secrets, k.setup)
		target.Strict = false // the question is ours, not a client's
		body, x, err := request.Translate(nil, &target)
		if err != nil {
			return asError(err), nil
		}
		reply, err := k.fetch(http.MethodPost, x.UpstreamPath(), body)
		if err != nil {
			return nil, err
		}
		failure := reply.readInto(x)
		if failure == nil {
			return nil, nil
		}
		if p, _ = x.Heal(failure); p == nil || heals == maxHeals {
			return failure, nil
		}
	}
}

// knock sends an empty request, which a server refuses differently if the key or the path is wrong.
func (k *check) knock() (*translate.Error, error) {
	reply, err := k.knockAt(k.backend.Format)
	if err != nil || reply.hasEndpoint() {
		return nil, err
	}
	return reply.failure(k.backend), nil
}

func (k *check) knockAt(f translate.Format) (fetched, error) {
	return k.fetch(http.MethodPost, f.Path(translate.Generate), []byte("{}"))
}

func (k *check) explain(e *translate.Error) (ok bool, text string) {
	b := k.backend
	said := fmt.Sprintf("It said: %d %s", e.Status, clip(e.Message))
	refusedKey := e.Status == http.StatusUnauthorized || e.Status == http.StatusForbidden
	switch {
	case refusedKey && b.PassKey && len(b.Secrets) == 0:
		return true, "is reachable and wants a key. Each client's own is passed on, so nothing more could be tried"
	case refusedKey && len(b.Secrets) == 0:
		return false, "wants a key, and none is set: set api_key, or TRIGLOT_UPSTREAM_KEY. " + said
	case refusedKey:
		return false, "refused the key. " + said
	case e.Quota():
		return false, "took the key, but the account is out of credit. " + said
	case e.Status == http.StatusTooManyRequests:
		return false, "took the key, but is limiting its rate. " + said
	}
	if reply, err := k.knockAt(b.Format); err == nil && !reply.hasEndpoint() && reply.status < http.StatusInternalServerError {
		return false, k.explainMissing() + " " + said
	}
	aboutModel := e.Status < http.StatusInternalServerError && strings.Contains(strings.ToLower(e.Code+e.Message), "model")
	if e.Status == http.StatusNotFound || aboutModel {
		return false, "does not know this model, or cannot serve it." + k.knownModels() + " " + said
	}
	return false, "did not give a usable reply. " + said
}

// explainMissing tells a wrong format from a wrong URL.
func (k *check) explainMissing() string {
	b := k.backend
	for _, f := range translate.Formats {
		if f == b.Format {
			continue
		}
		if reply, err := k.knockAt(f); err == nil && reply.hasEndpoint() {
			return fmt.Sprintf("does not speak the %s format, but seems to speak %s: set the format to %[2]s.", b.Format, f)
		}
	}
	return fmt.Sprintf("has no API at %s://%s%s: check the URL, which usually ends in /v1.", b.URL.Scheme, b.URL.Host, b.URL.EscapedPath())
}

func (k *check) knownModels() string {
	const most = 10
	reply, _ := k.fetch(http.MethodGet, "/models", nil) // without the list, the finding is only shorter
	listed, _ := readListings(reply.body, translate.Chat)
	if len(listed) == 0 {
		return ""
	}
	var names []string
	for _, l := range listed[:min(len(listed), most)] {
		names = append(names, clip(l.id))
	}
	if len(listed) > most {
		names = append(names, fmt.Sprintf("and %d more", len(listed)-most))
	}
	return " It lists " + strings.Join(names, ", ") + "."
}

func (k *check) explainTransport(err error) string {
	var advice string
	_, dns := errors.AsType[*net.DNSError](err)
	_, certificate := errors.AsType[*tls.CertificateVerificationError](err)
	_, notTLS := errors.AsType[tls.RecordHeaderError](err)
	op, _ := errors.AsType[*net.OpError](err)
	switch {
	case dns:
		advice = "its host name does not resolve: check the URL"
	case certificate:
		advice = "its certificate is not trusted; for a private authority, set ca_file"
	case notTLS:
		advice = "it does not speak TLS: try http://"
	case errors.Is(err, os.ErrDeadlineExceeded) || errors.Is(err, context.DeadlineExceeded):
		advice = "it did not answer in time"
	case op != nil && op.Op == "dial":
		advice = "check the URL, and that the server is running"
	case errors.Is(err, upstream.ErrNotHTTP):
		advice = "check the port, and whether the URL should start with https://"
	}
	return fmt.Sprintf("cannot be reached at %s: %s (%v)", k.backend.URL.Host, cmp.Or(advice, "the connection failed"), err)
}

// fetched is a whole reply.
type fetched struct {
	status int
	stream bool
	body   []byte
}

func (k *check) fetch(method, path string, body []byte) (fetched, error) {
	b := k.backend
	conn, err := b.pool.Dial(k.ctx)
	if err != nil {
		return fetched{}, err
	}
	defer conn.Discard()
	defer context.AfterFunc(k.ctx, func() { _ = conn.Close() })()

	o := outbound{method: method, path: path, keyHeader: b.profile.KeyHeader}
	if body != nil {
		o.contentType = typeJSON
	}
	m := buffer.NewMessage(len(body))
	m.B = append(m.B, body...)
	conn.Send(append(b.appendIdentity(b.appendRequestHead(nil, &o, b.APIKey, len(body)), "", "", nil), "\r\n"...), m)
	head, err := conn.ReadHead(upstream.Until(clock.Now().Add(min(checkTimeout, k.setup.Timeouts.Idle))))
	if err != nil {
		return fetched{}, err
	}
	defer head.Release()
	g, err := gather(nil, nil, conn.Next, k.setup.Limits.Reply, conn.Length())
	return fetched{head.StatusCode(), isEventStream(g.body, hasMediaType(head.ContentType(), typeStream)), g.body}, err
}

func (r fetched) readInto(x *translate.Exchange) *translate.Error {
	switch {
	case r.status/100 != 2:
		return x.ReadError(r.status, r.body)
	case r.stream:
		x.End(x.Feed(nil, r.body))
	default:
		x.FeedWhole(nil, r.body)
	}
	return x.Err()
}

// hasEndpoint reports whether this is how an API answers an empty request.
func (r fetched) hasEndpoint() bool {
	refused := r.status == http.StatusBadRequest || r.status == http.StatusUnprocessableEntity ||
		r.status == http.StatusNotFound && bytes.Contains(r.body, []byte("model")) // some look for the model first
	return (refused || r.status == http.StatusOK) && (r.stream || strings.IndexAny(strings.TrimSpace(string(r.body)), "{[") == 0)
}

func (r fetched) failure(b *backend) *translate.Error {
	return translate.ReadError(r.status, r.body, b.Secrets...)
}
