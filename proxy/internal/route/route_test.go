package route

import (
	"testing"
	"time"

	"github.com/triglot-proxy/triglot/proxy/config"
	"github.com/triglot-proxy/triglot/proxy/internal/clock"
	"github.com/triglot-proxy/triglot/proxy/internal/fault"
)

// threeRoutes returns the routes a, b and c of one model. They are never called.
func threeRoutes(t *testing.T) (*Table, []*Route) {
	cfg, err := config.Parse([]byte(`
upstreams: {claude: {url: "http://127.0.0.1:1", format: messages}, local: {url: "http://127.0.0.1:2"}}
models:
  m:
    aliases: ["gpt-*"]
    targets: [{upstream: claude, model: a}, {upstream: local, model: b}, {upstream: local, model: c}]`))
	if err != nil {
		t.Fatal(err)
	}
	table, err := NewTable(cfg)
	if err != nil {
		t.Fatal(err)
	}
	return table, table.AppendRoutes(nil, table.Models[0], "m")
}

// order names a plan's routes, and after a slash, those that are paused.
func order(p *Plan) (names string) {
	for _, r := range p.Routes {
		names += r.Model
	}
	names += "/"
	for _, pause := range p.Paused {
		names += pause.Route.Model
	}
	return names
}

func failure(kind fault.Kind, status, sent int, retryAfter time.Duration) *fault.Failure {
	f := fault.New(kind, status, "failed")
	f.UpstreamStatus, f.RetryAfter = sent, retryAfter
	return f
}

func coded(status int, code string) *fault.Failure {
	f := failure(fault.Upstream, status, status, 0)
	f.Code = code
	return f
}

func TestWhatAFailureDoesToTheNextPlan(t *testing.T) {
	for name, test := range map[string]struct {
		failure          *fault.Failure
		ownKey, failOver bool
		next             string
	}{
		"an outage":                 {failure(fault.Upstream, 500, 500, 0), false, true, "bca/"},
		"no connection":             {failure(fault.Connection, 502, 0, 0), true, true, "bca/"},
		"a limit with a delay":      {failure(fault.Upstream, 429, 429, 24*time.Hour), false, true, "bc/a"},
		"a limit on a client's key": {failure(fault.Upstream, 429, 429, time.Hour), true, true, "abc/"},
		"a 400 that reads as a 503": {failure(fault.Upstream, 503, 400, time.Hour), false, true, "abc/"},
		"a limit as a 413":          {coded(413, "rate_limit_exceeded"), false, true, "abc/"},
		"an empty account as a 403": {coded(403, "Arrearage"), false, true, "bca/"},
		"a failed generation":       {coded(500, "tool_use_failed"), false, true, "abc/"},
		"a refusal":                 {failure(fault.Upstream, 400, 400, 0), false, false, "abc/"},
		"our own overload":          {fault.NoRoom(), false, false, "abc/"},
	} {
		t.Run(name, func(t *testing.T) {
			table, routes := threeRoutes(t)
			var p Plan
			p.Make(table.Models[0], routes, time.Minute, clock.Now())
			if got := p.Failed(routes[0], test.failure, test.ownKey); got != test.failOver {
				t.Errorf("failing over is %t", got)
			}
			p.Make(table.Models[0], routes, time.Minute, clock.Now())
			if order(&p) != test.next || p.Primary != routes[0] {
				t.Errorf("the next plan is %s, and its primary %s", order(&p), p.Primary.Model)
			}
			p.Make(table.Models[0], routes, time.Minute, clock.Now().Add(maxPause))
			if order(&p) != "abc/" {
				t.Errorf("after the longest pause the plan is %s", order(&p))
			}
		})
	}
}

func TestAnAnswerEndsACooldownButNotAPause(t *testing.T) {
	table, routes := threeRoutes(t)
	var p Plan
	p.Make(table.Models[0], routes, time.Minute, clock.Now())
	for i, delay := range []time.Duration{2 * time.Minute, 0, time.Minute} {
		p.Failed(routes[i], failure(fault.Upstream, 503, 503, delay), false)
		p.Answered(routes[i])
	}
	p.Make(table.Models[0], routes, time.Minute, clock.Now())
	if order(&p) != "b/ca" {
		t.Errorf("the plan is %s", order(&p))
	}
}

func TestForwardFindsAnUpstreamThatHasThePath(t *testing.T) {
	table, _ := threeRoutes(t)
	for name, sent := range map[string]string{"M": "b", "gpt-embedding": "gpt-embedding", "": ""} {
		to, f := table.Forward("/embeddings", name)
		if f != nil || to.Routes[0].Backend.Name != "local" || to.Routes[0].Model != sent {
			t.Errorf("%q gave %+v and %+v", name, to, f)
		}
	}
}
