// Package lessons keeps what upstreams' refusals have taught, apart for each
// credential, target and model, so that no client's requests change another's.
package lessons

import (
	"slices"
	"sync"
	"sync/atomic"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/triglot-proxy/triglot/proxy/config"
	"github.com/triglot-proxy/triglot/proxy/store"
	"github.com/triglot-proxy/triglot/translate"
)

// capacity bounds a Book. A lesson that is pushed out is learnt again when it is needed.
const capacity = 4096

// A Key says whose lesson it is. It must borrow nothing.
type Key struct {
	Credential store.Scope
	Target     *config.Target
	Model      string
}

// A Book holds the lessons of one config. It is safe for concurrent use. A nil Book keeps none.
type Book struct {
	lessons *lru.Cache[Key, *translate.Lesson]
	used    atomic.Bool // until it is, a request takes no lock here
}

// NewBook returns an empty Book.
func NewBook() *Book {
	lessons, _ := lru.New[Key, *translate.Lesson](capacity) // fails only for a size below 1
	return &Book{lessons: lessons}
}

// Find returns a key's lesson, or nil if it has none.
func (b *Book) Find(key Key) *translate.Lesson {
	if b == nil || !b.used.Load() {
		return nil
	}
	lesson, _ := b.lessons.Get(key)
	return lesson
}

// Open returns a key's lesson, and starts one if it has none.
func (b *Book) Open(key Key) *translate.Lesson {
	fresh := new(translate.Lesson)
	if b == nil {
		return fresh
	}
	b.used.Store(true)
	if earlier, found, _ := b.lessons.PeekOrAdd(key, fresh); found {
		return earlier
	}
	return fresh
}

const (
	gateWidth = 3
	gateTime  = time.Minute
)

// A Gate keeps an outage from multiplying a route's traffic, however many
// credentials there are. It lets only a few requests a minute find out whether
// a 500 is a refusal. The zero value is open, and it is safe for concurrent use.
type Gate struct {
	mu      sync.Mutex
	entered []time.Time
}

// Enter reports whether one more request may try.
func (g *Gate) Enter() bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.entered = slices.DeleteFunc(g.entered, func(at time.Time) bool { return time.Since(at) >= gateTime })
	if len(g.entered) == gateWidth {
		return false
	}
	g.entered = append(g.entered, time.Now())
	return true
}

// Reopen says that such a request has been answered, so the upstream is not down.
func (g *Gate) Reopen() {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.entered = nil
}
