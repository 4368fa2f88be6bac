// Package assemble puts a client's reply together from events, and has the
// client's format spell it.
package assemble

import (
	"cmp"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/triglot-proxy/triglot/translate/internal/event"
	"github.com/triglot-proxy/triglot/translate/internal/jsonbuf"
	"github.com/triglot-proxy/triglot/translate/internal/model"
)

// Source is the upstream call whose events an Assembler is taking.
type Source struct {
	Status *event.Status
	Origin jsonbuf.Escaped
	// Model is the name to show. Unless it is Published, the upstream's own replaces it.
	Model     jsonbuf.Escaped
	Published bool
}

// Assembler is the event.Sink at the client's end. It lasts for one reply,
// which any number of Sources may feed, one after another.
//
// A piece is closed only when something follows it, since the finish may show
// that it was cut short.
type Assembler struct {
	// Out is the caller's buffer, for the length of one call.
	Out jsonbuf.Buf

	writer model.ReplyWriter
	rules  *model.ReplyRules
	stream bool
	source Source

	reply     model.Reply
	closed    int // how many pieces are
	last      progress
	begun     bool
	finished  bool // the Source has
	committed bool // the client has had some of what a Source said

	muted bool
	sent  mark

	kept  int
	arena jsonbuf.Arena
}

// progress is how far the last piece has come.
type progress struct{ spoke, stopped, malformed bool }

// mark is how much of a muted reply the client has had in the upstream's own bytes.
type mark struct {
	pieces int
	text   int // of the last of them
}

const pieceOverhead = 256

// Open readies a for a reply.
func (a *Assembler) Open(writer model.ReplyWriter, rules *model.ReplyRules, stream bool) {
	a.writer, a.rules, a.stream = writer, rules, stream
	now := time.Now()
	a.reply.ID = a.arena.Keep(appendID(a.arena.Buf, now))
	a.reply.Created = int(now.Unix())
}

// Reset lets go of the last reply.
func (a *Assembler) Reset() {
	pieces := a.reply.Pieces[:0]
	if a.kept > 256<<10 {
		pieces = nil
	}
	*a = Assembler{reply: model.Reply{Pieces: pieces}, arena: jsonbuf.Arena{Buf: a.arena.Buf.Emptied()}}
}

// Attach makes s the source of the next events, and forgets all but the first
// keep pieces. While it is muted, the Assembler follows events but writes none.
func (a *Assembler) Attach(s Source, keep int, muted bool) {
	a.source, a.finished, a.muted, a.sent = s, false, muted, mark{}
	if keep < len(a.reply.Pieces) {
		a.reply.Pieces, a.closed = a.reply.Pieces[:keep], keep
	}
	if !a.begun {
		a.reply.Model = a.arena.Join(s.Model)
	}
}

// Detach ends the use of the Source.
func (a *Assembler) Detach() { a.source = Source{} }

// Reply is the reply so far.
func (a *Assembler) Reply() *model.Reply { return &a.reply }

// Begun reports whether the client's stream has had its opening event.
func (a *Assembler) Begun() bool { return a.begun }

// Committed reports whether the client has had some of what a Source said.
func (a *Assembler) Committed() bool { return a.committed }

// Finished reports whether the Source has finished.
func (a *Assembler) Finished() bool { return a.finished }

func (a *Assembler) writing() bool { return a.stream && !a.muted }

func (a *Assembler) ignoring() bool { return a.finished || a.source.Status.Err != nil }

// Begin opens the reply, unless it is open or muted.
func (a *Assembler) Begin() {
	if a.begun || a.muted {
		return
	}
	a.begun = true
	if status := a.source.Status; status != nil {
		if len(status.Model) > 0 && !a.source.Published {
			a.reply.Model = a.arena.Join(status.Model.AsEscaped())
		}
		a.reply.Usage = status.Usage.Total()
	}
	if a.stream {
		a.Out = a.writer.Begin(a.Out, &a.reply)
	}
}

func (a *Assembler) Start(b event.Block) {
	a.closeLast()
	if a.ignoring() {
		return
	}
	a.Begin()
	p := a.addPiece(&b)
	if a.writing() {
		a.Out, a.committed = a.writer.Open(a.Out, &a.reply, p), true
	}
}

