// Package credential gets short-lived credentials from a cloud's own library or
// from a command, and keeps them fresh. Nothing is looked up until it is asked for.
package credential

import (
	"context"
	"sync"
	"time"

	"github.com/triglot-proxy/triglot/proxy/internal/fault"
)

const (
	fetchTimeout = 30 * time.Second
	// failurePause keeps a source that is down from being asked for every request.
	failurePause = 2 * time.Second
	// unknownLife is how long a credential is used that does not say when it expires.
	unknownLife = 5 * time.Minute
	renewAhead  = 5 * time.Minute
	// expiryMargin allows for the way to the upstream, and for its clock.
	expiryMargin = 30 * time.Second
	// refusalPause bounds the fetches for an upstream that refuses every credential.
	refusalPause = 10 * time.Second
)

// A Credential is a token, or an AWS access key.
type Credential struct {
	Token             string // for AWS the session token, which a long-lived key lacks
	AccessKey, Secret string
	Expires           time.Time // zero if it does not say
}

// A Source fetches a new credential. It keeps none from one call to the next.
type Source func(context.Context) (Credential, error)

// An Error says where a credential was looked for, in words that anyone may read.
type Error struct {
	Summary string
	// Detail is what the library or the command said. It can quote a secret, so it is for the operator alone.
	Detail string
}

func (e *Error) Error() string { return e.Summary }

// A Cache holds a source's credential, and renews it in the background before it
// expires. All who have to wait share one fetch. It is safe for concurrent use.
type Cache struct {
	source Source

	mu        sync.Mutex
	current   Credential
	usableTo  time.Time
	fetchAt   time.Time
	refusedAt time.Time
	err       error         // of the latest fetch
	fetching  chan struct{} // closed when the fetch in progress ends; nil if there is none
}

// NewCache returns a cache that has fetched nothing yet.
func NewCache(source Source) *Cache { return &Cache{source: source} }

// now is by the wall clock, which unlike the monotonic one runs on while a laptop sleeps.
func now() time.Time { return time.Now().Round(0) }

// Get returns a credential that is still good. It waits only if there is none.
func (c *Cache) Get(ctx context.Context) (Credential, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	at := now()
	if c.fetching == nil && !at.Before(c.fetchAt) {
		c.fetching = make(chan struct{})
		go c.fetch()
	}
	if at.Before(c.usableTo) {
		return c.current, nil
	}
	if c.fetching != nil && !c.awaitFetch(ctx) {
		return Credential{}, context.Cause(ctx)
	}
	if c.err != nil {
		return Credential{}, c.err
	}
	return c.current, nil
}

// awaitFetch lets go of the lock while it waits, and reports whether the fetch ended before ctx.
func (c *Cache) awaitFetch(ctx context.Context) bool {
	done := c.fetching
	c.mu.Unlock()
	defer c.mu.Lock()
	select {
	case <-done:
		return true
	case <-ctx.Done():
		return false
	}
}

// fetch belongs to no request, so a client that hangs up does not fail the others.
// fetch runs outside any request, so a library's panic would end the process.
func (s Source) fetch() (fresh Credential, err error) {
	defer fault.Recover(func(bug *fault.Failure) {
		err = &Error{Summary: "the library that fetches the credential failed", Detail: bug.Cause}
	})
	ctx, cancel := context.WithTimeout(context.Background(), fetchTimeout)
	defer cancel()
	return s(ctx)
}

func (c *Cache) fetch() {
	fresh, err := c.source.fetch()

	c.mu.Lock()
	defer c.mu.Unlock()
	close(c.fetching)
	at := now()
	c.fetching, c.err, c.fetchAt = nil, err, at.Add(failurePause)
	if err != nil {
		return
	}
	life := unknownLife
	if !fresh.Expires.IsZero() {
		life = max(fresh.Expires.Sub(at), failurePause) // whether it has expired is for the upstream to say
	}
	c.current = fresh
	c.fetchAt = at.Add(life - min(life/2, renewAhead))
	c.usableTo = at.Add(life - min(life/10, expiryMargin))
}

// Refused says that an upstream did not take a token. It reports whether Get may now return another.
func (c *Cache) Refused(token string) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	at := now()
	switch {
	case token != c.current.Token || c.usableTo.IsZero(): // another request has said so already
		return true
	case at.Sub(c.refusedAt) < refusalPause:
		return false
	}
	c.refusedAt, c.usableTo, c.fetchAt = at, time.Time{}, time.Time{}
	return true
}
