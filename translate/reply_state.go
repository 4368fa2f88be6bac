package translate

import (
	"sync"

	"github.com/triglot-proxy/triglot/translate/internal/assemble"
	"github.com/triglot-proxy/triglot/translate/internal/filter"
	"github.com/triglot-proxy/triglot/translate/internal/loss"
	"github.com/triglot-proxy/triglot/translate/internal/model"
	"github.com/triglot-proxy/triglot/translate/internal/pass"
	"github.com/triglot-proxy/triglot/translate/internal/wire"
)

// reply is the state behind a Reply.
type reply struct {
	format  Format
	rules   *model.ClientRules
	stream  bool
	oneCall bool

	spelling
	assembler assemble.Assembler
	callIDs   filter.CallIDs
	storage   storage

	feeder  *call
	latest  account // of the last feeder, once it has gone
	earlier account // of the calls that finished and left the reply open
	kept    int     // how many pieces those wrote

	opened, done, failed bool

	spellings [wire.FormatCount]spelling
	handles   handles[Reply]
}

// spelling is the two ways in which a format's replies are made.
type spelling struct {
	writer model.ReplyWriter
	editor pass.Editor
}

// account is what some calls cost and lost.
type account struct {
	usage  model.Usage
	report loss.Report
}

func (a *account) add(c *call) {
	a.usage = a.usage.Plus(c.pipeline.Status.Usage.Total())
	a.report.Merge(&c.report)
}

func (a *account) reset() {
	a.usage = model.Usage{}
	a.report.Reset()
}

var replies = sync.Pool{New: func() any { // sync.Pool deals in any
	r := new(reply)
	r.callIDs.Reset()
	return r
}}

func newReply(format Format, request *model.Request) *reply {
	r, client := replies.Get().(*reply), codecs[format].Client
	if s := &r.spellings[format]; s.writer == nil {
		s.writer, s.editor = client.NewWriter()
	}
	r.format, r.rules, r.spelling = format, client.Rules, r.spellings[format]
	r.stream, r.oneCall = request.Stream && request.Operation == Generate, request.LegacyCalls
	r.writer.Start(request)
	r.assembler.Open(r.writer, &r.rules.ReplyRules, r.stream)
	r.callIDs.Start(&r.rules.CallIDRules, request.Blocks)
	return r
}

func (r *reply) release() {
	if r.feeder != nil { // which still points here
		return
	}
	r.writer.Reset()
	r.assembler.Reset()
	r.callIDs.Reset()
	r.storage.reset()
	r.latest.reset()
	r.earlier.reset()
	r.kept, r.opened, r.done, r.failed = 0, false, false, false
	replies.Put(r)
}

// isBlank reports whether the reply has nothing of our own making, so that an upstream's bytes can be all of it.
func (r *reply) isBlank() bool { return !r.assembler.Begun() && r.kept == 0 }

// attach forgets what the last call gave, unless that finished.
func (r *reply) attach(c *call, passes bool) {
	r.feeder, r.storage.held = c, c.sent.held
	c.report.Merge(&r.earlier.report)
	r.assembler.Attach(c.source, r.kept, passes)
}

func (r *reply) detach(c *call) {
	if r.feeder != c {
		return
	}
	r.feeder = nil
	r.latest.reset()
	r.latest.add(c)
	r.assembler.Detach()
}

// finish follows a call that has finished well.
func (r *reply) finish(c *call) {
	if c.leavesOpen {
		r.detach(c)
		r.earlier.add(c)
		r.latest.usage, r.kept = model.Usage{}, len(r.assembler.Reply().Pieces)
		return
	}
	r.done = true
	if !c.pipeline.Passing() {
		r.assembler.End(r.usage())
	}
}

func (r *reply) usage() model.Usage {
	if r.feeder == nil {
		return r.earlier.usage.Plus(r.latest.usage)
	}
	return r.earlier.usage.Plus(r.feeder.pipeline.Status.Usage.Total())
}

func (r *reply) report() *loss.Report {
	if r.feeder == nil {
		return &r.latest.report
	}
	return &r.feeder.report
}

func (r *reply) turn() (Turn, bool) {
	if !r.done || r.failed {
		return Turn{}, false
	}
	return r.storage.turn(r.writer)
}

func (r *reply) keepAlive(dst []byte) []byte {
	if !r.stream || r.done {
		return dst
	}
	r.assembler.Out = dst
	r.assembler.KeepAlive()
	return r.takeOutput(dst)
}

func (r *reply) fail(dst []byte, e *model.Error) []byte {
	withdrawn, told := r.done, r.failed
	r.done, r.failed = true, true
	if !r.opened || told {
		return dst
	}
	r.assembler.Out = dst
	r.assembler.Fail(e, withdrawn)
	return r.takeOutput(dst)
}

// takeOutput takes back a buffer that was lent to the assembler.
func (r *reply) takeOutput(lent []byte) (dst []byte) {
	dst, r.assembler.Out = r.assembler.Out, nil
	r.opened = r.opened || r.stream && len(dst) > len(lent)
	return dst
}
