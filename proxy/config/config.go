// Package config turns a YAML file, TRIGLOT_* variables and flags into one
// resolved and validated Config. A Config is never changed once it is loaded,
// so a request can keep the one that it began with across a reload.
package config

import (
	"crypto/tls"
	"crypto/x509"
	"math"
	"time"
)

// Config is everything that the proxy needs to serve.
type Config struct {
	Listen      string           // host:port, or unix:PATH
	AdminListen string           // "" if health and metrics sit on Listen
	Certificate *tls.Certificate // for Listen; nil serves plain HTTP
	ClientCAs   *x509.CertPool   // if not nil, each client of Listen needs a certificate from one of them
	Store       string           // a SQLite file or a PostgreSQL URL; "" keeps state in memory
	// StorePrompts lets the store hold stored responses and cached reasoning. Otherwise they stay in memory.
	StorePrompts bool
	Strict       bool   // refuse what would be dropped
	Record       string // the folder in which each request is saved; "" saves none

	Keys []string // fixed client keys
	// KeyRequired says that a request without a valid key is refused even if
	// the store has issued none: there are fixed keys, or there is a store
	// and allow_keyless is not set.
	KeyRequired bool
	// AllowAnonymous serves requests without a valid key even after the store
	// has issued one. No file can set it: it is for the demo.
	AllowAnonymous bool

	AllowOrigins []string // lower-case scheme://host[:port], or "*"
	AllowHosts   []string // lower-case host names without a port, or "*"

	Upstreams []*Upstream // in the order written; never empty
	Models    []*Model    // the published models, in the order written
	// Passthrough takes every name where no models are published, and is nil
	// otherwise. It has no ID and one target.
	Passthrough *Model

	Limits    Limits
	Timeouts  Timeouts
	Retention Retention
	Log       Log

	names index
	files []loadedFile
}

// Limits bound what clients and upstreams can make the process hold. Sizes
// are in bytes, and every limit is positive.
type Limits struct {
	Body            int // a request, after decompression
	Depth           int // nesting of a request's JSON
	Reply           int // an upstream frame, or a whole reply
	Choices         int // calls for one request, where an upstream gives one choice a call
	OpenRequests    int // served at once
	Buffered        int // request bodies held at once
	StoredResponses int // in memory, or in the store
	ReasoningCache  int // likewise
	Recordings      int // on disk
}

// Timeouts are all positive. None of them limits a stream that keeps moving.
type Timeouts struct {
	Connect    time.Duration // to an upstream, TLS included
	Idle       time.Duration // an upstream's silence, before its headers or after
	FirstEvent time.Duration // its silence before a stream's first event, where another target could take the request
	KeepAlive  time.Duration // the longest that an open stream is silent to its client
	Hold       time.Duration // a stream's headers wait this long after the upstream's 200...
	HoldTotal  time.Duration // ...and this long in all
	Rest       time.Duration // a failing target is passed over, unless Retry-After says otherwise

	ClientHeader time.Duration // to send a request's headers
	ClientBody   time.Duration // to send its body
	ClientWrite  time.Duration // a client that has stopped reading
	ClientIdle   time.Duration // a connection between requests

	Drain time.Duration // open requests may finish after SIGTERM
}

// Retention says when old state expires. Balances never do.
type Retention struct {
	Responses time.Duration // stored responses and cached reasoning
	Usage     time.Duration // ledger rows
}

// Log says what is logged and how.
type Log struct {
	Level  string // debug, info, warn or error
	Format string // auto, text or json
}

const (
	mebibyte = 1 << 20
	day      = 24 * time.Hour

	// A store holds a team's month, where memory holds one person's day.
	storedResponsesOnDisk = min(16<<30, math.MaxInt)
	reasoningCacheOnDisk  = min(4<<30, math.MaxInt)
)

// DefaultListen is the address served unless another is set.
const DefaultListen = "127.0.0.1:8484"

func defaults() *Config {
	return &Config{
		Listen:       DefaultListen,
		StorePrompts: true,
		Limits: Limits{
			Body:            64 * mebibyte,
			Depth:           512,
			Choices:         32,
			Reply:           64 * mebibyte,
			OpenRequests:    10_000,
			Buffered:        256 * mebibyte,
			StoredResponses: 256 * mebibyte,
			ReasoningCache:  64 * mebibyte,
			Recordings:      1024 * mebibyte,
		},
		Timeouts: Timeouts{
			Connect:      10 * time.Second,
			Idle:         10 * time.Minute,
			FirstEvent:   5 * time.Minute, // a local model can take minutes to load, and to read a prompt
			KeepAlive:    15 * time.Second,
			Hold:         15 * time.Second,
			HoldTotal:    2 * time.Minute,
			Rest:         30 * time.Second,
			ClientHeader: 10 * time.Second,
			ClientBody:   2 * time.Minute,
			ClientWrite:  time.Minute,
			ClientIdle:   2 * time.Minute,
			Drain:        25 * time.Second, // Kubernetes kills at 30
		},
		Retention: Retention{Responses: 30 * day, Usage: 90 * day},
		Log:       Log{Level: "info", Format: "auto"},
	}
}
