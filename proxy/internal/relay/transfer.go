package relay

import (
	"errors"
	"io"
	"net/http"

	"github.com/triglot-proxy/triglot/proxy/internal/backend"
	"github.com/triglot-proxy/triglot/proxy/internal/buffer"
	"github.com/triglot-proxy/triglot/proxy/internal/clock"
	"github.com/triglot-proxy/triglot/proxy/internal/discover"
	"github.com/triglot-proxy/triglot/proxy/internal/fault"
	"github.com/triglot-proxy/triglot/proxy/internal/header"
	"github.com/triglot-proxy/triglot/proxy/internal/protocol"
	"github.com/triglot-proxy/triglot/translate"
)

// maxSpareRoom is more than the tools of any agent. A reply that repeats more has its buffer grown.
const maxSpareRoom = 1 << 20

// A transfer is one attempt while it runs: it sends a candidate, and feeds the upstream's answer to the client.
type transfer struct {
	candidate
	later fallback
	link  *Link
	job   *Job
	out   *output

	claimed, committed bool // Hooks.Held and Hooks.Committed have been called

	unheard bool // the route has yet to show that it is alive, and there are others to fail over to
	began   clock.Instant

	abandoned bool // the call was closed while the upstream was still answering
}

// run leaves the call closed, or its connection pooled.
func (t *transfer) run() *fault.Failure {
	t.began = clock.Now()
	t.job.Hooks.Sending()
	t.awaitAnswer()
	failure := t.call()
	t.link.timer.first = firstEvent{}
	if t.unheard && failure.Is(fault.Client) {
		t.job.Plan.GaveUp(t.route, clock.Now().Sub(t.began), t.out.stream)
	}
	t.abandoned = t.link.call.Open()
	t.link.call.Close()
	return failure
}

// appendAttempt appends the record of a transfer that has run.
func (t *transfer) appendAttempt(attempts []Attempt, failure *fault.Failure) []Attempt {
	a := Attempt{
		Route: t.route, Failure: failure,
		Usage: t.exchange.Usage(), Generated: t.exchange.Generated(), Abandoned: t.abandoned,
		Start: t.began, End: clock.Now(), Format: t.job.Target.Format, Profile: t.job.Target.Profile,
		Status: t.link.call.Response().Status,
	}
	if failure != nil {
		a.Losses = lossesOf(t.out.reply)
	}
	return append(attempts, a)
}

// awaitAnswer starts to time the route's silence. A count of tokens is quick even where the model is stuck.
func (t *transfer) awaitAnswer() {
	if !t.job.Plan.FailsOver() || t.job.Operation == translate.CountTokens {
		return
	}
	t.unheard = true
	if t.out.stream {
		limit := t.route.Backend.FirstEvent
		t.link.timer.first = firstEvent{limit, t.began.Add(limit), t.later}
	}
}

// heard ends what awaitAnswer began.
func (t *transfer) heard() {
	if t.unheard {
		t.unheard, t.link.timer.first = false, firstEvent{}
		t.job.Plan.Heard(t.route, clock.Now().Sub(t.began), t.out.stream)
	}
}

func (t *transfer) send() (*backend.Response, *fault.Failure) {
	x, format := t.exchange, t.job.Target.Format
	return t.link.roundTrip(backend.Request{
		Method: http.MethodPost, Path: x.UpstreamPath(), ContentType: header.JSON, Body: t.body,
		KeyHeader: t.job.Target.Profile.KeyHeader, FromRoot: protocol.Upstream(format).FromRoot,
		Native: t.job.Format == format, Verbatim: x.Passthrough(), Betas: x.Betas(),
	})
}

func (t *transfer) call() *fault.Failure {
	x := t.exchange
	response, failure := t.send()
	if failure != nil {
		return failure
	}
	if !response.OK() {
		return t.link.readError(x.ReadError)
	}
	t.link.timer.accepted = true
	data, err := t.link.next()
	if t.route.IsStranger() && (response.ByLlamaCpp || discover.SignedByOllama(data)) {
		t.route.Inquiry.Want()
	}
	if x.IsStream(data, response.ContentType()) {
		return t.stream(data, err)
	}
	return t.whole(data, err)
}

// stream translates each batch of bytes as it arrives. It reads again only after
// the client has taken the last, so a slow client slows the upstream.
func (t *transfer) stream(data []byte, err error) *fault.Failure {
	x, echo := t.exchange, min(t.out.reply.EchoSize(), maxSpareRoom)
	for ; ; data, err = t.link.next() {
		m := buffer.NewMessage(3*len(data) + echo) // any batch may be the last
		m.B = x.Feed(m.B, data)
		if x.Heard() || t.out.committed() {
			t.heard()
		}
		if errors.Is(err, io.EOF) && !x.Done() {
			m.B = x.End(m.B)
		}
		if !t.link.keep(x.Kept() + len(m.Body())) { // m is held for as long as a slow client takes
			m.Release()
			return fault.NoRoom()
		}
		if x.Done() {
			return t.end(m)
		}
		if failure := t.claim(); failure != nil {
			m.Release()
			return failure
		}
		if x.AwaitsUsage() { // or the client could leave with its answer before the cost is known
			t.link.call.OutliveClient()
		}
		t.out.send(m)
		if !t.committed && t.out.committed() {
			t.committed = true
			t.job.Hooks.Committed()
			t.link.Share.Set(t.out.reply.Kept() + t.link.kept)
		}
		if err != nil {
			return t.link.call.Broken("lost the stream of", err)
		}
	}
}

// claim lets a response that the upstream stores be cancelled or retrieved while it runs, and by its owner alone.
func (t *transfer) claim() *fault.Failure {
	if t.claimed {
		return nil
	}
	ids := t.out.reply.HeldIDs()
	if len(ids) == 0 {
		return nil
	}
	t.claimed = true
	return t.job.Hooks.Held(t.route.Backend, ids)
}

func (t *transfer) whole(data []byte, err error) *fault.Failure {
	g, failure := t.link.readWhole(data, err)
	defer g.release()
	if failure != nil {
		return failure
	}
	t.heard()
	m := buffer.NewMessage(len(g.body) + len(g.body)/8 + t.out.reply.EchoSize())
	m.B = t.exchange.FeedWhole(m.B, g.body)
	return t.end(m)
}

// end takes over the exchange's last bytes, and keeps them for Finish if they are part of the answer.
func (t *transfer) end(m *buffer.Message) *fault.Failure {
	reported := t.exchange.Failure()
	if reported != nil || t.exchange.Cut() {
		t.link.call.Close()
	} else {
		t.link.call.Keep()
	}
	if reported == nil || t.out.committed() {
		t.out.last = m
	} else {
		t.out.send(m)
	}
	if reported == nil {
		return nil
	}
	return t.link.reported(reported)
}
