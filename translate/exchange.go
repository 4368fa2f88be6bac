package translate

import (
	"github.com/triglot-proxy/triglot/translate/internal/jsonbuf"
	"github.com/triglot-proxy/triglot/translate/internal/model"
)

// Exchange is one call to an upstream. It turns that call's reply into the client's.
//
// Give it a stream with Feed and End, or a whole body with FeedWhole, according
// to what the upstream sent: either serves either kind of client. Each method
// appends what the client is to get. That is frames if it asked for a stream,
// and otherwise nothing until the whole reply is there.
type Exchange struct{ call *call }

// NewExchange returns an Exchange for a reply whose request is not at hand,
// such as a recorded one. Stream says whether to write a stream. It panics
// unless client.HasClient and upstream.HasUpstream.
func NewExchange(client, upstream Format, stream bool) *Exchange {
	c := newCall(newReply(client, &model.Request{Stream: stream}), &Target{Format: upstream})
	c.sent.passed, c.mendable = client == upstream, true
	return c.alone()
}

// Release gives the Exchange's memory back for reuse. A second call does nothing.
func (x *Exchange) Release() {
	if c := x.call; c != nil {
		x.call = nil
		c.release()
	}
}

// Attach makes x the call that its Reply's keep-alives, losses and usage come
// from, in place of the one before. Feeding x does so too.
func (x *Exchange) Attach() { x.call.attach() }

// LeaveOpen makes the Reply go on when x has finished, for another Exchange to
// add to. It must come before Attach. The usage of all of them is summed.
func (x *Exchange) LeaveOpen() { x.call.leavesOpen = true }

// UpstreamPath is where to send the request, below the upstream's base URL.
func (x *Exchange) UpstreamPath() string { return x.call.upstream.Path(x.call.sent.operation) }

// Passthrough reports whether the request is the client's own bytes, so that
// its beta and version headers still apply.
func (x *Exchange) Passthrough() bool { return x.call.sent.passed }

// OutputLimit is the limit that was sent upstream, or zero if none was.
func (x *Exchange) OutputLimit() int { return max(0, x.call.sent.limit) }

// LimitIsDefault reports whether that limit is ours, so that [Target.MaxDefaultLimit] can lower it.
func (x *Exchange) LimitIsDefault() bool { return x.call.sent.ownLimit && x.call.sent.limit > 0 }

// IsStream reports whether a body that begins with start is for Feed, and not for FeedWhole.
func (x *Exchange) IsStream(start []byte, contentType string) bool {
	return x.call.frames.framing.IsStream(start, contentType)
}

// Feed reads the next bytes of the upstream's stream, split anywhere. It does not keep chunk.
func (x *Exchange) Feed(dst, chunk []byte) []byte { return x.call.feed(dst, chunk, false) }

// End says that the upstream's stream has ended cleanly. If it had not
// finished its reply, the Exchange fails.
func (x *Exchange) End(dst []byte) []byte { return x.call.feed(dst, nil, true) }

// FeedWhole reads a reply that was not streamed, and that came with a status of success.
func (x *Exchange) FeedWhole(dst, body []byte) []byte {
	if x.IsStream(body, "") { // under the wrong content type
		return x.End(x.Feed(dst, body))
	}
	return x.call.feedWhole(dst, body)
}

// ReadError reads a reply whose status is not one of success. See [ReadError].
func (x *Exchange) ReadError(status int, body []byte) *Error {
	c := x.call
	e := model.ReadError(status, jsonbuf.View(body), c.pipeline.Status.Secrets)
	if c.reply.format == c.upstream {
		e.KeepVerbatim(jsonbuf.View(body), c.pipeline.Status.Secrets)
	}
	return (*Error)(e)
}

// Done reports whether the call has ended, well or not.
func (x *Exchange) Done() bool { return x.call.done }

// Cut reports whether the reply was ended at a stop sequence that the upstream
// does not know of. The upstream is then still generating.
func (x *Exchange) Cut() bool { return x.call.cut() }

// AwaitsUsage reports whether the client has all of its answer, and the rest of the upstream's is read
// only for its usage. See [Target.ExactUsage].
func (x *Exchange) AwaitsUsage() bool { return x.call.exactUsage && x.call.pipeline.Cut() }

// Kept is about how much memory holds what the upstream has sent: text for the reply's end, frames that
// wait, and a frame that is not complete.
func (x *Exchange) Kept() int { return 2 * (x.call.pipeline.Status.MostKept + x.call.frames.unsplit) }

// Heard reports whether the upstream's stream has had an event. Comments and keep-alives are none.
func (x *Exchange) Heard() bool { return x.call.frames.heard }

// Generated reports whether the upstream has produced any output.
func (x *Exchange) Generated() bool { return x.call.pipeline.Generated() }

// Failure is the error that the call ended in, or nil.
func (x *Exchange) Failure() *Error { return (*Error)(x.call.pipeline.Status.Err) }

// Err is Failure as an error, which is nil if there was none.
func (x *Exchange) Err() error { return x.Failure().orNil() }

// Usage is what this call has cost so far.
func (x *Exchange) Usage() Usage { return Usage(x.call.pipeline.Status.Usage.Total()) }

// Dropped names what could not be carried, separated by commas. It is short,
// and safe in a header. Reading the reply can add to it.
func (x *Exchange) Dropped() string { return x.call.report.Dropped.String() }

// Changed names what was carried in another form, as Dropped does.
func (x *Exchange) Changed() string { return x.call.report.Changed.String() }

// KeepAlive is [Reply.KeepAlive] for the reply that x feeds.
func (x *Exchange) KeepAlive(dst []byte) []byte { return x.call.reply.keepAlive(dst) }

// Opened is [Reply.Opened] for the reply that x feeds.
func (x *Exchange) Opened() bool { return x.call.reply.opened }

// Turn is [Reply.Turn] for the reply that x feeds.
func (x *Exchange) Turn() (Turn, bool) { return x.call.reply.turn() }

// Fail ends the call, and the reply that it feeds, in an error from outside,
// such as a broken connection. It does nothing once the call is Done.
func (x *Exchange) Fail(dst []byte, err error) []byte {
	c := x.call
	if c.done {
		return dst
	}
	c.pipeline.Status.Fail(asModelError(err))
	c.done = true
	return c.reply.fail(dst, c.pipeline.Status.Err)
}
