package route

import (
	"time"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/triglot-proxy/triglot/proxy/internal/clock"
)

// A Finding is something that a route has shown by how it answered.
type Finding uint8

const (
	LacksCompletions Finding = iota // it has said that it has no legacy endpoint, and answered the translation
	LacksChoices                    // it gives one choice a call
)

const (
	maxFindings  = 4096
	findingsLast = 10 * time.Minute
)

// Findings are kept apart for each caller, so that one's requests cannot change another's.
// They are safe for concurrent use.
type Findings struct {
	expiries *lru.Cache[findingKey, clock.Instant]
}

type findingKey struct {
	route   *Route
	caller  Caller
	finding Finding
}

// NewFindings returns none.
func NewFindings() Findings {
	expiries, _ := lru.New[findingKey, clock.Instant](maxFindings) // fails only for a size below 1
	return Findings{expiries}
}

// Note keeps a finding for a while.
func (f Findings) Note(r *Route, caller Caller, finding Finding) {
	f.expiries.Add(findingKey{r, caller, finding}, clock.Now().Add(findingsLast))
}

// Has reports whether a finding has been noted lately.
func (f Findings) Has(r *Route, caller Caller, finding Finding) bool {
	expiry, noted := f.expiries.Get(findingKey{r, caller, finding})
	return noted && clock.Now() < expiry
}
