package store

import (
	"errors"
	"runtime"
	"sync"
	"time"
)

// gathering is the least time between a run that was shared and the next. A commit costs as much
// CPU as ten of its rows, and a millisecond is nothing beside a model's reply.
const gathering = time.Millisecond

var errInterrupted = errors.New("the commit was interrupted")

// A batcher makes one call of run serve all the callers that arrive while the previous one is under
// way, or just after it. A lone caller does not wait, and batches grow with the load.
type batcher[T any] struct {
	run func([]T) error

	running   sync.Mutex
	notBefore time.Time // guarded by running

	mu   sync.Mutex
	open *batch[T]
}

type batch[T any] struct {
	items []T
	err   error
	done  sync.WaitGroup
}

// do returns the result of a run that began after the call and included the item. The first caller
// of each batch runs it.
func (b *batcher[T]) do(item T) error {
	b.mu.Lock()
	mine, leads := b.open, b.open == nil
	if leads {
		mine = &batch[T]{err: errInterrupted}
		mine.done.Add(1)
		b.open = mine
	}
	mine.items = append(mine.items, item)
	b.mu.Unlock()

	if leads {
		b.lead(mine)
	}
	mine.done.Wait()
	return mine.err
}

func (b *batcher[T]) lead(mine *batch[T]) {
	defer mine.done.Done()
	b.running.Lock()
	defer b.running.Unlock()
	time.Sleep(time.Until(b.notBefore))
	runtime.Gosched() // lets the requests that are ready to run join in
	b.mu.Lock()
	b.open = nil
	b.mu.Unlock()
	mine.err = b.run(mine.items)
	if len(mine.items) > 1 {
		b.notBefore = time.Now().Add(gathering)
	}
}
