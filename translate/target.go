package translate

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"

	"github.com/triglot-proxy/triglot/translate/internal/allowance"
	"github.com/triglot-proxy/triglot/translate/internal/filter"
	"github.com/triglot-proxy/triglot/translate/internal/fit"
	"github.com/triglot-proxy/triglot/translate/internal/jsonbuf"
	"github.com/triglot-proxy/triglot/translate/internal/loss"
	"github.com/triglot-proxy/triglot/translate/internal/model"
	"github.com/triglot-proxy/triglot/translate/internal/wire"
	"github.com/triglot-proxy/triglot/translate/profile"
)

// Target is where a request is going. Only Format is needed.
type Target struct {
	Format  Format
	Framing Framing          // of its streams; nil is the format's own
	Profile *profile.Profile // nil is an unknown model on an unknown server

	// CountField holds the answer to a count of tokens, if not where the format has it.
	CountField string

	Model          string // sent upstream; "" keeps the client's
	PublishedModel string // shown in replies; "" keeps the upstream's

	// Origin names whoever signs the upstream's reasoning, such as its host.
	// Signed reasoning is handed back only to the same Origin and Format.
	Origin string
	// Reasoning keeps signed reasoning for chat clients. If it is nil, theirs is lost.
	Reasoning ReasoningCache

	Strict       bool // refuse rather than drop
	RequireLimit bool // send an output limit even if the client gave none
	// MaxDefaultLimit, unless it is zero, lowers the limit that is sent where the client gave none.
	MaxDefaultLimit int
	// ExactUsage reads on past a stop sequence that the upstream does not know of, until it gives its count.
	ExactUsage bool
	// Betas is the client's anthropic-beta header, if it crosses. Exchange.Betas is what to send of it.
	Betas string

	Overrides []Override

	// SplitsChoices says that the caller can send each of a request's choices apart, with [Request.AppendChoice].
	// A request for several that needs rebuilding is then refused for its `n`, and not passed on as it is.
	SplitsChoices bool
	Secrets       []string // blanked in the upstream's error text

	// MaxFrame bounds one frame of a stream, and what is kept of one reply. Zero is 64 MiB.
	MaxFrame int
}

func (t *Target) framing() Framing {
	if t.Framing == nil && codecs[t.Format].Upstream.JSONLines {
		return JSONLines
	}
	return t.Framing
}

// Override is an edit to every body that goes to a Target.
type Override struct {
	Path string // as sjson takes it
	JSON []byte // nil deletes
}

// Apply makes the edit, and leaves body as it is.
func (o Override) Apply(body []byte) ([]byte, error) {
	if o.JSON == nil {
		return sjson.DeleteBytes(body, o.Path)
	}
	return sjson.SetRawBytes(body, o.Path, o.JSON)
}

const defaultMaxFrame = 64 << 20

var unknownServer = sync.OnceValue(func() *profile.Profile {
	p := profile.For("", "")
	return &p
})

// Translate appends the body to send to the target, and returns the Exchange
// that will read its reply. It can be called again, for a retry or for another
// target, and each Exchange then makes a reply of its own.
func (r *Request) Translate(dst []byte, t *Target) ([]byte, *Exchange, error) {
	own := newReply(r.state.format(), &r.state.read)
	body, c, err := r.state.translate(dst, t, own)
	if err != nil {
		own.release()
		return dst, nil, (*Error)(err)
	}
	return body, c.alone(), nil
}

// TranslateFor is Translate for an Exchange that is to feed reply, after or in place of others.
func (r *Request) TranslateFor(reply *Reply, dst []byte, t *Target) ([]byte, *Exchange, error) {
	body, c, err := r.state.translate(dst, t, reply.state)
	if err != nil {
		return dst, nil, (*Error)(err)
	}
	return body, c.handle(), nil
}

func (r *request) translate(dst jsonbuf.Buf, t *Target, to *reply) (jsonbuf.Buf, *call, *model.Error) {
	if !t.Format.HasUpstream() {
		return nil, nil, &model.Error{
			Status:  http.StatusInternalServerError,
			Message: "no upstream can be called in the " + t.Format.String() + " format",
		}
	}
	c, sentModel := newCall(to, t), cmp.Or(jsonbuf.Encoded(t.Model), r.read.Model)
	mark := r.allowance.Mark()
	body, err := r.build(dst, t, c, sentModel)
	r.allowance.Rewind(mark, r.growth(len(body)-len(dst)))
	if err != nil {
		c.release()
		return nil, nil, err
	}
	c.source.Model = c.names.Join(cmp.Or(jsonbuf.Encoded(t.PublishedModel), sentModel))
	r.prepareReply(c)
	return body, c, nil
}

// build appends the body as it is to be sent, within the request's allowance.
func (r *request) build(
	dst jsonbuf.Buf, t *Target, c *call, name jsonbuf.Escaped,
) (body jsonbuf.Buf, err *model.Error) {
	defer refuseOverrun(&err)
	r.allowance.Expect(r.growth(len(r.read.Root.Raw()))) // by stored history
	body, err = r.write(dst, t, c, name)
	if err == nil && t.Strict {
		err = refuseLosses(&c.report)
	}
	if err == nil {
		body, err = applyOverrides(body, len(dst), t, c.sent.operation, &r.allowance)
	}
	if err == nil {
		r.allowance.Write(len(body) - len(dst))
		r.allowance.Spend(r.growth(len(body) - len(dst)))
	}
	return body, err
}

