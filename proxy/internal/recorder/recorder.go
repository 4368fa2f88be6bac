// Package recorder saves requests as files. A request only copies its bytes, within a
// budget; a goroutine blanks the credentials and writes, so the disk never holds a request up.
package recorder

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"go.uber.org/zap"

	"github.com/triglot-proxy/triglot/internal/bytepool"
	"github.com/triglot-proxy/triglot/internal/recording"
	"github.com/triglot-proxy/triglot/proxy/internal/fault"
)

const (
	// maxHeld bounds the copies of open requests, and of those that wait for the disk.
	maxHeld = 128 << 20
	// perCapture is charged for a request's headers and summary.
	perCapture = 32 << 10
	maxBody    = 16 << 20
)

var errBehind = errors.New("too much is waiting to be written")

// A Recorder is safe for concurrent use.
type Recorder struct {
	folder   *folder
	maxBody  int
	held     atomic.Int64
	problems problems

	mu      sync.Mutex
	waiting []*Capture
	writing chan struct{} // closed when nothing waits; nil if no goroutine writes
}

// Open makes the folder if need be. The recordings in it are kept within limit bytes, by deleting the oldest.
func Open(path string, limit int, log *zap.Logger) (*Recorder, error) {
	r := &Recorder{folder: &folder{path: path, limit: int64(limit)}, maxBody: min(maxBody, limit/8)}
	r.problems.log = log
	if err := r.folder.check(); err != nil {
		return nil, fmt.Errorf("cannot record in %s: %w", path, err)
	}
	return r, nil
}

// Read returns the recording of a name that End gave.
func (r *Recorder) Read(name string) (*recording.Recording, error) {
	document, err := r.folder.read(name)
	if err != nil {
		return nil, err
	}
	return recording.Parse(document)
}

// Flush waits until what has ended is written, or until ctx ends.
func (r *Recorder) Flush(ctx context.Context) {
	r.mu.Lock()
	writing := r.writing
	r.mu.Unlock()
	if writing != nil {
		select {
		case <-writing:
		case <-ctx.Done():
		}
	}
}

// take charges the budget, unless there is no room.
func (r *Recorder) take(size int) bool {
	if r.held.Add(int64(size)) > maxHeld {
		r.held.Add(-int64(size))
		return false
	}
	return true
}

func (r *Recorder) enqueue(c *Capture) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.waiting = append(r.waiting, c)
	if r.writing == nil {
		r.writing = make(chan struct{})
		go r.writeAll()
	}
}

func (r *Recorder) writeAll() {
	for c := r.dequeue(); c != nil; c = r.dequeue() {
		if err := r.write(c); err != nil {
			r.problems.note(err)
		}
		c.release()
	}
}

func (r *Recorder) dequeue() *Capture {
	r.mu.Lock()
	defer r.mu.Unlock()
	if len(r.waiting) == 0 {
		close(r.writing)
		r.writing = nil
		return nil
	}
	c := r.waiting[0]
	r.waiting[0], r.waiting = nil, r.waiting[1:]
	return c
}

func (r *Recorder) write(c *Capture) (err error) {
	defer fault.Recover(func(bug *fault.Failure) { err = errors.New(bug.Cause) })
	made, err := c.recording()
	if err != nil {
		return err
	}
	room := bytepool.Get(c.held + c.held/4) // for the escapes
	defer room.Release()
	document := bytes.NewBuffer(room.B)
	if err := made.WriteDocument(document); err != nil {
		return err
	}
	return r.folder.add(c.name, document.Bytes())
}

// problems logs at most once a minute that requests went unrecorded.
type problems struct {
	log *zap.Logger

	mu       sync.Mutex
	loggedAt time.Time
	lost     int
}

func (p *problems) note(err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.lost++
	if time.Since(p.loggedAt) >= time.Minute {
		p.loggedAt = time.Now()
		p.log.Warn("a request was not recorded", zap.Error(err), zap.Int("unrecorded", p.lost))
	}
}
