package report

import (
	"encoding/json"
	"encoding/xml"
	"math"
	"strings"
	"testing"
)

func TestQuantile(t *testing.T) {
	values := []float64{40, 10, 30, 20}
	for q, want := range map[float64]float64{0: 10, 0.25: 17.5, 0.5: 25, 1: 40} {
		if got := Quantile(values, q); got != want {
			t.Errorf("quantile %v is %v, want %v", q, got, want)
		}
	}
	if values[0] != 40 || Quantile(values[:1], 0.99) != 40 || !math.IsNaN(Quantile(nil, 0.5)) {
		t.Error("want the input left in order, one value for every quantile of it, and NaN for none")
	}
}

func TestFigure(t *testing.T) {
	for value, want := range map[float64]string{
		0.8549: "0.855 µs", 16.04: "16 µs", 131.6: "132 µs", 10849.4: "10849 µs", -3.21: "-3.21 µs",
	} {
		if got := Figure(value, "µs"); got != want {
			t.Errorf("%v is written %q, want %q", value, got, want)
		}
	}
}

func sample() Report {
	result := func(route Route, proxy string, samples ...float64) Result {
		return Result{Route: route, Proxy: proxy, Samples: samples}
	}
	short := Row{Name: "short", Title: "Short", Unit: "µs", Charted: true, Target: Target{Limit: 1.5, Proxy: Baseline}}
	short.Results = []Result{
		result("chat:chat", Subject, 90), result("chat:chat", Baseline, 10), result("chat:chat", "a<b", 1),
		result("chat:messages", Subject, 18, 20, 22, 19, 900), result("chat:messages", Baseline, 10, 10, 10, 10, 10),
		result("chat:messages", "a<b", 70),
		result("messages:chat", Subject, 30), result("messages:chat", Baseline, 25),
		{Route: "messages:chat", Proxy: "a<b", Failure: "status 404"},
	}
	long := Row{Name: "long", Title: "Long", Unit: "µs", Target: Target{Limit: 10, Proxy: Unmetered}}
	long.Results = []Result{
		result("chat:messages", Subject, 180), result("messages:chat", Subject, 210),
		result("chat:messages", Unmetered, 20), result("messages:chat", Unmetered, 30),
	}
	return Report{Peers: []string{"a<b"}, Rows: []Row{short, long}}
}

func TestARatioPairsTheRounds(t *testing.T) {
	// The machine slows down between the two turns of the third round, and one reference is below zero.
	subject, reference := Result{Samples: []float64{2, 2, 8, 8, 8, 5}}, Result{Samples: []float64{1, 1, 1, 4, 4, -1}}
	if got := ratio(subject, reference); got != 2 {
		t.Errorf("got %v, want 2", got)
	}
}

func TestHeadlineIsTheWorstTranslatingRoute(t *testing.T) {
	saved, err := json.Marshal(sample())
	var r Report
	if err != nil || json.Unmarshal(saved, &r) != nil {
		t.Fatalf("the report does not survive JSON: %v", err)
	}
	got := strings.Join(strings.Fields(r.Markdown()), " ")
	for _, want := range []string{
		"| `short`: Short | 20 µs ±8% | 10 µs ±0% | 2 × | 1.5 × nginx: missed | chat → messages | 70 µs |",
		"| `long`: Long | 180 µs | – | – | 10 × unmetered: met at 9 × | chat → messages | – |",
		"| `short` | 90 µs (9 ×) | 20 µs (2 ×) | 30 µs (1.2 ×) |",
		"- a<b failed messages → chat with `status 404`: `short`",
	} {
		if !strings.Contains(got, want) {
			t.Errorf("no %q in\n%s", want, r.Markdown())
		}
	}
}

func TestOnlyAPeerMayFail(t *testing.T) {
	r := sample()
	if r.Failed() {
		t.Error("a peer's failure failed the run")
	}
	r.Rows[1].Results[1] = Result{Route: "messages:chat", Proxy: Subject, Failure: "EOF"}
	if !r.Failed() || strings.Contains(r.Markdown(), ": met") {
		t.Errorf("a failed route was hidden:\n%s", r.Markdown())
	}
}

func TestChartIsWellFormedAndToScale(t *testing.T) {
	var svg struct {
		Labels []string `xml:"g>text"`
		Bars   []struct {
			Width float64 `xml:"width,attr"`
		} `xml:"g>rect"`
	}
	if err := xml.Unmarshal([]byte(sample().Chart()), &svg); err != nil {
		t.Fatal(err)
	}
	if got := strings.Join(svg.Labels, ","); got != "Short,nginx,10 µs,triglot,20 µs,a<b,70 µs" {
		t.Fatalf("labels: %s", got)
	}
	if times := svg.Bars[2].Width / svg.Bars[0].Width; math.Abs(times-7) > 0.05 {
		t.Errorf("70 µs is drawn %v times as long as 10 µs", times)
	}
}
