// Package fault describes how a request or an attempt went wrong. A Failure is
// returned, and holds all that the client, the retry rules, the ledger and the
// log need to know of it.
package fault

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"runtime/debug"
	"strings"
	"time"

	"github.com/triglot-proxy/triglot/proxy/internal/header"
	"github.com/triglot-proxy/triglot/translate"
)

// A Kind says whose failure it is. It is a log field and a metric label.
type Kind string

const (
	Request    Kind = "request"    // we refused it
	Upstream   Kind = "upstream"   // it answered with an error, or with nonsense
	Connection Kind = "connection" // it could not be reached, or the connection broke
	Timeout    Kind = "timeout"    // it went silent
	Client     Kind = "client"     // hung up, or stopped reading
	Overload   Kind = "overload"
	Shutdown   Kind = "shutdown"
	Store      Kind = "store"
	Internal   Kind = "internal"
)

// StatusClientGone is nginx's status for a request whose client left. It is only ever logged.
const StatusClientGone = 499

// RetryAdvice ends the message of a failure that may pass. Inside a Messages
// stream, OpenCode retries only on words such as these.
const RetryAdvice = "; try again later"

// The causes of an abort that come from the client.
var (
	ErrClientGone    = errors.New("the client hung up")
	ErrClientStalled = errors.New("the client stopped reading")
)

// A Failure borrows nothing, so it can outlive the attempt that it ended.
type Failure struct {
	*translate.Error // what the client is told

	Fault          Kind
	Cause          string        // in words that are safe to log; "" for a refusal of ours
	Err            error         // what the network or the store returned, if anything
	RetryAfter     time.Duration // how long to stay away, by a header or else the body; zero if nobody said
	UpstreamStatus int           // as it was sent, which Status may correct; zero if there was no reply
	Headers        header.Lines  // for the client, unless its reply's head has gone
	ProxyKey       bool          // the upstream refused the proxy's credential, which the client can do nothing about
}

// Is reports whether f is of the given kind. A nil f is of none.
func (f *Failure) Is(kind Kind) bool { return f != nil && f.Fault == kind }

// Told is the error as the client gets it. In the upstream's words alone, a
// refusal of the proxy's key would send people to check their own.
func (f *Failure) Told() *translate.Error {
	if !f.ProxyKey {
		return f.Error
	}
	return &translate.Error{
		Status: f.Status, Code: "upstream_key_refused",
		Message: "The upstream refused the proxy's own key. Your key is not at fault: tell whoever runs the proxy. " +
			"The upstream said: " + f.Message,
	}
}

// Refuse blames the request. The message is not logged, so it may quote the client.
func Refuse(status int, format string, args ...any) *Failure {
	return &Failure{Error: &translate.Error{Status: status, Message: fmt.Sprintf(format, args...)}, Fault: Request}
}

// Refusal blames the request for a *translate.Error. It returns nil for nil.
func Refusal(err error) *Failure {
	if err == nil {
		return nil
	}
	e, ok := errors.AsType[*translate.Error](err)
	if !ok {
		return New(Internal, http.StatusInternalServerError, "%v", err)
	}
	if e.Code == translate.NoRoomCode {
		return NoRoom()
	}
	return &Failure{Error: e, Fault: Request}
}

// New returns a failure whose message is logged too, so it must quote neither
// the client nor the upstream.
func New(kind Kind, status int, format string, args ...any) *Failure {
	f := Refuse(status, format, args...)
	f.Fault, f.Cause = kind, f.Message
	return f
}

// Forbidden refuses what the caller's key may not do.
func Forbidden(format string, args ...any) *Failure {
	f := Refuse(http.StatusForbidden, format, args...)
	f.Type = "permission_error"
	return f
}

// UnknownModel refuses a name that leads nowhere.
func UnknownModel(status int, name string) *Failure {
	f := Refuse(status, "unknown model: %s", cmp.Or(Clip(name), "(none given)"))
	f.Code, f.Param = "model_not_found", "model"
	return f
}

// Unavailable is a 503 for a condition of the proxy's own that should soon pass.
func Unavailable(kind Kind, why string) *Failure {
	f := New(kind, http.StatusServiceUnavailable, "%s"+RetryAdvice, why)
	f.RetryAfter = time.Second
	f.Headers = f.Headers.AddInt("Retry-After", header.Seconds(f.RetryAfter))
	return f
}

// Bug is the failure of a request on which the proxy panicked.
func Bug() *Failure {
	f := Refuse(http.StatusInternalServerError, "the proxy failed on this request; its log has the cause")
	f.Fault = Internal
	return f
}

// Recover is deferred. It stops a panic, and hands it over as a failure whose Cause has the stack.
func Recover(handle func(*Failure)) {
	if cause := recover(); cause != nil {
		f := Bug()
		f.Cause = fmt.Sprintf("panic: %v\n%s", cause, debug.Stack())
		handle(f)
	}
}

// NoRoom sheds a request that does not fit limits.buffered.
func NoRoom() *Failure { return Unavailable(Overload, "the proxy is at its limit of buffered bytes") }

// StoreDown is the failure for a store that cannot be used. Err, if not nil, is what gets logged.
func StoreDown(err error) *Failure {
	f := Unavailable(Store, "the proxy's store is unavailable")
	if err != nil {
		f.Cause, f.Err = err.Error(), err
	}
	return f
}

// Aborted returns why a request's context has ended, or nil if it has not.
func Aborted(ctx context.Context) *Failure {
	if ctx.Err() == nil {
		return nil
	}
	cause := context.Cause(ctx)
	f := Unavailable(Shutdown, cause.Error())
	if errors.Is(cause, ErrClientGone) || errors.Is(cause, ErrClientStalled) {
		f = New(Client, StatusClientGone, "%v", cause)
	}
	f.Err = cause
	return f
}

// Clip returns a copy of a client's text that is short enough to quote.
func Clip(text string) string {
	const most = 256
	if len(text) > most {
		return strings.ToValidUTF8(text[:most], "") + "..."
	}
	return strings.Clone(strings.ToValidUTF8(text, "?"))
}
