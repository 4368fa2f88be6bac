package model

import "github.com/triglot-proxy/triglot/translate/internal/jsonbuf"

// TextOnly is the part of a ReplyWriter that is common to the formats whose reply is one text.
type TextOnly struct{}

func (TextOnly) Open(dst jsonbuf.Buf, _ *Reply, _ *Piece) jsonbuf.Buf  { return dst }
func (TextOnly) Close(dst jsonbuf.Buf, _ *Reply, _ *Piece) jsonbuf.Buf { return dst }

// Speaks reports whether the piece is part of that text. Reasoning is not.
func (p *Piece) Speaks() bool { return p.Kind == Text || p.Kind == Refusal }

// AppendSpeech appends all of that text, escaped.
func (r *Reply) AppendSpeech(dst jsonbuf.Buf) jsonbuf.Buf {
	for i := range r.Pieces {
		if p := &r.Pieces[i]; p.Speaks() {
			dst = append(dst, p.Text...)
		}
	}
	return dst
}
