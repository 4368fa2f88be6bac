//go:build linux

package main

import (
	"errors"
	"fmt"
	"io"
	"os/exec"
	"strconv"
	"strings"
)

// Go reads a socket with read, and nginx with recvfrom or readv.
const (
	everyCall  = "raw_syscalls:sys_enter"
	perfEvents = everyCall + ",syscalls:sys_enter_read,syscalls:sys_enter_readv,syscalls:sys_enter_recvfrom"
)

// systemCalls is how many calls a proxy made, and how many of them were reads.
type systemCalls struct{ all, reads float64 }

func (c systemCalls) per(n int) []float64 { return []float64{c.all / float64(n), c.reads / float64(n)} }

func tryPerf() error {
	_, err := output(exec.Command("perf", "stat", "-e", perfEvents, "true"))
	return err
}

// countSystemCalls has perf count a process's calls, from when it returns until stop is called.
func countSystemCalls(p *process) (stop func() (systemCalls, error), err error) {
	members, err := p.members()
	if err != nil {
		return nil, err
	}
	var pids []string
	for _, pid := range members {
		pids = append(pids, strconv.Itoa(pid))
	}
	// perf counts for as long as its command runs. This one says that it has begun, and ends with its input.
	cmd := exec.Command("perf", "stat", "-x,", "-e", perfEvents, "-p", strings.Join(pids, ","), "sh", "-c", "echo; cat")
	var table strings.Builder
	cmd.Stderr = &table
	in, inErr := cmd.StdinPipe()
	out, outErr := cmd.StdoutPipe()
	if err := errors.Join(inErr, outErr, cmd.Start()); err != nil {
		return nil, err
	}
	_, _ = io.ReadFull(out, make([]byte, 1)) // if perf has failed, stop says why
	return func() (systemCalls, error) {
		if err := errors.Join(in.Close(), cmd.Wait()); err != nil {
			return systemCalls{}, fmt.Errorf("perf: %w: %.300s", err, table.String())
		}
		return parseSystemCalls(table.String())
	}, nil
}

// parseSystemCalls reads perf's lines of "count,unit,event,...".
func parseSystemCalls(table string) (systemCalls, error) {
	var calls systemCalls
	for line := range strings.Lines(table) {
		fields := strings.Split(line, ",")
		count, err := strconv.ParseFloat(fields[0], 64)
		switch {
		case err != nil || len(fields) < 3:
		case fields[2] == everyCall:
			calls.all = count
		default:
			calls.reads += count
		}
	}
	if calls.all == 0 {
		return calls, fmt.Errorf("perf counted nothing: %.300s", table)
	}
	return calls, nil
}

func systemCallsPerRequest(t *trial) ([]float64, error) {
	stop, err := countSystemCalls(t.process)
	if err != nil {
		return nil, err
	}
	requests, loadErr := t.keepBusy()
	calls, err := stop()
	return calls.per(requests), errors.Join(loadErr, err)
}

func systemCallsPerPacedFrame(t *trial) ([]float64, error) {
	var stop func() (systemCalls, error)
	var calls systemCalls
	frames, err := t.pacedFrames(func() (err error) {
		stop, err = countSystemCalls(t.process)
		return err
	}, func() (err error) {
		calls, err = stop()
		return err
	})
	if err != nil && stop != nil {
		_, _ = stop() // perf may still be running
	}
	return calls.per(frames), err
}

// connectionsPerThousand is 0 for a proxy that keeps the upstream connections that its warm-up opened.
func connectionsPerThousand(t *trial) ([]float64, error) {
	before, beforeErr := t.session.upstream.Counts()
	streams, loadErr := t.keepBusy()
	after, err := t.session.upstream.Counts()
	opened := float64(after.Connections - before.Connections)
	return []float64{1000 * opened / float64(streams)}, errors.Join(beforeErr, loadErr, err)
}
