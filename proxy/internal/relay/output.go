package relay

import (
	"net/http"

	"github.com/triglot-proxy/triglot/proxy/internal/buffer"
	"github.com/triglot-proxy/triglot/proxy/internal/header"
	"github.com/triglot-proxy/triglot/translate"
)

// An output is the client's reply on its way to the Sink. It outlasts the attempts that feed it.
type output struct {
	link   *Link
	reply  *translate.Reply
	stream bool // the client asked for one

	started   bool            // the head has been sent
	delivered bool            // so has some of an answer
	wrote     bool            // something has been sent since the timer last looked
	last      *buffer.Message // the bytes that wait for finish, if any
}

// committed reports whether a stream holds part of an answer, so that no other attempt can take its place.
func (o *output) committed() bool { return o.reply.Committed() }

// send sends frames of a stream, if there are any, and takes over m.
func (o *output) send(m *buffer.Message) {
	if len(m.Body()) == 0 {
		m.Release()
		return
	}
	if !o.started {
		o.start(lossesOf(o.reply))
	}
	o.wrote, o.delivered = true, o.committed()
	o.link.Sink.Send(m, false)
}

// keepAlive shows the client that its stream lives. The first opens the stream.
func (o *output) keepAlive() {
	m := buffer.NewMessage(0)
	m.B = o.reply.KeepAlive(m.B)
	o.send(m)
}

func (o *output) start(losses Losses) {
	head := Head{Status: http.StatusOK, ContentType: header.JSON, Losses: losses}
	head.Headers = o.link.call.Response().Headers
	if o.stream {
		head.ContentType = header.Stream
	}
	o.link.Sink.SetHead(head)
	o.started = true
}

func (o *output) finish(outcome *Outcome) {
	m := o.last
	o.last = nil
	if !outcome.Pending {
		m.Release()
		if !o.started {
			return
		}
		m = buffer.NewMessage(0)
	}
	if outcome.Failure != nil {
		m.B = o.reply.Fail(m.B, outcome.Failure.Told())
	}
	if !o.started {
		o.start(outcome.Losses)
	}
	o.link.Sink.Send(m, true)
}

// lossesOf returns what a reply has lost so far.
func lossesOf(reply *translate.Reply) Losses {
	l := Losses{Dropped: reply.Dropped(), Changed: reply.Changed()}
	l.DroppedCount, l.ChangedCount = reply.Losses()
	return l
}
