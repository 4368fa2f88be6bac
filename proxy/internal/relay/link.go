package relay

import (
	"bytes"
	"errors"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/triglot-proxy/triglot/proxy/config"
	"github.com/triglot-proxy/triglot/proxy/internal/backend"
	"github.com/triglot-proxy/triglot/proxy/internal/buffer"
	"github.com/triglot-proxy/triglot/proxy/internal/clock"
	"github.com/triglot-proxy/triglot/proxy/internal/fault"
	"github.com/triglot-proxy/triglot/proxy/internal/header"
	"github.com/triglot-proxy/triglot/proxy/internal/secret"
	"github.com/triglot-proxy/triglot/translate"
)

const maxErrorBody = 256 << 10

// Ends are what a Link joins, and the limits that it keeps to.
type Ends struct {
	Client     *backend.Client
	Sink       Sink
	Share      *buffer.Share // of the budget, for what is held of the reply
	Limits     *config.Limits
	Timeouts   *config.Timeouts
	Tap        Tap  // nil unless the request is recorded
	ClientBody Body // nil if there is no client
}

// A Body is a client's request. It is read only when an upstream fails, and is empty once it has been released.
type Body interface{ Bytes() []byte }

// A Tap sees the bytes of each call. All that it is given is borrowed.
type Tap interface {
	// Calling comes before a cloud's changes to the request, and before any credential is added.
	Calling(upstream string, r backend.Request)
	// Called gives the head of the reply, which is empty if none came, and the secrets that the call used.
	Called(response *backend.Response, secrets []string)
	// Received gives the next part of the reply's body.
	Received(data []byte)
}

// A Link joins one client's request to the upstreams, one call at a time. A Relay
// translates over it, and what needs no translation uses it directly.
type Link struct {
	Ends
	call  backend.Call
	timer timer
	kept  int // of the share, for streams

	// ClientSecrets stand in for those of a ClientBody that has been released.
	ClientSecrets []string

	start  clock.Instant
	waited time.Duration // for discovery
}

// Open readies the link for a request that arrived at start.
func (l *Link) Open(ends Ends, start clock.Instant) {
	l.Ends, l.start, l.waited = ends, start, 0
	l.timer = timer{limits: ends.Timeouts, client: ends.Client.Conn, watchAt: start.Add(watchAfter)}
}

// Close ends the call in progress, if any. The link can then be opened again.
func (l *Link) Close() {
	l.call.Reset()
	l.Ends, l.timer, l.kept, l.ClientSecrets = Ends{}, timer{}, 0, nil
}

// Send sends b a request that is not translated, and waits for the head of its reply. Pipe or Read follows.
func (l *Link) Send(b *backend.Backend, r backend.Request) *fault.Failure {
	l.call.Begin(b, l.Client)
	r.KeyHeader = b.KeyHeader
	if r.Native {
		r.Betas = l.Client.Betas()
	}
	_, failure := l.roundTrip(r)
	return failure
}

// AwaitFirstEvent gives the next call a time in which to begin its body, unless the limit is zero.
// Once that has passed the call fails, if beyond says that another route would take the request.
func (l *Link) AwaitFirstEvent(limit time.Duration, beyond func() bool) {
	l.timer.first = firstEvent{limit, clock.Now().Add(limit), fallback{job: &Job{Beyond: beyond}}}
}

// Renewed reports whether the latest call's credential was refused, and has been replaced.
func (l *Link) Renewed() bool { return l.call.Response().Renewed }

// Pipe hands the reply to the Sink as it arrives. An error's status is a failure.
func (l *Link) Pipe() *fault.Failure {
	response := l.call.Response()
	if !response.OK() {
		return l.readError(l.call.ReadError)
	}
	l.Sink.SetHead(Head{
		Status: response.Status, ContentType: response.ContentType(),
		Length: max(l.call.Length(), 0), Headers: response.Headers,
	})
	for {
		data, err := l.next()
		switch {
		case errors.Is(err, io.EOF):
			m := buffer.MessageOf(data) // before the connection, whose bytes they are, is given back
			l.call.Keep()
			l.Sink.Send(m, true)
			return nil
		case err != nil:
			return l.call.Broken("lost the reply of", err)
		case len(data) > 0:
			l.timer.first = firstEvent{}
			l.Sink.Send(buffer.MessageOf(data), false)
		}
	}
}

// A Document is a whole reply. It borrows nothing.
type Document struct {
	Status      int // zero if there was no reply
	ContentType string
	Headers     header.Lines // those that the client is to get
	Body        []byte
}