func (a *Assembler) addPiece(b *event.Block) *model.Piece {
	n := len(a.reply.Pieces)
	a.reply.Pieces = slices.Grow(a.reply.Pieces, 1)[:n+1]
	p := &a.reply.Pieces[n] // which has the buffers of an earlier reply
	*p = model.Piece{
		Kind: b.Kind, Tool: b.Tool, ID: a.clone(b.ID), Name: a.clone(b.Name), Namespace: a.clone(b.Namespace),
		Offset: b.Offset, Seal: model.Envelope{State: a.clone(b.State)},
		Text: p.Text.Emptied(), Logprobs: p.Logprobs.Emptied(), Citations: p.Citations[:0],
	}
	for _, page := range b.Found {
		a.cite(p, page)
	}
	a.last = progress{}
	a.keep(pieceOverhead)
	return p
}

func (a *Assembler) Delta(text jsonbuf.Escaped) {
	if a.ignoring() {
		return
	}
	if a.closed == len(a.reply.Pieces) { // by the upstream's own bytes, in the middle of its text
		a.Start(event.Block{Kind: a.lastPiece().Kind})
	}
	p := a.lastPiece()
	a.last.spoke = a.last.spoke || !jsonbuf.Blank(text)
	if a.writing() {
		a.Out = a.writer.Delta(a.Out, &a.reply, p, text)
	}
	if !a.writing() || a.rules.RepeatsText {
		p.Text = append(p.Text, text...)
		a.keep(len(text))
	}
}

func (a *Assembler) Stop(end event.End) {
	if a.ignoring() {
		return
	}
	p := a.lastPiece()
	// Any other client sees for itself that the arguments are not JSON.
	a.last.stopped, a.last.malformed = true, end.Malformed && (a.rules.ObjectArguments || p.Tool != model.Function)
	switch {
	case p.Kind == model.Reasoning:
		p.Seal = model.Envelope{
			Origin: a.clone(a.source.Origin), Kind: cmp.Or(end.Seal.Kind, model.SealPlain),
			ItemID: a.clone(end.Seal.ItemID), State: a.clone(end.Seal.State),
		}
	case a.lacksArguments() && !a.rules.ObjectArguments:
		a.source.Status.Mended = true
	}
}

func (a *Assembler) Annotate(note event.Annotation) {
	i := len(a.reply.Pieces) - 1
	for i >= 0 && a.reply.Pieces[i].Kind != model.Text && i >= a.closed-maxLookBack {
		i--
	}
	switch {
	case a.ignoring():
	case i < 0 || a.reply.Pieces[i].Kind != model.Text || a.stream && i < a.closed:
		if note.Logprobs == "" {
			a.source.Status.Lose("citations")
		}
	case note.Logprobs == "":
		p, c := &a.reply.Pieces[i], note.Citation
		c.Start, c.End = max(0, c.Start-p.Offset), max(0, c.End-p.Offset)
		a.cite(p, c)
	case !a.muted || !a.stream:
		p := &a.reply.Pieces[i]
		if len(p.Logprobs) > 0 {
			p.Logprobs = p.Logprobs.Add(",")
		}
		p.Logprobs = p.Logprobs.Compact(note.Logprobs[1 : len(note.Logprobs)-1])
		a.keep(len(note.Logprobs))
	}
}

// maxLookBack bounds the search for the text that an annotation belongs to.
const maxLookBack = 64

// Finish notes why the Source stopped. It is End that ends the reply.
func (a *Assembler) Finish(ending event.Ending) {
	if a.ignoring() {
		return
	}
	r := &a.reply
	r.Stop, r.StopSequence = ending.Stop, a.clone(ending.Sequence)
	// Some upstreams misreport tool use, so it follows from the content.
	switch called := r.Has(model.Call); {
	case r.Stop == model.StopEnd && called:
		r.Stop = model.StopToolUse
	case r.Stop == model.StopToolUse && !called:
		r.Stop = model.StopEnd
	}
	if a.closed < len(r.Pieces) {
		a.lastPiece().CutShort = r.Stop.CutShort()
	}
	a.closeLast()
	a.finished = true
}

// End writes the end of a stream, or all of a whole reply.
func (a *Assembler) End(usage model.Usage) {
	a.Begin()
	a.reply.Usage = usage
	if a.stream {
		a.Out = a.writer.Finish(a.Out, &a.reply)
	} else {
		a.Out = a.writer.Whole(a.Out, &a.reply)
	}
}

