// Package tracing sends OpenTelemetry traces: a span for each request, and under it one for
// each attempt, in the GenAI conventions. No span holds a prompt, a reply or a key.
package tracing

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/sdk/resource"
	sdk "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/trace"
	"go.uber.org/zap"
)

// A Tracer is safe for concurrent use.
type Tracer struct {
	provider *sdk.TracerProvider
	tracer   trace.Tracer
}

// FromEnvironment returns nil unless the OTEL_* variables ask for traces. They may be
// meant for another program, so what triglot cannot use is a warning and no failure.
func FromEnvironment(log *zap.Logger) *Tracer {
	t, err := fromEnvironment(log)
	if err != nil {
		log.Warn("no traces are sent", zap.Error(err))
	}
	return t
}

func fromEnvironment(log *zap.Logger) (*Tracer, error) {
	exporters := strings.ToLower(strings.ReplaceAll(os.Getenv("OTEL_TRACES_EXPORTER"), " ", ""))
	switch {
	case strings.EqualFold(os.Getenv("OTEL_SDK_DISABLED"), "true") || exporters == "none":
		return nil, nil
	case exporters == "" && setting("ENDPOINT") == "":
		return nil, nil
	case exporters != "" && !slices.Contains(strings.Split(exporters, ","), "otlp"):
		return nil, fmt.Errorf("OTEL_TRACES_EXPORTER is %s, and triglot has only otlp", exporters)
	case strings.EqualFold(setting("PROTOCOL"), "grpc"):
		return nil, errors.New("OTEL_EXPORTER_OTLP_PROTOCOL is grpc; use http/protobuf, usually on port 4318")
	}
	collector, err := newCollector(log)
	if err != nil {
		return nil, err
	}
	// The variables come last, so that OTEL_SERVICE_NAME wins.
	self, err := resource.New(context.Background(), resource.WithTelemetrySDK(),
		resource.WithAttributes(attribute.String("service.name", "triglot")), resource.WithFromEnv())
	if err != nil {
		return nil, err
	}
	provider := sdk.NewTracerProvider(sdk.WithBatcher(collector), sdk.WithResource(self))
	return &Tracer{provider, provider.Tracer("github.com/triglot-proxy/triglot")}, nil
}

// Close sends the spans that wait, for as long as ctx lasts.
func (t *Tracer) Close(ctx context.Context) {
	_ = t.provider.Shutdown(ctx) // the collector has logged what went wrong
}
