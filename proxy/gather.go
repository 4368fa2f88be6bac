package proxy

import (
	"errors"
	"io"
	"net/http"

	"github.com/triglot-proxy/triglot/proxy/internal/buffer"
	"github.com/triglot-proxy/triglot/translate"
)

const maxErrorBody = 256 << 10

var (
	errTooLarge = errors.New("the reply is larger than the limit")
	errNoRoom   = errors.New("the proxy is at its limit of buffered bytes")
)

// A gathering is a body put together from the pieces in which it arrives.
type gathering struct {
	body   []byte
	pooled *buffer.Buffer // nil if the body came in one piece and is still the connection's
}

// gather reads on from a first result of next. On an error the body is what there was.
func gather(data []byte, err error, next func() ([]byte, error), limit, length int) (gathering, error) {
	g := gathering{body: data}
	if err == nil {
		b := buffer.Get(min(len(data)+max(length, 0), limit))
		for b.B = append(b.B, data...); err == nil && len(b.B) <= limit; b.B = append(b.B, data...) {
			data, err = next()
		}
		g = gathering{b.B, b}
	}
	switch {
	case len(g.body) > limit:
		return g, errTooLarge
	case errors.Is(err, io.EOF):
		return g, nil
	}
	return g, err
}

// readWhole reads the rest of the upstream's body and hands it to use, which must not keep it.
func (c *call) readWhole(data []byte, err error, use func(body []byte) *translate.Error) *translate.Error {
	limit, length, next := c.setup.Limits.Reply, c.upstream.Length(), c.next
	if length < 0 {
		next = c.nextReserved
	}
	if err == nil && !c.reserveReply(min(len(data)+max(length, 0), limit)) {
		err = errNoRoom
	}
	g, err := gather(data, err, next, limit, length)
	defer g.pooled.Release()
	switch {
	case err == nil:
		return use(g.body)
	case errors.Is(err, errNoRoom):
		return c.shed()
	case errors.Is(err, errTooLarge):
		return c.blame(faultUpstream, http.StatusBadGateway, "the reply of upstream %s is larger than the limit of %d bytes", c.backend.Name, limit)
	}
	return c.broken("lost the reply of", err)
}

// nextReserved is next for a body that is kept, and whose length is not known.
func (c *call) nextReserved() ([]byte, error) {
	data, err := c.next()
	if !c.reserveReply(len(data)) {
		return nil, errNoRoom
	}
	return data, err
}

// reserveReply charges the budget for a reply and its translation. The upstream
// has been paid for it, so it has room beyond the limit at which requests are shed.
func (c *call) reserveReply(size int) bool {
	limit := c.setup.Limits.Buffered
	return c.share.Take(2*size, limit+limit/2)
}

// readError reads the body of a reply whose status is not 2xx.
func (c *call) readError(status int) *translate.Error {
	data, err := c.next()
	g, err := gather(data, err, c.next, maxErrorBody, c.upstream.Length())
	defer g.pooled.Release()
	if e := c.aborted(); e != nil {
		return e
	}
	var e *translate.Error // the status counts even if the body broke off
	if c.exchange != nil {
		e = c.exchange.ReadError(status, g.body)
	} else {
		e = translate.ReadError(status, g.body, c.secrets...)
	}
	if err == nil {
		c.keepUpstream()
	}
	return c.reported(e)
}
