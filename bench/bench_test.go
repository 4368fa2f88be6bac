//go:build linux

package main

import (
	"fmt"
	"io"
	"net"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/triglot-proxy/triglot/bench/internal/mock"
	"github.com/triglot-proxy/triglot/bench/internal/report"
	"github.com/triglot-proxy/triglot/bench/internal/traffic"
)

// direct is a trial whose proxy is the mock itself.
func direct(t *testing.T, w workload, r route) *trial {
	t.Helper()
	near, far := net.Pipe()
	t.Cleanup(func() { _ = near.Close() })
	go func() { _ = mock.Serve(far) }()
	upstream, err := mock.Connect(near)
	if err != nil {
		t.Fatal(err)
	}
	s := &session{upstream: upstream, options: options{duration: time.Millisecond}}
	trial := &trial{scene: s.newScene(w, r), to: endpoint{address: upstream.Plain, forwards: true}}
	trial.calls = []call{trial.newCall(trial.bodies[0], trial.to)}
	if err := upstream.Play(trial.script); err != nil {
		t.Fatal(err)
	}
	return trial
}

func TestTheMockServesEachKindOfWorkload(t *testing.T) {
	const names = "small,burst,paced,gzip,zstd,freeform,count,unshared,near-calls,features"
	plan, err := choose(options{workloads: names})
	if err != nil || len(plan) != 9+len(features()) {
		t.Fatal(plan, err)
	}
	for _, w := range plan {
		trial := direct(t, w, w.routes[0])
		if w.held > 0 {
			err = trial.heldStreams(3, nil, nil)
		} else {
			_, err = trial.to.once(trial.calls[0])
		}
		if err != nil {
			t.Errorf("%s: %v", w, err)
		}
	}
}

func TestTheMockRefusesWhatAProxyHasCutShort(t *testing.T) {
	trial := direct(t, workload{request: agent(4, traffic.Code), reply: short}, route{traffic.Chat, traffic.Chat})
	for want, change := range map[string]change{
		"has lost: Find out why":   func(c *traffic.Conversation) { c.Turns = c.Turns[1:] },
		"has lost: workspace_tool": func(c *traffic.Conversation) { c.Tools-- },
		"over half":                func(c *traffic.Conversation) { c.Tools, c.System = 1, "" },
	} {
		_, err := trial.to.once(trial.newCall(agent(4, traffic.Code, change)().Body(traffic.Chat), trial.to))
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestAFeatureThatDidNotRunFailsItsTrial(t *testing.T) {
	for want, f := range map[string]*feature{"Unsupported parameter": lesson, "AWS4": bedrock} {
		w := workload{request: small(withTemperature), reply: short, feature: f}
		trial := direct(t, w, route{traffic.Chat, traffic.Chat})
		trial.proxy.name = report.Subject
		if err := trial.session.upstream.Demand(f.demands); err != nil {
			t.Fatal(err)
		}
		if _, err := trial.to.once(trial.calls[0]); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
		trial.confirmFeature()
		if trial.failure == nil {
			t.Errorf("the trial passed after %q", want)
		}
	}
}

func TestStampedRequestsShareNoText(t *testing.T) {
	w := workload{request: agent(3, traffic.Code, stamped), reply: short}
	call := direct(t, w, route{traffic.Responses, traffic.Chat}).calls[0]
	var conn client
	_, first, _ := strings.Cut(string(conn.stamp(call)), "\r\n\r\n")
	second := string(conn.stamp(call))
	texts := gjson.Get(first, "[instructions,input.#.output,input.#.content.0.text,tools.#.description]|@flatten")
	if len(texts.Array()) != 1+3+3+20 {
		t.Fatalf("found %d texts", len(texts.Array()))
	}
	for _, text := range texts.Array() {
		if strings.Contains(second, text.Raw) {
			t.Errorf("both requests hold %.60s", text.Raw)
		}
	}
}

func TestReconnectsCountsEachNewConnection(t *testing.T) {
	trial := direct(t, workload{request: small(streamed), reply: short, connections: 3}, ring[0])
	figures, err := connectionsPerThousand(trial)
	if err != nil || figures[0] != 1000*3/float64(trial.requests) {
		t.Errorf("got %v, %v for 3 connections and %d streams", figures, err, trial.requests)
	}
}

func TestParseSystemCalls(t *testing.T) {
	const table = "90,,raw_syscalls:sys_enter,8,100.00,,\n30,,syscalls:sys_enter_read,8,100.00,,\n" +
		"<not counted>,,syscalls:sys_enter_readv,0,100.00,,\n4,,syscalls:sys_enter_recvfrom,8,100.00,,\n"
	if got, err := parseSystemCalls(table); err != nil || got != (systemCalls{all: 90, reads: 34}) {
		t.Errorf("got %v, %v", got, err)
	}
	if _, err := parseSystemCalls("No permission\n"); err == nil {
		t.Error("a table with no count passed")
	}
}

func TestAStallCountsAgainstTheRequestsBehindIt(t *testing.T) {
	const stall = 30 * time.Millisecond
	first := true
	latencies, err := atFixedRate(10, time.Millisecond, 1, func(int) (time.Time, error) {
		if first {
			first = false
			time.Sleep(stall)
		}
		return time.Now(), nil
	})
	if err != nil || len(latencies) != 10 {
		t.Fatal(latencies, err)
	}
	for i, latency := range latencies {
		if least := microseconds(stall - time.Duration(i)*time.Millisecond); latency < least {
			t.Errorf("request %d took %v µs, though it waited %v µs", i, latency, least)
		}
	}
}

func TestAProxyIsChargedForItsChildren(t *testing.T) {
	const script = `(i=0; while [ $i -lt 30000 ]; do i=$((i+1)); done; echo; exec sleep 60) & wait`
	cmd := exec.Command("/bin/sh", "-c", script)
	stdout, err := cmd.StdoutPipe()
	if err != nil {
		t.Fatal(err)
	}
	p, err := startProcess(cmd)
	if err != nil {
		t.Fatal(err)
	}
	defer p.stop()
	if _, err := io.ReadFull(stdout, make([]byte, 1)); err != nil {
		t.Fatal(err)
	}
	// The parent only waits, and no shell counts that far in less.
	if used, err := p.cpu(); err != nil || used < 3*time.Millisecond {
		t.Errorf("charged %v, %v", used, err)
	}
}

func TestChoose(t *testing.T) {
	for o, want := range map[[2]string]string{
		{"Agent, small,small", "chat:chat"}: "small[chat:chat] agent[chat:chat] ",
		{"stop", "all"}:                     "stop[chat:responses messages:responses] ",
		{"run,folder", ""}:                  "run[chat:messages] ",
		{"stop", "chat:chat"}:               "nothing to run",
		{"smal", ""}:                        `no workload is called "smal"`,
		{"small", "chat"}:                   `no route is called "chat"`,
	} {
		plan, err := choose(options{workloads: o[0], routes: o[1]})
		var got string
		for _, w := range plan {
			got += fmt.Sprint(w.name, w.routes, " ")
		}
		if err != nil {
			got, _, _ = strings.Cut(err.Error(), ":")
		}
		if strings.ReplaceAll(got, " ", "") != strings.ReplaceAll(want, " ", "") {
			t.Errorf("%q: got %q, want %q", o, got, want)
		}
	}
}
