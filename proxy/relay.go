package proxy

import (
	"cmp"
	"errors"
	"io"
	"net/http"
	"strings"

	"github.com/triglot-proxy/triglot/proxy/internal/buffer"
	"github.com/triglot-proxy/triglot/translate"
)

// relay sends the translated request and answers the client from the reply.
func (c *call) relay(body *buffer.Message) *translate.Error {
	x := c.exchange
	head, e := c.roundTrip(&outbound{
		method: http.MethodPost, path: x.UpstreamPath(), contentType: typeJSON,
		keyHeader: c.target.Profile.KeyHeader, native: c.client == c.backend.Format, verbatim: x.Passthrough(),
	}, body)
	if e != nil {
		return e
	}
	status, labelled := head.StatusCode(), hasMediaType(head.ContentType(), typeStream)
	head.Release()
	if status/100 != 2 {
		return c.readError(status)
	}
	c.timing.accepted = true
	data, err := c.next()
	if isEventStream(data, labelled) {
		return c.relayStream(data, err)
	}
	return c.readWhole(data, err, c.relayWhole)
}

// streamStarts are what the first line of an event stream can begin with.
var streamStarts = []string{"data:", "event:", "id:", "retry:", ":"}

// isEventStream goes by a body's first bytes where they tell, since servers mislabel both kinds.
func isEventStream(start []byte, labelled bool) bool {
	text := strings.TrimLeft(strings.TrimPrefix(borrow(start), "\uFEFF"), "\r\n ")
	return !strings.HasPrefix(text, "{") && !strings.HasPrefix(text, "[") && (labelled || hasAnyPrefix(text, streamStarts))
}

// relayStream translates each batch of bytes as it arrives. It reads again only
// after the client has taken the last, so a slow client slows the upstream.
func (c *call) relayStream(data []byte, err error) *translate.Error {
	for x, claimed := c.exchange, false; ; data, err = c.next() {
		m := buffer.NewMessage(2 * len(data))
		m.B = x.Feed(m.B, data)
		if errors.Is(err, io.EOF) && !x.Done() {
			m.B = x.End(m.B)
		}
		if x.Done() || x.Err() != nil {
			return c.sendLast(m)
		}
		if !claimed {
			var e *translate.Error
			if claimed, e = c.claimEarly(); e != nil {
				m.Release()
				return e
			}
		}
		c.sendPart(m)
		if err != nil {
			return c.broken("lost the stream of", err)
		}
	}
}

func (c *call) relayWhole(body []byte) *translate.Error {
	m := buffer.NewMessage(len(body) + len(body)/8)
	m.B = c.exchange.FeedWhole(m.B, body)
	return c.sendLast(m)
}

// sendEstimate answers a count of tokens that the upstream cannot give.
func (c *call) sendEstimate() *translate.Error {
	c.fault, c.cause = "", ""
	return c.respond(http.StatusOK, typeJSON, translate.AppendTokenCount(nil, c.client, c.request.EstimateTokens()))
}

// sendPart sends frames of a stream, if there are any, and takes over m.
func (c *call) sendPart(m *buffer.Message) {
	if len(m.Body()) == 0 {
		m.Release()
		return
	}
	c.send(m, false)
	if c.request != nil { // the status has gone, and with it any chance of a retry
		c.dropRequest()
	}
}

// sendLast ends the reply and takes over m. If the exchange failed before it had
// anything for the client, the failure is returned instead.
func (c *call) sendLast(m *buffer.Message) *translate.Error {
	x := c.exchange
	failure := x.Err()
	if failure != nil || x.Cut() {
		c.dropUpstream()
	} else {
		c.keepUpstream()
	}
	if failure != nil {
		if e := c.reported(failure); !x.Opened() {
			m.Release()
			return e
		}
	}
	if e := c.finish(); e != nil {
		m.Release()
		return e
	}
	c.send(m, true)
	return nil
}

// finish records the outcome of the last attempt. It runs once, on every way
// out, before the client's last bytes: a client that has seen a reply end can
// rely on what was recorded.
func (c *call) finish() *translate.Error {
	if c.finished {
		return nil
	}
	c.finished = true
	return cmp.Or(c.remember(), c.settle())
}
