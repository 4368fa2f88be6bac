package model

import (
	"github.com/triglot-proxy/triglot/translate/internal/jsonbuf"
	"github.com/triglot-proxy/triglot/translate/internal/outline"
)

// Stop is why a reply ended.
type Stop uint8

const (
	StopEnd Stop = iota
	StopToolUse
	StopSequence
	StopLength
	StopFiltered
)

// CutShort reports whether the model had more to say.
func (s Stop) CutShort() bool { return s >= StopLength }

// Usage counts tokens. Input includes the cached ones, and Output the reasoning.
type Usage struct {
	Input      int
	CacheRead  int
	CacheWrite int
	Output     int
	Reasoning  int
	Estimated  bool
}

// Reply is a reply so far, in the client's terms. It owns its strings.
type Reply struct {
	ID      jsonbuf.Escaped // 32 hex digits
	Created int
	Model   jsonbuf.Escaped
	Pieces  []Piece

	Stop         Stop
	StopSequence jsonbuf.Escaped
	Usage        Usage

	// What the request asked of the reply.
	IncludeUsage bool
	LegacyCalls  bool
	CompactOnly  bool        // the reply of the compaction endpoint
	Echo         jsonbuf.Buf // whatever the client's format repeats from the request
	EchoBrief    int         // how much of Echo is worth repeating before the end

	// The upstream's own id, when its bytes are passed on.
	PassedID jsonbuf.Escaped

	// For the writer.
	Sequence   int
	Written    int
	KeepAlives int // by which the upstream's own sequence numbers are moved on
	Scratch    outline.Doc
}

// Piece is one block of a reply.
type Piece struct {
	Kind Kind
	Tool ToolKind

	ID, Name, Namespace jsonbuf.Escaped
	// Text is complete only if the writer keeps text, or the piece is a call.
	Text jsonbuf.Buf
	// Start and Length place a Text piece in all of the reply's text, in characters.
	Start, Length int

	Seal      Envelope
	Citations []Citation
	Logprobs  jsonbuf.Buf // the elements of an array
	CutShort  bool

	// For the writer.
	Number       int
	LogprobsSent int
	PartOpen     bool
}

// Citation is a web page that some text rests on, or that a Search found. Start
// and End count characters from the start of the piece.
type Citation struct {
	URL, Title jsonbuf.Escaped
	Start, End int
}

// NewLogprobs returns the log probabilities that have not been written yet.
func (p *Piece) NewLogprobs() jsonbuf.Raw {
	fresh := p.Logprobs[p.LogprobsSent:].AsRaw()
	if p.LogprobsSent = len(p.Logprobs); fresh != "" && fresh[0] == ',' {
		return fresh[1:]
	}
	return fresh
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

// ReplyWriter spells a reply in one format. For a stream it is called with
// Begin, then Open, Delta and Close for one piece after another, then Finish or
// Fail. For a whole reply only Whole is called.
type ReplyWriter interface {
	// KeepsText reports whether a stream repeats its text at the end.
	KeepsText() bool

	Begin(dst jsonbuf.Buf, r *Reply) jsonbuf.Buf
	Open(dst jsonbuf.Buf, r *Reply, p *Piece) jsonbuf.Buf
	Delta(dst jsonbuf.Buf, r *Reply, p *Piece, text jsonbuf.Escaped) jsonbuf.Buf
	Close(dst jsonbuf.Buf, r *Reply, p *Piece) jsonbuf.Buf
	Finish(dst jsonbuf.Buf, r *Reply) jsonbuf.Buf
	Fail(dst jsonbuf.Buf, r *Reply, written []Piece, e *Error) jsonbuf.Buf
	KeepAlive(dst jsonbuf.Buf, r *Reply, begun bool) jsonbuf.Buf

	Whole(dst jsonbuf.Buf, r *Reply) jsonbuf.Buf
}
