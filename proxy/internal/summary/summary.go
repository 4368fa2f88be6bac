// Package summary tells what happened to a request, for the console and for recordings. A Summary is
// made without allocating, holds no body, and is put into words only when it is written as JSON.
package summary

import (
	"reflect"
	"strings"
	"time"

	"github.com/triglot-proxy/triglot/proxy/internal/fault"
	"github.com/triglot-proxy/triglot/proxy/internal/header"
	"github.com/triglot-proxy/triglot/proxy/internal/observe"
	"github.com/triglot-proxy/triglot/proxy/internal/relay"
)

const (
	maxName    = 256
	maxMessage = 2048
)

// A Summary borrows nothing.
type Summary struct {
	ID         string    `json:"id"`
	Time       time.Time `json:"time"`
	Endpoint   string    `json:"endpoint"`
	Format     string    `json:"format,omitempty"` // of a request that is translated
	AskedModel string    `json:"asked_model,omitempty"`
	Model      string    `json:"model,omitempty"` // as published
	Status     int       `json:"status"`
	Stream     bool      `json:"stream"`
	FirstByte  Millis    `json:"ttfb_ms"`
	Total      Millis    `json:"total_ms"`
	Usage      Usage     `json:"usage,omitzero"`
	Cost       Cost      `json:"cost,omitzero"`
	Error      Error     `json:"error,omitzero"`
	Dropped    Losses    `json:"dropped,omitzero"`
	Changed    Losses    `json:"changed,omitzero"`
	Overrides  Overrides `json:"overrides,omitempty"`
	Attempts   []Attempt `json:"attempts"`
}

// An Attempt is one call to an upstream.
type Attempt struct {
	Upstream   string  `json:"upstream"`
	Model      string  `json:"model,omitempty"`
	Format     string  `json:"format"`
	Status     int     `json:"status,omitempty"` // as the upstream sent it
	UpstreamID ShortID `json:"upstream_id,omitzero"`
	Start      Millis  `json:"start_ms"` // since the request began
	Total      Millis  `json:"total_ms"`
	Error      Error   `json:"error,omitzero"`
	Dropped    Losses  `json:"dropped,omitzero"`
	Changed    Losses  `json:"changed,omitzero"`
	Reshaped   bool    `json:"reshaped,omitempty"` // it is a retry in another form
}

// Usage is [translate.Usage] with names in JSON.
type Usage struct {
	Input        int  `json:"input"`
	CacheRead    int  `json:"cache_read"`
	CacheWrite   int  `json:"cache_write"`
	CacheWrite1h int  `json:"-"`
	Output       int  `json:"output"`
	Reasoning    int  `json:"reasoning"`
	Estimated    bool `json:"estimated"`
}

// An Error is a failure in the words that a client would be told.
type Error struct {
	Kind       fault.Kind `json:"kind"`
	Status     int        `json:"status"`
	Code       string     `json:"code,omitempty"`
	Message    string     `json:"message"`
	RetryAfter Millis     `json:"retry_after_ms,omitempty"`
}

// Fill describes a request that has been concluded. The attempts are appended to room.
func (s *Summary) Fill(r *observe.Request, o *relay.Outcome, room []Attempt) {
	*s = Summary{
		ID: r.ID, Time: r.Time(r.Start), Endpoint: r.Endpoint, AskedModel: clip(r.AskedModel, maxName),
		Status: r.Status, Stream: r.Stream, Total: Millis(r.End.Sub(r.Start)),
		FirstByte: Millis(max(r.FirstByte.Sub(r.Start), 0)),
		Usage:     Usage(r.Usage), Cost: Cost{r.Cost, r.Priced}, Error: errorOf(o.Failure), Attempts: room,
	}
	if r.Translated {
		s.Format = r.Format.String()
	}
	if r.Model != nil {
		s.Model = r.Model.ID
	}
	for i := range o.Attempts {
		s.Attempts = append(s.Attempts, attemptOf(r, o, i))
	}
	switch {
	case len(o.Attempts) > 0:
		last := &s.Attempts[len(s.Attempts)-1]
		s.Dropped, s.Changed, s.Overrides = last.Dropped, last.Changed, o.Route.Target.Overrides
	case !r.Translated && o.Backend != nil:
		s.Attempts = append(s.Attempts, Attempt{
			Upstream: o.Backend.Name, Format: o.Backend.Format.String(), Status: r.Status,
			UpstreamID: shortID(r.UpstreamID), Total: s.Total, Error: s.Error,
		})
	}
}

func attemptOf(r *observe.Request, o *relay.Outcome, i int) Attempt {
	made := &o.Attempts[i]
	losses, id := made.Losses, r.UpstreamID
	if i == len(o.Attempts)-1 {
		losses = o.Losses
	}
	if made.Failure != nil {
		id = made.Failure.Headers.Last(header.UpstreamID)
	}
	first := firstOnRoute(o.Attempts, i)
	retried := first != made
	if !retried {
		first = &relay.Attempt{Losses: losses}
	}
	return Attempt{
		Upstream: made.Route.Backend.Name, Model: clip(made.Route.Model, maxName), Format: made.Format.String(),
		Status: made.Status, UpstreamID: shortID(id), Error: errorOf(made.Failure),
		Start: Millis(made.Start.Sub(r.Start)), Total: Millis(made.End.Sub(made.Start)),
		Dropped:  Losses{losses.Dropped, first.Losses.Dropped, r.Format, made.Format},
		Changed:  Losses{losses.Changed, first.Losses.Changed, r.Format, made.Format},
		Reshaped: retried && !reflect.DeepEqual(o.Attempts[i-1].Profile, made.Profile),
	}
}

// firstOnRoute returns the attempt of which attempts[i] is a retry, or else that one itself.
func firstOnRoute(attempts []relay.Attempt, i int) *relay.Attempt {
	for i > 0 && attempts[i-1].Route == attempts[i].Route {
		i--
	}
	return &attempts[i]
}

func errorOf(f *fault.Failure) Error {
	if f == nil {
		return Error{}
	}
	return Error{f.Fault, f.Status, clip(f.Code, maxName), clip(f.Message, maxMessage), Millis(f.RetryAfter)}
}

// clip allocates only for a text that is too long, of which it then keeps nothing alive.
func clip(text string, most int) string {
	if len(text) <= most {
		return text
	}
	return strings.ToValidUTF8(text[:most], "") + "..."
}

// TextSize is how many bytes the summary's strings keep alive, at most.
func (s *Summary) TextSize() int {
	size := len(s.ID) + len(s.AskedModel) + len(s.Error.Code) + len(s.Error.Message)
	for i := range s.Attempts {
		a := &s.Attempts[i]
		size += len(a.Model) + len(a.Error.Code) + len(a.Error.Message) + len(a.Dropped.names) + len(a.Changed.names)
	}
	return size
}
