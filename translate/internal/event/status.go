package event

import (
	"cmp"
	"fmt"
	"net/http"

	"github.com/triglot-proxy/triglot/translate/internal/jsonbuf"
	"github.com/triglot-proxy/triglot/translate/internal/loss"
	"github.com/triglot-proxy/triglot/translate/internal/model"
	"github.com/triglot-proxy/triglot/translate/internal/outline"
)

// Status is how one upstream call is going. Readers and filters write it, and
// whoever drives them reads it after each frame.
type Status struct {
	Secrets      []string // to blank in the upstream's errors
	KeepVerbatim bool     // the client can be given those errors as they are
	MaxBytes     int      // of the reply, for any one stage to keep
	MostKept     int      // by any one stage so far
	Streamed     bool
	WantsJSON    bool // all of the text is to be JSON

	Model jsonbuf.Buf // the upstream's name for it, escaped
	ID    jsonbuf.Buf // its id for the reply, in a format whose next request can name that
	Usage Meter
	// Report is what the events lack or have changed of the upstream's bytes.
	Report loss.Report
	// Mended says that those bytes would mislead a client, where the events would not.
	Mended bool

	Err *model.Error
	// Objection is an error only if the reply is written from its events.
	Objection *model.Error
}

// Reset readies s for another call.
func (s *Status) Reset() {
	s.Report.Reset()
	*s = Status{Model: s.Model.Emptied(), ID: s.ID.Emptied(), Report: s.Report}
}

// SetModel takes the first name that the upstream gives its model.
func (s *Status) SetModel(name outline.Value) {
	if len(s.Model) == 0 {
		s.Model = s.Model.Add(name.Text())
	}
}

// Lose reports something in the reply that the client will not get.
func (s *Status) Lose(name string) { s.Report.Dropped.Add(loss.Label("reply", name)) }

// Mend reports something that the client gets as it was meant, and not as it was sent.
func (s *Status) Mend(name string) {
	s.Mended = true
	s.Report.Changed.Add(loss.Label("reply", name))
}

// Fail ends the call in an error. The first one stays.
func (s *Status) Fail(e *model.Error) { s.Err = cmp.Or(s.Err, e) }

// FailWith ends the call in an error that the upstream sent inside a 200.
func (s *Status) FailWith(envelope outline.Value) {
	body := string(envelope.Raw())
	e := model.ReadError(http.StatusOK, body, s.Secrets)
	if s.KeepVerbatim {
		e.KeepVerbatim(body, s.Secrets)
	}
	s.Fail(e)
}

// ReadStop reads a stop reason that the format does not define, and that its clients would take for success.
func (s *Status) ReadStop(reason string) model.Stop {
	stop, failed := model.ReadStop(reason)
	if failed {
		s.Fail(model.BadGateway("the upstream ended its reply with the finish reason " + loss.Label("", reason)))
	}
	s.Mended = s.Mended || stop != model.StopEnd
	return stop
}

// Object notes something that events cannot express, though the upstream's own bytes can.
func (s *Status) Object(why string) { s.Objection = cmp.Or(s.Objection, model.BadGateway(why)) }

// Bound fails the call if a stage has come to keep too much of it.
func (s *Status) Bound(kept int) {
	s.MostKept = max(s.MostKept, kept)
	if kept > s.MaxBytes && s.Err == nil {
		s.Err = model.BadGateway(fmt.Sprintf("the upstream's reply is larger than the limit of %d bytes", s.MaxBytes))
	}
}
