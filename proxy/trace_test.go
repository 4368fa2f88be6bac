package proxy

import (
	"compress/gzip"
	"encoding/hex"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"

	semconv "go.opentelemetry.io/otel/semconv/v1.41.0"
	tracepb "go.opentelemetry.io/proto/otlp/trace/v1"
	"google.golang.org/protobuf/proto"
)

const (
	clientTrace = "4bf92f3577b34da6a3ce929d0e0e4736"
	clientSpan  = "00f067aa0ba902b7"
)

// A collector takes traces as the OTEL_* variables that it sets describe. It is busy at first.
type collector struct {
	mu    sync.Mutex
	calls int
	got   tracepb.TracesData
}

func startCollector(t *testing.T) *collector {
	c := new(collector)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.calls++
		if c.calls == 1 {
			w.Header().Set("Retry-After", "0.01")
			w.WriteHeader(http.StatusServiceUnavailable)
			return
		}
		unzipped, err := gzip.NewReader(r.Body)
		if err != nil || r.URL.Path != "/otlp/v1/traces" || r.Header.Get("Authorization") != "Basic a+b=" {
			t.Errorf("the collector got %s with %v: %v", r.URL, r.Header, err)
			return
		}
		body, _ := io.ReadAll(unzipped)
		if err := (proto.UnmarshalOptions{Merge: true}).Unmarshal(body, &c.got); err != nil {
			t.Error(err)
		}
	}))
	t.Cleanup(server.Close)
	t.Setenv("OTEL_EXPORTER_OTLP_ENDPOINT", server.URL+"/otlp/")
	t.Setenv("OTEL_EXPORTER_OTLP_HEADERS", "x-team = 1, Authorization=Basic%20a+b=")
	t.Setenv("OTEL_EXPORTER_OTLP_TRACES_COMPRESSION", "gzip")
	return c
}

// spans stops the proxy, and returns what it has sent in the order in which the spans ended.
func (c *collector) spans(r *rig) (all []*tracepb.Span) {
	_ = r.Shutdown(r.t.Context())
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, resource := range c.got.ResourceSpans {
		for _, scope := range resource.ScopeSpans {
			all = append(all, scope.Spans...)
		}
	}
	return all
}

func attributeOf[Key ~string](span *tracepb.Span, key Key) string {
	for _, a := range span.Attributes {
		if a.Key == string(key) && a.Value.GetStringValue() == "" {
			return fmt.Sprint(a.Value.GetIntValue())
		} else if a.Key == string(key) {
			return a.Value.GetStringValue()
		}
	}
	return ""
}

func TestARequestAndItsAttemptsAreSpansOfTheClientsTrace(t *testing.T) {
	c := startCollector(t)
	t.Setenv("OTEL_SERVICE_NAME", "gateway")
	down := newMock(t, answering(503, `{"error":{"message":"cannot read: my prompt"}}`))
	up := newMock(t, answering(200, chatAnswer))
	r := start(t, parse(t, "upstreams: {a: {url: %q}, b: {url: %q, dialect: mistral, api_key: hush-upstream-key}}\n"+
		"models: {m: {targets: [{upstream: a}, {upstream: b, model: large}]}}", down.URL, up.URL))
	got := r.post("/v1/chat/completions", asking("m"),
		"Traceparent", "00-"+clientTrace+"-"+clientSpan+"-01", "X-Request-Id", "caf\xe9").want(200)
	r.line(1)

	spans := c.spans(r)
	if len(spans) != 3 {
		t.Fatalf("%d spans", len(spans))
	}
	failed, answered, request := spans[0], spans[1], spans[2]
	id := hex.EncodeToString
	for what, pair := range map[string][2]string{
		"names":   {request.Name + ", " + answered.Name, "POST /v1/chat/completions, chat large"},
		"kinds":   {fmt.Sprint(request.Kind, answered.Kind), "SPAN_KIND_SERVER SPAN_KIND_CLIENT"},
		"parent":  {id(request.TraceId) + id(request.ParentSpanId), clientTrace + clientSpan},
		"parents": {id(failed.ParentSpanId) + id(answered.ParentSpanId), id(request.SpanId) + id(request.SpanId)},
		"passed":  {up.last().Header.Get("Traceparent"), "00-" + clientTrace + "-" + id(answered.SpanId) + "-01"},
		"status": {
			fmt.Sprint(failed.Status.GetCode(), answered.Status.GetCode(), request.Status.GetCode()),
			"STATUS_CODE_ERROR STATUS_CODE_UNSET STATUS_CODE_UNSET",
		},
		"error":     {attributeOf(failed, semconv.ErrorTypeKey), "503"},
		"operation": {attributeOf(answered, semconv.GenAIOperationNameKey), "chat"},
		"provider": {
			attributeOf(answered, semconv.GenAIProviderNameKey), semconv.GenAIProviderNameMistralAI.Value.AsString(),
		},
		"model":  {attributeOf(answered, semconv.GenAIRequestModelKey), "large"},
		"input":  {attributeOf(answered, semconv.GenAIUsageInputTokensKey), got.field("usage.prompt_tokens")},
		"output": {attributeOf(answered, semconv.GenAIUsageOutputTokensKey), got.field("usage.completion_tokens")},
	} {
		if pair[0] != pair[1] {
			t.Errorf("%s: got %q, want %q", what, pair[0], pair[1])
		}
	}
	if failed.StartTimeUnixNano < request.StartTimeUnixNano || failed.EndTimeUnixNano < failed.StartTimeUnixNano ||
		answered.StartTimeUnixNano < failed.EndTimeUnixNano || request.EndTimeUnixNano < answered.EndTimeUnixNano {
		t.Errorf("the times are out of order: %v", spans)
	}
	if all := c.got.String(); !strings.Contains(all, "gateway") ||
		strings.Contains(all, "my prompt") || strings.Contains(all, "hush") {
		t.Errorf("sent %s", all)
	}
}

