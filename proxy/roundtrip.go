package proxy

import (
	"net/http"

	"github.com/triglot-proxy/triglot/proxy/internal/buffer"
	"github.com/triglot-proxy/triglot/proxy/internal/upstream"
	"github.com/triglot-proxy/triglot/translate"
)

// roundTrip sends a request to c.backend, taking over body, and returns the head
// of the reply, which the caller releases. A redirect is an error.
func (c *call) roundTrip(o *outbound, body *buffer.Message) (*upstream.Head, *translate.Error) {
	idle := c.backend.pool.Idle()
	head, e := c.roundTripOn(idle, o, body)
	// A server can close an idle connection just as it is reused. That looks the same as
	// one that acted on the request and then died, so only a GET is safe to send again.
	if c.fault == faultConnection && idle != nil && o.method == http.MethodGet {
		return c.roundTripOn(nil, o, buffer.NewMessage(0))
	}
	return head, e
}

// roundTripOn uses conn, or a new connection if it is nil.
func (c *call) roundTripOn(conn *upstream.Conn, o *outbound, body *buffer.Message) (*upstream.Head, *translate.Error) {
	c.dropUpstream()
	c.reply.forgetPassed()
	c.fault, c.cause = "", ""
	if conn == nil {
		c.watch()
		var err error
		if conn, err = c.backend.pool.Dial(c.conn.Context()); err != nil {
			body.Release()
			return nil, c.broken("cannot connect to", err)
		}
	}
	c.upstream = conn
	c.conn.Guard(conn)

	if o.verbatim {
		o.query = c.clientQuery()
	}
	request := buffer.Get(0)
	request.B = c.appendUpstreamHead(request.B, o, len(body.Body()))
	conn.Send(request.B, body)
	request.Release()

	c.timing = timing{heard: true, holdUntil: c.timing.holdUntil, keepAliveAt: c.timing.holdUntil}
	head, err := conn.ReadHead(c)
	if err != nil {
		return nil, c.broken("no reply from", err)
	}
	c.timing.heard = true
	if status := head.StatusCode(); status/100 == 3 {
		head.Release()
		return nil, c.blame(faultUpstream, http.StatusBadGateway, "upstream %s answered %d, and redirects are not followed; check its URL", c.backend.Name, status)
	}
	c.passHeaders(head, o.native)
	return head, nil
}

// next returns what has arrived of the upstream's body, like upstream.Conn.Next.
func (c *call) next() ([]byte, error) {
	data, err := c.upstream.Next()
	c.timing.heard = true
	return data, err
}

// keepUpstream pools the connection, whose reply has ended or is about to.
func (c *call) keepUpstream() {
	if c.upstream != nil {
		c.conn.Guard(nil)
		c.backend.pool.Put(c.upstream)
		c.upstream = nil
	}
}

// dropUpstream closes the connection, which tells the upstream to stop generating.
func (c *call) dropUpstream() {
	if c.upstream != nil {
		c.conn.Guard(nil)
		c.upstream.Discard()
		c.upstream = nil
	}
}
