package translate

import (
	"cmp"
	"net/http"
	"strings"
	"sync"

	"github.com/zeebo/xxh3"

	"github.com/triglot-proxy/triglot/translate/internal/assemble"
	"github.com/triglot-proxy/triglot/translate/internal/event"
	"github.com/triglot-proxy/triglot/translate/internal/filter"
	"github.com/triglot-proxy/triglot/translate/internal/fit"
	"github.com/triglot-proxy/triglot/translate/internal/jsonbuf"
	"github.com/triglot-proxy/triglot/translate/internal/loss"
	"github.com/triglot-proxy/triglot/translate/internal/model"
	"github.com/triglot-proxy/triglot/translate/internal/outline"
	"github.com/triglot-proxy/triglot/translate/internal/pass"
	"github.com/triglot-proxy/triglot/translate/internal/pipeline"
	"github.com/triglot-proxy/triglot/translate/internal/wire"
	"github.com/triglot-proxy/triglot/translate/profile"
)

// call is the state behind an Exchange.
type call struct {
	reply    *reply
	upstream Format
	sent     sent
	plan     model.Plan
	report   loss.Report
	source   assemble.Source
	passing  pass.Options
	memos    memos

	ownsReply  bool // which then fails with it, and is released with it
	leavesOpen bool
	mendable   bool
	exactUsage bool
	done       bool

	frames   frames
	pipeline pipeline.Pipeline

	names   jsonbuf.Arena // of the origin and the model
	readers [wire.FormatCount]event.Reader
	handles handles[Exchange]
}

// sent is what is known of the request that went upstream.
type sent struct {
	operation Operation
	profile   *profile.Profile
	passed    bool // it is the client's own bytes
	held      bool // the upstream stores the response
	strict    bool
	reasoned  bool // reasoning may have been handed back
	limit     int
	ownLimit  bool // the client gave none
	effort    profile.Effort
	betas     string

	countField string
}

var calls = sync.Pool{New: func() any { // sync.Pool deals in any
	c := new(call)
	c.plan.Reset()
	return c
}}

func newCall(r *reply, t *Target) *call {
	c := calls.Get().(*call)
	c.reply, c.upstream, c.memos.cache = r, t.Format, t.Reasoning
	c.sent.profile, c.sent.strict, c.exactUsage = cmp.Or(t.Profile, unknownServer()), t.Strict, t.ExactUsage
	c.sent.countField = cmp.Or(t.CountField, codecs[t.Format].Upstream.CountField)
	c.sent.betas = fit.KeptBetas(t.Betas, c.sent.profile)
	c.source = assemble.Source{
		Status: &c.pipeline.Status, Origin: c.names.Keep(appendOrigin(c.names.Buf, t)),
		Published: t.PublishedModel != "",
	}
	status := &c.pipeline.Status
	status.Secrets, status.MaxBytes = t.Secrets, cmp.Or(t.MaxFrame, defaultMaxFrame)
	status.Usage.HidesReasoning = c.sent.profile.UsageOmitsReasoning
	c.frames.start(t.framing(), status.MaxBytes)
	return c
}

// appendOrigin appends the short tag under which an origin appears in envelopes.
// Clients store it, so the way it is made may not change.
func appendOrigin(dst jsonbuf.Buf, t *Target) jsonbuf.Buf {
	const hashDigits = 8
	return append(dst, codecs[t.Format].Upstream.Tag).Hex(xxh3.HashString(t.Origin))[:len(dst)+1+hashDigits]
}

func (c *call) handle() *Exchange {
	x := c.handles.next()
	x.call = c
	return x
}

// alone makes c the only call of its reply.
func (c *call) alone() *Exchange {
	c.ownsReply = true
	c.attach()
	return c.handle()
}

