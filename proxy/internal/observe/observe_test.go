package observe

import (
	"fmt"
	"strings"
	"testing"

	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"

	"github.com/triglot-proxy/triglot/proxy/config"
	"github.com/triglot-proxy/triglot/proxy/internal/backend"
	"github.com/triglot-proxy/triglot/proxy/internal/fault"
	"github.com/triglot-proxy/triglot/proxy/internal/metrics"
	"github.com/triglot-proxy/triglot/proxy/internal/relay"
	"github.com/triglot-proxy/triglot/proxy/internal/route"
	"github.com/triglot-proxy/triglot/translate"
)

func routeTo(name string) *route.Route {
	u := &config.Upstream{Name: name}
	return route.New(&backend.Backend{Upstream: u}, &config.Target{Upstream: u}, "real")
}

func TestAFailoverIsLoggedAndCounted(t *testing.T) {
	core, logs := observer.New(zap.InfoLevel)
	o := Observer{Log: zap.New(core), Metrics: metrics.New()}
	r := &Request{ID: "id", Endpoint: "messages", Translated: true, Format: translate.Messages, Status: 200}
	a, b := routeTo("a"), routeTo("b")
	failed := relay.Attempt{Route: a, Failure: fault.New(fault.Timeout, 504, "silent")}
	o.Retrying(r, &failed, b)
	outcome := &relay.Outcome{
		Attempts: []relay.Attempt{failed, {Route: b}}, Route: b, Backend: b.Backend, Usage: translate.Usage{Input: 7},
	}
	r.Conclude(outcome)
	o.Ended(r, outcome)

	warning, line := logs.All()[0].ContextMap(), logs.All()[1].ContextMap()
	got := fmt.Sprintln(warning["cause"], line["route"], line["upstream"],
		line["retries"], line["input_tokens"], line["error"])
	if got != "silent messages->chat b 1 7 <nil>\n" {
		t.Errorf("logged %v and %v", warning, line)
	}
	var text strings.Builder
	o.Metrics.Expose(&text)
	for _, want := range []string{
		`upstream="a",model="",reason="failover"} 1`, `upstream="b",model="",kind="input"} 7`,
	} {
		if !strings.Contains(text.String(), want) {
			t.Errorf("the metrics lack %s", want)
		}
	}
}

func TestAFailureThatGeneratedNothingUsedNoTokens(t *testing.T) {
	for generated, want := range map[bool]int{true: 7, false: 0} {
		outcome := relay.Outcome{
			Failure: fault.NoRoom(), Attempts: []relay.Attempt{{Generated: generated}},
			Usage: translate.Usage{Input: 7},
		}
		if got := tokensUsed(&Request{}, &outcome).Input; got != want {
			t.Errorf("with output %t, %d tokens are counted", generated, got)
		}
	}
}
