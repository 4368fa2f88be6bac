package proxy

import (
	"bytes"
	"cmp"
	"errors"
	"math"
	"net/http"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"

	"github.com/triglot-proxy/triglot/proxy/internal/fault"
	"github.com/triglot-proxy/triglot/proxy/internal/forward"
	"github.com/triglot-proxy/triglot/proxy/internal/header"
	"github.com/triglot-proxy/triglot/proxy/internal/route"
	"github.com/triglot-proxy/triglot/translate"
)

// completionLimit is OpenAI's default. It is spelt out for a key with a balance, since some servers have none.
const completionLimit = 16

// serveCompletion serves the legacy endpoints. An upstream that has the endpoint
// gets the request as it is, since only it can complete bare text. Any other gets a translation.
func serveCompletion(r *request) *fault.Failure {
	if f := r.in.readBody(); f != nil {
		return f
	}
	t := &r.translation
	t.request = r
	if f := t.parse(); f != nil {
		return forwardUnread(r, f)
	}
	if f := t.identify(); f != nil {
		return forwardUnread(r, f)
	}
	if f := t.route(); f != nil {
		return f
	}
	return newCompletion(t).serve()
}

// forwardUnread leaves a field or a model that we refuse to the judgement of an upstream that has the endpoint.
func forwardUnread(r *request, refusal *fault.Failure) *fault.Failure {
	if refusal.Param == "" || r.client.Caller.Capped() {
		return refusal
	}
	f := forwardForm(r)
	if f != nil && (lacksEndpoint(f) || f.Is(fault.Request) && f.Status == http.StatusBadRequest) {
		return refusal
	}
	return f
}

// A completion takes a request to a legacy endpoint along its routes, for as long as they may have that endpoint.
type completion struct {
	translation *translation
	forwarder   *forward.Forwarder
	body        []byte // as it is forwarded
}

func newCompletion(t *translation) *completion {
	r := t.request
	body := bytes.TrimPrefix(r.in.body.Bytes(), []byte("\uFEFF"))
	limit, limited := t.parsed.OutputLimit()
	switch {
	case limited:
	case r.client.Caller.Capped():
		limit = completionLimit
		body, _ = sjson.SetBytes(body, "max_tokens", limit) // fails only on a bad path
	default:
		limit = math.MaxInt32
	}
	limit = max(limit, overriddenLimit(t.plan.Routes))
	choices := t.parsed.Choices()
	output := min(limit, math.MaxInt/choices) * choices
	w := &forwarding{
		request: r, model: t.model, form: form{body: body},
		estimate: &forward.Estimate{Input: forward.EstimateInput(body), Output: output},
	}
	if r.in.model == "" {
		w.named = t.parsed.Model()
	}
	c := &completion{translation: t, body: body}
	if t.parsed.Stream() {
		w.beyond = c.takenAfter
	}
	c.forwarder = w.forwarder(&t.plan, header.JSON, t.Committed)
	return c
}

// overriddenLimit is the highest output limit that a route's overrides set, or zero.
func overriddenLimit(routes []*route.Route) (limit int) {
	for _, to := range routes {
		for _, override := range to.Target.Overrides {
			if override.Path == "max_tokens" {
				limit = max(limit, int(gjson.ParseBytes(override.JSON).Int()))
			}
		}
	}
	return limit
}

// takenAfter reports whether a later route than the one tried would take the request, in either form.
func (c *completion) takenAfter(tried *route.Route) bool {
	routes := c.translation.plan.Routes
	return slices.ContainsFunc(routes[slices.Index(routes, tried)+1:], func(to *route.Route) bool {
		return c.mayServe(to) || c.translates(to)
	})
}

func (c *completion) serve() *fault.Failure {
	t, r := c.translation, c.translation.request
	failedOver := false
	for i, to := range t.plan.Routes {
		var refusal *fault.Failure
		r.link.RenewFor(to, t.parsed)
		if c.mayServe(to) {
			f := c.forward(to)
			switch {
			case c.isRefusal(f):
				refusal = f
			case c.forwarder.FailsOver(to, f):
				failedOver = true
				continue
			case f.Is(fault.Request) && !failedOver:
				return c.refuse(f)
			default:
				return finishForwarding(r, c.forwarder)
			}
		}
		if c.translates(to) || i == len(t.plan.Routes)-1 && !failedOver {
			return c.translate(t.plan.Routes[i:], refusal)
		}
	}
	if failedOver {
		return finishForwarding(r, c.forwarder)
	}
	return c.translate(nil, nil) // every route has asked for a pause
}

