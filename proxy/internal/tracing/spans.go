package tracing

import (
	"cmp"
	"context"
	"net/http"
	"strconv"
	"strings"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/trace"

	"github.com/triglot-proxy/triglot/proxy/internal/backend"
	"github.com/triglot-proxy/triglot/proxy/internal/clock"
	"github.com/triglot-proxy/triglot/proxy/internal/fault"
	"github.com/triglot-proxy/triglot/proxy/internal/header"
	"github.com/triglot-proxy/triglot/proxy/internal/observe"
	"github.com/triglot-proxy/triglot/proxy/internal/relay"
	"github.com/triglot-proxy/triglot/translate"
)

// Spans are those of one request. They are begun early, so that an upstream's
// own can go under them, and are filled in from the outcome.
type Spans struct {
	tracer   trace.Tracer
	client   *backend.Client
	ctx      context.Context // holds request
	request  trace.Span
	attempts []begun
}

type begun struct {
	span trace.Span
	at   clock.Instant
}

// Begin starts a request's span under the client's trace, and makes it the one that upstreams are told of.
// Route is the path, or "" if that holds an id or is unknown.
func (t *Tracer) Begin(client *backend.Client, method, route string, start clock.Instant) *Spans {
	ctx := propagation.TraceContext{}.Extract(context.Background(), carrier{client})
	known := make(attributes, 0, 2)
	name := "HTTP"
	switch method {
	case http.MethodGet, http.MethodHead, http.MethodPost, http.MethodDelete, http.MethodOptions:
		name = strings.Clone(method)
		known.text("http.request.method", name)
	default:
		known.text("http.request.method", "_OTHER")
	}
	known.text("http.route", route)
	s := &Spans{tracer: t.tracer, client: client}
	s.ctx, s.request = t.tracer.Start(ctx, strings.TrimSpace(name+" "+route),
		trace.WithSpanKind(trace.SpanKindServer), trace.WithAttributes(known...),
		trace.WithTimestamp(time.Now().Add(start.Sub(clock.Now()))))
	s.propagate(s.ctx)
	return s
}

// Attempt starts an attempt's span, and makes it the one that upstreams are told of. It does nothing on nil.
func (s *Spans) Attempt() {
	if s != nil {
		ctx, span := s.tracer.Start(s.ctx, "attempt", trace.WithSpanKind(trace.SpanKindClient))
		s.attempts = append(s.attempts, begun{span, clock.Now()})
		s.propagate(ctx)
	}
}

func (s *Spans) propagate(ctx context.Context) {
	s.client.Traceparent, s.client.Tracestate = "", ""
	propagation.TraceContext{}.Inject(ctx, carrier{s.client})
}

// A carrier is the client's two headers, as a propagator takes them.
type carrier struct{ *backend.Client }

func (carrier) Keys() []string { return propagation.TraceContext{}.Fields() }

func (c carrier) Get(name string) string { return strings.Clone(*c.header(name)) }

func (c carrier) Set(name, value string) { *c.header(name) = value }

func (c carrier) header(name string) *string {
	if name == "traceparent" {
		return &c.Traceparent
	}
	return &c.Tracestate
}

// End ends the spans of a request that has been concluded. It does nothing on nil.
func (s *Spans) End(r *observe.Request, o *relay.Outcome) {
	if s == nil || !s.request.IsRecording() {
		return
	}
	for i := range o.Attempts {
		endAttempt(s.spanOf(r, &o.Attempts[i]), r, o, i)
	}
	all := make(attributes, 0, usualAttributes)
	all.count("http.response.status_code", r.Status)
	all.text("client.address", r.Address)
	all.text("triglot.request.id", r.ID)
	all.text("triglot.key.name", r.KeyName)
	all.text("triglot.asked_model", r.AskedModel)
	if r.Model != nil {
		all.text("triglot.model", r.Model.ID)
	}
	all.text("triglot.dropped", o.Losses.Dropped)
	all.text("triglot.changed", o.Losses.Changed)
	if r.Priced {
		all = append(all, attribute.Float64("triglot.cost", r.Cost.Float()))
	}
	if f := o.Failure; f != nil {
		all.text("triglot.error", string(f.Fault))
		all.text("triglot.cause", observe.Cause(f))
		// By the HTTP conventions, a 4xx is no error of a server's.
		if r.Status/100 != 4 && !f.Is(fault.Client) {
			markFailed(s.request, f)
		}
	}
	s.request.SetAttributes(all...)
	s.request.End()
}

