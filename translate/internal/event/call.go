package event

import (
	"github.com/triglot-proxy/triglot/translate/internal/jsonbuf"
	"github.com/triglot-proxy/triglot/translate/internal/model"
)

// Call is a Reader's handle on one tool call of an Emitter.
type Call struct {
	emitter *Emitter
	index   int
}

func (c Call) block() *block { return &c.emitter.blocks[c.index] }

// Named reports whether the call has a name.
func (c Call) Named() bool { return c.block().Name != "" }

// Name takes the call's name. Some servers give it again with every fragment,
// and some send it in pieces.
func (c Call) Name(name jsonbuf.Escaped) {
	e, b := c.emitter, c.block()
	switch {
	case name == "" || name == b.Name || b.started:
		return
	case b.Name == "":
		b.Name = e.clone(name)
	default:
		for _, longer := range [...]jsonbuf.Escaped{b.Name + name, name} {
			if offered, _ := e.offer.Begins(longer); offered && longer.HasPrefix(b.Name) {
				b.Name = e.clone(longer)
				e.status.Mend("tool_name")
				break
			}
		}
	}
	e.advance()
}

// settleName reports whether all of the name has come, and if so mends it.
func (c Call) settleName() bool {
	e, b := c.emitter, c.block()
	_, mayGrow := e.offer.Begins(b.Name)
	if b.Name == "" || mayGrow && !b.ended && len(b.arguments.text) == 0 {
		return false
	}
	if meant := e.offer.Meant(b.Name); meant != b.Name && b.Tool == model.Function && b.Namespace == "" {
		b.Name = meant
		e.status.Mend("tool_name")
	}
	return true
}

// Arguments adds a fragment of the call's arguments, or of its bare input.
func (c Call) Arguments(fragment jsonbuf.Escaped) {
	e, b := c.emitter, c.block()
	e.status.Usage.Count(fragment)
	switch {
	case fragment == "" || e.over():
	case !b.ended:
		before := len(b.arguments.text)
		b.arguments.add(fragment, &e.scratch)
		c.grew(before)
	case b.arguments.restatedBy(fragment):
		e.status.Mend("arguments")
	case !jsonbuf.Blank(fragment):
		e.status.Object("the upstream sent more arguments for a tool call that was complete")
	}
}

// Input gives the call arguments that came as a JSON object.
func (c Call) Input(object jsonbuf.Raw) {
	e, a := c.emitter, &c.block().arguments
	if len(a.text) > 0 || e.over() {
		c.Arguments(jsonbuf.Encoded(object))
		return
	}
	a.setObject(object)
	e.status.Usage.Count(a.text.AsEscaped())
	c.grew(0)
}

// Final takes all of the arguments, as some formats repeat them at the call's
// end, and adds whatever the fragments left out.
func (c Call) Final(all jsonbuf.Escaped) {
	b := c.block()
	if sofar := b.arguments.text.AsEscaped(); !b.ended && all.HasPrefix(sofar) {
		c.Arguments(all[len(sofar):])
	}
}

func (c Call) grew(before int) {
	e, a := c.emitter, &c.block().arguments
	e.keep(len(a.text) - before)
	if _, half := jsonbuf.CutHalfPair(a.text.AsEscaped()); half != "" {
		e.status.Mended = true
	}
	if a.mended {
		e.status.Mend("arguments")
		a.mended = false
	}
	e.advance()
}

// Complete reports whether the arguments so far are a whole JSON object. That
// is the only sign of a call's end in a format that marks none.
func (c Call) Complete() bool { return c.Named() && c.block().arguments.complete(&c.emitter.scratch) }

// RestatedBy reports whether a fragment gives complete arguments again, or
// gives those for which "{}" stood in.
func (c Call) RestatedBy(fragment jsonbuf.Escaped) bool {
	a := &c.block().arguments
	return a.placeholder || a.restatedBy(fragment)
}

// Close ends the call.
func (c Call) Close() {
	b := c.block()
	if b.ended || c.emitter.over() {
		return
	}
	before := len(b.arguments.text)
	b.ended, b.end.Malformed = true, !b.arguments.close(&c.emitter.scratch)
	c.grew(before)
}
