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
	"github.com/triglot-proxy/triglot/proxy/internal/backend"
	"github.com/triglot-proxy/triglot/proxy/internal/buffer"
	"github.com/triglot-proxy/triglot/proxy/internal/clock"
	"github.com/triglot-proxy/triglot/proxy/internal/fault"
	"github.com/triglot-proxy/triglot/proxy/internal/header"
	"github.com/triglot-proxy/triglot/proxy/internal/protocol"
	"github.com/triglot-proxy/triglot/proxy/internal/relay"
	"github.com/triglot-proxy/triglot/proxy/internal/route"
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
	Text     string   // what happened, and what to do about it
	Details  []Detail // of one that is OK
}

// Check asks each configured target one short question and for one tool call, through
// the connections and the translation that a request would use. An upstream with no model
// to try is checked without generating anything. No finding holds a key.
func Check(ctx context.Context, cfg *config.Config) []Finding {
	routes, err := route.NewTable(cfg)
	if err != nil {
		return []Finding{{Text: err.Error()}}
	}
	defer routes.Close()
	var checks []*check
	for _, b := range routes.Backends {
		named := namedRoutes(routes, b)
		if named == nil {
			checks = append(checks, &check{backend: b})
		}
		for _, r := range named {
			checks = append(checks, &check{backend: b, route: r})
		}
	}
	findings := make([]Finding, len(checks))
	var group errgroup.Group
	group.SetLimit(checksAtOnce)
	for i, k := range checks {
		group.Go(func() error {
			findings[i] = k.run(ctx, cfg)
			return nil
		})
	}
	_ = group.Wait() // a failure is a finding
	return findings
}

// namedRoutes returns one route for each model that b is sent under a known name.
func namedRoutes(routes *route.Table, b *backend.Backend) (named []*route.Route) {
	for _, m := range routes.Models {
		for _, r := range routes.AppendRoutes(nil, m, m.ID) {
			sameModel := func(other *route.Route) bool { return other.Model == r.Model }
			if r.Backend == b && r.Model != "" && !slices.ContainsFunc(named, sameModel) {
				named = append(named, r)
			}
		}
	}
	return named
}

// A check tries one route, or with none, one backend.
type check struct {
	backend *backend.Backend
	route   *route.Route
	link    relay.Link
	found   Discovery
}

// open readies the link, which the caller closes.
func (k *check) open(ctx context.Context, cfg *config.Config) {
	timeouts := cfg.Timeouts
	timeouts.Idle = min(timeouts.Idle, checkTimeout)
	k.link.Open(relay.Ends{
		Client: &backend.Client{Conn: backend.ConnOf(ctx)}, Sink: new(relay.Buffer),
		Share: &buffer.Share{Budget: new(buffer.Budget)}, Limits: &cfg.Limits, Timeouts: &timeouts,
	}, clock.Now())
}

func (k *check) run(ctx context.Context, cfg *config.Config) Finding {
	k.open(ctx, cfg)
	defer k.link.Close()

	subject := cmp.Or(k.route, route.New(k.backend, &config.Target{Upstream: k.backend.Upstream}, ""))
	k.found = discoverRoute(ctx, cfg, subject)
	f := Finding{Upstream: k.backend.Name, Model: k.found.Model}
	server := Detail{"server", cmp.Or(k.found.Server, k.backend.Dialect, "unknown")}
	failure := k.try()
	switch inCloud := explainCloud(k.backend, failure); {
	case inCloud != "":
		f.Text = inCloud
	case failure == nil && k.route != nil:
		f.OK, f.Text = true, fmt.Sprintf("answered in the %s format", k.route.Format())
		f.Details = slices.Concat([]Detail{server}, describeRoute(k.route), []Detail{describeCall(k.ask(checkCall))})
	case failure == nil && k.backend.ModelInPath:
		f.OK, f.Text = true, "is reachable, and any credentials were found; name a model to try them"
	case failure == nil:
		const text = "has the %s endpoint and did not refuse the key; name a model to try a whole request"
		f.OK, f.Text = true, fmt.Sprintf(text, subject.Format())
		f.Details = append([]Detail{server}, k.describeModels(ctx, cfg)...)
	case failure.Err != nil:
		f.Text = explainTransport(k.backend, failure.Err)
	default:
		f.OK, f.Text = k.explain(failure)
	}
	return f
}

func (k *check) try() *fault.Failure {
	if k.route == nil && k.backend.ModelInPath {
		return k.probeCredential()
	}
	if k.route == nil {
		return k.probeEndpoint()
	}
	_, failure := k.ask(checkQuestion)
	return failure
}

// describeModels is for an upstream with no model to try.
func (k *check) describeModels(ctx context.Context, cfg *config.Config) []Detail {
	details := []Detail{{"models", k.found.ListModels()}}
	name := k.found.LikelyModel()
	if name == "" {
		return details
	}
	r := route.New(k.backend, &config.Target{Upstream: k.backend.Upstream}, name)
	discoverRoute(ctx, cfg, r)
	if len(k.found.Models) > 1 {
		details = append(details, Detail{"loaded", fault.Clip(name)})
	}
	return append(details, describeRoute(r)...)
}