func TestTheLogNamesATraceThatTriglotBegan(t *testing.T) {
	c := startCollector(t)
	r := before(t, newMock(t, answering(200, chatAnswer)), pricedModel)
	r.get("/healthz").want(200)
	r.post("/v1/chat/completions", asking("dumb")).want(400)
	logged := r.line(1)["trace_id"]
	spans := c.spans(r)
	if len(spans) != 1 || hex.EncodeToString(spans[0].TraceId) != logged ||
		attributeOf(spans[0], "triglot.cause") != "unknown model: dumb" {
		t.Errorf("logged %v, and sent %v", logged, spans)
	}
}

func TestForwardedAndSplitRequestsAreTracedAndRecorded(t *testing.T) {
	c, folder := startCollector(t), t.TempDir()
	r := start(t, parse(t, "record: %q\nupstreams: {up: {url: %q, body: {tenant: hush-in-body}}}",
		folder, newMock(t, answering(200, chatAnswer)).URL))
	r.post("/v1/embeddings", `{"model":"e","input":"x"}`).want(200)
	r.post("/v1/completions", `{"model":"c","prompt":"x"}`).want(200)
	r.post(chatPath, `{"model":"m","n":3,"messages":[{"role":"user","content":"x"}]}`).want(200)
	r.line(3)
	var names []string
	for _, span := range c.spans(r) {
		took := span.EndTimeUnixNano - span.StartTimeUnixNano
		if took < uint64(testTimeout) && span.ParentSpanId != nil {
			names = append(names, span.Name)
		}
	}
	slices.Sort(names)
	if got := strings.Join(names, ", "); got != "chat m, embeddings e, text_completion c" {
		t.Errorf("the attempts are %s", got)
	}
	if _, saved := recorded(t, folder, 3); !strings.Contains(saved.Attempts[0].Request.Text, "set by the proxy") {
		t.Errorf("recorded %+v", saved.Attempts[0].Request)
	}
}

func TestVariablesTurnTracesOff(t *testing.T) {
	for setting, warning := range map[string]string{
		"OTEL_SDK_DISABLED=TRUE":                     "",
		"OTEL_TRACES_EXPORTER=none":                  "",
		"OTEL_TRACES_SAMPLER=always_off":             "",
		"OTEL_EXPORTER_OTLP_ENDPOINT=":               "",
		"OTEL_TRACES_EXPORTER=zipkin":                "only otlp",
		"OTEL_EXPORTER_OTLP_PROTOCOL=grpc":           "use http/protobuf",
		"OTEL_EXPORTER_OTLP_ENDPOINT=127.0.0.1:4318": "must be a URL",
		"OTEL_EXPORTER_OTLP_HEADERS=hush":            "name=value",
		"OTEL_EXPORTER_OTLP_CERTIFICATE=missing.pem": "missing.pem",
	} {
		t.Run(setting, func(t *testing.T) {
			c := startCollector(t)
			name, value, _ := strings.Cut(setting, "=")
			t.Setenv(name, value)
			r := before(t, newMock(t, answering(200, chatAnswer)), "")
			r.post("/v1/chat/completions", question).want(200)
			r.line(1)
			warned := r.logs.FilterMessage("no traces are sent").All()
			if len(c.spans(r)) != 0 || (len(warned) == 0) != (warning == "") ||
				warning != "" && !strings.Contains(fmt.Sprint(warned[0].ContextMap()), warning) {
				t.Errorf("%d calls, and the warnings %v", c.calls, warned)
			}
		})
	}
}
