package proxy

import (
	"cmp"
	"context"
	"time"

	"go.uber.org/zap"

	"github.com/triglot-proxy/triglot/proxy/config"
	"github.com/triglot-proxy/triglot/proxy/internal/fault"
	"github.com/triglot-proxy/triglot/proxy/internal/header"
	"github.com/triglot-proxy/triglot/proxy/internal/recent"
	"github.com/triglot-proxy/triglot/proxy/internal/recorder"
)

// watch starts a request's trace and its recording, where those are on. A request
// that was not let in is not recorded, so that a stranger cannot push the others out.
func watch(r *request) {
	in := &r.in
	if !in.endpoint.isTraffic() {
		return
	}
	if tracer := r.server.tracer; tracer != nil {
		route := ""
		if in.endpoint != unknownEndpoint && in.resource == "" {
			route = "/v1" + in.path
		}
		r.spans = tracer.Begin(&r.client, in.method(), route, r.record.Start)
	}
	if r.setup.recorder != nil && r.admitted {
		in.capture = r.setup.recorder.Begin(r.setup.Config, in.method(), in.path, in.headers)
	}
	if in.capture != nil {
		r.link.Tap = in.capture
	}
}

// report tells every observer what came of a request.
func report(r *request) {
	if r.outcome.Failure == nil && r.reply.undelivered {
		r.outcome.Failure = fault.Aborted(r.in.Context())
	}
	if r.in.endpoint.polled && r.outcome.Failure == nil {
		return
	}
	for _, member := range r.outcome.Outdone() {
		member.GiveUp(r.client.Caller.Scope, r.setup.Timeouts.Rest)
	}
	completeRecord(r)
	r.server.observer.Ended(&r.record, &r.outcome)
	if !r.in.endpoint.isTraffic() {
		return
	}
	r.spans.End(&r.record, &r.outcome)
	caller, recording := &r.client.Caller, ""
	if capture := r.in.capture; capture != nil {
		rules := recorder.Rules{Strict: r.setup.Strict, RequireLimit: caller.Capped()}
		recording = capture.End(&r.record, &r.outcome, rules)
	}
	r.server.recent.Add(&r.record, &r.outcome, recent.OwnerOf(caller, r.setup.Config), recording)
}

// openRecorder returns cfg's recorder, which may be the old setup's, or nil if cfg records nothing.
func openRecorder(cfg *config.Config, old *setup, log *zap.Logger) (*recorder.Recorder, error) {
	switch {
	case cfg.Record == "":
		return nil, nil
	case old != nil && old.Record == cfg.Record && old.Limits.Recordings == cfg.Limits.Recordings:
		return old.recorder, nil
	}
	return recorder.Open(cfg.Record, cfg.Limits.Recordings, log)
}

// flushReports gives the disk and the trace collector a last, short chance.
func flushReports(s *Server) {
	ctx, cancel := context.WithTimeout(context.Background(), 2*time.Second)
	defer cancel()
	if recording := s.setup.Load().recorder; recording != nil {
		recording.Flush(ctx)
	}
	if s.tracer != nil {
		s.tracer.Close(ctx)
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
	if f := r.outcome.Failure; f != nil {
		record.UpstreamID = cmp.Or(f.Headers.Last(header.UpstreamID), record.UpstreamID)
	}
	if e == unknownEndpoint {
		record.UnknownPath = in.path
	}
	if key := r.client.Caller.Issued; key != nil {
		record.KeyName = key.Name
	}
	record.Conclude(&r.outcome)
}
