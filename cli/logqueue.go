package cli

import (
	"bytes"
	"io"
	"sync"
	"time"
)

const (
	logInterval = time.Second
	// logBatch is enough to be worth a write before the interval is over.
	logBatch = 256 << 10
	// maxLogQueue is some 30,000 requests' lines.
	maxLogQueue = 8 << 20
	// logCloseTimeout is how long the process's exit waits for the log's reader.
	logCloseTimeout = 2 * time.Second
)

// A logQueue holds lines for a goroutine that writes them. If that falls too far behind, lines are
// dropped and counted, since a stalled log must not stall requests.
type logQueue struct {
	out        io.Writer
	wake       chan struct{}
	stop, done chan struct{}

	mu      sync.Mutex
	lines   []byte
	dropped int
}

func newLogQueue(out io.Writer) *logQueue {
	return &logQueue{out: out, wake: make(chan struct{}, 1), stop: make(chan struct{}), done: make(chan struct{})}
}

// Write takes one line.
func (q *logQueue) Write(line []byte) (int, error) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if len(q.lines)+len(line) > maxLogQueue {
		q.dropped++
	} else {
		q.lines = append(q.lines, line...)
	}
	if len(q.lines) >= logBatch {
		_ = q.Sync()
	}
	return len(line), nil
}

// Sync has the lines written now. It does not wait for that.
func (q *logQueue) Sync() error {
	select {
	case q.wake <- struct{}{}:
	default:
	}
	return nil
}

// run writes until the queue is closed. Before each write it calls collect, which may add lines.
// After one that worked, it reports any lines that were lost.
func (q *logQueue) run(collect func(), report func(dropped int)) {
	defer close(q.done)
	ticker := time.NewTicker(logInterval)
	defer ticker.Stop()
	var batch []byte
	var lost int
	flush := func() (worked bool) {
		collect()
		q.mu.Lock()
		batch, q.lines = q.lines, batch[:0]
		lost, q.dropped = lost+q.dropped, 0
		q.mu.Unlock()
		if len(batch) == 0 {
			return false
		}
		n, err := q.out.Write(batch)
		lost += bytes.Count(batch[n:], []byte("\n"))
		if cap(batch) > 4*logBatch && len(batch) < logBatch { // left over from a stall
			batch = nil
		}
		return err == nil
	}
	for stopped := false; !stopped; {
		select {
		case <-ticker.C:
		case <-q.wake:
		case <-q.stop:
			stopped = true
		}
		if flush() && lost > 0 {
			report(lost)
			lost = 0
			flush()
		}
	}
}

// close writes what is left, if the reader takes it in time.
func (q *logQueue) close() {
	close(q.stop)
	select {
	case <-q.done:
	case <-time.After(logCloseTimeout):
	}
}