func (c *call) release() {
	c.reply.detach(c)
	if c.ownsReply {
		c.reply.release()
	}
	c.plan.Reset()
	c.report.Reset()
	c.frames.reset()
	c.pipeline.Reset()
	c.reply, c.sent, c.passing, c.memos, c.names.Buf = nil, sent{}, pass.Options{}, memos{}, c.names.Buf.Emptied()
	c.ownsReply, c.leavesOpen, c.mendable, c.done = false, false, false, false
	calls.Put(c)
}

func (c *call) attach() {
	r := c.reply
	if r.feeder == c || c.done {
		return
	}
	if c.readers[c.upstream] == nil {
		c.readers[c.upstream] = codecs[c.upstream].Upstream.NewReader()
	}
	setup := pipeline.Setup{
		Reader: c.readers[c.upstream], Out: &r.assembler, Mendable: c.mendable,
		Filters: filter.Needs{
			Plan: &c.plan, Origin: c.source.Origin, Memos: &c.memos, Passed: c.sent.passed,
			Client: &r.rules.ReplyRules, IDs: &r.callIDs, OneCall: r.oneCall, ExactUsage: c.exactUsage,
			SameFormat: r.format == c.upstream, Strict: c.sent.strict,
		},
	}
	passes := c.sent.passed && !c.leavesOpen && r.isBlank()
	if passes {
		c.passing.Status, c.pipeline.Status.KeepVerbatim = &c.pipeline.Status, true
		c.passing.Report, setup.Editor = &c.report, r.editor
		r.editor.Start(c.passing)
	}
	r.attach(c, passes)
	c.pipeline.Start(&setup)
}

func (c *call) cut() bool { return c.pipeline.Cut() && c.pipeline.Status.Streamed && !c.exactUsage }

func (c *call) feed(dst, chunk []byte, last bool) []byte {
	if !c.enter(dst, true) {
		return dst
	}
	c.frames.read(&c.pipeline, chunk, last)
	return c.leave(dst)
}

func (c *call) feedWhole(dst, body []byte) []byte {
	if !c.enter(dst, false) {
		return dst
	}
	series := outlines.Get().(*outline.Series)
	defer putOutline(series)
	text := strings.TrimPrefix(jsonbuf.View(body), byteOrderMark)
	text = strings.TrimSuffix(strings.TrimRight(text, "\r\n"), "data: [DONE]") // with which a gateway ends every reply
	root, _ := series.Parse(text)
	counting, count := c.sent.operation == CountTokens, root.Get(c.sent.countField)
	switch {
	case counting && count.Kind() == outline.Number:
		c.done, c.reply.done, c.reply.assembler.Out = true, true, nil
		return AppendTokenCount(dst, c.reply.format, count.Int())
	case !counting && root.Kind() == outline.Object:
		c.pipeline.Whole(root)
	default:
		c.pipeline.Status.Fail(model.ReadError(http.StatusOK, text, c.pipeline.Status.Secrets))
	}
	return c.leave(dst)
}

// enter lends dst to the reply, and reports whether there is anything left to do.
func (c *call) enter(dst []byte, streamed bool) bool {
	if c.done || c.reply.done {
		return false
	}
	c.attach()
	c.reply.assembler.Out, c.pipeline.Status.Streamed = dst, streamed
	if streamed != c.reply.stream {
		c.pipeline.StopPassing()
	}
	return true
}

// leave takes back the buffer that enter lent, with what has been added to it.
func (c *call) leave(lent []byte) []byte {
	r, status := c.reply, &c.pipeline.Status
	c.done = c.pipeline.Over()
	if !c.pipeline.Passing() {
		c.report.Merge(&status.Report)
	}
	if c.done && status.Err == nil {
		status.Usage.Final = !c.cut()
		if c.plan.MustCall && r.assembler.Reply().Stop == model.StopEnd {
			c.report.Dropped.Add("tool_choice")
		}
		r.finish(c)
	}
	dst := r.takeOutput(lent)
	if status.Err != nil && c.ownsReply {
		return r.fail(dst, status.Err)
	}
	return dst
}