// growth is by how much a translation of some size is larger than the body as it came.
func (r *request) growth(size int) int { return max(0, size-r.size) }

// write appends the client's own bytes if they will do, and otherwise a request rebuilt from the shared model.
func (r *request) write(dst jsonbuf.Buf, t *Target, c *call, name jsonbuf.Escaped) (jsonbuf.Buf, *model.Error) {
	upstream, sent := codecs[t.Format].Upstream, &c.sent
	job := fit.Job{
		Request: &r.read, Client: c.reply.rules, Upstream: upstream.Rules, Format: wire.Format(t.Format),
		Profile: sent.profile, Model: name, Origin: c.source.Origin, RequireLimit: t.RequireLimit,
		MaxDefaultLimit: t.MaxDefaultLimit, Betas: t.Betas, SplitsChoices: t.SplitsChoices,
		Plan: &c.plan, Report: &c.report,
	}
	if t.Reasoning != nil {
		job.Memos = &c.memos
	}
	fitter := fit.Start(&job)
	defer fitter.Release()
	sent.passed = fitter.Passes()
	holds := sent.passed && sent.profile.StoresResponses
	if err := r.checkResumed(holds); err != nil {
		return nil, err
	}
	sent.held = holds && r.read.Store || sent.passed && r.inThread()
	sent.ownLimit = r.read.Limit == model.NoLimit
	if sent.passed {
		body, passed := fitter.Pass(dst)
		sent.operation, sent.limit, sent.effort = r.read.Operation, passed.Limit, r.read.Thought.Effort
		c.passing.AskedUsage = passed.AskedUsage
		c.plan.OfferTools(r.read.Tools, r.read.Choice)
		c.plan.ExpectFreeform(r.read.Tools)
		return body, nil
	}
	prompt, err := fitter.Rebuild()
	if err != nil {
		return nil, err
	}
	sent.operation, sent.limit, sent.effort = prompt.Operation, prompt.Limit, prompt.Thought.Effort
	c.plan.OfferTools(prompt.Tools, r.read.Choice)
	return upstream.AppendRequest(slices.Grow(dst, grownSize(len(r.read.Root.Raw()))), prompt), nil
}

// grownSize allows for the escapes and wrappers that a translation adds.
func grownSize(size int) int { return size + min(size/8, 256<<10) + 256 }

func refuseLosses(report *loss.Report) *model.Error {
	if report.Dropped.Len() == 0 {
		return nil
	}
	return &model.Error{
		Status: http.StatusBadRequest, Param: report.Dropped.First(),
		Message: "Strict mode refuses this request, because the upstream cannot be given: " + report.Dropped.String(),
	}
}

// prepareReply gives a call all that it will need of the request.
func (r *request) prepareReply(c *call) {
	c.sent.reasoned = model.Has(r.read.Blocks, model.Reasoning) || c.plan.Remember
	c.plan.AsksForTags = filter.AsksForTags(r.read.Blocks)
	c.plan.WantsJSON = r.read.Output.Kind != model.OutputText && !r.read.Prefill && !c.plan.Summarize
	c.pipeline.Status.WantsJSON = c.plan.WantsJSON
	if c.sent.operation != CountTokens { // whose estimate reads all of the text, and is not needed beside a count
		c.pipeline.Status.Usage.InputEstimate = r.estimateTokens()
	}
	// Events hold only one choice, and a response that the upstream stores has to stay as it is.
	c.mendable = c.sent.operation == Generate && r.read.Choices <= 1 && !c.sent.held
	c.passing.ManyChoices = r.read.Choices > 1
	c.passing.KeepsStop = r.read.Choice.Mode == model.ChoiceNamed // OpenAI ends such a call with "stop"
	if c.source.Published {
		c.passing.Model = c.source.Model
	}
	c.passing.Store = r.read.Store && !c.sent.held
	if c.passing.Store {
		c.reply.storage.keepInput(r)
	}
}

// applyOverrides adds fields only for generating: the other endpoints refuse most of them.
func applyOverrides(
	dst jsonbuf.Buf, start int, t *Target, op Operation, room *allowance.Allowance,
) (jsonbuf.Buf, *model.Error) {
	if len(t.Overrides) == 0 {
		return dst, nil
	}
	body := []byte(dst[start:])
	for _, o := range t.Overrides {
		if move := codecs[t.Format].Upstream.MoveOverride; move != nil {
			o.Path, o.JSON = move(o.Path, o.JSON)
		}
		room.AddInput(len(o.JSON))
		if strings.Contains(o.Path, "#") { // it sets a value in each element of a list
			room.Write(len(o.JSON) * len(gjson.GetBytes(body, o.Path).Indexes))
		}
		var err error
		if o.JSON == nil || op == Generate || gjson.GetBytes(body, o.Path).Exists() {
			body, err = o.Apply(body)
		}
		if err != nil {
			message := fmt.Sprintf("the override %q cannot be applied: %v", o.Path, err)
			return nil, &model.Error{Status: http.StatusInternalServerError, Message: message}
		}
	}
	return append(dst[:start], body...), nil
}
