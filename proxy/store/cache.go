package store

import (
	"container/list"
	"hash/maphash"
	"time"
)

// entryOverhead is about what a list node and a map slot cost, so that small entries are bounded too.
const entryOverhead = 256

// A cache is an LRU list bounded in bytes and in time since last use. Every use moves an entry to
// the front, so both bounds are kept by trimming the back. The caller holds the lock.
//
// The list is indexed by a seeded hash of the key. A map of strings would read every one of them
// again each time it grew, and give the collector twice the pointers to follow.
type cache[K comparable, V any] struct {
	byUse    list.List
	byHash   map[uint64]*entry[K, V]
	seed     maphash.Seed
	removed  func(*entry[K, V]) // may be nil
	maxBytes int
	maxAge   time.Duration
	bytes    int
	now      time.Duration
}

// An entry that has left its cache is zero.
type entry[K comparable, V any] struct {
	place *list.Element
	used  time.Duration
	size  int
	hash  uint64
	key   K
	value V
}

func (e *entry[K, V]) cached() bool { return e != nil && e.place != nil }

// newCache calls removed, if it is not nil, for each entry that leaves for any reason.
func newCache[K comparable, V any](maxBytes int, maxAge time.Duration, removed func(*entry[K, V])) *cache[K, V] {
	return &cache[K, V]{
		byHash: map[uint64]*entry[K, V]{}, seed: maphash.MakeSeed(), removed: removed,
		maxBytes: maxBytes, maxAge: maxAge,
	}
}

// advance sets the clock and drops what has expired or no longer fits.
func (c *cache[K, V]) advance(now time.Duration) {
	c.now = now
	for c.byUse.Len() > 0 {
		oldest := c.byUse.Back().Value.(*entry[K, V])
		if c.bytes <= c.maxBytes && now-oldest.used < c.maxAge {
			return
		}
		c.remove(oldest)
	}
}

// fits reports whether the cache could ever hold a value of that size.
func (c *cache[K, V]) fits(size int) bool { return size+entryOverhead <= c.maxBytes }

// put returns the new entry. For a value that could never fit it returns nil, and evicts nothing.
func (c *cache[K, V]) put(key K, value V, size int) *entry[K, V] {
	if !c.fits(size) {
		return nil
	}
	hash := maphash.Comparable(c.seed, key)
	if old := c.byHash[hash]; old != nil {
		c.remove(old)
	}
	c.bytes += size + entryOverhead
	c.advance(c.now)
	e := &entry[K, V]{used: c.now, size: size + entryOverhead, hash: hash, key: key, value: value}
	c.byHash[hash], e.place = e, c.byUse.PushFront(e)
	return e
}

// find returns the key's entry, or nil.
func (c *cache[K, V]) find(key K) *entry[K, V] {
	if e := c.byHash[maphash.Comparable(c.seed, key)]; e != nil && e.key == key {
		return e
	}
	return nil
}

// use is find, and renews the entry.
func (c *cache[K, V]) use(key K) *entry[K, V] {
	e := c.find(key)
	if e != nil {
		c.renew(e)
	}
	return e
}

func (c *cache[K, V]) renew(e *entry[K, V]) {
	e.used = c.now
	c.byUse.MoveToFront(e.place)
}

func (c *cache[K, V]) remove(e *entry[K, V]) {
	c.byUse.Remove(e.place)
	delete(c.byHash, e.hash)
	c.bytes -= e.size
	if c.removed != nil {
		c.removed(e)
	}
	*e = entry[K, V]{}
}
