package proxy

import (
	"fmt"
	"strings"
	"testing"
)

const pricedModel = "models: {smart: {aliases: [gpt-4o], targets: [{model: inner}], price: {input: 1000, output: 0}}}"

func asking(model string) string {
	return fmt.Sprintf(`{"model":%q,"messages":[{"role":"user","content":"my prompt"}]}`, model)
}

func TestTheLogSaysWhoAskedForWhatAndWhatItCost(t *testing.T) {
	r := before(t, newMock(t, answering(200, chatAnswer, "X-Request-Id", "req_theirs")), pricedModel)
	r.post("/v1/chat/completions", asking("gpt-4o"), "X-Forwarded-For", "192.0.2.7").want(200)
	line := r.line(1)
	got := fmt.Sprintln(line["asked_model"], line["model"], line["upstream_id"], line["client"], line["forwarded_for"])
	if got != "gpt-4o smart req_theirs 127.0.0.1 192.0.2.7\n" ||
		line["cost"] != float64(line["input_tokens"].(int64))/1000 {
		t.Errorf("logged %v", line)
	}
	r.get("/metrics").want(200,
		fmt.Sprintf(`triglot_cost_total{endpoint="chat",upstream="up",model="smart"} %v`, line["cost"]))
}

func TestTheLogSaysWhyARequestWasRefusedAndQuotesNoPrompt(t *testing.T) {
	r := before(t, newMock(t, answering(200, chatAnswer)), pricedModel)
	for i, c := range []struct{ body, cause string }{
		{asking("dumb"), "unknown model: dumb"},
		{`{"model":"smart","messages":"my prompt"}`, "messages: expected"},
		{`{"model":"smart","messages":[my prompt]}`, "invalid JSON"},
		{`{"model":"smart","max_tokens":-1,"messages":[{"role":"user","content":"my prompt"}]}`, "must not be negative"},
	} {
		r.post("/v1/chat/completions", c.body)
		line := r.line(i + 1)
		if !strings.Contains(fmt.Sprint(line["cause"]), c.cause) || strings.Contains(fmt.Sprint(line), "my prompt") {
			t.Errorf("%s logged %v", c.body, line)
		}
	}
}

func TestPollingTheConsoleIsNotLogged(t *testing.T) {
	r := before(t, newMock(t, answering(200, chatAnswer)), "")
	r.get("/console/api/recent").want(200)
	r.post(chatPath, question, "X-Request-Id", "logged").want(200)
	if id := r.line(1)["id"]; id != "logged" {
		t.Errorf("logged %v first", id)
	}
}

func TestMetricsShowEachTargetsHealthAndHaveHelp(t *testing.T) {
	down, up := newMock(t, answering(503, "{}")), newMock(t, answering(200, chatAnswer))
	const settings = "upstreams: {a: {url: %q}, b: {url: %q}}\nmodels: {%s: {targets: [{upstream: a}, {upstream: b}]}}"
	r := start(t, parse(t, settings, down.URL, up.URL, "smart"))
	r.post("/v1/chat/completions", asking("smart")).want(200)
	r.post("/v1/chat/completions", asking("dumb")).want(400)
	r.line(2)
	text := r.get("/metrics").want(200,
		`triglot_target_up{upstream="a",model="smart",upstream_model="smart"} 0`,
		`triglot_target_up{upstream="b",model="smart",upstream_model="smart"} 1`).body
	for line := range strings.Lines(text) {
		if strings.HasPrefix(line, "# HELP triglot_") && len(strings.Fields(line)) < 5 {
			t.Errorf("no help in %q", line)
		}
	}

	if err := r.Reload(parse(t, settings, down.URL, up.URL, "renamed")); err != nil {
		t.Fatal(err)
	}
	text = r.get("/metrics").want(200, `triglot_target_up{upstream="a",model="renamed",upstream_model="renamed"} 1`).body
	if strings.Contains(text, `triglot_target_up{upstream="a",model="smart"`) {
		t.Error("a target that is gone is still reported")
	}
}
