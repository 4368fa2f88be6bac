//go:build linux

package main

import (
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// A process is a program and all that it starts: a process group.
type process struct {
	group  int
	exited chan struct{}
}

func startProcess(cmd *exec.Cmd) (*process, error) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGTERM}
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	p := &process{group: cmd.Process.Pid, exited: make(chan struct{})}
	go func() {
		_ = cmd.Wait() // an early exit shows as a failed request
		close(p.exited)
	}()
	return p, nil
}

func (p *process) stop() {
	_ = unix.Kill(-p.group, unix.SIGTERM)
	select {
	case <-p.exited:
	case <-time.After(2 * time.Second):
		_ = unix.Kill(-p.group, unix.SIGKILL)
		<-p.exited
	}
}

// cpu is the user and system time of every thread so far, ended threads included, to the nanosecond.
func (p *process) cpu() (time.Duration, error) {
	nanoseconds, err := p.sum(func(pid int) (int64, error) {
		var now unix.Timespec
		err := unix.ClockGettime(int32(^pid<<3|2), &now) // the clock that clock_getcpuclockid(3) names
		return now.Nano(), err
	})
	return time.Duration(nanoseconds), err
}

// memory is the resident set in bytes. smaps_rollup counts pages, where status has running estimates.
func (p *process) memory() (int64, error) {
	return p.sum(func(pid int) (int64, error) {
		rollup, err := os.ReadFile(fmt.Sprintf("/proc/%d/smaps_rollup", pid))
		if err != nil {
			return 0, err
		}
		kibibytes, err := strconv.ParseInt(strings.TrimSuffix(field(rollup, "Rss"), " kB"), 10, 64)
		return kibibytes << 10, err
	})
}

func (p *process) sum(read func(pid int) (int64, error)) (int64, error) {
	pids, err := p.members()
	var total int64
	for _, pid := range pids {
		value, err := read(pid)
		if err != nil {
			return 0, fmt.Errorf("one of the proxy's processes has ended: %w", err)
		}
		total += value
	}
	return total, err
}

// members are the ids of the group's processes. The leader's is there even if it has ended.
func (p *process) members() ([]int, error) {
	pids := []int{p.group}
	entries, err := os.ReadDir("/proc")
	for _, entry := range entries {
		pid, _ := strconv.Atoi(entry.Name())
		if group, _ := unix.Getpgid(pid); group == p.group && pid != p.group {
			pids = append(pids, pid)
		}
	}
	return pids, err
}

// field finds the first "name: value" line in a file of /proc.
func field(file []byte, name string) string {
	for line := range strings.Lines(string(file)) {
		if key, value, _ := strings.Cut(line, ":"); strings.TrimSpace(key) == name {
			return strings.TrimSpace(value)
		}
	}
	return ""
}
