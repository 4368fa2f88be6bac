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
	"github.com/triglot-proxy/triglot/proxy/internal/modellist"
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
	Text     string // what happened, and what to do about it
}

// Check asks each configured target one short question, through the connections
// and the translation that a request would use. An upstream with no model to
// try is checked without generating anything. No finding holds a key.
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
}

func (k *check) run(ctx context.Context, cfg *config.Config) Finding {
	timeouts := cfg.Timeouts
	timeouts.Idle = min(timeouts.Idle, checkTimeout)
	k.link.Open(relay.Ends{
		Client: &backend.Client{Conn: backend.ConnOf(ctx)}, Sink: new(relay.Buffer),
		Share: &buffer.Share{Budget: new(buffer.Budget)}, Limits: &cfg.Limits, Timeouts: &timeouts,
	}, clock.Now())
	defer k.link.Close()

	f, try := Finding{Upstream: k.backend.Name}, k.probeEndpoint
	if k.route != nil {
		f.Model, try = k.route.Model, k.ask
	}
	switch failure := try(); {
	case failure == nil && k.route != nil:
		f.OK, f.Text = true, fmt.Sprintf("answered in the %s format", k.backend.Format)
	case failure == nil:
		const text = "has the %s endpoint and did not refuse the key; name a model to try a whole request"
		f.OK, f.Text = true, fmt.Sprintf(text, k.backend.Format)
	case failure.Err != nil:
		f.Text = k.explainTransport(failure.Err)
	default:
		f.OK, f.Text = k.explain(failure)
	}
	return f
}

// ask relays the question as a request would be. It is ours and not a client's, so strict mode does not apply.
func (k *check) ask() *fault.Failure {
	question, _ := sjson.SetBytes([]byte(checkQuestion), "model", k.route.Model) // the path is valid
	request, err := translate.ParseRequest(translate.Chat, question, translate.ParseOptions{})
	if err != nil {
		return fault.Refusal(err)
	}
	defer request.Release()
	var r relay.Relay
	defer r.Release()
	outcome := r.Run(&k.link, relay.Job{
		Request: request, Size: len(question), Format: translate.Chat, Hooks: relay.NoHooks{},
		Plan:   &route.Plan{Routes: []*route.Route{k.route}},
		Target: translate.Target{MaxFrame: k.link.Limits.Reply},
	})
	r.Finish(&outcome)
	return outcome.Failure
}

func (k *check) probeEndpoint() *fault.Failure {
	reply, failure := k.probe(k.backend.Format)
	switch {
	case hasEndpoint(reply):
		return nil
	case failure == nil: // a success, but not an API's
		return fault.Refusal(translate.ReadError(reply.Status, reply.Body, k.backend.Secrets...))
	}
	return failure
}

// probe sends an empty request, which a server refuses differently if the key or the path is wrong.
func (k *check) probe(f translate.Format) (relay.Document, *fault.Failure) {
	return k.fetch(backend.Request{
		Method: http.MethodPost, Path: f.Path(translate.Generate),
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
	const most = 10
	// Without the list, the finding is only shorter.
	reply, _ := k.fetch(backend.Request{Method: http.MethodGet, Path: "/models", Body: buffer.NewMessage(0)})
	listed, _ := modellist.Read(reply.Body)
	if len(listed) == 0 {
		return ""
	}
	var names []string
	for _, l := range listed[:min(len(listed), most)] {
		names = append(names, fault.Clip(l.ID))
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
	return fmt.Sprintf("cannot be reached at %s: %s (%v)",
		k.backend.URL.Host, cmp.Or(advice, "the connection failed"), err)
}
