package proxy

import (
	"errors"
	"net/http"

	"go.uber.org/zap"

	"github.com/triglot-proxy/triglot/proxy/config"
	"github.com/triglot-proxy/triglot/proxy/internal/backend"
	"github.com/triglot-proxy/triglot/proxy/internal/choices"
	"github.com/triglot-proxy/triglot/proxy/internal/fault"
	"github.com/triglot-proxy/triglot/proxy/internal/header"
	"github.com/triglot-proxy/triglot/proxy/internal/history"
	"github.com/triglot-proxy/triglot/proxy/internal/protocol"
	"github.com/triglot-proxy/triglot/proxy/internal/relay"
	"github.com/triglot-proxy/triglot/proxy/internal/route"
	"github.com/triglot-proxy/triglot/proxy/internal/secret"
	"github.com/triglot-proxy/triglot/proxy/store"
	"github.com/triglot-proxy/triglot/translate"
)

const maxModelName = 2048 // the longest ARN that Bedrock allows

// A translation is a request in one of the formats. It is the relay's Hooks.
type translation struct {
	request *request

	parsed *translate.Request // points into the body, and goes with it

	recalled    history.Recalled
	whereabouts history.Whereabouts
	model       *config.Model
	reasoning   store.Reasoning
	plan        route.Plan
	job         relay.Job
	relay       relay.Relay
}

// serveTranslated is the path of a request in one of the formats.
func serveTranslated(r *request) *fault.Failure {
	t := &r.translation

	// Admit: read the body, find its model, check the key, and fetch the history that it names.
	if f := t.read(r); f != nil {
		return f
	}

	// Route: order the model's targets by their health.
	if f := t.route(); f != nil {
		return f
	}

	return t.serve()
}

// serve takes a request that has its plan to its end.
func (t *translation) serve() *fault.Failure {
	r := t.request
	t.describeJob()
	if t.parsed.Choices() > 1 {
		return serveChoices(r, &t.job)
	}

	// Attempt and relay: call the routes in turn, and send the client all but the last bytes.
	t.relay.Run(&r.link, &t.job, &r.outcome)

	// Settle: store the response and charge the key. Only then does the reply end.
	r.outcome.Overrule(t.remember(&r.outcome))
	r.outcome.Overrule(r.meter.Settle(&r.outcome))
	t.relay.Finish(&r.outcome)
	return r.outcome.Failure
}

// serveChoices serves a request for several choices, which may take a call for each.
func serveChoices(r *request, job *relay.Job) *fault.Failure {
	var calls choices.Group
	r.outcome = calls.Run(r.link.Ends, choices.Job{Job: *job, Findings: r.setup.findings, Start: r.record.Start})
	r.outcome.Overrule(r.meter.Settle(&r.outcome))
	calls.Finish(&r.outcome)
	return r.outcome.Failure
}

func (t *translation) read(r *request) *fault.Failure {
	t.request = r
	if !header.HasMediaType(r.in.contentType(), header.JSON) {
		return fault.Refuse(http.StatusUnsupportedMediaType,
			"the request needs the header Content-Type: application/json")
	}
	if f := r.in.readBody(); f != nil {
		return f
	}
	if f := t.parse(); f != nil {
		return f
	}
	if f := t.identify(); f != nil {
		return f
	}
	return t.recall()
}

// identify finds the request's model, and checks that the key may use it.
func (t *translation) identify() *fault.Failure {
	r := t.request
	name := t.parsed.Model()
	r.record.AskedModel = name
	if len(name) <= maxModelName {
		t.model = r.setup.Model(name)
	}
	if t.model == nil {
		return fault.UnknownModel(http.StatusBadRequest, name)
	}
	r.record.Model = t.model
	if f := r.client.Caller.CheckModel(t.model, name); f != nil {
		return f
	}
	// A request that is charged meets the key's rate in Admit, in the same commit as its reservation.
	if t.free() {
		return checkRate(r)
	}
	return nil
}

func (t *translation) parse() *fault.Failure {
	in := &t.request.in
	limits := &t.request.setup.Limits
	options := translate.ParseOptions{
		Operation: in.endpoint.operation, MaxDepth: limits.Depth, MaxMemory: limits.Buffered, Budget: in.body.Budget(),
		Model: in.model,
	}
	if in.format == translate.Complete {
		options.Version = protocol.Version(in.headers)
	}
	var err error
	t.parsed, err = translate.ParseRequest(in.format, in.body.Bytes(), options)
	return fault.Refusal(err)
}

