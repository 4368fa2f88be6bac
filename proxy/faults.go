package proxy

import (
	"context"
	"errors"
	"fmt"
	"net/http"

	"github.com/triglot-proxy/triglot/proxy/internal/downstream"
	"github.com/triglot-proxy/triglot/translate"
)

// A fault says whose failure a request ended in. It is a log field and a metric label.
type fault string

const (
	faultRequest    fault = "request"    // we refused it
	faultUpstream   fault = "upstream"   // it answered with an error, or with nonsense
	faultConnection fault = "connection" // it could not be reached, or the connection broke
	faultTimeout    fault = "timeout"    // it went silent
	faultClient     fault = "client"     // hung up, or stopped reading
	faultOverload   fault = "overload"
	faultShutdown   fault = "shutdown"
	faultStore      fault = "store"
	faultInternal   fault = "internal"
)

// statusClientGone is nginx's status for a request whose client left. It is only ever logged.
const statusClientGone = 499

const storeUnavailable = "the proxy's store is unavailable"

// retryAdvice ends the message of a passing fault. Inside a Messages stream,
// OpenCode retries only on words such as these.
const retryAdvice = "; try again later"

var errSilent = errors.New("silent")

func refusal(status int, format string, args ...any) *translate.Error {
	return &translate.Error{Status: status, Message: fmt.Sprintf(format, args...)}
}

// blame returns an error whose message is logged too, so it must quote neither
// the client nor the upstream.
func (c *call) blame(f fault, status int, format string, args ...any) *translate.Error {
	e := refusal(status, format, args...)
	c.fault, c.cause = f, e.Message
	return e
}

func (c *call) unavailable(f fault, why string) *translate.Error {
	c.reply.forgetPassed()
	c.retryAfter(1)
	return c.blame(f, http.StatusServiceUnavailable, "%s"+retryAdvice, why)
}

func (c *call) storeDown(err error) *translate.Error {
	e := c.unavailable(faultStore, storeUnavailable)
	c.cause = err.Error()
	return e
}

// aborted returns why the call must stop, or nil if it may go on.
func (c *call) aborted() *translate.Error {
	ctx := c.conn.Context()
	if ctx.Err() == nil {
		return nil
	}
	cause := context.Cause(ctx)
	if errors.Is(cause, downstream.ErrGone) || errors.Is(cause, downstream.ErrStalled) {
		return c.blame(faultClient, statusClientGone, "%v", cause)
	}
	return c.unavailable(faultShutdown, cause.Error())
}

// broken explains a failed read from the upstream, or a failed dial.
func (c *call) broken(doing string, err error) *translate.Error {
	if e := c.aborted(); e != nil {
		return e
	}
	if errors.Is(err, errSilent) {
		return c.blame(faultTimeout, http.StatusGatewayTimeout, "upstream %s sent nothing for %v"+retryAdvice, c.backend.Name, c.setup.Timeouts.Idle)
	}
	return c.blame(faultConnection, http.StatusBadGateway, "%s upstream %s: %v"+retryAdvice, doing, c.backend.Name, err)
}

// reported notes that e is the upstream's own failure. Its message can quote
// the prompt, so only the status and the code are logged.
func (c *call) reported(e *translate.Error) *translate.Error {
	c.fault, c.cause = faultUpstream, fmt.Sprintf("upstream %s failed with %d", c.backend.Name, e.Status)
	if e.Code != "" {
		c.cause += " " + clip(e.Code)
	}
	return e
}
