// Package filter holds what can stand between a reply's reader and its writer.
// Each filter is an event.Sink that wraps the next one, and a reply has only
// those that its request calls for.
package filter

import (
	"github.com/triglot-proxy/triglot/translate/internal/event"
	"github.com/triglot-proxy/triglot/translate/internal/jsonbuf"
	"github.com/triglot-proxy/triglot/translate/internal/model"
)

// Needs is what decides which filters a reply has.
type Needs struct {
	Plan   *model.Plan
	Status *event.Status
	Origin jsonbuf.Escaped
	Memos  model.Memos

	Client  *model.ReplyRules
	IDs     *CallIDs
	OneCall bool // the client can take no more
	// ExactUsage has a reply that is cut at a stop sequence wait for the upstream's count.
	ExactUsage bool
	// Passed says that the request was the client's own bytes. Its reply is then
	// changed only where it would mislead.
	Passed bool
	// SameFormat says that the client speaks the upstream's format, passed or not.
	SameFormat bool
	Strict     bool
}

// Chain is the filters of one reply, and the memory that they reuse. An open stream
// holds one, so the filters that many replies lack are made only when one is needed.
type Chain struct {
	think think
	wrap  wrap
	omit  omit
	ids   ids
	memo  *memo
	tools *toolFilters
	rare  *rareFilters

	hasTools, hasRare bool // this reply has any of those
	holders           []holder
}

// A holder is a filter that can keep events back while it makes up its mind.
type holder interface{ holding() bool }

// toolFilters are for a reply whose request declares tools.
type toolFilters struct {
	textCalls textCalls
	twins     twins
	retype    retype
}

func (f *toolFilters) reset() {
	f.textCalls.reset()
	f.twins, f.retype = twins{}, retype{key: f.retype.key.Emptied(), held: f.retype.held.Emptied()}
}

type rareFilters struct {
	echo     echo
	jsonText jsonText
	summary  summary
	stops    stops
	unwrap   unwrap
	names    names
}

func (f *rareFilters) reset() {
	*f = rareFilters{
		jsonText: jsonText{text: f.jsonText.text.Emptied()},
		stops:    stops{watcher: f.stops.watcher.emptied()},
		unwrap:   unwrap{input: unwrapper{pending: f.unwrap.input.pending.Emptied()}, out: f.unwrap.out.Emptied()},
	}
}

func (c *Chain) useTools() *toolFilters {
	if c.tools == nil {
		c.tools = new(toolFilters)
	}
	c.hasTools = true
	return c.tools
}

func (c *Chain) useRare() *rareFilters {
	if c.rare == nil {
		c.rare = new(rareFilters)
	}
	c.hasRare = true
	return c.rare
}

// Build returns the first of the filters that lead to out. It goes from the
// client's end: each filter sees what those further down this page have made.
func (c *Chain) Build(out event.Sink, n *Needs) event.Sink {
	return c.forText(c.forCalls(out, n), n)
}

func (c *Chain) forCalls(out event.Sink, n *Needs) event.Sink {
	if n.Plan.Remember { // under the id that the client gets
		if c.memo == nil {
			c.memo = new(memo)
		}
		c.memo.Sink, c.memo.needs = out, *n
		out = c.memo
	}
	c.ids = ids{Sink: out, status: n.Status, used: n.IDs, passed: n.Passed}
	out = &c.ids
	if !n.Passed {
		c.omit = omit{Sink: out, status: n.Status, client: n.Client, oneCall: n.OneCall}
		out = &c.omit
	}
	if !n.Passed && !n.Client.FreeformCalls {
		c.wrap.Sink = out
		out = &c.wrap
	}
	if len(n.Plan.Aliases) > 0 {
		f := c.useRare()
		f.names = names{Sink: out, aliases: n.Plan.Aliases}
		f.unwrap.Sink, f.unwrap.status, f.unwrap.aliases = &f.names, n.Status, n.Plan.Aliases
		out = &f.unwrap
	}
	return out
}

func (c *Chain) forText(out event.Sink, n *Needs) event.Sink {
	switch {
	case n.Plan.Summarize:
		f := &c.useRare().summary
		f.out, f.status, f.origin = out, n.Status, n.Origin
		out = f
	case len(n.Plan.Stops) > 0:
		f := &c.useRare().stops
		f.out, f.sequences, f.readsOn = out, n.Plan.Stops, n.ExactUsage
		out = f
	}
	out = c.forMarkup(out, n)
	if n.Plan.Echo != "" { // first, since the model did not write it
		f := &c.useRare().echo
		f.Sink, f.prefill = out, n.Plan.Echo
		out = f
	}
	return out
}

// forMarkup adds the filters for what a model writes into its text, where its server should have taken it out.
func (c *Chain) forMarkup(out event.Sink, n *Needs) event.Sink {
	if n.Plan.WantsJSON {
		f := &c.useRare().jsonText
		f.out, f.status, f.checks, f.strict = prose{out: out}, n.Status, n.Plan.JSONByInstruction, n.Strict
		out, c.holders = f, append(c.holders, f)
	}
	if len(n.Plan.Offer.Tools) > 0 {
		f := c.useTools()
		f.retype.Sink, f.retype.status, f.retype.tools = out, n.Status, &f.textCalls.tools
		f.twins.Sink, f.twins.status = &f.retype, n.Status
		f.textCalls.start(&f.twins, n.Status, &n.Plan.Offer)
		out, c.holders = &f.textCalls, append(c.holders, &f.textCalls, &f.retype)
	}
	keepsTags := n.SameFormat && n.Client.ReadsThinkTags
	if !keepsTags || len(c.holders) > 0 {
		c.think.Sink, c.think.status, c.think.keepAll, c.think.keepAsked = out, n.Status, keepsTags, n.Plan.AsksForTags
		out, c.holders = &c.think, append(c.holders, &c.think)
	}
	return out
}

// Holding reports whether some filter is keeping events back.
func (c *Chain) Holding() bool {
	for _, h := range c.holders {
		if h.holding() {
			return true
		}
	}
	return false
}

// Cut reports whether the reply was ended at a stop sequence.
func (c *Chain) Cut() bool { return c.hasRare && c.rare.stops.cut }

// Reset lets go of the last reply.
func (c *Chain) Reset() {
	if c.memo != nil {
		*c.memo = memo{text: c.memo.text.Emptied()}
	}
	if c.hasTools {
		c.tools.reset()
	}
	if c.hasRare {
		c.rare.reset()
	}
	c.think = think{held: c.think.held.Emptied(), watcher: c.think.watcher.emptied()}
	c.wrap, c.omit, c.ids = wrap{out: c.wrap.out.Emptied()}, omit{}, ids{}
	c.hasTools, c.hasRare, c.holders = false, false, c.holders[:0]
}

const space = " \t\r\n"

// delta passes on text, if there is any.
func delta(out event.Sink, text jsonbuf.Escaped) {
	if text != "" {
		out.Delta(text)
	}
}