func (c *completion) mayServe(to *route.Route) bool {
	r := c.translation.request
	if to.Format() == translate.Ollama && c.translates(to) {
		return false // its compatible endpoint cuts a long prompt in silence, and reloads the model
	}
	ownPaths := to.Backend.Adapter != nil // as a cloud has
	return !ownPaths && to.Forwards(r.in.path) &&
		!r.setup.findings.Has(to, r.client.Caller.Scope, route.LacksCompletions)
}

func (c *completion) forward(to *route.Route) *fault.Failure {
	t := c.translation
	if f := t.request.client.Caller.CheckSteering(t.parsed, c.body, to.Target.Overrides); f != nil {
		return f
	}
	return c.forwarder.Try(to)
}

// refuse ends the request in a refusal of ours.
func (c *completion) refuse(f *fault.Failure) *fault.Failure {
	r := c.translation.request
	r.outcome = c.forwarder.Outcome()
	r.outcome.Overrule(f)
	r.outcome.Overrule(r.meter.Settle(&r.outcome))
	return f
}

// isRefusal reports whether a translation might get past a failure. Servers say in too many ways to list that they
// lack the endpoint, and some have only part of it: Ollama takes no list of prompts. So any refusal counts.
func (c *completion) isRefusal(f *fault.Failure) bool {
	if !f.Is(fault.Upstream) || c.forwarder.Delivered() {
		return false
	}
	refused := f.UpstreamStatus == http.StatusOK || f.UpstreamStatus == http.StatusForbidden ||
		(f.Status == http.StatusBadRequest || f.Status == http.StatusUnprocessableEntity) && !f.BeyondSimplifying()
	return lacksEndpoint(f) || refused
}

// lacksEndpointWords are how OpenAI, Azure and Anthropic say that a model is only for chat.
var lacksEndpointWords = []string{"This is a chat model", "operation does not work", "use the Messages API"}

// lacksEndpoint reports whether a failure says that there is no such endpoint, or none for the model.
func lacksEndpoint(f *fault.Failure) bool {
	switch f.Status {
	case http.StatusNotFound, http.StatusMethodNotAllowed, http.StatusNotImplemented:
		return true
	}
	said := func(words string) bool { return strings.Contains(f.Message, words) }
	return slices.ContainsFunc(lacksEndpointWords, said)
}

// translates reports whether the request, or each of its choices, can be translated for a route.
func (c *completion) translates(to *route.Route) bool {
	t := c.translation
	target := t.target()
	to.Describe(&target)
	_, x, err := t.parsed.Translate(nil, &target)
	if refusal, refused := errors.AsType[*translate.Error](err); refused {
		return refusal.Param == "n" || refusal.Param == "prompt.list"
	}
	x.Release()
	return true
}

// translate serves the request on the routes. Refusal is how the first of them refused it as it was, if it did.
func (c *completion) translate(routes []*route.Route, refusal *fault.Failure) *fault.Failure {
	t, r := c.translation, c.translation.request
	t.plan.Routes = routes
	f := t.serve()
	o, forwarded := &r.outcome, c.forwarder.Outcome()
	o.Attempts = slices.Concat(forwarded.Attempts, o.Attempts)
	o.Route, o.Backend = cmp.Or(o.Route, forwarded.Route), cmp.Or(o.Backend, forwarded.Backend)
	switch {
	case refusal == nil:
	case lacksEndpoint(refusal):
		if f == nil && o.Route == routes[0] {
			r.setup.findings.Note(routes[0], r.client.Caller.Scope, route.LacksCompletions)
		}
	case f != nil && f.Status <= http.StatusInternalServerError && f.Status != http.StatusTooManyRequests:
		return refusal // it may have the endpoint after all, and have named what is wrong
	}
	return f
}
