package store

import (
	"hash/maphash"
	"math"
	"time"

	"github.com/hashicorp/golang-lru/v2/simplelru"
)

// entryOverhead is about what a list node and a map slot cost, so that small entries are bounded too.
const entryOverhead = 256

// A cache is an LRU list bounded in bytes and in time since last use. Every use moves an entry to
// the front, so both bounds are kept by trimming the back. The caller holds the lock.
//
// The list is indexed by a seeded hash of the key. A map of strings would read every one of them
// again each time it grew, and give the collector twice the pointers to follow.
type cache[K comparable, V any] struct {
	lru      *simplelru.LRU[uint64, *entry[K, V]]
	seed     maphash.Seed
	maxBytes int
	maxAge   time.Duration
	bytes    int
	now      time.Duration
}

type entry[K comparable, V any] struct {
	key   K
	value V
	size  int
	used  time.Duration
}

// newCache calls removed, if it is not nil, for each entry that leaves for any reason.
func newCache[K comparable, V any](maxBytes int, maxAge time.Duration, removed func(K, *V)) *cache[K, V] {
	c := &cache[K, V]{maxBytes: maxBytes, maxAge: maxAge, seed: maphash.MakeSeed()}
	// NewLRU fails only on a size below one.
	c.lru, _ = simplelru.NewLRU(math.MaxInt, func(_ uint64, e *entry[K, V]) {
		c.bytes -= e.size
		if removed != nil {
			removed(e.key, &e.value)
		}
	})
	return c
}

func (c *cache[K, V]) hash(key K) uint64 { return maphash.Comparable(c.seed, key) }

// advance sets the clock and drops what has expired or no longer fits.
func (c *cache[K, V]) advance(now time.Duration) {
	c.now = now
	for {
		_, oldest, ok := c.lru.GetOldest()
		if !ok || c.bytes <= c.maxBytes && now-oldest.used < c.maxAge {
			return
		}
		c.lru.RemoveOldest()
	}
}

// put returns the stored value. For one that could never fit it returns nil, and evicts nothing.
func (c *cache[K, V]) put(key K, value V, size int) *V {
	e := &entry[K, V]{key: key, value: value, size: size + entryOverhead, used: c.now}
	if e.size > c.maxBytes {
		return nil
	}
	hash := c.hash(key)
	c.lru.Remove(hash)
	c.lru.Add(hash, e)
	c.bytes += e.size
	c.advance(c.now)
	return &e.value
}

// use returns the value, or nil, and renews it.
func (c *cache[K, V]) use(key K) *V {
	e, ok := c.lru.Get(c.hash(key))
	if !ok || e.key != key {
		return nil
	}
	e.used = c.now
	return &e.value
}

// peek returns the value, or nil.
func (c *cache[K, V]) peek(key K) *V {
	e, ok := c.lru.Peek(c.hash(key))
	if !ok || e.key != key {
		return nil
	}
	return &e.value
}