// spanOf starts one late for an attempt that was not announced: one that was forwarded, or made beside others.
func (s *Spans) spanOf(r *observe.Request, a *relay.Attempt) trace.Span {
	if len(s.attempts) > 0 && a.Covers(s.attempts[0].at) {
		next := s.attempts[0].span
		s.attempts = s.attempts[1:]
		return next
	}
	_, span := s.tracer.Start(s.ctx, "attempt",
		trace.WithSpanKind(trace.SpanKindClient), trace.WithTimestamp(r.Time(a.Start)))
	return span
}

func endAttempt(span trace.Span, r *observe.Request, o *relay.Outcome, i int) {
	a := &o.Attempts[i]
	operation, address := operationName(r), a.Route.Backend.URL
	span.SetName(strings.TrimSpace(operation + " " + fault.Clip(a.Route.Model)))

	all := make(attributes, 0, usualAttributes)
	all.text("gen_ai.operation.name", operation)
	all.text("gen_ai.provider.name", cmp.Or(providerName(a.Route.Profile().Dialect), a.Route.Backend.Name))
	all.text("gen_ai.request.model", a.Route.Model)
	all.text("server.address", address.Hostname())
	port, _ := strconv.Atoi(cmp.Or(address.Port(), defaultPort(address.Scheme)))
	all.count("server.port", port)
	all.count("http.response.status_code", a.Status)
	all.text("triglot.upstream", a.Route.Backend.Name)
	all.text("triglot.upstream.format", a.Format.String())
	if r.Stream {
		all = append(all, attribute.Bool("gen_ai.request.stream", true))
	}
	if i == len(o.Attempts)-1 {
		all.usage(r.Usage)
	}
	id := r.UpstreamID
	if a.Failure != nil {
		id = a.Failure.Headers.Last(header.UpstreamID)
		markFailed(span, a.Failure)
	}
	all.text("triglot.upstream.request_id", id)
	span.SetAttributes(all...)
	span.End(trace.WithTimestamp(r.Time(a.End)))
}

// markFailed gives the cause that the log has. An upstream's own words can quote the prompt.
func markFailed(span trace.Span, f *fault.Failure) {
	kind := string(f.Fault)
	if f.Is(fault.Upstream) {
		kind = strconv.Itoa(f.Status)
	}
	span.SetAttributes(attribute.String("error.type", kind))
	span.SetStatus(codes.Error, fault.Clip(observe.Cause(f)))
}

func operationName(r *observe.Request) string {
	switch {
	case !r.Translated || r.Operation != translate.Generate:
		return r.Endpoint // "embeddings" is the conventions' word too
	case !r.Format.HasUpstream():
		return "text_completion"
	}
	return "chat"
}

// providerName is the conventions' name for a dialect, where they have another.
func providerName(dialect string) string {
	switch dialect {
	case "azure":
		return "azure.ai.openai"
	case "bedrock":
		return "aws.bedrock"
	case "chatgpt":
		return "openai"
	case "gemini":
		return "gcp.gemini"
	case "mistral":
		return "mistral_ai"
	case "vertex":
		return "gcp.vertex_ai"
	case "xai":
		return "x_ai"
	}
	return dialect
}

func defaultPort(scheme string) string {
	if scheme == "https" {
		return "443"
	}
	return "80"
}

const usualAttributes = 16

// attributes leave out what is empty.
type attributes []attribute.KeyValue

// text adds a copy that is short, and is valid UTF-8: one that is not would spoil its whole batch.
func (all *attributes) text(key, value string) {
	if value != "" {
		*all = append(*all, attribute.String(key, fault.Clip(value)))
	}
}

func (all *attributes) count(key string, n int) {
	if n != 0 {
		*all = append(*all, attribute.Int(key, n))
	}
}

func (all *attributes) usage(u translate.Usage) {
	all.count("gen_ai.usage.input_tokens", u.Input)
	all.count("gen_ai.usage.cache_read.input_tokens", u.CacheRead)
	all.count("gen_ai.usage.cache_creation.input_tokens", u.CacheWrite)
	all.count("gen_ai.usage.output_tokens", u.Output)
	all.count("gen_ai.usage.reasoning.output_tokens", u.Reasoning)
}
