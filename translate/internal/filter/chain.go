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

// Chain is the filters of one reply, and the memory that they reuse.
type Chain struct {
	echo      echo
	think     think
	textCalls textCalls
	twins     twins
	retype    retype
	jsonText  jsonText
	summary   summary
	stops     stops
	unwrap    unwrap
	names     names
	wrap      wrap
	omit      omit
	ids       ids
	memo      memo

	holders []holder
}

// A holder is a filter that can keep events back while it makes up its mind.
type holder interface{ holding() bool }

// Build returns the first of the filters that lead to out. It goes from the
// client's end: each filter sees what those further down this page have made.
func (c *Chain) Build(out event.Sink, n Needs) event.Sink {
	return c.forText(c.forCalls(out, n), n)
}

func (c *Chain) forCalls(out event.Sink, n Needs) event.Sink {
	if n.Plan.Remember { // under the id that the client gets
		c.memo = memo{Sink: out, needs: n, text: c.memo.text}
		out = &c.memo
	}
	c.ids = ids{Sink: out, status: n.Status, used: n.IDs, passed: n.Passed}
	out = &c.ids
	if !n.Passed {
		c.omit = omit{Sink: out, status: n.Status, client: n.Client, oneCall: n.OneCall}
		out = &c.omit
	}
	if !n.Passed && !n.Client.FreeformCalls {
		c.wrap = wrap{Sink: out, out: c.wrap.out}
		out = &c.wrap
	}
	if len(n.Plan.Aliases) > 0 {
		c.names = names{Sink: out, aliases: n.Plan.Aliases}
		c.unwrap = unwrap{Sink: &c.names, aliases: n.Plan.Aliases, input: c.unwrap.input, out: c.unwrap.out}
		out = &c.unwrap
	}
	return out
}

func (c *Chain) forText(out event.Sink, n Needs) event.Sink {
	switch {
	case n.Plan.Summarize:
		c.summary = summary{out: out, status: n.Status, origin: n.Origin}
		out = &c.summary
	case len(n.Plan.Stops) > 0:
		c.stops = stops{out: out, sequences: n.Plan.Stops, readsOn: n.ExactUsage, watcher: c.stops.watcher}
		out = &c.stops
	}
	out = c.forMarkup(out, n)
	if n.Plan.Echo != "" { // first, since the model did not write it
		c.echo = echo{Sink: out, prefill: n.Plan.Echo}
		out = &c.echo
	}
	return out
}

// forMarkup adds the filters for what a model writes into its text, where its server should have taken it out.
func (c *Chain) forMarkup(out event.Sink, n Needs) event.Sink {
	if n.Plan.WantsJSON {
		c.jsonText.out, c.jsonText.status = prose{out: out}, n.Status
		c.jsonText.checks, c.jsonText.strict = n.Plan.JSONByInstruction, n.Strict
		out, c.holders = &c.jsonText, append(c.holders, &c.jsonText)
	}
	if len(n.Plan.Offer.Tools) > 0 {
		c.retype.Sink, c.retype.status, c.retype.tools = out, n.Status, &c.textCalls.tools
		c.twins = twins{Sink: &c.retype, status: n.Status}
		c.textCalls.start(&c.twins, n.Status, &n.Plan.Offer)
		out, c.holders = &c.textCalls, append(c.holders, &c.textCalls, &c.retype)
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
func (c *Chain) Cut() bool { return c.stops.cut }

// Reset lets go of the last reply.
func (c *Chain) Reset() {
	c.echo, c.summary, c.names, c.omit, c.ids = echo{}, summary{}, names{}, omit{}, ids{}
	c.think = think{held: c.think.held.Emptied(), watcher: c.think.watcher.emptied()}
	c.wrap, c.holders = wrap{out: c.wrap.out.Emptied()}, c.holders[:0]
	// Most replies have none of the rest.
	if c.textCalls.status != nil {
		c.textCalls.reset()
		c.twins, c.retype = twins{}, retype{key: c.retype.key.Emptied(), held: c.retype.held.Emptied()}
	}
	if c.jsonText.status != nil || c.stops.out != nil || c.unwrap.Sink != nil || c.memo.Sink != nil {
		c.jsonText = jsonText{text: c.jsonText.text.Emptied()}
		c.stops = stops{watcher: c.stops.watcher.emptied()}
		c.unwrap = unwrap{input: unwrapper{pending: c.unwrap.input.pending.Emptied()}, out: c.unwrap.out.Emptied()}
		c.memo = memo{text: c.memo.text.Emptied()}
	}
}

const space = " \t\r\n"

// delta passes on text, if there is any.
func delta(out event.Sink, text jsonbuf.Escaped) {
	if text != "" {
		out.Delta(text)
	}
}
