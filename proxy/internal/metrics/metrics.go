// Package metrics counts what the proxy does, for Prometheus. Every label value
// comes from the configuration or from a fixed list, never from a request.
package metrics

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"iter"
	"maps"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/VictoriaMetrics/metrics"

	"github.com/triglot-proxy/triglot/proxy/config"
)

// From a local refusal to a local model that reads a long prompt, in seconds.
var buckets = []float64{.005, .025, .1, .25, .5, 1, 2.5, 5, 10, 30, 60, 120, 300, 600}

var escapeLabel = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`)

// Labels tell one Series from another.
type Labels struct{ Endpoint, Upstream, Model string }

// ModelLabel is the published id, or else the --model. It is never the client's own word.
func ModelLabel(m *config.Model) string { return cmp.Or(m.ID, m.Targets[0].Model) }

// A Registry holds one server's metrics.
type Registry struct {
	Targets        Targets
	ReloadFailures *metrics.Counter

	set    *metrics.Set
	mu     sync.Mutex // for adding a series
	series atomic.Pointer[map[Labels]*Series]
}

// New returns an empty registry.
func New() *Registry {
	metrics.ExposeMetadata(true)
	r := &Registry{set: metrics.NewSet()}
	r.ReloadFailures = r.set.NewCounter("triglot_reload_failures_total")
	r.Targets.Reset(nil)
	r.series.Store(&map[Labels]*Series{})
	return r
}

// Gauge adds a value that is read at each scrape.
func (r *Registry) Gauge(name string, read func() int64) {
	r.set.NewGauge(name, func() float64 { return float64(read()) })
}

// Expose writes the text format, with the process's and the Go runtime's own metrics.
func (r *Registry) Expose(w io.Writer) {
	var own bytes.Buffer
	r.set.WritePrometheus(&own)
	r.Targets.current.Load().set.WritePrometheus(&own)
	writeWithHelp(w, own.Bytes())
	metrics.WriteProcessMetrics(w)
	metrics.WriteFDMetrics(w)
}

// All yields every series.
func (r *Registry) All() iter.Seq2[Labels, *Series] { return maps.All(*r.series.Load()) }

// Series returns the series with these labels. Only its first use allocates or locks.
func (r *Registry) Series(l Labels) *Series {
	if s := (*r.series.Load())[l]; s != nil {
		return s
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	all := maps.Clone(*r.series.Load())
	if all[l] == nil {
		all[l] = newSeries(r.set, l)
		r.series.Store(&all)
	}
	return all[l]
}

// A Series counts the requests of one endpoint, upstream and model.
type Series struct {
	Input, Output, Dropped, Changed *metrics.Counter
	Requests, Failures              atomic.Int64

	set                                  *metrics.Set
	labels                               string
	ok, cacheRead, cacheWrite, reasoning *metrics.Counter
	cost                                 *metrics.FloatCounter
	firstByte, duration                  *metrics.PrometheusHistogram
}

func newSeries(set *metrics.Set, l Labels) *Series {
	s := &Series{set: set, labels: fmt.Sprintf(`endpoint="%s",upstream="%s",model="%s"`,
		l.Endpoint, escapeLabel.Replace(l.Upstream), escapeLabel.Replace(l.Model))}
	s.ok = s.counter("requests", "status", "200")
	s.Input = s.counter("tokens", "kind", "input")
	s.cacheRead = s.counter("tokens", "kind", "cache_read")
	s.cacheWrite = s.counter("tokens", "kind", "cache_write")
	s.Output = s.counter("tokens", "kind", "output")
	s.reasoning = s.counter("tokens", "kind", "reasoning")
	s.Dropped = s.counter("losses", "kind", "dropped")
	s.Changed = s.counter("losses", "kind", "changed")
	s.cost = set.NewFloatCounter("triglot_cost_total{" + s.labels + "}")
	s.firstByte = set.NewPrometheusHistogramExt("triglot_first_byte_seconds{"+s.labels+"}", buckets)
	s.duration = set.NewPrometheusHistogramExt("triglot_request_seconds{"+s.labels+"}", buckets)
	return s
}

func (s *Series) counter(name, label, value string) *metrics.Counter {
	return s.set.GetOrCreateCounter("triglot_" + name + "_total{" + s.labels + "," + label + `="` + value + `"}`)
}

// Request counts one request that has ended.
func (s *Series) Request(status int, firstByte, duration time.Duration) {
	s.Requests.Add(1)
	if status == http.StatusOK {
		s.ok.Inc()
	} else {
		s.counter("requests", "status", strconv.Itoa(status)).Inc()
	}
	s.firstByte.Update(firstByte.Seconds())
	s.duration.Update(duration.Seconds())
}

// Error counts a request that failed, even after its status was sent as 200.
func (s *Series) Error(kind string) {
	s.Failures.Add(1)
	s.counter("errors", "kind", kind).Inc()
}

// Retry counts an attempt that failed and was followed by another.
func (s *Series) Retry(reason string) { s.counter("retries", "reason", reason).Inc() }

// Counts are one request's tokens, losses and cost. Input includes the cached tokens, and Output the reasoning.
type Counts struct {
	Input, CacheRead, CacheWrite, Output, Reasoning, Dropped, Changed int

	Cost float64
}

// Add adds one request's counts.
func (s *Series) Add(c Counts) {
	add(s.Input, c.Input)
	add(s.cacheRead, c.CacheRead)
	add(s.cacheWrite, c.CacheWrite)
	add(s.Output, c.Output)
	add(s.reasoning, c.Reasoning)
	add(s.Dropped, c.Dropped)
	add(s.Changed, c.Changed)
	if c.Cost > 0 {
		s.cost.Add(c.Cost)
	}
}

// add ignores a negative count, which only a broken upstream reports.
func add(counter *metrics.Counter, n int) {
	if n > 0 {
		counter.Add(n)
	}
}
