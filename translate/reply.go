package translate

// Reply is what a client gets for its request, however many calls to upstreams
// it takes. Make each call's Exchange with [Request.TranslateFor].
//
// An Exchange that fails writes no error into its Reply. Until the Reply is
// Committed, another Exchange can take its place; otherwise, call Fail.
type Reply struct{ state *reply }

// NewReply returns the reply to r. It does not borrow r.
func (r *Request) NewReply() *Reply {
	state := newReply(r.state.format(), &r.state.read)
	handle := state.handles.next()
	handle.state = state
	return handle
}

// Release gives the Reply's memory back for reuse. Release its Exchanges first.
// A second call does nothing.
func (r *Reply) Release() {
	if state := r.state; state != nil {
		r.state = nil
		state.release()
	}
}

// KeepAlive appends a sign of life of the kind that the client heeds. It opens
// the stream if that was not open yet.
func (r *Reply) KeepAlive(dst []byte) []byte { return r.state.keepAlive(dst) }

// Fail ends the reply in an error, which it appends if the stream is Opened.
// It also takes back a finished reply whose last bytes the caller has withheld,
// because the reply could not be stored or paid for.
func (r *Reply) Fail(dst []byte, err error) []byte { return r.state.fail(dst, asModelError(err)) }

// Opened reports whether any of a stream has been produced. Until then an error
// appends nothing, and the caller can still answer with its status.
func (r *Reply) Opened() bool { return r.state.opened }

// Committed reports whether some of an upstream's answer has been produced. A
// stream that has had only its opening and keep-alives is not committed.
func (r *Reply) Committed() bool { return r.state.done || r.state.assembler.Committed() }

// Kept is about how much memory the reply and its Exchange hold of the request, even once that is released.
func (r *Reply) Kept() int {
	state := r.state
	kept := len(state.storage.input) + echoSize(state.writer) + state.callIDs.Size()
	if state.feeder != nil {
		kept += state.feeder.plan.Size()
	}
	return kept
}

// EchoSize is how much of the request the reply's end repeats, as a Responses reply does its tools.
// A buffer with that much room to spare seldom has to grow.
func (r *Reply) EchoSize() int { return echoSize(r.state.writer) }

// Usage is that of the calls that have fed the reply.
func (r *Reply) Usage() Usage { return Usage(r.state.usage()) }

// Dropped is [Exchange.Dropped] for the calls that have fed the reply.
func (r *Reply) Dropped() string { return r.state.report().Dropped.String() }

// Changed is [Exchange.Changed] for the calls that have fed the reply.
func (r *Reply) Changed() string { return r.state.report().Changed.String() }

// Losses counts the names in Dropped and Changed.
func (r *Reply) Losses() (dropped, changed int) {
	report := r.state.report()
	return report.Dropped.Len(), report.Changed.Len()
}

// Turn returns what to store once the reply has finished. It reports false if
// the reply failed, if the client asked that nothing be stored, or if the
// upstream stores it. The Turn's byte slices are read-only, and valid until Release.
func (r *Reply) Turn() (Turn, bool) { return r.state.turn() }

// HeldIDs lists the ids of the response and its items, as far as they are
// known, if it is the upstream that stores them. In a thread that is the message's id.
func (r *Reply) HeldIDs() []string {
	if c := r.state.feeder; c != nil && c.sent.held && len(c.pipeline.Status.ID) > 0 {
		return []string{string(c.pipeline.Status.ID)}
	}
	return r.state.storage.heldIDs(r.state.writer)
}
