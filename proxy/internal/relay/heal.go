package relay

import (
	"bytes"
	"net/http"
	"slices"

	"github.com/triglot-proxy/triglot/proxy/internal/fault"
	"github.com/triglot-proxy/triglot/proxy/internal/route"
	"github.com/triglot-proxy/triglot/proxy/store"
	"github.com/triglot-proxy/triglot/translate"
	"github.com/triglot-proxy/triglot/translate/profile"
)

// A healer decides in what forms one request is sent to one route. It costs
// nothing unless the route has refused this request, or an earlier one of the same credential.
type healer struct {
	job          *Job // whose Target describes the route
	route        *route.Route
	credential   store.Scope
	lastResort   bool           // no other route is left to fail over to
	peersRefusal *fault.Failure // one that has been worked on in vain, on another member of the pool

	negotiation *translate.Negotiation
	failures    []*fault.Failure
	refusals    []*translate.Error // each failure as the negotiation was told it
	resent      bool
}

// begin returns the first form to try.
func (h *healer) begin() *profile.Profile {
	lesson := h.route.Lesson(h.credential)
	if lesson == nil {
		return h.job.Target.Profile
	}
	h.negotiation = h.job.Request.Negotiate(&h.job.Target, lesson)
	return h.negotiation.Recall()
}

// retry returns the form in which the route may be tried again after f, or else the failure to report.
func (h *healer) retry(f *fault.Failure) (*profile.Profile, *fault.Failure) {
	if !f.Is(fault.Upstream) || h.peersRefusal != nil && f.SameWords(h.peersRefusal.Error) {
		return nil, f
	}
	refusal := h.refusalIn(f)
	if h.negotiation == nil && !refusal.MayBeRefusal() {
		return nil, f
	}
	if h.negotiation == nil {
		h.negotiation = h.job.Request.Negotiate(&h.job.Target, h.route.OpenLesson(h.credential))
	}
	h.failures, h.refusals = append(h.failures, f), append(h.refusals, refusal)
	next, final := h.negotiation.Refused(refusal, func() bool { return h.mayResend(f) })
	if next != nil {
		return next, nil
	}
	if i := slices.Index(h.refusals, final); i >= 0 {
		return nil, h.failures[i]
	}
	restated := *f
	restated.Error = final
	return nil, &restated
}

// refusalIn takes an error that came inside a 200, with no status of its own, as
// a 500: it is worked on if it names its cause.
func (h *healer) refusalIn(f *fault.Failure) *translate.Error {
	if len(h.failures) > 0 || f.UpstreamStatus != http.StatusOK || f.Status != http.StatusBadGateway {
		return f.Error
	}
	e := *f.Error
	e.Status = http.StatusInternalServerError
	return &e
}

func (h *healer) mayResend(f *fault.Failure) bool {
	final := bytes.Contains(f.Headers, []byte("X-Should-Retry: false"))
	h.resent = h.lastResort && f.UpstreamStatus == http.StatusInternalServerError && !final && h.route.Outages.Enter()
	return h.resent
}

// accepted says that the upstream took the latest form.
func (h *healer) accepted() {
	if h.negotiation != nil {
		h.negotiation.Accepted()
	}
	if h.resent {
		h.route.Outages.Reopen()
	}
}

// lacksAbility reports whether the upstream has said that it cannot take something that the request needs.
func (h *healer) lacksAbility() bool { return h.negotiation != nil && h.negotiation.Unfit() }
