//go:build linux

package main

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/triglot-proxy/triglot/bench/internal/mock"
	"github.com/triglot-proxy/triglot/bench/internal/report"
	"github.com/triglot-proxy/triglot/bench/internal/traffic"
)

// A session is one run of the benchmark: what all its workloads share.
type session struct {
	options
	dir      string // temporary; holds the binary, the mock's certificate and each proxy's folder
	upstream *mock.Upstream
	others   []proxy // the peers
	saved    map[traffic.Format][][]byte
	notes    []string // for the report
}

func measure(ctx context.Context, o options) (report.Report, error) {
	plan, err := choose(o)
	if err != nil {
		return report.Report{}, err
	}
	s := &session{options: o}
	s.dir, err = os.MkdirTemp("", "triglot-bench-")
	if err != nil {
		return report.Report{}, err
	}
	defer os.RemoveAll(s.dir)
	if err := s.gather(ctx); err != nil {
		return report.Report{}, err
	}
	stop, err := s.startMock()
	if err != nil {
		return report.Report{}, fmt.Errorf("starting the mock upstream: %w", err)
	}
	defer stop()
	return s.run(ctx, s.feasible(plan))
}

// feasible leaves out the workloads that need perf if it does not work here, and says so.
func (s *session) feasible(plan []workload) []workload {
	usesPerf := func(w workload) bool { return w.usesPerf }
	if !slices.ContainsFunc(plan, usesPerf) {
		return plan
	}
	err := tryPerf()
	if err == nil {
		return plan
	}
	const note = "system calls are not counted: that needs perf, and the right to read the kernel's tracepoints"
	fmt.Fprintf(os.Stderr, "%s (%v)\n", note, err)
	s.notes = append(s.notes, note)
	return slices.DeleteFunc(plan, usesPerf)
}

// gather reads, finds or builds what the flags name.
func (s *session) gather(ctx context.Context) (err error) {
	s.others, err = parsePeers(s.peers, s.peerConfigs)
	if err != nil {
		return err
	}
	if s.requests != "" {
		s.saved, err = traffic.ReadFolder(s.requests)
		if err != nil {
			return err
		}
	}
	s.nginx, err = locate(s.nginx)
	if err != nil {
		return fmt.Errorf("nginx is the baseline: install it, or give its path with -nginx: %w", err)
	}
	if s.binary != "" {
		s.binary, err = locate(s.binary)
		return err
	}
	fmt.Fprintln(os.Stderr, "building triglot")
	s.binary = filepath.Join(s.dir, "triglot")
	build := exec.CommandContext(ctx, "go", "build", "-o", s.binary, "github.com/triglot-proxy/triglot")
	build.Env, build.Stderr = append(os.Environ(), "CGO_ENABLED=0"), os.Stderr
	if err := build.Run(); err != nil {
		return fmt.Errorf("building triglot: %w", err)
	}
	return nil
}

// locate gives an absolute path, since each proxy runs in a folder of its own.
func locate(program string) (string, error) {
	path, err := exec.LookPath(program)
	if err != nil {
		return "", err
	}
	return filepath.Abs(path)
}

func (s *session) certificateFile() string { return filepath.Join(s.dir, "mock.pem") }

func (s *session) startMock() (stop func(), err error) {
	cmd := exec.Command("/proc/self/exe")
	cmd.Env, cmd.Stderr = []string{mockVariable + "=1"}, os.Stderr
	in, inErr := cmd.StdinPipe()
	out, outErr := cmd.StdoutPipe()
	if err := errors.Join(inErr, outErr, cmd.Start()); err != nil {
		return nil, err
	}
	s.upstream, err = mock.Connect(pipes{out, in})
	if err != nil {
		return nil, err
	}
	return func() { _, _ = in.Close(), cmd.Wait() }, os.WriteFile(s.certificateFile(), s.upstream.Certificate, 0o600)
}

func (s *session) run(ctx context.Context, plan []workload) (report.Report, error) {
	var results report.Report
	for _, peer := range s.others {
		results.Peers = append(results.Peers, peer.name)
	}
	done, total, start := 0, 0, time.Now()
	for _, w := range plan {
		total += len(w.routes)
	}
	for _, w := range plan {
		rows := slices.Clone(w.rows)
		for _, r := range w.routes {
			done++
			fmt.Fprintf(os.Stderr, "%3d/%d %4.0fs  %-17s %-20s", done, total, time.Since(start).Seconds(), w.name, r)
			trials, err := s.compare(ctx, w, r)
			if err != nil {
				return results, err
			}
			for _, t := range trials {
				for i := range rows {
					rows[i].Results = append(rows[i].Results, t.result(i))
				}
				fmt.Fprintf(os.Stderr, "  %s %-9s", t.proxy.name, t.summary())
			}
			fmt.Fprintln(os.Stderr)
		}
		results.Rows = append(results.Rows, rows...)
	}
	results.Setting = append(s.setting(), s.notes...)
	return results, nil
}

// compare runs one workload on one route. The proxies take turns, and a different one goes first in each round,
// so that a drift in the machine's speed falls on all alike.
func (s *session) compare(ctx context.Context, w workload, r route) ([]*trial, error) {
	scene := s.newScene(w, r)
	if err := s.upstream.Play(scene.script); err != nil {
		return nil, err
	}
	var trials []*trial
	for _, p := range s.proxies(w) {
		t := &trial{scene: scene, proxy: p}
		trials = append(trials, t)
		defer t.stop()
	}
	warmUps, rounds := 1, s.rounds
	if w.restart {
		warmUps, rounds = 0, (s.rounds+1)/2
	} else if w.oneRound {
		rounds = 1
	}
	for round := range warmUps + rounds {
		for i := range trials {
			trials[(round+i)%len(trials)].round(round >= warmUps)
			if ctx.Err() != nil {
				return nil, context.Cause(ctx)
			}
		}
	}
	for _, t := range trials {
		t.confirmFeature()
	}
	return trials, nil
}

func (s *session) setting() []string {
	cpuinfo, _ := os.ReadFile("/proc/cpuinfo") // these only describe the run, and may stay blank
	kernel, _ := os.ReadFile("/proc/sys/kernel/osrelease")
	nginx, _ := exec.Command(s.nginx, "-v").CombinedOutput()
	lines := []string{
		fmt.Sprintf("%d cores of %s, Linux %s",
			runtime.NumCPU(), cmp.Or(field(cpuinfo, "model name"), runtime.GOARCH), bytes.TrimSpace(kernel)),
		runtime.Version() + ", " + strings.TrimSpace(strings.TrimPrefix(string(nginx), "nginx version:")),
		fmt.Sprintf("medians of %d rounds of %s, ± half the distance between the quartiles; "+
			"the fixed rate is %d a second",
			s.rounds, s.duration, s.rate),
	}
	if len(s.env) > 0 {
		lines = append(lines, "triglot's environment: "+strings.Join(s.env, " "))
	}
	return lines
}
