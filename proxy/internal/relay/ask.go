package relay

import (
	"context"
	"net/http"
	"strings"
	"time"

	"github.com/triglot-proxy/triglot/proxy/config"
	"github.com/triglot-proxy/triglot/proxy/internal/auth"
	"github.com/triglot-proxy/triglot/proxy/internal/backend"
	"github.com/triglot-proxy/triglot/proxy/internal/buffer"
	"github.com/triglot-proxy/triglot/proxy/internal/clock"
	"github.com/triglot-proxy/triglot/proxy/internal/discover"
	"github.com/triglot-proxy/triglot/proxy/internal/fault"
	"github.com/triglot-proxy/triglot/proxy/internal/header"
	"github.com/triglot-proxy/triglot/proxy/internal/route"
	"github.com/triglot-proxy/triglot/translate"
)

const (
	// askerID is the request id of a question, by which a server's log can tell it from a client's request.
	askerID    = "triglot-discovery"
	askTimeout = 5 * time.Second
)

// An Asker puts discovery's questions to servers. It borrows nothing, so it can outlive a request.
type Asker struct {
	Key      string // a client's, for the upstreams to which it is passed on
	Limits   *config.Limits
	Timeouts *config.Timeouts
}

// Fetch returns the means to ask b, for as long as ctx lasts.
func (a Asker) Fetch(ctx context.Context, b *backend.Backend) discover.Fetch {
	return func(q discover.Question) ([]byte, *fault.Failure) {
		timeouts := *a.Timeouts
		timeouts.Idle = min(timeouts.Idle, askTimeout)
		var link Link
		link.Open(Ends{
			Client: &backend.Client{
				RequestID: askerID, Caller: auth.Caller{Key: a.Key}, Conn: backend.ConnOf(ctx), Aside: true,
			},
			Share: &buffer.Share{Budget: new(buffer.Budget)}, Limits: a.Limits, Timeouts: &timeouts,
		}, clock.Now())
		defer link.Close()

		request := backend.Request{
			Method: http.MethodGet, Path: q.Path, FromRoot: q.FromRoot, Query: []byte(q.Query),
			Body: buffer.MessageOf(q.Body),
		}
		if q.Body != nil {
			request.Method, request.ContentType = http.MethodPost, header.JSON
		}
		if failure := link.Send(b, request); failure != nil {
			return nil, failure
		}
		answer, failure := link.Read()
		return answer.Body, failure
	}
}

// Renew asks a route's server about its model, if that is due. All of a request's routes
// together hold it up for at most a second.
func (l *Link) Renew(r *route.Route) {
	if !r.Backend.AskServer || !r.Inquiry.Due(l.start) {
		return
	}
	asker := Asker{Limits: l.Limits, Timeouts: l.Timeouts}
	if client := l.Client; client.PassesKey(r.Backend) {
		asker.Key = strings.Clone(client.Caller.Key)
	}
	began := clock.Now()
	r.Inquiry.Renew(began.Add(discover.Patience-l.waited), func() (discover.Facts, *fault.Failure) {
		ctx, cancel := context.WithTimeout(context.Background(), 2*askTimeout)
		defer cancel()
		return r.Ask(asker.Fetch(ctx, r.Backend))
	})
	l.waited += clock.Now().Sub(began)
}

// RenewFor is Renew, but spares a stranger the question where no answer could matter to the request.
func (l *Link) RenewFor(r *route.Route, request *translate.Request) {
	mayNeedMending := request.Stream() && r.Format() == translate.Responses // llama.cpp's events lack members
	if !r.IsStranger() || !request.IsBrief() || mayNeedMending {
		l.Renew(r)
	}
}

// doubt has the server asked again after a failure that a restart, or another model, would explain.
func doubt(r *route.Route, f *fault.Failure) {
	changed := f.Is(fault.Upstream) && r.Facts().Dialect != "" && (f.Status == http.StatusNotFound || f.Overflow())
	if changed || f.Is(fault.Connection) {
		r.Doubt()
	}
}
