package proxy

import (
	"cmp"
	"math"
	"math/rand/v2"
	"mime"
	"net/http"

	"github.com/triglot-proxy/triglot/proxy/config"
	"github.com/triglot-proxy/triglot/proxy/internal/buffer"
	"github.com/triglot-proxy/triglot/proxy/internal/fault"
	"github.com/triglot-proxy/triglot/proxy/internal/forward"
	"github.com/triglot-proxy/triglot/proxy/internal/relay"
	"github.com/triglot-proxy/triglot/proxy/internal/route"
)

const embeddingsPath = "/embeddings"

// serveForwarded serves an endpoint that is not translated. Nothing changes in the request but its model's name.
func serveForwarded(r *request) *fault.Failure {
	if f := r.in.readBody(); f != nil {
		return f
	}
	return forwardForm(r)
}

// forwardForm forwards a body of which nothing is read but the model that it names.
func forwardForm(r *request) *fault.Failure {
	_, parameters, _ := mime.ParseMediaType(r.in.contentType()) // a bad one is for the upstream to refuse
	w := forwarding{request: r, form: form{body: r.in.body.Bytes(), boundary: parameters["boundary"]}}
	if r.in.model != "" { // first, so that the key is checked against what is sent
		named, err := w.form.appendWithModel(nil, r.in.model)
		if err != nil {
			return malformedBody()
		}
		w.form.body = named
	}
	names := w.form.models()
	name := cmp.Or(names...)
	if len(name) > maxModelName {
		return fault.UnknownModel(http.StatusBadRequest, name)
	}
	to, noRoute := r.setup.routes.Forward(r.in.path, name)
	r.record.Model, r.record.AskedModel = to.Model, fault.Clip(name)
	w.model, w.named = to.Model, name

	// What the key may do comes first, so that a refused key learns nothing of the upstreams.
	priced := r.in.path == embeddingsPath
	if f := r.client.Caller.CheckForwarded(r.in.path, priced, to.Model, names); f != nil {
		return f
	}
	switch input := forward.EstimateInput; {
	case noRoute != nil:
		return cmp.Or(checkRate(r), noRoute)
	case priced:
		w.estimate = &forward.Estimate{Input: input(w.form.body)}
	case r.in.endpoint.translated: // a completion that only its upstream can read
		w.estimate = &forward.Estimate{Input: input(w.form.body), Output: math.MaxInt32}
	}
	if route.FirstMember(to.Routes) != nil {
		route.Affinity{Conversation: rand.Uint64()}.Spread(to.Routes, r.record.Start) // it belongs to none
	}
	plan := route.Plan{Caller: r.client.Caller.Scope}
	plan.Make(to.Model, to.Routes, r.setup.Timeouts.Rest, r.record.Start)
	forwarder := w.forwarder(&plan, r.in.contentType(), r.in.body.Release)
	forwarder.Run()
	return finishForwarding(r, forwarder)
}

func finishForwarding(r *request, forwarder *forward.Forwarder) *fault.Failure {
	r.outcome = forwarder.Outcome()
	r.outcome.Overrule(r.meter.Settle(&r.outcome))
	forwarder.Finish(&r.outcome)
	return r.outcome.Failure
}

// A forwarding is a request that goes upstream untranslated. It prepares each attempt.
type forwarding struct {
	request  *request
	model    *config.Model // nil unless the request names a published one
	form     form
	named    string                  // the model in the form
	estimate *forward.Estimate       // nil if what it uses is not counted in tokens
	beyond   func(*route.Route) bool // as in forward.Job
	counted  bool                    // against the key's rate
}

func (w *forwarding) forwarder(plan *route.Plan, contentType string, committed func()) *forward.Forwarder {
	r := w.request
	return forward.New(&r.link, forward.Job{
		Path: r.in.path, ContentType: contentType, Plan: plan, Estimate: w.estimate,
		Beyond: w.beyond, Prepare: w.prepare, Committed: committed,
		Retrying: func(failed *relay.Attempt, next *route.Route) {
			r.server.observer.Retrying(&r.record, failed, next)
		},
	})
}

func (w *forwarding) prepare(to *route.Route) (*buffer.Message, *fault.Failure) {
	if f := w.admit(to); f != nil {
		return nil, f
	}
	sent, f := w.overridden(to)
	if f != nil {
		return nil, f
	}
	if to.Model == w.named {
		return buffer.MessageOf(sent.body), nil
	}
	body, err := sent.withModel(to.Model)
	if err != nil {
		return nil, malformedBody()
	}
	return body, nil
}

// overridden gives a completion its target's overrides, which can limit where a prompt goes. They are
// settings for generating text, and the other endpoints would refuse most of them.
func (w *forwarding) overridden(to *route.Route) (form, *fault.Failure) {
	sent := w.form
	if !w.request.in.endpoint.translated {
		return sent, nil
	}
	for _, override := range to.Target.Overrides {
		var err error
		sent.body, err = override.Apply(sent.body)
		if err != nil {
			return form{}, malformedBody()
		}
	}
	return sent, nil
}

func malformedBody() *fault.Failure {
	return fault.Refuse(http.StatusBadRequest, "the request's body is malformed")
}

func (w *forwarding) admit(to *route.Route) *fault.Failure {
	r := w.request
	r.slot.Move(to)
	switch {
	case w.estimate != nil:
		f := r.meter.ReserveTokens(w.model, to, w.estimate.Input, w.estimate.Output)
		r.reply.setRate(r.meter.Rate())
		return f
	case w.counted:
		return nil
	}
	w.counted = true
	return checkRate(r)
}
