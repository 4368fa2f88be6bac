package proxy

import (
	"github.com/triglot-proxy/triglot/proxy/internal/fault"
	"github.com/triglot-proxy/triglot/proxy/internal/header"
	"github.com/triglot-proxy/triglot/proxy/internal/recent"
)

// report tells every observer what came of a request.
func report(r *request) {
	if r.outcome.Failure == nil && r.reply.undelivered {
		r.outcome.Failure = fault.Aborted(r.in.Context())
	}
	if r.in.endpoint.polled && r.outcome.Failure == nil {
		return
	}
	completeRecord(r)
	r.server.observer.Ended(&r.record, &r.outcome)
	if r.in.endpoint.isTraffic() {
		r.server.recent.Add(&r.record, &r.outcome, recent.OwnerOf(&r.client.Caller, r.setup.Config), "")
	}
}

func completeRecord(r *request) {
	record, in, e := &r.record, &r.in, r.in.endpoint
	record.Endpoint, record.Traceparent = e.name, r.client.Traceparent
	record.Address, record.ForwardedFor = in.Address(), in.known.forwardedFor
	record.Translated, record.Format, record.Operation = e.translated, e.format, e.operation
	record.Status, record.FirstByte = r.reply.head.Status, r.reply.firstByte
	record.Stream = r.reply.head.ContentType == header.Stream
	record.UpstreamID = r.link.UpstreamID()
	if f := r.outcome.Failure; f != nil && record.UpstreamID == "" {
		record.UpstreamID = f.Headers.Last(header.UpstreamID)
	}
	if e == unknownEndpoint {
		record.UnknownPath = in.path
	}
	if key := r.client.Caller.Issued; key != nil {
		record.KeyName = key.Name
	}
	record.Conclude(&r.outcome)
}
