package event

import (
	"slices"

	"github.com/triglot-proxy/triglot/translate/internal/jsonbuf"
	"github.com/triglot-proxy/triglot/translate/internal/model"
	"github.com/triglot-proxy/triglot/translate/internal/outline"
)

// Emitter turns what a Reader finds into events. Upstreams leave out the edges
// of blocks and interleave their calls, so it finds the edges, and makes each
// block wait until the one before it has stopped.
type Emitter struct {
	out    Sink
	status *Status
	offer  *model.Offer

	blocks   []block
	head     int  // the first block that has not stopped
	inProse  bool // the last block is text, reasoning or a refusal, and takes more
	length   int  // of all text, in characters
	finished bool
	half     jsonbuf.Escaped // of a character, with which the running prose ends

	kept    int
	arena   jsonbuf.Arena
	scratch scratch
}

type block struct {
	Block
	end            End
	started, ended bool

	spoke       bool        // it has had some text
	waiting     jsonbuf.Buf // what it has had before its start
	annotations []Annotation
	arguments   arguments
}

// scratch is room for one method call.
type scratch struct {
	text jsonbuf.Buf
	doc  outline.Doc
}

const blockOverhead = 256

// Start readies e for a reply from a model that was offered those tools.
func (e *Emitter) Start(out Sink, status *Status, offer *model.Offer) {
	e.out, e.status, e.offer = out, status, offer
}

// Reset lets go of the last reply.
func (e *Emitter) Reset() {
	if e.kept > 256<<10 {
		e.blocks = nil
	}
	e.scratch.doc.Reset()
	*e = Emitter{
		blocks:  e.blocks[:0],
		arena:   jsonbuf.Arena{Buf: e.arena.Buf.Emptied()},
		scratch: scratch{e.scratch.text.Emptied(), e.scratch.doc},
	}
}

// Generated reports whether the upstream has produced any output.
func (e *Emitter) Generated() bool { return len(e.blocks) > 0 || e.status.Usage.Counted() }

// Length is how many characters of text the reply has so far.
func (e *Emitter) Length() int { return e.length }

// Holding reports whether something has been read that the Sink has not had.
func (e *Emitter) Holding() bool {
	if e.head == len(e.blocks) {
		return false
	}
	b := &e.blocks[e.head]
	return e.head < len(e.blocks)-1 || !b.started || b.arguments.holding()
}

func (e *Emitter) over() bool { return e.finished || e.status.Err != nil }

// Prose adds text, reasoning or a refusal. It continues the last block if that is of the same kind.
func (e *Emitter) Prose(kind model.Kind, text jsonbuf.Escaped) {
	if text == "" || e.over() {
		return
	}
	e.status.Usage.Count(text)
	b := e.prose(kind)
	if e.half != "" {
		text, e.half = e.half+text, ""
	}
	text, half := jsonbuf.CutHalfPair(text)
	if half != "" { // Python and Rust read each frame by itself, and never join the halves
		e.half, e.status.Mended = half.Clone(), true
	}
	if text != "" {
		e.say(b, text)
	}
}

func (e *Emitter) say(b *block, text jsonbuf.Escaped) {
	b.spoke = true
	if b.Kind == model.Text {
		e.length += jsonbuf.CodePoints(text)
	}
	if b.started {
		e.out.Delta(text)
	} else {
		b.waiting = b.waiting.Add(text)
		e.keep(len(text))
	}
}

func (e *Emitter) running(kind model.Kind) bool { return e.inProse && e.last().Kind == kind }

func (e *Emitter) prose(kind model.Kind) *block {
	if !e.running(kind) {
		e.add(Block{Kind: kind, Offset: e.length})
		e.inProse = true
		e.advance()
	}
	return e.last()
}

// EndProse ends the running block, so that more of its kind starts another.
func (e *Emitter) EndProse() {
	if e.half != "" {
		e.half = ""
		e.say(e.last(), `\ufffd`)
	}
	if e.inProse {
		e.last().ended, e.inProse = true, false
		e.advance()
	}
}

// Seal ends the running reasoning with its opaque state. State with no
// reasoning before it makes a block of its own.
func (e *Emitter) Seal(kind model.SealKind, itemID, state jsonbuf.Escaped) {
	if e.over() || state == "" && !e.running(model.Reasoning) {
		return
	}
	b := e.prose(model.Reasoning)
	if kind == model.SealSigned && !b.spoke {
		kind = model.SealSignedNil
	}
	if state != "" || kind == model.SealRaw {
		b.end.Seal = model.Envelope{Kind: kind, ItemID: e.lasting(b, itemID), State: e.lasting(b, state)}
	}
	e.EndProse()
}

