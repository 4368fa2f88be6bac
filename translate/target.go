package translate

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"sync"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"
	"github.com/zeebo/xxh3"

	"github.com/triglot-proxy/triglot/translate/internal/fit"
	"github.com/triglot-proxy/triglot/translate/internal/hub"
	"github.com/triglot-proxy/triglot/translate/internal/jsonbuf"
	"github.com/triglot-proxy/triglot/translate/internal/model"
	"github.com/triglot-proxy/triglot/translate/profile"
)

// Target is where a request is going. Only Format is needed.
type Target struct {
	Format  Format
	Profile *profile.Profile // nil is an unknown model on an unknown server

	Model          string // sent upstream; "" keeps the client's
	PublishedModel string // shown in replies; "" keeps the upstream's

	// Origin names whoever signs the upstream's reasoning, such as its host.
	// Signed reasoning is handed back only to the same Origin and Format.
	Origin string
	// Reasoning keeps signed reasoning for chat clients. If it is nil, theirs is lost.
	Reasoning ReasoningCache

	Strict       bool // refuse rather than drop
	RequireLimit bool // send an output limit even if the client gave none
	Overrides    []Override
	Secrets      []string // blanked in the upstream's error text

	// MaxFrame bounds one frame of a stream, and what is kept of one reply. Zero is 64 MiB.
	MaxFrame int
}

// Override is an edit to every body that goes to a Target.
type Override struct {
	Path string // as sjson takes it
	JSON []byte // nil deletes
}

const defaultMaxFrame = 64 << 20

var unknownServer = sync.OnceValue(func() *profile.Profile {
	p := profile.For("", "")
	return &p
})

// Translate appends the body to send to the target, and returns the Exchange
// that will read its reply. It can be called again, for a retry or for another target.
func (r *Request) Translate(dst []byte, t *Target) ([]byte, *Exchange, error) {
	x := newExchange(r.read.Source, t.Format)
	body, err := r.translate(dst, t, x)
	r.fitter.Reset()
	if err != nil {
		x.Release()
		return dst, nil, (*Error)(err)
	}
	return body, x, nil
}

func (r *Request) translate(dst jsonbuf.Buf, t *Target, x *Exchange) (jsonbuf.Buf, *model.Error) {
	h, start := &x.hub, len(dst)
	if x.profile = t.Profile; x.profile == nil {
		x.profile = unknownServer()
	}
	x.cache = t.Reasoning
	job := fit.Job{
		Request: &r.read, Client: codecs[x.client].rules, Upstream: codecs[t.Format].upstreamRules,
		Format: t.Format, Profile: x.profile, Model: cmp.Or(jsonbuf.Encoded(t.Model), r.read.Model),
		Origin: x.setOrigin(t.Origin), RequireLimit: t.RequireLimit, Plan: &h.Plan, Report: &h.Report,
	}
	if t.Reasoning != nil {
		job.Memos = (*memos)(x)
	}
	r.fitter.Start(job)

	setup := hub.Setup{Passing: r.fitter.Passes()}
	held := setup.Passing && x.profile.StoresResponses
	if err := r.checkResumed(held); err != nil {
		return nil, err
	}
	if setup.Passing {
		var passed fit.Passed
		dst, passed = r.fitter.Pass(dst)
		x.operation, x.limit, setup.AskedUsage = r.read.Operation, passed.Limit, passed.AskedUsage
		x.effort = r.read.Thought.Effort
	} else {
		prompt, err := r.fitter.Rebuild()
		if err != nil {
			return nil, err
		}
		dst = codecs[t.Format].appendRequest(slices.Grow(dst, grownSize(len(r.read.Root.Raw()))), prompt)
		x.operation, x.limit, x.effort = prompt.Operation, prompt.Limit, prompt.Thought.Effort
	}
	if dropped := &h.Report.Dropped; t.Strict && dropped.Len() > 0 {
		return nil, &model.Error{
			Status: http.StatusBadRequest, Param: dropped.First(),
			Message: "Strict mode refuses this request, because the upstream cannot be given: " + dropped.String(),
		}
	}
	setup.Store, setup.Held = r.read.Store && !held, r.read.Store && held
	r.prepareReply(x, t, setup, job.Model)
	return applyOverrides(dst, start, t.Overrides, x.operation)
}

// grownSize allows for the escapes and wrappers that a translation adds.
func grownSize(size int) int { return size + min(size/8, 256<<10) + 256 }

func (r *Request) prepareReply(x *Exchange, t *Target, setup hub.Setup, sentModel jsonbuf.Escaped) {
	setup.Stream, setup.Published, setup.Secrets = r.Stream(), t.PublishedModel != "", t.Secrets
	setup.MaxBytes, setup.InputEstimate = t.MaxFrame, r.EstimateTokens()
	setup.UsageOmitsReasoning = x.profile.UsageOmitsReasoning
	x.start(setup, cmp.Or(jsonbuf.Encoded(t.PublishedModel), sentModel), &r.read)
	x.passthrough = setup.Passing
	x.reasoned = model.Has(r.read.Blocks, model.Reasoning) || x.hub.Plan.Remember
	if setup.Store {
		x.keepInput(r)
	}
}

// applyOverrides adds fields only for generating: the other endpoints refuse most of them.
func applyOverrides(dst jsonbuf.Buf, start int, overrides []Override, op Operation) (jsonbuf.Buf, *model.Error) {
	if len(overrides) == 0 {
		return dst, nil
	}
	body := []byte(dst[start:])
	for _, o := range overrides {
		var err error
		if o.JSON == nil {
			body, err = sjson.DeleteBytes(body, o.Path)
		} else if op == Generate || gjson.GetBytes(body, o.Path).Exists() {
			body, err = sjson.SetRawBytes(body, o.Path, o.JSON)
		}
		if err != nil {
			return nil, &model.Error{Status: http.StatusInternalServerError, Message: fmt.Sprintf("the override %q cannot be applied: %v", o.Path, err)}
		}
	}
	return append(dst[:start], body...), nil
}

// setOrigin returns the short tag under which an origin appears in envelopes.
// Clients store it, so the way it is made may not change.
func (x *Exchange) setOrigin(name string) jsonbuf.Escaped {
	const hashDigits = 8
	tag := jsonbuf.Buf(x.originSpace[:0]).Escape(x.upstream.String()[:1]).Hex(xxh3.HashString(name))
	x.origin = tag[:1+hashDigits].AsEscaped()
	return x.origin
}
