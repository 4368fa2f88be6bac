package choices

import (
	"slices"

	"github.com/triglot-proxy/triglot/proxy/internal/backend"
	"github.com/triglot-proxy/triglot/proxy/internal/buffer"
	"github.com/triglot-proxy/triglot/proxy/internal/fault"
	"github.com/triglot-proxy/triglot/proxy/internal/relay"
	"github.com/triglot-proxy/triglot/proxy/internal/route"
	"github.com/triglot-proxy/triglot/translate"
)

// A call is one run of a relay, for one choice or for all. It is that relay's Hooks and
// Sink, and passes what it is told on to the group's, one call at a time.
type call struct {
	relay.NoHooks
	group *Group
	plan  route.Plan
	share buffer.Share
	part  part

	splits bool        // if it is refused, a call for each choice can follow
	beyond func() bool // as in relay.Job

	outcome relay.Outcome
}

func (g *Group) newCall(routes []*route.Route, p part) *call {
	c := &call{group: g, plan: *g.job.Plan, share: buffer.Share{Budget: g.ends.Share.Budget}, part: p}
	c.plan.Routes = slices.Clone(routes)
	g.calls = append(g.calls, c)
	return c
}

// runChoice has a goroutine of its own, where a panic would end the process.
func (c *call) runChoice(body []byte) (f *fault.Failure) {
	defer fault.Recover(func(bug *fault.Failure) { f = bug })
	request, err := c.group.parseChoice(body)
	if err != nil {
		return fault.Refusal(err)
	}
	defer request.Release()
	c.run(request)
	return c.outcome.Failure
}

func (c *call) run(request *translate.Request) {
	g := c.group
	client, ends, job := *g.ends.Client, g.ends, g.job.Job
	client.Conn = backend.ConnOf(g.ctx)
	ends.Client, ends.Sink, ends.Share = &client, c, &c.share
	if !c.part.all {
		ends.Tap = nil // it follows one call at a time
	}
	job.Request, job.Plan, job.Hooks = request, &c.plan, c
	job.Target.SplitsChoices, job.Beyond = c.splits, c.beyond

	var link relay.Link
	link.Open(ends, g.job.Start)
	defer link.Close()
	var r relay.Relay
	defer r.Release()
	r.Run(&link, &job, &c.outcome)
	c.outcome.Attempts = slices.Clone(c.outcome.Attempts)
	if c.outcome.Failure == nil { // else the group tells the client, if it comes to that
		r.Finish(&c.outcome)
	}
}

// Admit has each call reserve for them all, so that none is sent unless all can be paid for.
func (c *call) Admit(next relay.Prepared) *fault.Failure {
	c.group.mu.Lock()
	defer c.group.mu.Unlock()
	next.OneChoice = !c.part.all
	return c.group.job.Hooks.Admit(next)
}

func (c *call) Retrying(failed *relay.Attempt, next *route.Route) {
	c.group.mu.Lock()
	defer c.group.mu.Unlock()
	c.group.job.Hooks.Retrying(failed, next)
}

func (c *call) SetHead(head relay.Head) { c.part.head = head }

func (c *call) Send(m *buffer.Message, _ bool) {
	c.group.mu.Lock()
	defer c.group.mu.Unlock()
	c.group.merger.add(&c.part, m)
}