// Annotate adds to the latest text. Log probabilities belong to the text that comes next.
func (e *Emitter) Annotate(a Annotation) {
	if e.over() {
		return
	}
	if a.Logprobs != "" {
		e.prose(model.Text)
	}
	if len(e.blocks) == 0 || e.last().started {
		e.out.Annotate(a)
		return
	}
	a.Citation, a.Logprobs = e.cloneCitation(a.Citation), a.Logprobs.Clone()
	e.last().annotations = append(e.last().annotations, a)
	e.keep(len(a.Logprobs) + blockOverhead)
}

// Whole adds a block that has no deltas: a Search or a Compaction.
func (e *Emitter) Whole(whole Block) {
	if e.over() {
		return
	}
	for i, page := range whole.Found {
		whole.Found[i] = e.cloneCitation(page)
	}
	whole.Name, whole.State = e.clone(whole.Name), e.clone(whole.State)
	e.add(whole).ended = true
	e.advance()
}

// OpenCall starts a tool call. Its name may come later.
func (e *Emitter) OpenCall(tool model.ToolKind, id, namespace, name jsonbuf.Escaped) Call {
	b := e.add(Block{Kind: model.Call, Tool: tool, ID: e.clone(id), Namespace: e.clone(namespace)})
	b.arguments.bare = tool == model.Freeform
	call := Call{e, len(e.blocks) - 1}
	call.Name(name)
	return call
}

// CallUnfinished reports whether some call stops in the middle of its arguments.
func (e *Emitter) CallUnfinished() bool {
	for i := e.head; i < len(e.blocks); i++ {
		if a := &e.blocks[i].arguments; !a.bare && len(a.text) > 0 && !a.complete(&e.scratch) {
			return true
		}
	}
	return false
}

// Finish ends every block, and the reply.
func (e *Emitter) Finish(ending Ending) {
	e.EndProse()
	for i := e.head; i < len(e.blocks); i++ {
		Call{e, i}.Close()
	}
	if e.over() {
		return
	}
	if e.head < len(e.blocks) {
		e.status.Object("the upstream sent a tool call with no name")
	}
	e.finished = true
	e.out.Finish(ending)
}

func (e *Emitter) last() *block { return &e.blocks[len(e.blocks)-1] }

// add ends the last block if it can, and appends one that reuses the buffers of an earlier reply.
func (e *Emitter) add(next Block) *block {
	e.EndProse()
	n := len(e.blocks)
	if last := (Call{e, n - 1}); n > 0 && !e.last().ended && last.Complete() {
		last.Close()
	}
	e.blocks = slices.Grow(e.blocks, 1)[:n+1]
	b := e.last()
	*b = block{Block: next, waiting: b.waiting.Emptied(), arguments: arguments{text: b.arguments.text.Emptied()}}
	e.keep(blockOverhead)
	return b
}

// advance sends every event that need not wait.
func (e *Emitter) advance() {
	for ; e.head < len(e.blocks) && !e.over(); e.head++ {
		b := &e.blocks[e.head]
		if !b.started && !e.start(b) {
			return
		}
		if text := b.arguments.take(); text != "" {
			e.out.Delta(text)
		}
		if !b.ended {
			return
		}
		e.out.Stop(b.end)
	}
}

func (e *Emitter) start(b *block) bool {
	if b.Kind == model.Call && !(Call{e, e.head}).settleName() {
		return false
	}
	b.started = true
	e.out.Start(b.Block)
	for _, a := range b.annotations {
		e.out.Annotate(a)
	}
	if len(b.waiting) > 0 {
		e.out.Delta(b.waiting.AsEscaped())
	}
	return true
}

func (e *Emitter) keep(size int) {
	e.kept += size
	e.status.Bound(e.kept)
}

func (e *Emitter) clone(text jsonbuf.Escaped) jsonbuf.Escaped {
	e.keep(len(text))
	return e.arena.Join(text)
}

func (e *Emitter) cloneCitation(c model.Citation) model.Citation {
	c.URL, c.Title = e.clone(c.URL), e.clone(c.Title)
	return c
}

// lasting copies text only for a block that has to wait.
func (e *Emitter) lasting(b *block, text jsonbuf.Escaped) jsonbuf.Escaped {
	if b.started {
		return text
	}
	return e.clone(text)
}
