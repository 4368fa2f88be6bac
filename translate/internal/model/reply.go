package model

import (
	"bytes"

	"github.com/triglot-proxy/triglot/translate/internal/jsonbuf"
)

// Usage counts tokens. Input includes the cached ones, and Output the reasoning.
type Usage struct {
	Input        int
	CacheRead    int
	CacheWrite   int
	CacheWrite1h int // the part of CacheWrite that is cached for an hour
	Output       int
	Reasoning    int
	Estimated    bool
}

// Plus returns the sum of two calls' usage.
func (u Usage) Plus(other Usage) Usage {
	u.Input += other.Input
	u.CacheRead += other.CacheRead
	u.CacheWrite += other.CacheWrite
	u.CacheWrite1h += other.CacheWrite1h
	u.Output += other.Output
	u.Reasoning += other.Reasoning
	u.Estimated = u.Estimated || other.Estimated
	return u
}

// Reply is a reply so far, in the client's terms. It owns its text.
type Reply struct {
	ID      jsonbuf.Escaped // 32 hex digits
	Created int
	Model   jsonbuf.Escaped
	Pieces  []Piece

	Stop         Stop
	StopSequence jsonbuf.Escaped
	Usage        Usage
}

// Piece is one block of a reply.
type Piece struct {
	Kind Kind
	Tool ToolKind

	ID, Name, Namespace jsonbuf.Escaped // a Search's Name is its query
	// Text is complete only in a whole reply, or if the format's streams repeat it.
	Text jsonbuf.Buf
	// Offset places a Text piece in all of the reply's text, in characters.
	Offset int

	Seal      Envelope // of Reasoning; a Compaction has only its State
	Citations []Citation
	Logprobs  jsonbuf.Buf // the elements of an array
	CutShort  bool
}

// Citation is a web page that some text rests on, or that a Search found. Start
// and End count characters from the start of the piece.
type Citation struct {
	URL, Title jsonbuf.Escaped
	Start, End int
}

// LogprobsAfter returns the elements of Logprobs that follow its first size bytes.
func (p *Piece) LogprobsAfter(size int) jsonbuf.Raw {
	return jsonbuf.Buf(bytes.TrimPrefix(p.Logprobs[size:], []byte{','})).AsRaw()
}

// Has reports whether any piece is of that kind.
func (r *Reply) Has(kind Kind) bool {
	for i := range r.Pieces {
		if r.Pieces[i].Kind == kind {
			return true
		}
	}
	return false
}

// ReplyRules say what a format's replies can hold, and what its clients make of them.
type ReplyRules struct {
	RepeatsText     bool // a stream gives all of its text again at the end
	ObjectArguments bool // a call's arguments are an object, so a client cannot see that they were malformed
	ReadsThinkTags  bool // from servers of their own format, its clients expect reasoning left in its tags
	FreeformCalls   bool
	WebSearch       bool
	Compactions     bool
}

// ReplyWriter spells one reply in one format. For a stream it is called with
// Begin, then Open, Delta and Close for one piece after another, then Finish or
// Fail. For a whole reply only Whole is called.
type ReplyWriter interface {
	// Start copies what the reply needs of its request, whose Root may be missing.
	Start(request *Request)
	Reset()

	Begin(dst jsonbuf.Buf, r *Reply) jsonbuf.Buf
	Open(dst jsonbuf.Buf, r *Reply, p *Piece) jsonbuf.Buf
	Delta(dst jsonbuf.Buf, r *Reply, p *Piece, text jsonbuf.Escaped) jsonbuf.Buf
	Close(dst jsonbuf.Buf, r *Reply, p *Piece) jsonbuf.Buf
	Finish(dst jsonbuf.Buf, r *Reply) jsonbuf.Buf
	Fail(dst jsonbuf.Buf, r *Reply, closed []Piece, e *Error) jsonbuf.Buf
	KeepAlive(dst jsonbuf.Buf, begun bool) jsonbuf.Buf

	Whole(dst jsonbuf.Buf, r *Reply) jsonbuf.Buf
}
