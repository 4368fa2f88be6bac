package proxy

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"net/http"

	"github.com/tidwall/gjson"

	"github.com/triglot-proxy/triglot/proxy/store"
	"github.com/triglot-proxy/triglot/translate"
)

// unknownOutput is reserved where the upstream takes no output limit and its ceiling is not known.
const unknownOutput = 32_000

// openStore sets up where conversations are kept, and with a database, the ledger.
func (s *Server) openStore() error {
	cfg := s.setup.Load()
	limits := store.Limits{
		ResponseBytes:  cfg.Limits.StoredResponses,
		ReasoningBytes: cfg.Limits.ReasoningCache,
		MaxAge:         cfg.Retention.Responses,
	}
	if cfg.Store == "" {
		s.state = store.NewMemory(limits)
		return nil
	}
	db, err := store.Open(cfg.Store, store.Options{Limits: limits, UsageAge: cfg.Retention.Usage, Log: s.log})
	if err == nil {
		s.db, s.state, s.ledger = db, db.State(), db.Ledger()
	}
	return err
}

// Ledger returns the issued keys and their balances, or nil if no store is configured.
func (s *Server) Ledger() *store.Ledger { return s.ledger }

// hasBalance reports whether what the caller uses must be paid for.
func (c *call) hasBalance() bool { return c.caller.issued != nil && c.caller.issued.Limited }

// reserveFunds admits an attempt under the key's rate, and sets aside the most that it should cost.
func (c *call) reserveFunds(r *route, x *translate.Exchange, body []byte) *translate.Error {
	key := c.caller.issued
	if key == nil || c.endpoint.operation == translate.CountTokens {
		return nil
	}
	// Such a reply is generated after the request has ended, and fetched later with no charge.
	if key.Limited && r.backend.Format == translate.Responses && gjson.GetBytes(body, "background").Bool() {
		e := forbidden("a background response cannot be priced, so a key with a balance cannot ask for one")
		e.Param = "background"
		return e
	}
	limit, choices := cmp.Or(x.OutputLimit(), c.target.Profile.MaxOutput, unknownOutput), c.request.Choices()
	budget := translate.Usage{Input: c.request.EstimateTokens(), Output: min(limit, math.MaxInt/choices) * choices}

	first := !c.reservation.Open()
	err := c.door.ledger.Reserve(&c.reservation, key, store.Cost(c.model.Price, budget))
	if first {
		c.addRateHeaders(c.reservation.Rate)
	}
	if short, ok := errors.AsType[*store.QuotaError](err); ok {
		return quotaExceeded(short, budget)
	}
	return c.ledgerRefusal(err, c.reservation.Rate)
}

func quotaExceeded(short *store.QuotaError, budget translate.Usage) *translate.Error {
	message := fmt.Sprintf("Quota exceeded: this request needs %v, for about %d input tokens and up to %d output tokens, and the key has %v left",
		short.Needed, budget.Input, budget.Output, short.Left)
	if short.Held > 0 {
		message += fmt.Sprintf(" beside %v that its open requests hold", short.Held)
	}
	return &translate.Error{
		Status: http.StatusTooManyRequests, Type: "rate_limit_error", Code: "insufficient_quota",
		Message: message + ". Lower the output limit, or have the key topped up.",
	}
}

// settle charges the request once, for its last attempt.
func (c *call) settle() *translate.Error {
	if !c.reservation.Open() {
		return nil
	}
	charge := store.Charge{RequestID: c.id, Model: cmp.Or(c.model.ID, c.route.model), Outcome: store.Failed}
	switch c.fault {
	case "":
		charge.Outcome = store.Completed
	case faultClient:
		charge.Outcome = store.Cancelled
	}
	if c.billable() {
		charge.Usage = c.exchange.Usage()
		charge.Cost = store.Cost(c.model.Price, charge.Usage)
	}
	owedAnyway := c.reply.started || c.fault == faultClient
	if err := c.door.ledger.Settle(&c.reservation, charge, owedAnyway); err != nil {
		return c.storeDown(err)
	}
	return nil
}

// billable reports whether the caller pays for the last attempt: for a reply, for the part of a
// stream that came before a failure, and for whatever the upstream was doing when they hung up.
func (c *call) billable() bool {
	x := c.exchange
	switch {
	case x == nil:
		return false
	case c.fault == "":
		return true
	case c.fault == faultClient:
		return x.Generated() || c.upstream != nil
	}
	// An upstream's error can arrive with the first frames, which are sent all the same.
	return x.Generated() && (c.reply.started || x.Opened() && c.fault == faultUpstream)
}
