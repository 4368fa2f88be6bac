package proxy

import (
	"sync"

	"github.com/valyala/fasthttp"
	"go.uber.org/zap"

	"github.com/triglot-proxy/triglot/proxy/internal/backend"
	"github.com/triglot-proxy/triglot/proxy/internal/clock"
	"github.com/triglot-proxy/triglot/proxy/internal/fault"
	"github.com/triglot-proxy/triglot/proxy/internal/history"
	"github.com/triglot-proxy/triglot/proxy/internal/meter"
	"github.com/triglot-proxy/triglot/proxy/internal/observe"
	"github.com/triglot-proxy/triglot/proxy/internal/relay"
	"github.com/triglot-proxy/triglot/proxy/internal/route"
	"github.com/triglot-proxy/triglot/proxy/internal/tracing"
)

// A request holds the parts of one request by value, so that one pool serves them all.
// It only sets them up and takes them down.
type request struct {
	server *Server
	setup  *setup // as it was when the request began
	admin  bool   // it came to the admin listener

	in          incoming
	reply       replyWriter
	client      backend.Client // who asks, as upstreams see it
	meter       meter.Meter
	link        relay.Link
	translation translation
	slot        route.Slot

	admitted bool           // it counts as open
	spans    *tracing.Spans // nil unless it is traced
	record   observe.Request
	outcome  relay.Outcome
}

var requests = sync.Pool{New: func() any { return new(request) }}

func beginRequest(l listener, ctx *fasthttp.RequestCtx) *request {
	r := requests.Get().(*request)
	r.server, r.setup, r.admin = l.server, l.server.setup.Load(), l.admin
	r.record.Start = clock.Now()

	in := &r.in
	in.readHead(ctx)
	in.body.Limits, in.body.Share.Budget = &r.setup.Limits, &r.server.budget
	r.reply.in, r.reply.draining, r.reply.streams = in, &r.server.draining, &r.server.streams
	r.client = backend.Client{
		RequestID: in.id, Traceparent: in.known.traceparent, Tracestate: in.known.tracestate,
		Headers: in.headers, Query: in.query(), Conn: in,
	}
	r.meter.Ledger, r.meter.RequestID = r.server.ledger, in.id
	r.link.Open(relay.Ends{
		Client: &r.client, Sink: &r.reply, Share: &in.body.Share, ClientBody: &in.body,
		Limits: &r.setup.Limits, Timeouts: &r.setup.Timeouts,
	}, r.record.Start)
	r.record.ID, r.record.Endpoint = in.id, in.endpoint.name
	return r
}

// owner is the caller's view of the stored responses.
func (r *request) owner() history.Owner {
	return history.Owner{State: r.server.state, Caller: &r.client.Caller}
}

// fail ends the request in f, and tells the client unless its reply has ended already.
func (r *request) fail(f *fault.Failure) {
	r.outcome.Failure = f
	r.reply.fail(f, r.outcome.Losses)
}

// end is deferred, and runs on every way out.
func (r *request) end() {
	log := r.server.observer.Log
	defer fault.Recover(func(f *fault.Failure) { log.Error("panic", zap.String("stack", f.Cause)) }) // in what follows
	defer r.release()
	if cause := recover(); cause != nil {
		log.Error("panic", zap.String("id", r.in.id), zap.Any("cause", cause), zap.Stack("stack"))
		f := fault.Bug()
		r.translation = translation{} // not fit to use or to pool
		r.outcome = relay.Outcome{Failure: f, Backend: r.outcome.Backend, Route: r.outcome.Route}
		_ = r.meter.Settle(&r.outcome) // the client is about to hear of a failure already
		r.fail(f)
	}
	if r.in.endpoint.access == keyed {
		report(r)
	}
}

func (r *request) release() {
	r.in.Unwatch()
	r.link.Close()
	r.translation.release()
	r.slot.Release()
	r.in.body.Release()
	r.reply.release()
	if r.in.Context().Err() != nil {
		r.in.http.SetConnectionClose()
	}
	if r.admitted {
		r.server.open.Add(-1)
	}
	r.server, r.setup, r.admitted, r.in = nil, nil, false, r.in.emptied()
	r.client, r.meter, r.record, r.outcome = backend.Client{}, meter.Meter{}, observe.Request{}, relay.Outcome{}
	r.spans = nil
	requests.Put(r)
}
