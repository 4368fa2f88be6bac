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

	"github.com/triglot-proxy/triglot/bench/internal/mock"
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
	plan, err := choose(options{workloads: "small,burst,paced,gzip,zstd,freeform,count", routes: "responses:messages"})
	if err != nil || len(plan) != 7 {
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
	trial := direct(t, workload{request: agent(4, traffic.Code), reply: saying(traffic.Prose, 2)}, route{traffic.Chat, traffic.Chat})
	for want, change := range map[string]func(*traffic.Conversation){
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
	cmd := exec.Command("/bin/sh", "-c", `(i=0; while [ $i -lt 30000 ]; do i=$((i+1)); done; echo; exec sleep 60) & wait`)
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
