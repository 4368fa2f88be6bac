package proxy

import (
	"cmp"
	"errors"
	"net/http"

	"github.com/triglot-proxy/triglot/proxy/internal/buffer"
	"github.com/triglot-proxy/triglot/proxy/internal/clock"
	"github.com/triglot-proxy/triglot/proxy/store"
	"github.com/triglot-proxy/triglot/translate"
	"github.com/triglot-proxy/triglot/translate/profile"
)

const (
	maxHeals     = 4
	maxModelName = 2048 // the longest ARN that Bedrock allows
)

// serveFormatted serves a request in one of the three formats.
func (c *call) serveFormatted() *translate.Error {
	if e := c.readRequest(); e != nil {
		return e
	}
	c.reply.status, c.reply.contentType = http.StatusOK, typeJSON
	if c.request.Stream() && c.endpoint.operation == translate.Generate {
		c.reply.contentType = typeStream
		c.timing.holdUntil = clock.Now().Add(c.setup.Timeouts.HoldTotal)
	}
	return c.dispatch()
}

// readRequest parses the body, and finds its model and the stored turns that it names.
func (c *call) readRequest() *translate.Error {
	if !hasMediaType(c.headers().ContentType(), typeJSON) {
		return refusal(http.StatusUnsupportedMediaType, "the request needs the header Content-Type: application/json")
	}
	if e := c.readBody(); e != nil {
		return e
	}
	if e := c.reserveOutline(); e != nil {
		return e
	}
	var err error
	c.request, err = translate.ParseRequest(c.client, c.body.B, translate.ParseOptions{Operation: c.endpoint.operation, MaxDepth: c.setup.Limits.Depth})
	if err != nil {
		return asError(err)
	}
	name := c.request.Model()
	if len(name) <= maxModelName {
		c.model = c.setup.Model(name)
	}
	if c.model == nil {
		return unknownModel(http.StatusBadRequest, name)
	}
	if e := c.checkKey(name); e != nil {
		return e
	}
	return c.recall()
}

func unknownModel(status int, name string) *translate.Error {
	e := refusal(status, "unknown model: %s", cmp.Or(clip(name), "(none given)"))
	e.Code, e.Param = "model_not_found", "model"
	return e
}

// asError relies on package translate, whose errors are all of one type.
func asError(err error) *translate.Error {
	e, _ := errors.AsType[*translate.Error](err)
	return e
}

// dispatch tries the model's routes in turn, until one has answered the client
// or has failed in a way that no other could mend.
func (c *call) dispatch() *translate.Error {
	var room [4]*route
	routes, failure := c.plan(room[:0])
	for i, r := range routes {
		if c.endpoint.operation == translate.CountTokens && !r.counts() {
			c.backend, c.route = r.backend, r
			return c.sendEstimate()
		}
		body, e := c.prepare(r, r.profile.Load())
		if e != nil {
			// A fallback that cannot carry the request says less than why it was needed.
			failure = cmp.Or(failure, e)
			if i == 0 {
				break
			}
			continue
		}
		failure = c.attempt(body)
		if !c.failOver(failure) {
			break
		}
	}
	return failure
}

// counts reports whether the upstream is worth asking to count tokens.
func (r *route) counts() bool {
	return r.profile.Load().CountsTokens && r.backend.Format.Path(translate.CountTokens) != ""
}

// prepare translates the request for a route, which on success becomes the current attempt.
func (c *call) prepare(r *route, p *profile.Profile) (*buffer.Message, *translate.Error) {
	c.aim(r, p)
	size := len(c.body.B) + c.history.size
	body := buffer.NewMessage(size + min(size/8, 1<<20))
	translated, x, err := c.request.Translate(body.B, &c.target)
	if err != nil {
		body.Release()
		return nil, asError(err)
	}
	body.B = translated
	if e := c.reserveFunds(r, x, body.Body()); e != nil {
		x.Release()
		body.Release()
		return nil, e
	}
	if c.exchange != nil {
		c.countRetry(r)
		c.dropExchange()
	}
	c.exchange, c.backend, c.route = x, r.backend, r
	return body, nil
}

// aim sets c.target for a route.
func (c *call) aim(r *route, p *profile.Profile) {
	c.reasoning = store.Reasoning{State: c.door.state, Scope: c.caller.scope}
	c.secrets = c.appendSecrets(c.secrets[:0], r.backend)
	c.target = r.translation(p, c.secrets, c.setup)
	c.target.PublishedModel, c.target.Reasoning = c.model.ID, &c.reasoning
	c.target.RequireLimit = c.hasBalance()
}

func (r *route) translation(p *profile.Profile, secrets []string, s *setup) translate.Target {
	return translate.Target{
		Format: r.backend.Format, Profile: p, Model: r.Model, Origin: r.backend.Origin, Overrides: r.Overrides,
		Secrets: secrets, Strict: s.Strict, MaxFrame: s.Limits.Reply,
	}
}

// attempt sends the prepared request. While the upstream's refusal says how the
// request could be made acceptable, it is changed and sent again. What worked is remembered.
func (c *call) attempt(body *buffer.Message) *translate.Error {
	for heals, lasting := 0, true; ; heals++ {
		failure := c.relay(body)
		accepted := failure == nil || c.reply.started
		if accepted && heals > 0 && lasting {
			c.route.profile.Store(c.target.Profile)
		}
		if accepted || c.fault != faultUpstream {
			return failure
		}
		if c.endpoint.operation == translate.CountTokens && lacksEndpoint(failure.Status) {
			return c.sendEstimate()
		}
		healed, lasts := c.exchange.Heal(failure)
		if healed == nil || heals == maxHeals {
			return failure
		}
		lasting = lasting && lasts // each profile builds on the one before
		var e *translate.Error
		if body, e = c.prepare(c.route, healed); e != nil {
			return failure // under strict, the change is refused
		}
	}
}

func lacksEndpoint(status int) bool {
	return status == http.StatusNotFound || status == http.StatusMethodNotAllowed || status == http.StatusNotImplemented
}
