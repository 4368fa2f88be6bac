// Package report holds the benchmark's results, and draws them as Markdown tables and an SVG chart.
package report

import (
	"cmp"
	"math"
	"slices"
	"strings"
)

// The proxies that have a part in the headline; any other name is a peer's.
const (
	Subject   = "triglot"
	Baseline  = "nginx"
	Unmetered = "unmetered" // the subject without a store, beside the subject with one
)

// A Report is one run of the benchmark. Its JSON is enough to draw the tables and the chart again.
type Report struct {
	Setting []string `json:"setting"` // the machine, versions and flags, a fact a line
	Peers   []string `json:"peers"`
	Rows    []Row    `json:"rows"`
}

// A Row is one figure of one workload, for every route and proxy.
type Row struct {
	Name    string   `json:"name"`
	Title   string   `json:"title"`
	Unit    string   `json:"unit"`
	Charted bool     `json:"charted"`
	Target  Target   `json:"target,omitzero"`
	Results []Result `json:"results"`
}

// A Target is the most that the subject's figure may be: Limit in the row's unit, or
// with a Proxy, Limit times that proxy's figure on the same route.
type Target struct {
	Limit float64 `json:"limit"`
	Proxy string  `json:"proxy,omitempty"`
}

// A Route is a client's format and an upstream's, written "chat:messages".
type Route string

func (r Route) translates() bool {
	client, upstream, _ := strings.Cut(string(r), ":")
	return client != upstream
}

func (r Route) String() string { return strings.Replace(string(r), ":", " → ", 1) }

// A Result is one proxy's samples on one route, one a round, or why there are none.
type Result struct {
	Route   Route     `json:"route"`
	Proxy   string    `json:"proxy"`
	Samples []float64 `json:"samples,omitempty"`
	Failure string    `json:"failure,omitempty"`
}

// Quantile interpolates between the two nearest values. It is NaN for none.
func Quantile(values []float64, q float64) float64 {
	if len(values) == 0 {
		return math.NaN()
	}
	sorted := slices.Sorted(slices.Values(values))
	whole, fraction := math.Modf(q * float64(len(sorted)-1))
	below, above := sorted[int(whole)], sorted[min(int(whole)+1, len(sorted)-1)]
	return below + (above-below)*fraction
}

// Median is the result's figure, NaN if it has none.
func (r Result) Median() float64 { return Quantile(r.Samples, 0.5) }

// spread is half of the distance between the quartiles, as a share of the median.
func (r Result) spread() float64 {
	return math.Abs((Quantile(r.Samples, 0.75) - Quantile(r.Samples, 0.25)) / 2 / r.Median())
}

// Failed reports whether any proxy but a peer failed.
func (r Report) Failed() bool {
	return slices.ContainsFunc(r.Rows, func(row Row) bool {
		return slices.ContainsFunc(row.Results, func(result Result) bool {
			return result.Failure != "" && !slices.Contains(r.Peers, result.Proxy)
		})
	})
}

func (row Row) result(proxy string, route Route) Result {
	for _, result := range row.Results {
		if result.Proxy == proxy && result.Route == route {
			return result
		}
	}
	return Result{}
}

// candidates are a proxy's results on the translating routes, or on the others if the row has none of those.
func (row Row) candidates(proxy string) []Result {
	translating := slices.ContainsFunc(row.Results, func(r Result) bool { return r.Route.translates() })
	return slices.DeleteFunc(slices.Clone(row.Results), func(r Result) bool {
		return r.Proxy != proxy || r.Route.translates() != translating
	})
}

// best is a peer's lowest figure among its candidates.
func (row Row) best(peer string) Result {
	passed := slices.DeleteFunc(row.candidates(peer), func(r Result) bool { return r.Failure != "" })
	if len(passed) == 0 {
		return Result{}
	}
	return slices.MinFunc(passed, func(a, b Result) int { return cmp.Compare(a.Median(), b.Median()) })
}

// worst is the subject's candidate that is furthest from the target, or with no target, the highest.
// A failure is worst of all.
func (row Row) worst() Result {
	var worst Result
	for _, result := range row.candidates(Subject) {
		if result.Failure != "" {
			return result
		}
		order := cmp.Or(
			cmp.Compare(row.score(result), row.score(worst)),
			cmp.Compare(result.Median(), worst.Median()))
		if order > 0 {
			worst = result
		}
	}
	return worst
}

// score is a result in the terms of the row's target. It is NaN if what the target refers to was not measured.
func (row Row) score(result Result) float64 {
	target := row.Target
	if target.Proxy == "" {
		return result.Median()
	}
	return ratio(result, row.result(target.Proxy, result.Route))
}

// ratio is the median of each round's ratio, so that a change in the machine's speed cancels out. A round counts
// only if the reference is positive, which a difference of latencies on a busy machine may not be.
func ratio(result, reference Result) float64 {
	var ratios []float64
	for round := range min(len(result.Samples), len(reference.Samples)) {
		if reference.Samples[round] > 0 {
			ratios = append(ratios, result.Samples[round]/reference.Samples[round])
		}
	}
	return Quantile(ratios, 0.5)
}
