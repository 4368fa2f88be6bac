package proxy

import (
	"cmp"
	"errors"
	"net/http"
	"slices"
	"strconv"
	"time"

	"github.com/triglot-proxy/triglot/proxy/config"
	"github.com/triglot-proxy/triglot/proxy/store"
	"github.com/triglot-proxy/triglot/translate"
)

func forbidden(format string, args ...any) *translate.Error {
	e := refusal(http.StatusForbidden, format, args...)
	e.Type = "permission_error"
	return e
}

// checkKey decides on a request in one of the formats. One that is to be charged meets the key's
// rate later, in the same commit as its reservation.
func (c *call) checkKey(name string) *translate.Error {
	if e := c.checkModel(c.model, name); e != nil || c.endpoint.operation != translate.CountTokens {
		return e
	}
	return c.checkRate()
}

// checkModel refuses a model that the caller's key cannot use. name is the client's word for m, which may be nil.
func (c *call) checkModel(m *config.Model, name string) *translate.Error {
	key := c.caller.issued
	if key == nil {
		return nil
	}
	if m != nil {
		name = cmp.Or(m.ID, name)
	}
	switch {
	case !key.Allows(name):
		return forbidden("this key is not allowed to use the model %s", clip(name))
	case key.Limited && (m == nil || m.Price == nil):
		return forbidden("the model %s has no price, so a key with a balance cannot use it", clip(name))
	}
	return nil
}

// checkForwarded decides on a request whose usage we do not read, given the models that it names.
func (c *call) checkForwarded(names []string) *translate.Error {
	switch key := c.caller.issued; {
	case key == nil:
		return nil
	case key.Limited:
		return forbidden("/v1%s cannot be priced, so a key with a balance cannot use it", c.path)
	case len(key.Models) == 0:
	case len(names) != 1: // the upstream could choose another than the one checked
		return forbidden("this key has a list of models, so the request must name its model exactly once")
	default:
		if e := c.checkModel(c.model, names[0]); e != nil {
			return e
		}
	}
	return c.checkRate()
}

// usable removes the models that the caller's key cannot use.
func (c *call) usable(all []listing) []listing {
	return slices.DeleteFunc(all, func(l listing) bool { return c.checkModel(c.setup.Model(l.id), l.id) != nil })
}

// checkRate counts a request that costs nothing against the key's rate.
func (c *call) checkRate() *translate.Error {
	if c.caller.issued == nil {
		return nil
	}
	rate, err := c.door.ledger.Admit(c.caller.issued)
	c.addRateHeaders(rate)
	return c.ledgerRefusal(err, rate)
}

func (c *call) ledgerRefusal(err error, rate store.RateStatus) *translate.Error {
	switch {
	case err == nil:
		return nil
	case errors.Is(err, store.ErrNotFound):
		return unauthenticated(invalidKey)
	case errors.Is(err, store.ErrRateLimited):
		wait := wholeSeconds(rate.RetryAfter)
		c.retryAfter(wait)
		// Codex reads the delay from these words.
		e := refusal(http.StatusTooManyRequests, "Rate limit reached: this key can send %d requests a minute. Please try again in %ds.", rate.Limit, wait)
		e.Type, e.Code = "rate_limit_error", "rate_limit_exceeded"
		return e
	}
	return c.storeDown(err)
}

// hasRate reports whether our rate-limit headers take the place of the upstream's.
func (c *call) hasRate() bool { return c.caller.issued != nil && c.caller.issued.Rate > 0 }

// addRateHeaders writes them as the client's own vendor does.
func (c *call) addRateHeaders(rate store.RateStatus) {
	if rate.Limit == 0 {
		return
	}
	limit, remaining := strconv.Itoa(rate.Limit), strconv.Itoa(rate.Remaining)
	if c.client == translate.Messages {
		c.addHeader("Anthropic-Ratelimit-Requests-Limit", limit)
		c.addHeader("Anthropic-Ratelimit-Requests-Remaining", remaining)
		c.addHeader("Anthropic-Ratelimit-Requests-Reset", time.Now().Add(rate.Reset+time.Second).UTC().Format(time.RFC3339))
		return
	}
	c.addHeader("X-Ratelimit-Limit-Requests", limit)
	c.addHeader("X-Ratelimit-Remaining-Requests", remaining)
	c.addHeader("X-Ratelimit-Reset-Requests", rate.Reset.Round(time.Millisecond).String())
}