// Read returns the whole reply. One with an error's status comes together with a failure.
func (l *Link) Read() (Document, *fault.Failure) {
	response := l.call.Response()
	d := Document{response.Status, strings.Clone(response.ContentType()), slices.Clone(response.Headers), nil}
	if !response.OK() {
		failure := l.readError(func(status int, body []byte) *translate.Error {
			d.Body = bytes.Clone(body)
			return l.call.ReadError(status, body)
		})
		return d, failure
	}
	g, failure := l.readWhole(l.next())
	defer g.release()
	if failure != nil {
		return Document{}, failure
	}
	d.Body = bytes.Clone(g.body)
	l.call.Keep()
	return d, nil
}

// UpstreamID is the upstream's own id for the latest call, if it gave one. It is valid until the next call.
func (l *Link) UpstreamID() string { return l.call.Response().Headers.Last(header.UpstreamID) }

func (l *Link) roundTrip(r backend.Request) (*backend.Response, *fault.Failure) {
	l.timer.restart()
	if l.Tap != nil {
		l.Tap.Calling(l.call.Name(), r)
	}
	response, failure := l.call.RoundTrip(r, &l.timer)
	if l.Tap != nil {
		l.Tap.Called(l.call.Response(), l.call.Secrets())
	}
	l.timer.received = true
	return response, failure
}

// next returns what has arrived of the upstream's body. While it waits, the timer can send keep-alives.
func (l *Link) next() ([]byte, error) {
	data, err := l.call.Next()
	if l.Tap != nil {
		l.Tap.Received(data)
	}
	l.timer.received = true
	return data, err
}

// readError reads the body of a reply whose status is not 2xx. The status counts even if the body breaks off.
func (l *Link) readError(read func(status int, body []byte) *translate.Error) *fault.Failure {
	data, err := l.next()
	g, err := gather(data, err, l.next, maxErrorBody, l.call.Length())
	defer g.release()
	if failure := fault.Aborted(l.Client.Conn.Context()); failure != nil {
		return failure
	}
	reported := read(l.call.Response().Status, g.body)
	if err == nil {
		l.call.Keep()
	}
	return l.reported(reported)
}

// reported is the failure for an upstream's error, in which our own credentials have been blanked.
// Those of the client's body go only now, or the client could choose one that breaks ours up.
func (l *Link) reported(e *translate.Error) *fault.Failure {
	if l.ClientBody == nil {
		return l.call.Reported(e)
	}
	found := secret.LongestFirst(append(secret.InBody(buffer.View(l.ClientBody.Bytes())), l.ClientSecrets...))
	if len(found) > 0 {
		e.Message, e.Param, e.Verbatim = secret.Blank(e.Message, found), secret.Blank(e.Param, found), nil
	}
	return l.call.Reported(e)
}

// readWhole reads on from a first result of next, to the body's end.
func (l *Link) readWhole(data []byte, err error) (gathering, *fault.Failure) {
	limit, length, next := l.Limits.Reply, l.call.Length(), l.next
	if length < 0 {
		next = l.nextReserved
	}
	if err == nil && !l.reserve(min(len(data)+max(length, 0), limit)) {
		err = errNoRoom
	}
	g, err := gather(data, err, next, limit, length)
	switch {
	case err == nil:
		return g, nil
	case errors.Is(err, errNoRoom):
		l.Share.Release() // at once, or replies that grow side by side could all be shed
		return g, fault.NoRoom()
	case errors.Is(err, errTooLarge):
		return g, l.call.BadReply("the reply of upstream %s is larger than the limit of %d bytes", l.call.Name(), limit)
	}
	return g, l.call.Broken("lost the reply of", err)
}

// nextReserved is next for a body that is kept, and whose length is not known.
func (l *Link) nextReserved() ([]byte, error) {
	data, err := l.next()
	if !l.reserve(len(data)) {
		return nil, errNoRoom
	}
	return data, err
}

// reserve charges the budget for a reply and its translation. The upstream has
// been paid for it, so it has room beyond the limit at which requests are shed.
func (l *Link) reserve(size int) bool { return l.Share.Take(2*size, l.replyLimit()) }

func (l *Link) replyLimit() int { return l.Limits.Buffered + l.Limits.Buffered/2 }

// keep charges the budget for the most that has been held of a stream at once. It does so in
// steps, so that a delta seldom touches the budget, and a short stream never does.
func (l *Link) keep(size int) bool {
	const step = 16 << 10
	if size < l.kept+step {
		return true
	}
	if !l.Share.Take(size-l.kept, l.replyLimit()) {
		return false
	}
	l.kept = size
	return true
}
