package tracing

import (
	"encoding/binary"
	"math"
	"slices"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	sdk "go.opentelemetry.io/otel/sdk/trace"
	"google.golang.org/protobuf/encoding/protowire"
)

// The fields of the messages in open-telemetry/opentelemetry-proto, as far as our spans have them.
const (
	requestResourceSpans = 1

	resourceSpansResource, resourceSpansScopeSpans, resourceSpansSchemaURL = 1, 2, 3
	resourceAttributes                                                     = 1

	scopeSpansScope, scopeSpansSpans = 1, 2
	scopeName                        = 1

	spanTraceID, spanID, spanTraceState, spanParentID, spanName, spanKind = 1, 2, 3, 4, 5, 6
	spanStart, spanEnd, spanAttributes, spanDroppedAttributes             = 7, 8, 9, 10
	spanStatus, spanFlags                                                 = 15, 16

	statusMessage, statusCode = 2, 3

	keyValueKey, keyValueValue                    = 1, 2
	valueString, valueBool, valueInt, valueDouble = 1, 2, 3, 4
)

// Values that the same messages define.
const (
	statusCodeError               = 2
	flagHasIsRemote, flagIsRemote = 0x100, 0x200
)

// encode returns the ExportTraceServiceRequest of one or more spans, which are all of one tracer.
func encode(spans []sdk.ReadOnlySpan) []byte {
	const usualSpanSize = 512
	m := message{make([]byte, 0, len(spans)*usualSpanSize)}
	resource, scope := spans[0].Resource(), spans[0].InstrumentationScope()
	m.nest(requestResourceSpans, func() {
		m.nest(resourceSpansResource, func() { addAttributes(&m, resourceAttributes, resource.Attributes()) })
		m.text(resourceSpansSchemaURL, resource.SchemaURL())
		m.nest(resourceSpansScopeSpans, func() {
			m.nest(scopeSpansScope, func() { m.text(scopeName, scope.Name) })
			for _, span := range spans {
				m.nest(scopeSpansSpans, func() { addSpan(&m, span) })
			}
		})
	})
	return m.wire
}

func addSpan(m *message, span sdk.ReadOnlySpan) {
	own, parent := span.SpanContext(), span.Parent()
	traceID, id, parentID := own.TraceID(), own.SpanID(), parent.SpanID()
	m.text(spanTraceID, string(traceID[:]))
	m.text(spanID, string(id[:]))
	m.text(spanTraceState, own.TraceState().String())
	if parentID.IsValid() {
		m.text(spanParentID, string(parentID[:]))
	}
	flags := uint32(own.TraceFlags()) | flagHasIsRemote
	if parent.IsRemote() {
		flags |= flagIsRemote
	}
	m.fixed32(spanFlags, flags)
	m.text(spanName, span.Name())
	m.varint(spanKind, uint64(span.SpanKind())) // which the API numbers alike
	m.fixed64(spanStart, uint64(span.StartTime().UnixNano()))
	m.fixed64(spanEnd, uint64(span.EndTime().UnixNano()))
	addAttributes(m, spanAttributes, span.Attributes())
	m.varint(spanDroppedAttributes, uint64(span.DroppedAttributes()))
	m.nest(spanStatus, func() {
		if status := span.Status(); status.Code == codes.Error {
			m.text(statusMessage, status.Description)
			m.varint(statusCode, statusCodeError)
		}
	})
}

func addAttributes(m *message, field protowire.Number, all []attribute.KeyValue) {
	for i := range all {
		m.nest(field, func() {
			m.text(keyValueKey, string(all[i].Key))
			m.nest(keyValueValue, func() { addValue(m, &all[i].Value) })
		})
	}
}

func addValue(m *message, v *attribute.Value) {
	switch v.Type() {
	case attribute.BOOL:
		m.varint(valueBool, protowire.EncodeBool(v.AsBool()))
	case attribute.INT64:
		m.varint(valueInt, uint64(v.AsInt64()))
	case attribute.FLOAT64:
		m.fixed64(valueDouble, math.Float64bits(v.AsFloat64()))
	default: // ours have no other type, and neither have those from the environment
		m.text(valueString, v.AsString())
	}
}

// A message is a protocol buffer that is being written.
type message struct{ wire []byte }

func (m *message) text(field protowire.Number, s string) {
	m.wire = protowire.AppendString(protowire.AppendTag(m.wire, field, protowire.BytesType), s)
}

func (m *message) varint(field protowire.Number, n uint64) {
	m.wire = protowire.AppendVarint(protowire.AppendTag(m.wire, field, protowire.VarintType), n)
}

func (m *message) fixed32(field protowire.Number, n uint32) {
	m.wire = protowire.AppendFixed32(protowire.AppendTag(m.wire, field, protowire.Fixed32Type), n)
}

func (m *message) fixed64(field protowire.Number, n uint64) {
	m.wire = protowire.AppendFixed64(protowire.AppendTag(m.wire, field, protowire.Fixed64Type), n)
}

// nest makes a message of the fields that write adds.
func (m *message) nest(field protowire.Number, write func()) {
	m.wire = protowire.AppendTag(m.wire, field, protowire.BytesType)
	start := len(m.wire)
	write()
	var room [binary.MaxVarintLen64]byte
	m.wire = slices.Insert(m.wire, start, protowire.AppendVarint(room[:0], uint64(len(m.wire)-start))...)
}
