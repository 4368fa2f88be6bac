package tracing

import (
	"context"
	"testing"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace"
	sdk "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"
	"go.opentelemetry.io/otel/trace"
	tracepb "go.opentelemetry.io/proto/otlp/trace/v1"
	"google.golang.org/protobuf/proto"

	"github.com/triglot-proxy/triglot/proxy/internal/backend"
)

// upload keeps what the SDK's own exporter would send.
type upload struct {
	otlptrace.Client
	data tracepb.TracesData
}

func (u *upload) UploadTraces(_ context.Context, spans []*tracepb.ResourceSpans) error {
	u.data.ResourceSpans = spans
	return nil
}

func TestSpansAreEncodedAsTheSDKWould(t *testing.T) {
	t.Setenv("OTEL_SPAN_ATTRIBUTE_COUNT_LIMIT", "5")
	t.Setenv("OTEL_RESOURCE_ATTRIBUTES", "team=search")
	ended := tracetest.NewSpanRecorder()
	tracer := &Tracer{tracer: sdk.NewTracerProvider(sdk.WithSpanProcessor(ended)).Tracer("test")}
	client := backend.Client{
		Traceparent: "00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01", Tracestate: "vendor=1",
	}
	spans := tracer.Begin(&client, "POST", "/v1/messages", 0)
	_, child := tracer.tracer.Start(spans.ctx, "child", trace.WithSpanKind(trace.SpanKindClient))
	child.SetAttributes(attribute.Bool("b", false), attribute.Int("i", -3), attribute.Float64("f", 0.25),
		attribute.String("s", "é"), attribute.String("empty", ""), attribute.Int("dropped", 1))
	child.SetStatus(codes.Error, "it failed")
	child.End()
	spans.request.End()
	tracer.Begin(&backend.Client{}, "GET", "", 0).request.End()

	var want upload
	if err := otlptrace.NewUnstarted(&want).ExportSpans(t.Context(), ended.Ended()); err != nil {
		t.Fatal(err)
	}
	var got tracepb.TracesData
	if err := proto.Unmarshal(encode(ended.Ended()), &got); err != nil || !proto.Equal(&got, &want.data) {
		t.Errorf("got %v (%v)\nwant %v", &got, err, &want.data)
	}
}
