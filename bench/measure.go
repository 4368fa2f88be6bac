//go:build linux

package main

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/tidwall/gjson"
	"golang.org/x/sync/errgroup"

	"github.com/triglot-proxy/triglot/bench/internal/report"
)

// settling is a pause before a reading at rest, long enough for the timers that a new stream starts.
const settling = 100 * time.Millisecond

func microseconds(d time.Duration) float64 { return float64(d) / float64(time.Microsecond) }

// each runs work for 0 to n-1, at most limit at a time, and starts no more once one has failed.
func each(n, limit int, work func(i int) error) error {
	var group errgroup.Group
	var failed atomic.Bool
	group.SetLimit(limit)
	for i := 0; i < n && !failed.Load(); i++ {
		group.Go(func() error {
			err := work(i)
			failed.CompareAndSwap(false, err != nil)
			return err
		})
	}
	return group.Wait()
}

// charge returns the proxy's CPU time since the last charge. Work that it puts off until after a round,
// such as collecting garbage or flushing its log, thus falls in the next one.
func (t *trial) charge() (time.Duration, error) {
	total, err := t.process.cpu()
	used := total - t.charged
	t.charged = total
	return used, err
}

// keepBusy keeps every connection busy for a round, which is a whole number of passes through the calls.
func (t *trial) keepBusy() (requests int, err error) {
	var passes atomic.Int64
	deadline := time.Now().Add(t.session.duration)
	err = each(t.workload.connections, -1, func(int) error {
		conn := client{address: t.to.address}
		defer conn.close()
		for more := true; more; more = time.Now().Before(deadline) {
			for _, c := range t.calls {
				if _, err := conn.do(c); err != nil {
					return err
				}
			}
			passes.Add(1)
		}
		return nil
	})
	requests = int(passes.Load()) * len(t.calls)
	t.requests += requests
	return requests, err
}

func cpuPerRequest(t *trial) ([]float64, error) {
	requests, err := t.keepBusy()
	if err != nil {
		return nil, err
	}
	used, err := t.charge()
	return []float64{microseconds(used) / float64(requests)}, err
}

// cpuWithBacklog also waits for the work that a proxy has queued, which would otherwise pile up past the last round.
func cpuWithBacklog(t *trial) ([]float64, error) {
	requests, err := t.keepBusy()
	var total time.Duration
	for busy := true; busy && err == nil; {
		time.Sleep(settling)
		var used time.Duration
		used, err = t.charge()
		total, busy = total+used, used > settling/50
	}
	return []float64{microseconds(total) / float64(requests)}, err
}

func cpuPerFrame(t *trial) ([]float64, error) {
	figures, err := cpuPerRequest(t)
	if err != nil {
		return nil, err
	}
	return []float64{figures[0] / float64(len(t.script.Reply.Deltas))}, nil
}

// heldStreams opens n streams, which the mock holds after their first delta and again after their last.
// It calls opened and streamed, where given, while all are held at those two points.
func (t *trial) heldStreams(n int, opened, streamed func() error) error {
	conns, c := make([]client, n), t.calls[0]
	defer func() {
		for i := range conns {
			conns[i].close()
		}
	}()
	all := func(limit int, step func(conn *client) error) func() error {
		return func() error { return each(n, limit, func(i int) error { return step(&conns[i]) }) }
	}
	open := all(t.workload.connections, func(conn *client) error {
		conn.address = t.to.address
		if err := conn.send(c); err != nil {
			return err
		}
		return conn.await(firstDelta)
	})
	stream := all(-1, func(conn *client) error { return conn.await(lastDelta) })
	finish := all(-1, func(conn *client) error {
		_, err := conn.finish(c)
		return err
	})
	release := t.session.upstream.Release
	for _, step := range []func() error{open, opened, release, stream, streamed, release, finish} {
		if step != nil {
			if err := step(); err != nil {
				return err
			}
		}
	}
	return nil
}

// pacedFrames calls start and stop around the frames of a round, without the opening and the closing of the streams.
func (t *trial) pacedFrames(start, stop func() error) (frames int, err error) {
	return t.workload.held * (len(t.script.Reply.Deltas) - 1), t.heldStreams(t.workload.held, func() error {
		time.Sleep(settling)
		return start()
	}, stop)
}

func cpuPerPacedFrame(t *trial) ([]float64, error) {
	var used time.Duration
	charge := func() (err error) {
		used, err = t.charge()
		return err
	}
	frames, err := t.pacedFrames(charge, charge)
	return []float64{microseconds(used) / float64(frames)}, err
}

func memoryPerStream(t *trial) ([]float64, error) {
	before, err := t.process.memory()
	if err != nil {
		return nil, err
	}
	var after int64
	err = t.heldStreams(t.workload.held, func() (err error) {
		time.Sleep(settling)
		after, err = t.process.memory()
		return err
	}, nil)
	return []float64{float64(after-before) / 1024 / float64(t.workload.held)}, err
}

func idleMemory(t *trial) ([]float64, error) {
	time.Sleep(settling)
	resident, err := t.process.memory()
	return []float64{float64(resident) / 1024 / 1024}, err
}

// addedLatency is the median time of a request through the proxy less that of one straight to the mock,
// half a round of each.
func addedLatency(t *trial) ([]float64, error) {
	median := func(to endpoint) (float64, error) {
		conn, c := client{address: to.address}, t.newCall(t.bodies[0], to)
		defer conn.close()
		return medianTime(t.session.duration/2, func() (time.Time, error) { return conn.do(c) })
	}
	direct, directErr := median(endpoint{address: t.session.upstream.Plain, key: t.to.key, forwards: true})
	proxied, err := median(t.to)
	return []float64{proxied - direct}, errors.Join(directErr, err)
}

// medianTime repeats an action, which says when it ended, and returns its median time in microseconds.
func medianTime(duration time.Duration, action func() (time.Time, error)) (float64, error) {
	var times []float64
	for deadline := time.Now().Add(duration); len(times) == 0 || time.Now().Before(deadline); {
		start := time.Now()
		end, err := action()
		if err != nil {
			return 0, err
		}
		times = append(times, microseconds(end.Sub(start)))
	}
	return report.Quantile(times, 0.5), nil
}

// commandTime is the median time of a triglot command from start to exit, in milliseconds.
func (t *trial) commandTime(check func(stdout string) bool, stdin []byte, args ...string) ([]float64, error) {
	median, err := medianTime(t.session.duration, func() (time.Time, error) {
		cmd := t.command(args...)
		cmd.Stdin = bytes.NewReader(stdin)
		stdout, err := output(cmd)
		end := time.Now()
		if err == nil && !check(stdout) {
			err = fmt.Errorf("%s printed %.200q", args[0], stdout)
		}
		return end, err
	})
	return []float64{median / 1000}, err
}

func translateTime(t *trial) ([]float64, error) {
	complete := func(stdout string) bool {
		missing := func(landmark string) bool { return !strings.Contains(stdout, landmark) }
		return gjson.Valid(stdout) && len(stdout) >= t.script.MinBody &&
			!slices.ContainsFunc(t.script.Landmarks, missing)
	}
	return t.commandTime(complete, t.bodies[0],
		"translate", "--from", string(t.route.client), "--to", string(t.route.upstream))
}

func startUpTime(t *trial) ([]float64, error) {
	pointed := func(stdout string) bool { return strings.HasPrefix(stdout, "http://127.0.0.1:") }
	return t.commandTime(pointed, nil,
		"run", "--upstream", "{{.Upstream}}/v1", "--format", "{{.Format}}", "--", "printenv", "OPENAI_BASE_URL")
}