// KeepAlive writes a sign of life.
func (a *Assembler) KeepAlive() {
	a.Begin()
	a.Out = a.writer.KeepAlive(a.Out, a.begun)
}

// Fail writes the error that ends a stream. Withdrawn says that the client has
// not had the last of what was written.
func (a *Assembler) Fail(e *model.Error, withdrawn bool) {
	if a.writing() && a.closed < len(a.reply.Pieces) && a.last.stopped && !a.last.malformed && !withdrawn {
		a.Out = a.writer.Close(a.Out, &a.reply, a.lastPiece())
		a.closed++
	}
	closed := a.reply.Pieces[:a.closed]
	if a.muted || withdrawn {
		closed = nil
	}
	a.muted = false
	a.Begin() // a client may refuse a stream that begins with its error
	a.Out = a.writer.Fail(a.Out, &a.reply, closed, e)
}

// Undecided reports whether the last piece is an error unless the reply turns out to be cut short.
func (a *Assembler) Undecided() bool { return a.last.malformed && a.closed < len(a.reply.Pieces) }

func (a *Assembler) lastPiece() *model.Piece { return &a.reply.Pieces[len(a.reply.Pieces)-1] }

func (a *Assembler) lacksArguments() bool {
	p := a.lastPiece()
	return p.Kind == model.Call && p.Tool != model.Freeform && !a.last.spoke
}

func (a *Assembler) closeLast() {
	if a.closed == len(a.reply.Pieces) || a.ignoring() {
		return
	}
	p := a.lastPiece()
	switch {
	case p.CutShort:
	case a.last.malformed:
		a.source.Status.Fail(model.Interrupted("the upstream sent a tool call whose input is cut off or malformed"))
		return
	case a.lacksArguments():
		a.Delta("{}")
	}
	if a.writing() {
		a.Out = a.writer.Close(a.Out, &a.reply, p)
	}
	a.closed++
}

// MarkSent notes that the client of a muted stream has had every event so far.
func (a *Assembler) MarkSent() {
	a.begun, a.committed = true, true
	if len(a.reply.Pieces) == 0 {
		return
	}
	p := a.lastPiece()
	if !a.rules.RepeatsText {
		a.kept -= len(p.Text)
		p.Text = p.Text[:0]
	}
	a.sent = mark{len(a.reply.Pieces), len(p.Text)}
}

// Sent is how many pieces the client of a muted stream has seen.
func (a *Assembler) Sent() int { return a.sent.pieces }

// Unmute writes what the client has not had, and goes on from there. Open says
// that the client is still in the last piece that it has seen.
func (a *Assembler) Unmute(open bool) {
	a.muted = false
	if !a.stream || len(a.reply.Pieces) == 0 {
		return
	}
	a.Begin()
	a.committed = true
	for i := max(0, a.sent.pieces-1); i < len(a.reply.Pieces); i++ {
		p := &a.reply.Pieces[i]
		text, seen := p.Text.AsEscaped(), i < a.sent.pieces
		if seen {
			text = text[a.sent.text:]
		}
		if seen && !open && text == "" {
			a.closed = max(a.closed, i+1)
			continue
		}
		if !seen || !open {
			a.Out = a.writer.Open(a.Out, &a.reply, p)
		}
		if text != "" {
			a.Out = a.writer.Delta(a.Out, &a.reply, p, text)
		}
		if i < a.closed {
			a.Out = a.writer.Close(a.Out, &a.reply, p)
		}
	}
}

func (a *Assembler) cite(p *model.Piece, c model.Citation) {
	c.URL, c.Title = a.clone(c.URL), a.clone(c.Title)
	p.Citations = append(p.Citations, c)
	a.keep(pieceOverhead / 4)
}

func (a *Assembler) clone(text jsonbuf.Escaped) jsonbuf.Escaped {
	if text == "" {
		return ""
	}
	a.kept += len(text)
	return a.arena.Join(text)
}

func (a *Assembler) keep(size int) {
	a.kept += size
	a.source.Status.Bound(a.kept)
}

// appendID appends the time and 86 random bits, from ChaCha8 as the system seeded it. Ids that sort by
// time go into the same page of a store's index, where random ones would each rewrite another.
func appendID(dst jsonbuf.Buf, now time.Time) jsonbuf.Buf {
	const timeBits = 42
	return dst.Hex(uint64(now.UnixMilli())<<(64-timeBits) | rand.Uint64()>>timeBits).Hex(rand.Uint64())
}
