// Package meter holds a request to its key's rate and balance. It reserves the
// most that an attempt should cost, and settles once, for what the request did cost.
package meter

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/tidwall/gjson"

	"github.com/triglot-proxy/triglot/proxy/config"
	"github.com/triglot-proxy/triglot/proxy/internal/auth"
	"github.com/triglot-proxy/triglot/proxy/internal/fault"
	"github.com/triglot-proxy/triglot/proxy/internal/header"
	"github.com/triglot-proxy/triglot/proxy/internal/relay"
	"github.com/triglot-proxy/triglot/proxy/internal/route"
	"github.com/triglot-proxy/triglot/proxy/store"
	"github.com/triglot-proxy/triglot/translate"
)

// A Meter is one request's dealings with the ledger. With no Key it allows everything and records nothing.
type Meter struct {
	Ledger    *store.Ledger
	Key       *store.Key
	RequestID string

	reservation store.Reservation // spans all attempts
	rate        store.RateStatus

	// Of the latest attempt.
	model, upstream string
	price           *config.Price
}

// Rate is where the key stood when the request was admitted or refused. Its Limit is zero if there is none.
func (m *Meter) Rate() store.RateStatus { return m.rate }

// Admit counts a request that costs nothing against the key's rate.
func (m *Meter) Admit() *fault.Failure {
	if m.Key == nil {
		return nil
	}
	var err error
	m.rate, err = m.Ledger.Admit(m.Key)
	return Refusal(err, m.rate)
}

// Reserve sets aside the most that an attempt should cost. The first also counts the request against the key's rate.
// Held is the size of the history that the upstream adds to the request.
func (m *Meter) Reserve(model *config.Model, request *translate.Request, held int, next relay.Prepared) *fault.Failure {
	if m.Key == nil {
		return nil
	}
	// Such a reply is generated after the request has ended, and fetched later with no charge.
	background := next.Route.Backend.Protocol.BackgroundField
	if m.Key.Capped() && background != "" && gjson.GetBytes(next.Body, background).Bool() {
		f := fault.Forbidden(
			"a background response cannot be priced, so a key with a balance or an allowance cannot ask for one")
		f.Param = background
		return f
	}
	return m.reserve(model, next.Route, budgetFor(request, held, next))
}

// ReserveTokens is Reserve for a request that is not translated, whose model may be nil.
func (m *Meter) ReserveTokens(model *config.Model, to *route.Route, input, output int) *fault.Failure {
	if m.Key == nil {
		return nil
	}
	return m.reserve(model, to, budget{price: to.Target.Price, input: input, limit: output, choices: 1})
}

func (m *Meter) reserve(model *config.Model, to *route.Route, budget budget) *fault.Failure {
	first := !m.reservation.Open()
	err := m.Ledger.Reserve(&m.reservation, m.Key, budget.cost())
	if first {
		m.rate = m.reservation.Rate
	}
	if short, ok := errors.AsType[*store.QuotaError](err); ok {
		return quotaExceeded(short, budget)
	}
	if err == nil {
		m.model, m.upstream, m.price = to.Model, to.Backend.Name, budget.price
		if model != nil {
			m.model = cmp.Or(model.ID, to.Model)
		}
	}
	return Refusal(err, m.reservation.Rate)
}

// Settle charges for the outcome, if anything was reserved and has not been settled.
func (m *Meter) Settle(o *relay.Outcome) *fault.Failure {
	if !m.reservation.Open() {
		return nil
	}
	charge := store.Charge{RequestID: m.RequestID, Model: m.model, Upstream: m.upstream, Outcome: store.Failed}
	cancelled := o.Failure.Is(fault.Client)
	switch {
	case o.Failure == nil:
		charge.Outcome = store.Completed
	case cancelled:
		charge.Outcome = store.Cancelled
	}
	if Billable(o) {
		charge.Usage, charge.Cost = o.Usage, Cost(m.price, o)
	}
	owedAnyway := o.Delivered || cancelled
	if err := m.Ledger.Settle(&m.reservation, charge, owedAnyway); err != nil {
		return fault.StoreDown(err)
	}
	return nil
}

// Cost prices an outcome's usage. Each share of it has its own route's price.
func Cost(price *config.Price, o *relay.Outcome) (cost store.Money) {
	if o.Shares == nil {
		return store.Cost(price, o.Usage)
	}
	for _, share := range o.Shares {
		cost += store.Cost(share.Route.Target.Price, share.Usage)
	}
	return cost
}

// Billable reports whether the caller pays: for a reply, for the part of a stream that
// they get before a failure, and for whatever the upstream was doing when they hung up.
func Billable(o *relay.Outcome) bool {
	if o.Failure == nil {
		return true
	}
	if len(o.Attempts) == 0 {
		return false
	}
	last := &o.Attempts[len(o.Attempts)-1]
	if o.Failure.Is(fault.Client) {
		return last.Generated || last.Abandoned
	}
	return last.Generated && (o.Delivered || o.Pending)
}

// Refusal words an error of the ledger's. It returns nil for nil.
func Refusal(err error, rate store.RateStatus) *fault.Failure {
	if expired, ok := errors.AsType[*store.ExpiredError](err); ok {
		return auth.ExpiredKey(expired)
	}
	switch {
	case err == nil:
		return nil
	case errors.Is(err, store.ErrNotFound):
		return auth.InvalidKey()
	case errors.Is(err, store.ErrRateLimited):
		noun := "requests"
		if rate.Limit == 1 {
			noun = "request"
		}
		// Codex reads the delay from these words.
		f := fault.Refuse(http.StatusTooManyRequests,
			"Rate limit reached: this key can send %d %s a minute. Please try again in %ds.",
			rate.Limit, noun, header.Seconds(rate.RetryAfter))
		f.Type, f.Code, f.RetryAfter = "rate_limit_error", "rate_limit_exceeded", rate.RetryAfter
		return f
	}
	return fault.StoreDown(err)
}

func quotaExceeded(short *store.QuotaError, budget budget) *fault.Failure {
	var held string
	if short.Held > 0 {
		held = fmt.Sprintf(" beside %v that its open requests hold", short.Held)
	}
	source, remedy := "", "have the key topped up"
	if !short.Renews.IsZero() {
		source = " of its monthly allowance"
		remedy = "wait until that is renewed on " + short.Renews.Format(time.DateOnly)
	}
	f := fault.Refuse(http.StatusTooManyRequests,
		"Quota exceeded: this request needs %v, for about %d input tokens and up to %d output tokens, "+
			"and the key has %v left%s%s. Lower the output limit, or %s.",
		short.Needed, budget.input, budget.output(), short.Left, source, held, remedy)
	f.Type, f.Code = "rate_limit_error", "insufficient_quota"
	if limit := budget.limitWithin(short.Left); limit > 0 {
		f.Err = relay.LowerLimit(limit)
	}
	return f
}
