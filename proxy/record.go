package proxy

import (
	"strings"
	"sync"

	"go.uber.org/zap"

	"github.com/triglot-proxy/triglot/proxy/internal/clock"
	"github.com/triglot-proxy/triglot/proxy/internal/metrics"
	"github.com/triglot-proxy/triglot/translate"
)

// record writes the request's log line and counts it.
func (c *call) record() {
	now := clock.Now()
	if c.fault == "" && c.reply.undelivered {
		_ = c.aborted() // for the fault that it notes
	}
	var usage translate.Usage
	series := c.series()
	series.Request(c.reply.status, c.firstByte.Sub(c.start), now.Sub(c.start))
	if c.fault != "" {
		series.Error(string(c.fault))
	}
	if x := c.exchange; x != nil {
		if c.endpoint.operation != translate.CountTokens && (c.fault == "" || x.Generated()) {
			usage = x.Usage()
		}
		dropped, changed := x.Losses()
		series.Add(metrics.Counts{
			Input: usage.Input, CacheRead: usage.CacheRead, CacheWrite: usage.CacheWrite, Output: usage.Output, Reasoning: usage.Reasoning,
			Dropped: dropped, Changed: changed,
		})
	}
	if entry := c.door.log.Check(zap.InfoLevel, "request"); entry != nil {
		l := lines.Get().(*line)
		c.describe(l, usage, now)
		entry.Write(l.fields...)
		clear(l.fields)
		l.fields = l.fields[:0]
		lines.Put(l)
	}
}

func (c *call) series() *metrics.Series {
	labels := metrics.Labels{Endpoint: c.endpoint.name}
	if c.backend != nil {
		labels.Upstream = c.backend.Name
	}
	if c.model != nil {
		if labels.Model = c.model.ID; labels.Model == "" {
			labels.Model = c.model.Targets[0].Model // never the client's own word
		}
	}
	return c.door.metrics.Series(labels)
}

// countRetry notes that the current attempt is giving way to one on next.
func (c *call) countRetry(next *route) {
	c.retries++
	if next == c.route {
		c.series().Retry("heal")
		return
	}
	c.series().Retry("failover")
	c.door.log.Warn("failing over", zap.String("id", c.id), zap.String("to", next.backend.Name), zap.String("cause", c.cause))
}

// A line gathers log fields, and leaves out those that are empty.
type line struct{ fields []zap.Field }

var lines = sync.Pool{New: func() any { return new(line) }}

func (l *line) text(key, value string) {
	if value != "" {
		l.fields = append(l.fields, zap.String(key, value))
	}
}

func (l *line) count(key string, n int) {
	if n != 0 {
		l.fields = append(l.fields, zap.Int(key, n))
	}
}

func (l *line) flag(key string, on bool) {
	if on {
		l.fields = append(l.fields, zap.Bool(key, true))
	}
}

func (l *line) milliseconds(key string, from, to clock.Instant) {
	l.fields = append(l.fields, zap.Int64(key, to.Sub(from).Milliseconds()))
}

// describe gives zap only strings that own their memory, since a core may keep them.
func (c *call) describe(l *line, usage translate.Usage, now clock.Instant) {
	l.text("id", c.id)
	switch {
	case c.endpoint.formatted && c.backend != nil:
		l.text("route", routeNames[c.client][c.backend.Format])
		if c.endpoint.operation != translate.Generate {
			l.text("endpoint", c.endpoint.name)
		}
	case c.endpoint == unknownEndpoint:
		l.text("path", clip(c.path))
	default:
		l.text("endpoint", c.endpoint.name)
	}
	if c.caller.issued != nil {
		l.text("key_name", c.caller.issued.Name)
	}
	if c.model != nil {
		l.text("model", c.model.ID)
	}
	if c.backend != nil {
		l.text("upstream", c.backend.Name)
	}
	if c.route != nil {
		l.text("upstream_model", c.route.model)
	}
	l.count("status", c.reply.status)
	l.flag("stream", c.reply.contentType == typeStream)
	l.count("input_tokens", usage.Input)
	l.count("cached_tokens", usage.CacheRead)
	l.count("output_tokens", usage.Output)
	l.flag("estimated", usage.Estimated)
	l.milliseconds("ttfb_ms", c.start, c.firstByte)
	l.milliseconds("total_ms", c.start, now)
	if c.exchange != nil {
		l.text("dropped", c.exchange.Dropped())
		l.text("changed", c.exchange.Changed())
	}
	l.count("retries", c.retries)
	l.text("error", string(c.fault))
	l.text("cause", c.cause)
	l.text("trace_id", traceID(borrow(c.sent.traceparent)))
}

var routeNames = func() (names [len(translate.Formats)][len(translate.Formats)]string) {
	for _, client := range translate.Formats {
		for _, upstream := range translate.Formats {
			names[client][upstream] = client.String() + "->" + upstream.String()
		}
	}
	return names
}()

// traceID returns a copy of the id in a W3C traceparent, or "" if it holds none.
func traceID(traceparent string) string {
	_, rest, _ := strings.Cut(traceparent, "-")
	id, _, _ := strings.Cut(rest, "-")
	if len(id) != 32 || strings.Trim(id, "0123456789abcdef") != "" {
		return ""
	}
	return strings.Clone(id)
}
