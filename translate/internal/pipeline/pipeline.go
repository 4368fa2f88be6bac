// Package pipeline carries one upstream call's reply to an Assembler:
//
//	Reader → Emitter → filters → Assembler
//
// A reply that is passed on takes the same way, with the Assembler muted, so
// that it is counted and checked like any other.
package pipeline

import (
	"github.com/triglot-proxy/triglot/translate/internal/assemble"
	"github.com/triglot-proxy/triglot/translate/internal/event"
	"github.com/triglot-proxy/triglot/translate/internal/filter"
	"github.com/triglot-proxy/triglot/translate/internal/model"
	"github.com/triglot-proxy/triglot/translate/internal/outline"
	"github.com/triglot-proxy/triglot/translate/internal/pass"
)

// Setup is what a Pipeline is put together from.
type Setup struct {
	Reader  event.Reader
	Out     *assemble.Assembler
	Filters filter.Needs
	// Editor passes the upstream's bytes on. If it is nil, the reply is written from its events.
	Editor pass.Editor
	// Mendable says that passing on may give way to writing, where the bytes would mislead.
	Mendable bool
}

// Pipeline reads the frames, or the whole body, of one reply.
type Pipeline struct {
	Status event.Status

	reader  event.Reader
	emitter event.Emitter
	filters filter.Chain
	out     *assemble.Assembler
	wrapped bool // see unwrap

	editor   pass.Editor
	mendable bool
	waiting  pass.Queue
}

// Start readies p for a reply.
func (p *Pipeline) Start(s *Setup) {
	p.reader, p.out, p.editor, p.mendable = s.Reader, s.Out, s.Editor, s.Mendable
	s.Filters.Status = &p.Status
	p.emitter.Start(p.filters.Build(s.Out, &s.Filters), &p.Status, &s.Filters.Plan.Offer)
	p.reader.Start(&p.emitter, &p.Status)
}

// Reset lets go of the last reply.
func (p *Pipeline) Reset() {
	p.Status.Reset()
	p.emitter.Reset()
	p.filters.Reset()
	p.waiting.Reset()
	p.reader, p.out, p.editor, p.wrapped = nil, nil, nil, false
}

// Passing reports whether the client is getting the upstream's own bytes.
func (p *Pipeline) Passing() bool { return p.editor != nil }

// Over reports whether the reply has finished or failed.
func (p *Pipeline) Over() bool { return p.Status.Err != nil || p.out.Finished() }

// Cut reports whether the reply was ended at a stop sequence.
func (p *Pipeline) Cut() bool { return p.filters.Cut() }

// Generated reports whether the upstream has produced any output.
func (p *Pipeline) Generated() bool { return p.reader != nil && p.emitter.Generated() }

// StopPassing has the rest of the reply written from its events.
func (p *Pipeline) StopPassing() {
	if p.editor == nil {
		return
	}
	open := false
	if p.out.Begun() {
		p.out.Out, open = p.editor.HandOver(p.out.Out, p.out.Sent())
	}
	p.editor = nil
	p.waiting.Reset()
	p.out.Unmute(open)
}

// Frame reads one frame of a stream.
func (p *Pipeline) Frame(name string, root outline.Value) {
	if p.wrapped || !p.emitter.Generated() { // a gateway wraps all of its frames, or none
		root = p.unwrap(root)
	}
	p.reader.Frame(name, root)
	switch {
	case !p.settle():
	case p.editor == nil:
		p.out.Begin()
	case !p.out.Finished() && (p.holding() || p.editor.Waits(name, root)):
		p.Status.Bound(p.waiting.Add(name, root))
	default:
		p.out.Out = p.editor.Frame(p.waiting.Flush(p.out.Out, p.editor), name, root)
		p.out.MarkSent()
	}
}

// End is the end of a stream. Marked says that it ended in "[DONE]".
func (p *Pipeline) End(marked bool) {
	if p.Over() {
		return
	}
	p.reader.End(marked)
	if !p.Over() {
		p.Status.Fail(model.Interrupted("the upstream's stream ended before its reply was complete"))
	}
	if p.settle() && p.editor != nil {
		p.out.Out = p.editor.End(p.waiting.Flush(p.out.Out, p.editor), p.out.Reply())
	}
}

// Whole reads a reply that was not streamed.
func (p *Pipeline) Whole(root outline.Value) {
	p.Status.Usage.Final = true
	root = p.unwrap(root)
	p.reader.Whole(root)
	if p.settle() && p.editor != nil {
		p.out.Out = p.editor.Whole(p.out.Out, root)
	}
}

// unwrap takes a reply out of the {"success":true,"data":...} in which some gateways send everything.
func (p *Pipeline) unwrap(root outline.Value) outline.Value {
	if data := root.Get("data"); data.Kind() == outline.Object && root.Get("success").True() {
		p.wrapped = true
		return data
	}
	return root
}

// settle acts on what has just been read, and reports whether the reply goes on.
func (p *Pipeline) settle() bool {
	s := &p.Status
	if s.Mended && p.mendable && p.editor != nil && s.Err == nil {
		s.Report.Changed.Add("reply")
		p.StopPassing()
	}
	if s.Objection != nil && p.editor == nil {
		s.Fail(s.Objection)
	}
	return s.Err == nil
}

func (p *Pipeline) holding() bool {
	return p.mendable && (p.emitter.Holding() || p.filters.Holding() || p.out.Undecided())
}
