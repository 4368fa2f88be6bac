package observe

import (
	"strings"
	"sync"

	"go.uber.org/zap"

	"github.com/triglot-proxy/triglot/proxy/internal/buffer"
	"github.com/triglot-proxy/triglot/proxy/internal/clock"
	"github.com/triglot-proxy/triglot/proxy/internal/fault"
	"github.com/triglot-proxy/triglot/proxy/internal/relay"
	"github.com/triglot-proxy/triglot/translate"
)

// A line gathers log fields, and leaves out those that are empty. It gives zap
// only strings that own their memory, since a core may keep them.
type line struct {
	fields []zap.Field
	copies []byte // only ever appended to, so that many lines share one allocation
}

var lines = sync.Pool{New: func() any { return new(line) }}

func (l *line) release() {
	clear(l.fields)
	l.fields = l.fields[:0]
	lines.Put(l)
}

// request adds what was asked for, and where it went.
func (l *line) request(r *Request, o *relay.Outcome) {
	l.text("id", r.ID)
	switch {
	case r.Translated && !o.Forwarded && o.Route != nil:
		l.text("route", routeNames[r.Format][o.Route.Format()])
		if r.Operation != translate.Generate {
			l.text("endpoint", r.Endpoint)
		}
	case r.UnknownPath != "":
		l.quote("path", r.UnknownPath)
	default:
		l.text("endpoint", r.Endpoint)
	}
	l.text("client", r.Address)
	l.quote("forwarded_for", r.ForwardedFor)
	l.text("key_name", r.KeyName)
	l.quote("asked_model", r.AskedModel)
	if r.Model != nil {
		l.text("model", r.Model.ID)
	}
	if o.Backend != nil {
		l.text("upstream", o.Backend.Name)
	}
	if o.Route != nil {
		l.text("upstream_model", o.Route.Model)
	}
	l.quote("upstream_id", r.UpstreamID)
}

// result adds what came of it.
func (l *line) result(r *Request, o *relay.Outcome) {
	usage := r.Usage
	l.count("status", r.Status)
	l.flag("stream", r.Stream)
	l.count("input_tokens", usage.Input)
	l.count("cached_tokens", usage.CacheRead)
	l.count("output_tokens", usage.Output)
	l.flag("estimated", usage.Estimated)
	if r.Cost != 0 {
		l.add(zap.Float64("cost", r.Cost.Float()))
	}
	l.milliseconds("ttfb_ms", r.Start, r.FirstByte)
	l.milliseconds("total_ms", r.Start, r.End)
	l.text("dropped", o.Losses.Dropped)
	l.text("changed", o.Losses.Changed)
	l.count("retries", max(len(o.Attempts)-1, 0))
	if o.Failure != nil {
		l.text("error", string(o.Failure.Fault))
		l.text("cause", Cause(o.Failure))
	}
	l.quote("trace_id", traceID(r.Traceparent))
}

// add is not inlined, since twenty copies of it would crowd the processor's cache.
//
//go:noinline
func (l *line) add(field zap.Field) { l.fields = append(l.fields, field) }

func (l *line) text(key, value string) {
	if value != "" {
		l.add(zap.String(key, value))
	}
}

// quote adds a copy of the start of a text that is borrowed, or that a client or an upstream chose.
func (l *line) quote(key, value string) {
	const longest, room = 256, 4096
	if len(value) > longest {
		l.text(key, fault.Clip(value))
		return
	}
	if len(value) > cap(l.copies)-len(l.copies) {
		l.copies = make([]byte, 0, room)
	}
	start := len(l.copies)
	l.copies = append(l.copies, value...)
	l.text(key, buffer.View(l.copies[start:]))
}

func (l *line) count(key string, n int) {
	if n != 0 {
		l.add(zap.Int(key, n))
	}
}

func (l *line) flag(key string, on bool) {
	if on {
		l.add(zap.Bool(key, true))
	}
}

func (l *line) milliseconds(key string, from, to clock.Instant) {
	l.add(zap.Int64(key, to.Sub(from).Milliseconds()))
}

var routeNames = func() (names [translate.Complete + 1][len(translate.UpstreamFormats)]string) {
	for _, client := range translate.ClientFormats {
		for _, upstream := range translate.UpstreamFormats {
			names[client][upstream] = client.String() + "->" + upstream.String()
		}
	}
	return names
}()

// traceID returns the id in a W3C traceparent, or "" if it holds none.
func traceID(traceparent string) string {
	_, rest, _ := strings.Cut(traceparent, "-")
	id, _, _ := strings.Cut(rest, "-")
	if len(id) != 32 || strings.Trim(id, "0123456789abcdef") != "" {
		return ""
	}
	return id
}
