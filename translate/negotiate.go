package translate

import (
	"cmp"

	"github.com/zeebo/xxh3"

	"github.com/triglot-proxy/triglot/translate/internal/fit"
	"github.com/triglot-proxy/triglot/translate/internal/heal"
	"github.com/triglot-proxy/triglot/translate/internal/jsonbuf"
	"github.com/triglot-proxy/triglot/translate/internal/model"
	"github.com/triglot-proxy/triglot/translate/internal/wire"
	"github.com/triglot-proxy/triglot/translate/profile"
)

// A Lesson is what an upstream's refusals have shown. Keep one for each
// credential, upstream and model, so that no client's requests change another's.
// It is small, and what it holds expires. The zero value is empty, and it is safe for concurrent use.
type Lesson struct{ known heal.Lesson }

// String lists what is conceded, with a question mark after each that may not be needed.
func (l *Lesson) String() string { return l.known.String() }

// A Negotiation finds a form of one request that one upstream takes, in at most
// eight tries. Each form is a profile to translate the request with.
// Only Accepted may be called once the Request is released.
type Negotiation struct {
	state   heal.Negotiation
	request *request
	target  Target
	scratch []byte
}

// Negotiate begins a Negotiation, which learns into the lesson. The target's
// Profile is what is known apart from that.
//
// It is needed only once there is a lesson to apply, or after a first refusal.
func (r *Request) Negotiate(t *Target, lesson *Lesson) *Negotiation {
	n := &Negotiation{request: r.state, target: *t}
	if t.Reasoning != nil {
		n.target.Reasoning = &recallOnce{ReasoningCache: t.Reasoning}
	}
	n.state = heal.Negotiation{Lesson: &lesson.known, Terms: heal.Terms{
		Request: &r.state.read, Format: wire.Format(t.Format), Rules: codecs[t.Format].Upstream.Rules,
		Base: cmp.Or(t.Profile, unknownServer()), Betas: fit.SplitBetas(t.Betas),
		Strict: t.Strict, Metered: t.RequireLimit, Splits: t.SplitsChoices && r.Choices() > 1, Render: n.render,
	}}
	return n
}

// Recall returns the first form to try: the lesson, less one thing that may not be needed.
func (n *Negotiation) Recall() *profile.Profile {
	defer n.freeScratch()
	return n.state.Recall()
}

// Relax returns another first form, for a request that cannot be translated with Recall's.
func (n *Negotiation) Relax() *profile.Profile {
	defer n.freeScratch()
	return n.state.Relax()
}

// Refused takes the upstream's error for the latest form. It returns the next
// form to try, or else the error that the client is to get.
//
// Self-hosted servers refuse with a 500. If one names no cause and mayResend,
// which can be nil, says so, the same form is returned once to tell that from a passing fault.
func (n *Negotiation) Refused(e *Error, mayResend func() bool) (*profile.Profile, *Error) {
	defer n.freeScratch()
	n.state.MayResend = mayResend
	p, final := n.state.Refused((*model.Error)(e))
	return p, (*Error)(final)
}

// Unfit reports whether the Negotiation ended because the upstream said that it
// lacks something that the request needs, such as the image that it opens with.
func (n *Negotiation) Unfit() bool { return n.state.Unfit }

// Accepted says that the upstream has answered the latest form, and updates the lesson.
func (n *Negotiation) Accepted() { n.state.Accepted() }

// freeScratch keeps a copy of the request from being held while an upstream works.
func (n *Negotiation) freeScratch() { n.scratch = nil }

func (n *Negotiation) render(p *profile.Profile) (heal.Form, bool) {
	n.target.Profile = p
	own := newReply(n.request.format(), &n.request.read)
	defer own.release()
	body, c, err := n.request.translate(n.scratch[:0], &n.target, own)
	if err != nil {
		return heal.Form{}, false
	}
	defer c.release()
	n.scratch = body
	return heal.Form{
		Body: jsonbuf.View(body), Hash: xxh3.HashSeed(body, xxh3.HashString(c.sent.betas)),
		Limit: c.sent.limit, Effort: c.sent.effort, Reasoned: c.sent.reasoned, Passed: c.sent.passed,
	}, true
}

// recallOnce asks a cache only once, since every form of a request has the same keys.
type recallOnce struct {
	ReasoningCache
	found [][]byte
}

func (c *recallOnce) Recall(keys []ReasoningKey) [][]byte {
	if c.found == nil {
		c.found = c.ReasoningCache.Recall(keys)
	}
	return c.found
}
