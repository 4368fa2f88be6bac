// Package relay tries a request's routes in turn, and carries the answer to the
// client as it arrives. It keeps a stream alive and times the upstream out. It
// knows nothing of how the client is connected: the reply goes to a Sink.
package relay

import (
	"strconv"

	"github.com/triglot-proxy/triglot/proxy/internal/backend"
	"github.com/triglot-proxy/triglot/proxy/internal/buffer"
	"github.com/triglot-proxy/triglot/proxy/internal/fault"
	"github.com/triglot-proxy/triglot/proxy/internal/header"
	"github.com/triglot-proxy/triglot/proxy/internal/route"
	"github.com/triglot-proxy/triglot/translate"
)

// A Job is a client's request, and where it may go.
type Job struct {
	Request   *translate.Request // needed until Hooks.Committed, or until Run returns
	Size      int                // of its body and its stored history
	Format    translate.Format
	Operation translate.Operation
	Plan      *route.Plan
	Target    translate.Target // the fields that are the same on every route
	Hooks     Hooks

	// Beyond is nil unless the owner has other routes to go on to. It reports whether one would take the request.
	Beyond func() bool
}

// Hooks are where a Job's owner has a say, in the order in which they are called.
type Hooks interface {
	// Admit may refuse an attempt before it is sent.
	Admit(Prepared) *fault.Failure
	// Retrying says that a failed attempt gives way to one on next, which can be the same route.
	Retrying(failed *Attempt, next *route.Route)
	// Sending says that an attempt begins.
	Sending()
	// Held gives the ids under which b stores a stream's response, before the client learns them.
	Held(b *backend.Backend, ids []string) *fault.Failure
	// Committed says that the client has part of an answer. No retry can follow, so the request can be freed.
	Committed()
}

// NoHooks admits every attempt, and does nothing else.
type NoHooks struct{}

func (NoHooks) Admit(Prepared) *fault.Failure                  { return nil }
func (NoHooks) Retrying(*Attempt, *route.Route)                {}
func (NoHooks) Sending()                                       {}
func (NoHooks) Held(*backend.Backend, []string) *fault.Failure { return nil }
func (NoHooks) Committed()                                     {}

// Prepared is an attempt that has not been sent yet.
type Prepared struct {
	Route         *route.Route
	Body          []byte // borrowed
	Passthrough   bool   // the body is the client's own
	OneChoice     bool   // each of the request's choices takes such a call
	OutputLimit   int    // as sent, or else the model's ceiling; zero if neither is known
	ContextWindow int    // zero if it is not known
}

// A LowerLimit is an output limit with which a refused attempt could be admitted. Hooks.Admit gives it as
// the refusal's Err. The attempt is then made with it, unless the limit is the client's own.
type LowerLimit int

func (l LowerLimit) Error() string { return "the output limit must be at most " + strconv.Itoa(int(l)) }

// A Sink takes the client's reply.
type Sink interface {
	// SetHead comes before the first Send, which ends what the head borrows.
	SetHead(Head)
	// Send delivers the next part of the body, and takes over m. If it cannot, it aborts the client's connection.
	Send(m *buffer.Message, last bool)
}

// A Head is what the client is told before the body.
type Head struct {
	Status      int
	ContentType string
	Length      int          // of a body that is sent in parts, if it is known; else 0
	Headers     header.Lines // from the upstream
	Losses      Losses
}

// A Buffer is a Sink for a reply that has no client.
type Buffer struct {
	Status int
	Body   []byte
	Ended  bool
}

func (b *Buffer) SetHead(h Head) { b.Status = h.Status }

func (b *Buffer) Send(m *buffer.Message, last bool) {
	b.Body, b.Ended = append(b.Body, m.Body()...), last
	m.Release()
}
