package hub

import (
	"github.com/triglot-proxy/triglot/translate/internal/jsonbuf"
	"github.com/triglot-proxy/triglot/translate/internal/model"
	"github.com/triglot-proxy/triglot/translate/internal/outline"
)

// Finish ends the reply well, for the reason in Reply.Stop.
func (h *Hub) Finish() {
	h.Begin()
	h.EndProse()
	if h.refuseCutInput(); h.Done {
		return
	}
	h.finishing = true
	h.settleStop()
	h.finishSummary()
	for i := h.head; i < len(h.states); i++ {
		h.CloseCall(i)
	}
	if h.advance(); h.head < len(h.states) && !h.Passing {
		h.Fail(model.BadGateway("the upstream sent a tool call with no name"))
	}
	if h.Done {
		return
	}
	h.remember()
	h.usage.final = true
	h.Reply.Usage = h.Usage()
	if h.Done = true; h.Passing {
		return
	}
	start := len(h.Out)
	if h.Stream {
		h.Out = h.Writer.Finish(h.Out, &h.Reply)
	} else {
		h.Out = h.Writer.Whole(h.Out, &h.Reply)
	}
	if h.Store {
		h.store(h.Out[start:])
	}
}

// store keeps the reply with the bulk of its echo apart. A whole reply that has
// just been written ends in that echo and a brace.
func (h *Hub) store(written []byte) {
	r, echo := &h.Reply, h.Reply.Echo
	if h.StoredSettings = echo[r.EchoBrief:]; !h.Stream {
		h.Stored = append(append(h.Stored, written[:len(written)-len(h.StoredSettings)-1]...), '}')
		return
	}
	r.Echo = echo[:r.EchoBrief]
	h.Stored = h.Writer.Whole(h.Stored, r)
	r.Echo = echo
}

// settleStop derives tool use from the content, since some upstreams misreport it.
func (h *Hub) settleStop() {
	r := &h.Reply
	called := r.Has(model.Call)
	switch {
	case h.Cut:
		r.Stop, r.StopSequence = model.StopSequence, h.stopper.matched
	case r.Stop == model.StopEnd && called:
		r.Stop = model.StopToolUse
	case r.Stop == model.StopToolUse && !called:
		r.Stop = model.StopEnd
	}
	if h.Plan.MustCall && r.Stop == model.StopEnd {
		h.Report.Dropped.Add("tool_choice")
	}
}

// finishSummary turns the text that was gathered into a compaction.
func (h *Hub) finishSummary() {
	if !h.Plan.Summarize {
		return
	}
	if len(h.scratch) == 0 || h.Reply.Stop == model.StopFiltered {
		h.Fail(model.BadGateway("the upstream wrote no summary of the conversation"))
		return
	}
	if h.Reply.Stop == model.StopLength {
		h.Lost("end_of_summary")
	}
	h.Reply.Stop = model.StopEnd
	h.AddCompaction(h.arena.Keep(model.Envelope{Origin: h.Origin, Kind: model.SealSummary, State: h.scratch.AsEscaped()}.Append(h.arena.Buf)))
}

func (h *Hub) remember() {
	if !h.Plan.Remember || !h.Reply.Has(model.Call) {
		return
	}
	var memo jsonbuf.Buf
	for i := range h.Reply.Pieces {
		if p := &h.Reply.Pieces[i]; p.Kind == model.Reasoning {
			memo = model.AppendMemo(memo, p)
		}
	}
	if memo != nil {
		h.Memos.Remember(model.MemoKey(h.Plan.History, h.firstID), memo)
	}
}

// Fail ends the reply in an error. If the stream is open the client is told in
// its own error event; otherwise the caller still has the status to tell it with.
func (h *Hub) Fail(e *model.Error) {
	if h.Done {
		return
	}
	if h.Opened {
		if h.writes() && h.head < len(h.states) && h.states[h.head].started && h.states[h.head].closed {
			h.Out = h.Writer.Close(h.Out, &h.Reply, &h.Reply.Pieces[h.head])
			h.head++
		}
		if !h.begun {
			h.Passing = false // a client may refuse a stream that begins with its error
			h.Begin()
		}
		written := h.Reply.Pieces[:h.head]
		if h.Passing {
			written = nil
		}
		h.Out = h.Writer.Fail(h.Out, &h.Reply, written, e)
	}
	h.Done, h.Err = true, e
}

// Retract turns a reply that has ended well into a failure.
func (h *Hub) Retract(e *model.Error) {
	if h.Done && h.Err == nil {
		h.Done, h.head, h.states = false, 0, h.states[:0]
	}
	h.Fail(e)
}

// FailWith ends the reply in the error that the upstream sent inside a 200.
func (h *Hub) FailWith(root outline.Value) {
	e := model.ReadError(200, string(root.Raw()), h.Secrets)
	if h.Passing {
		e.KeepVerbatim(string(root.Raw()), h.Secrets)
	}
	h.Fail(e)
}
