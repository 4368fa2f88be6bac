package proxy

import (
	"fmt"
	"io"
	"math"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"
)

// startPrometheus scrapes the address four times a second, and returns the URL of Prometheus's API.
func startPrometheus(t *testing.T, scraped string) string {
	program, err := exec.LookPath("prometheus")
	if err != nil && os.Getenv("CI") == "true" {
		t.Fatal("CI needs prometheus on PATH")
	} else if err != nil || runtime.GOOS != "linux" { // which alone has the process_* metrics
		t.Skip("the dashboard's queries are not run: that needs Linux, and prometheus on PATH")
	}
	folder := t.TempDir()
	settings := filepath.Join(folder, "prometheus.yml")
	err = os.WriteFile(settings, fmt.Appendf(nil,
		"global: {scrape_interval: 250ms}\nscrape_configs: [{job_name: t, static_configs: [{targets: [%q]}]}]",
		scraped), 0o600)
	free, listenErr := Listen("127.0.0.1:0")
	if err != nil || listenErr != nil || free.Close() != nil {
		t.Fatal(err, listenErr)
	}
	command := exec.CommandContext(t.Context(), program, "--config.file", settings,
		"--storage.tsdb.path", filepath.Join(folder, "data"), "--web.listen-address", free.Addr().String())
	if err := command.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = command.Wait() })
	return "http://" + free.Addr().String() + "/api/v1/"
}

// askPrometheus returns the data of an answer, which is empty if there was none.
func askPrometheus(api, path string, parameters ...string) gjson.Result {
	query := url.Values{}
	for i := 0; i < len(parameters); i += 2 {
		query.Set(parameters[i], parameters[i+1])
	}
	response, err := http.Get(api + path + "?" + query.Encode())
	if err != nil {
		return gjson.Result{}
	}
	defer response.Body.Close()
	body, _ := io.ReadAll(response.Body)
	return gjson.GetBytes(body, "data")
}

// dashboardFaults runs every query as Grafana would with All chosen, and lists those whose results are not right.
func dashboardFaults(api string, dashboard gjson.Result, want map[string]float64) (faults []string) {
	fill := strings.NewReplacer("$upstream", ".*", "$model", ".*", "$__rate_interval", "3s", "$__range", "3s")
	for _, panel := range dashboard.Get("panels").Array() {
		title := panel.Get("title").Str
		for _, target := range panel.Get("targets").Array() {
			result := askPrometheus(api, "query", "query", fill.Replace(target.Get("expr").Str)).Get("result")
			sum, legend := 0.0, target.Get("legendFormat").Str
			for _, series := range result.Array() {
				sum += series.Get("value.1").Float()
				for label := range series.Get("metric").Map() {
					legend = strings.ReplaceAll(legend, "{{"+label+"}}", "")
				}
			}
			exact, known := want[title]
			right := known && math.Abs(sum-exact) <= 0.05*exact || !known && sum > 0
			if len(result.Array()) == 0 || !right || strings.Contains(legend, "{{") {
				faults = append(faults, fmt.Sprintf("%s %s: %s", title, legend, result.Raw))
			}
		}
	}
	return faults
}

func TestTheDashboardsQueriesAnswerOnPrometheus(t *testing.T) {
	const cached = `{"choices":[{"message":{"content":"Hi"},"finish_reason":"stop"}],` +
		`"usage":{"prompt_tokens":100,"completion_tokens":5,"prompt_tokens_details":{"cached_tokens":75}}}`
	down, up := newMock(t, answering(503, "{}")), newMock(t, answering(200, cached))
	slow := newMock(t, pausing(t.Context().Done()))
	r := start(t, parse(t, `
upstreams: {down: {url: %q}, up: {url: %q}, slow: {url: %q}}
timeouts: {rest: 1ms}
models:
  'sm"art': {targets: [{upstream: down}, {upstream: up}], price: {input: 1, output: 2}}
  m: {targets: [{upstream: slow}]}
  broken: {targets: [{upstream: down}]}`, down.URL, up.URL, slow.URL))
	api := startPrometheus(t, r.address)
	r.dial(rawPost(streamQuestion)) // both stay open
	r.dial(rawPost(question))
	document, err := os.ReadFile("../docs/grafana.json")
	if err != nil || !gjson.ValidBytes(document) {
		t.Fatal("the dashboard is not JSON", err)
	}
	dashboard := gjson.ParseBytes(document)

	want := map[string]float64{"Failed": 0.5, "Input read from cache": 0.75, "Targets down": 2, "Targets up": 2}
	faults := []string{"not asked"}
	for limit := time.Now().Add(time.Minute); len(faults) > 0 && time.Now().Before(limit); {
		for range 50 {
			r.post("/v1/messages", `{"model":"sm\"art","max_tokens":9,"unheard_of":1,`+
				`"messages":[{"role":"user","content":"x"}]}`).want(200)
			r.post("/v1/chat/completions", asking("broken")).want(503)
			r.CountReloadFailure()
			time.Sleep(10 * time.Millisecond)
		}
		faults = dashboardFaults(api, dashboard, want)
	}
	for _, fault := range faults {
		t.Error(fault)
	}
	for _, variable := range dashboard.Get(`templating.list.#(type=="query")#.query`).Array() {
		metric, label, _ := strings.Cut(strings.TrimSuffix(strings.TrimPrefix(variable.Str, "label_values("), ")"), ", ")
		if values := askPrometheus(api, "label/"+label+"/values", "match[]", metric); len(values.Array()) != 3 {
			t.Errorf("%s gives %s", variable.Str, values.Raw)
		}
	}
}
