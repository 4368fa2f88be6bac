//go:build linux

package main

import (
	"encoding/binary"
	"errors"
	"os"
	"time"

	"golang.org/x/sys/unix"

	"github.com/triglot-proxy/triglot/bench/internal/report"
)

// fewestRequests leaves ten of a round's requests above its 99th percentile.
const fewestRequests = 1000

func fixedRateLatency(t *trial) ([]float64, error) {
	conns := make([]client, t.workload.connections)
	for i := range conns {
		conns[i].address = t.to.address
		defer conns[i].close()
		if _, err := conns[i].do(t.calls[0]); err != nil {
			return nil, err
		}
	}
	interval := time.Second / time.Duration(t.session.rate)
	n := max(fewestRequests, int(t.session.duration/interval))
	latencies, err := atFixedRate(n, interval, len(conns), func(worker int) (time.Time, error) {
		return conns[worker].do(t.calls[0])
	})
	return []float64{report.Quantile(latencies, 0.5), report.Quantile(latencies, 0.99)}, err
}

// atFixedRate has n requests fall due an interval apart, whatever becomes of the earlier ones, and returns each one's
// microseconds from when it was due. A stall thus counts against every request that queued behind it.
func atFixedRate(n int, interval time.Duration, workers int,
	request func(worker int) (time.Time, error),
) ([]float64, error) {
	// Go's own timers wake up to a millisecond late, which is more than the latencies being measured.
	fd, err := unix.TimerfdCreate(unix.CLOCK_MONOTONIC, unix.TFD_NONBLOCK|unix.TFD_CLOEXEC)
	if err != nil {
		return nil, err
	}
	timer := os.NewFile(uintptr(fd), "timer")
	defer timer.Close()
	period, start := unix.NsecToTimespec(int64(interval)), time.Now()
	if err := unix.TimerfdSettime(fd, 0, &unix.ItimerSpec{Value: period, Interval: period}, nil); err != nil {
		return nil, err
	}

	due, ticked := make(chan int, n), make(chan error, 1)
	go func() { ticked <- tick(timer, n, due) }()
	latencies := make([]float64, n)
	err = each(workers, -1, func(worker int) error {
		for i := range due {
			end, err := request(worker)
			if err != nil {
				return err
			}
			latencies[i] = microseconds(end.Sub(start) - time.Duration(i+1)*interval)
		}
		return nil
	})
	return latencies, errors.Join(err, <-ticked)
}

// tick sends 0 to n-1, one for each expiry of the timer.
func tick(timer *os.File, n int, due chan<- int) error {
	defer close(due)
	var expiries uint64
	for i := range n {
		if expiries == 0 {
			if err := binary.Read(timer, binary.NativeEndian, &expiries); err != nil {
				return err
			}
		}
		expiries--
		due <- i
	}
	return nil
}