func (t *translation) recall() *fault.Failure {
	f := t.request.owner().Recall(&t.recalled, t.parsed)
	if f != nil || !t.recalled.Stored() {
		return f
	}
	if f := t.request.in.body.Reserve(t.recalled.Size); f != nil {
		return f
	}
	defer t.request.in.body.Budget().Return(t.recalled.Size) // the request reserves for its own copy
	return t.recalled.Resume(t.parsed)
}

func (t *translation) route() *fault.Failure {
	r := t.request
	var room [4]*route.Route
	routes := r.setup.routes.AppendRoutes(room[:0], t.model, t.parsed.Model())
	routes, f := r.owner().Holders(&t.recalled, route.OnDuty(routes, t.parsed))
	if f != nil {
		return f
	}
	if member := route.FirstMember(routes); member != nil {
		routes, f = r.owner().ConversationHolders(&t.recalled, t.parsed, routes)
		if f != nil {
			return f
		}
		r.owner().Locate(&t.whereabouts, t.parsed, member.Format()).Spread(routes, r.record.Start)
	}
	t.plan.Caller = r.client.Caller.Scope
	t.plan.Make(t.model, routes, r.setup.Timeouts.Rest, r.record.Start)
	if len(t.plan.Routes) > 0 {
		r.slot.Move(t.plan.Routes[0]) // at once, or a whole burst would find the member idle
	}
	return nil
}

func (t *translation) describeJob() {
	in := &t.request.in
	t.job = relay.Job{
		Request: t.parsed, Size: len(in.body.Bytes()) + t.recalled.Size,
		Format: in.format, Operation: in.endpoint.operation,
		Plan: &t.plan, Target: t.target(), Hooks: t,
	}
}

// target returns what is the same for every route.
func (t *translation) target() translate.Target {
	r := t.request
	t.reasoning = store.Reasoning{State: r.server.state, Scope: r.client.Caller.Scope}
	return translate.Target{
		PublishedModel: t.model.ID, Reasoning: &t.reasoning, RequireLimit: r.client.Caller.Capped(),
		ExactUsage: r.client.Caller.Issued != nil, Strict: r.setup.Strict, MaxFrame: r.setup.Limits.Reply,
	}
}

func (t *translation) free() bool { return t.request.in.endpoint.operation == translate.CountTokens }

// Admit implements relay.Hooks.
func (t *translation) Admit(next relay.Prepared) *fault.Failure {
	if t.free() {
		return nil
	}
	r := t.request
	r.slot.Move(next.Route)
	if f := r.client.Caller.CheckSteering(t.parsed, next.Body, next.Route.Target.Overrides); f != nil {
		return f
	}
	f := r.meter.Reserve(t.model, t.parsed, t.recalled.HeldTokens, next)
	r.reply.setRate(r.meter.Rate())
	return f
}

// Retrying implements relay.Hooks.
func (t *translation) Retrying(failed *relay.Attempt, next *route.Route) {
	t.request.server.observer.Retrying(&t.request.record, failed, next)
}

// Sending implements relay.Hooks.
func (t *translation) Sending() { t.request.spans.Attempt() }

// Held implements relay.Hooks.
func (t *translation) Held(b *backend.Backend, ids []string) *fault.Failure {
	if err := t.request.owner().Claim(store.Holder{Upstream: history.HolderName(b)}, ids...); err != nil {
		return fault.StoreDown(err)
	}
	return nil
}

// Committed implements relay.Hooks. A stream can last for minutes, and does not hold its request that long.
func (t *translation) Committed() {
	if t.job.Target.Format == t.job.Format { // no other format is sent fields that hold credentials
		t.request.link.ClientSecrets = secret.InFields(t.parsed.Settings())
	}
	t.releaseParsed()
	t.request.in.body.ReleaseBytes()
}

func (t *translation) remember(outcome *relay.Outcome) *fault.Failure {
	r := t.request
	if outcome.Failure == nil && !t.free() {
		_ = r.owner().Follow(&t.whereabouts, outcome.Backend) // without it, the next turn goes by its hash
	}
	switch err := r.owner().Remember(&t.recalled, outcome); {
	case errors.Is(err, store.ErrTooLarge):
		const advice = "a response is too large to store; raise limits.stored_responses"
		r.server.observer.Log.Warn(advice, zap.String("id", r.in.id))
	case err != nil:
		return fault.StoreDown(err)
	}
	return nil
}

func (t *translation) releaseParsed() {
	if t.parsed != nil {
		t.parsed.Release()
	}
	t.parsed = nil
}

func (t *translation) release() {
	t.releaseParsed()
	t.recalled.Release()
	t.whereabouts = history.Whereabouts{}
	t.relay.Release()
	t.plan.Reset()
	t.request, t.model, t.reasoning, t.job = nil, nil, store.Reasoning{}, relay.Job{}
}