// ask relays a chat request as a client's would be. It is ours, so strict mode does not apply.
func (k *check) ask(body string) (reply []byte, failure *fault.Failure) {
	var answer relay.Buffer
	k.link.Sink = &answer
	question, _ := sjson.SetBytes([]byte(body), "model", k.route.Model) // the path is valid
	request, err := translate.ParseRequest(translate.Chat, question, translate.ParseOptions{})
	if err != nil {
		return nil, fault.Refusal(err)
	}
	defer request.Release()
	var r relay.Relay
	defer r.Release()
	var outcome relay.Outcome
	r.Run(&k.link, &relay.Job{
		Request: request, Size: len(question), Format: translate.Chat, Hooks: relay.NoHooks{},
		Plan:   &route.Plan{Routes: []*route.Route{k.route}},
		Target: translate.Target{MaxFrame: k.link.Limits.Reply},
	}, &outcome)
	r.Finish(&outcome)
	return answer.Body, outcome.Failure
}

func (k *check) probeEndpoint() *fault.Failure {
	reply, failure := k.probe(k.backend.Format)
	switch {
	case hasEndpoint(reply):
		return nil
	case failure == nil: // a success, but not an API's
		return fault.Refusal(translate.ReadError(reply.Status, reply.Body, k.backend.Hidden...))
	}
	return failure
}

// probeCredential is for an API that has no path without a model. Whatever it answers, it was reached.
func (k *check) probeCredential() *fault.Failure {
	return k.link.Send(k.backend, backend.Request{Method: http.MethodGet, Path: "/", Body: buffer.NewMessage(0)})
}

// probe sends an empty request, which a server refuses differently if the key or the path is wrong.
func (k *check) probe(f translate.Format) (relay.Document, *fault.Failure) {
	return k.fetch(backend.Request{
		Method: http.MethodPost, Path: f.Path(translate.Generate), FromRoot: protocol.Upstream(f).FromRoot,
		ContentType: header.JSON, Body: buffer.MessageOf([]byte("{}")),
	})
}

func (k *check) fetch(r backend.Request) (relay.Document, *fault.Failure) {
	if failure := k.link.Send(k.backend, r); failure != nil {
		return relay.Document{}, failure
	}
	return k.link.Read()
}

// hasEndpoint reports whether this is how an API answers an empty request.
func hasEndpoint(d relay.Document) bool {
	refused := d.Status == http.StatusBadRequest || d.Status == http.StatusUnprocessableEntity ||
		d.Status == http.StatusNotFound && bytes.Contains(d.Body, []byte("model")) // some look for the model first
	isJSON := bytes.IndexAny(bytes.TrimSpace(d.Body), "{[") == 0
	return (refused || d.Status == http.StatusOK) && (isJSON || header.HasMediaType(d.ContentType, header.Stream))
}

func (k *check) explain(e *fault.Failure) (ok bool, text string) {
	b := k.backend
	said := fmt.Sprintf("It said: %d %s", e.Status, fault.Clip(e.Message))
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
	reply, _ := k.probe(b.Format)
	if reply.Status != 0 && reply.Status < http.StatusInternalServerError && !hasEndpoint(reply) {
		return false, k.explainMissing() + " " + said
	}
	aboutModel := strings.Contains(strings.ToLower(e.Code+e.Message), "model")
	if e.Status == http.StatusNotFound || e.Status < http.StatusInternalServerError && aboutModel {
		return false, "does not know this model, or cannot serve it." + k.knownModels() + " " + said
	}
	return false, "did not give a usable reply. " + said
}

// explainMissing tells a wrong format from a wrong URL.
func (k *check) explainMissing() string {
	b := k.backend
	for _, f := range translate.Formats {
		if f == b.Format || protocol.Upstream(f) == nil {
			continue
		}
		if reply, _ := k.probe(f); hasEndpoint(reply) {
			return fmt.Sprintf("does not speak the %s format, but seems to speak %s: set the format to %[2]s.",
				b.Format, f)
		}
	}
	return fmt.Sprintf("has no API at %s://%s%s: check the URL, which usually ends in /v1.",
		b.URL.Scheme, b.URL.Host, b.URL.EscapedPath())
}

func (k *check) knownModels() string {
	if len(k.found.Models) == 0 {
		return ""
	}
	return " It lists " + k.found.ListModels() + "."
}

func explainTransport(b *backend.Backend, err error) string {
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
	case op != nil && op.Op == "remote error" && b.Certificate == nil:
		advice = "it broke off TLS; if it wants a client certificate, set cert_file and key_file"
	case op != nil && op.Op == "remote error":
		advice = "it broke off TLS; check that it trusts the certificate in cert_file, and that this has not expired"
	case notTLS:
		advice = "it does not speak TLS: try http://"
	case errors.Is(err, os.ErrDeadlineExceeded) || errors.Is(err, context.DeadlineExceeded):
		advice = "it did not answer in time"
	case op != nil && op.Op == "dial":
		advice = "check the URL, and that the server is running"
	case errors.Is(err, upstream.ErrNotHTTP):
		advice = "check the port, and whether the URL should start with https://"
	}
	return fmt.Sprintf("cannot be reached at %s: %s (%v)",
		b.URL.Host, cmp.Or(advice, "the connection failed"), err)
}
