package proxy

import (
	"encoding/binary"
	"encoding/hex"
	"math/rand/v2"
	"net/http"
	"strings"
	"sync"
	"unsafe"

	"github.com/valyala/fasthttp"
	"go.uber.org/zap"

	"github.com/triglot-proxy/triglot/proxy/config"
	"github.com/triglot-proxy/triglot/proxy/internal/buffer"
	"github.com/triglot-proxy/triglot/proxy/internal/clock"
	"github.com/triglot-proxy/triglot/proxy/internal/downstream"
	"github.com/triglot-proxy/triglot/proxy/internal/upstream"
	"github.com/triglot-proxy/triglot/proxy/store"
	"github.com/triglot-proxy/triglot/translate"
)

const maxRequestID = 512

// A call is everything about one request. It is pooled, and zeroed in between.
type call struct {
	door  door
	setup *setup
	http  *fasthttp.RequestCtx
	conn  *downstream.Conn

	// What was asked. The strings but id, and sent, borrow from http.
	id       string
	path     string // below /v1
	resource string // the id in the path
	endpoint *endpoint
	client   translate.Format
	sent     sentHeaders
	caller   caller
	admitted bool

	reservation store.Reservation // for an issued key; it spans all attempts

	// Held until no retry can need them.
	share    buffer.Share
	body     *buffer.Buffer
	bodyRead bool
	request  *translate.Request
	history  history

	// The current attempt.
	model     *config.Model
	backend   *backend
	route     *route
	target    translate.Target
	reasoning store.Reasoning
	secrets   []string
	exchange  *translate.Exchange
	upstream  *upstream.Conn
	timing    timing
	retries   int
	finished  bool

	reply reply

	start, firstByte clock.Instant
	fault            fault
	cause            string // of the fault, in words that are safe to log
}

var calls = sync.Pool{New: func() any { return new(call) }}

func (d door) begin(ctx *fasthttp.RequestCtx) *call {
	c := calls.Get().(*call)
	c.door, c.setup, c.http, c.conn = d, d.setup.Load(), ctx, ctx.Conn().(*downstream.Conn)
	c.start = clock.Now()
	c.share.Budget = &d.budget
	c.sent.read(c.headers())
	c.id = requestID(c.sent.requestID)
	c.path = belowVersion(borrow(ctx.Path()))
	c.endpoint, c.resource = findEndpoint(c.path)
	switch {
	case c.endpoint.formatted:
		c.client = c.endpoint.format
	case c.sent.anthropicVersion != nil || strings.HasPrefix(c.path, translate.Messages.Path(translate.Generate)):
		c.client = translate.Messages
	default:
		c.client = translate.Chat
	}
	return c
}

// end is deferred, and runs on every way out.
func (c *call) end() {
	defer c.release()
	if cause := recover(); cause != nil {
		c.door.log.Error("panic", zap.String("id", c.id), zap.Any("cause", cause), zap.Stack("stack"))
		c.exchange, c.request = nil, nil // not fit to use or to pool
		c.finished = false               // it may have been cut short, with the reservation still open
		c.fault = faultInternal
		c.fail(refusal(http.StatusInternalServerError, "the proxy failed on this request; its log has the cause"))
	}
	if c.endpoint.access == keyed {
		c.record()
	}
}

func (c *call) release() {
	c.conn.Unwatch()
	c.dropUpstream()
	c.dropRequest()
	c.dropExchange()
	if c.conn.Context().Err() != nil {
		c.http.SetConnectionClose()
	}
	if c.reply.streaming {
		c.door.streams.Add(-1)
	}
	if c.admitted {
		c.door.open.Add(-1)
	}
	clear(c.secrets)
	*c = call{secrets: c.secrets[:0], reply: reply{own: c.reply.own[:0], passed: c.reply.passed[:0]}}
	calls.Put(c)
}

// dropRequest frees the body and all that points into it.
func (c *call) dropRequest() {
	if c.request != nil {
		c.request.Release()
	}
	c.body.Release()
	c.share.Release()
	c.request, c.body, c.history = nil, nil, history{}
}

func (c *call) dropExchange() {
	if c.exchange != nil {
		c.exchange.Release()
		c.exchange = nil
	}
}

func (c *call) headers() *fasthttp.RequestHeader { return &c.http.Request.Header }

func requestID(sent []byte) string {
	if 0 < len(sent) && len(sent) <= maxRequestID {
		return string(sent)
	}
	var random [8]byte
	var id [12]byte
	binary.LittleEndian.PutUint64(random[:], rand.Uint64())
	hex.Encode(id[:], random[:6])
	return string(id[:])
}

// borrow returns a string that is valid only while b is unchanged.
func borrow(b []byte) string { return unsafe.String(unsafe.SliceData(b), len(b)) }

// clip returns a copy of a client's text that is short enough to quote.
func clip(text string) string {
	const most = 256
	if len(text) > most {
		return strings.ToValidUTF8(text[:most], "") + "..."
	}
	return strings.Clone(strings.ToValidUTF8(text, "?"))
}
