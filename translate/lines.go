package translate

import (
	"bytes"
	"strings"

	"github.com/triglot-proxy/triglot/sse"
	"github.com/triglot-proxy/triglot/translate/internal/jsonbuf"
)

// JSONLines is the framing of one JSON value a line, which is the default for [Ollama].
var JSONLines Framing = jsonLines{}

type jsonLines struct{}

// IsStream also knows a stream by its second line, where a gateway has relabelled it.
func (jsonLines) IsStream(start []byte, contentType string) bool {
	text := jsonbuf.View(start)
	return strings.Contains(strings.ToLower(contentType), "ndjson") ||
		strings.Contains(text, "}\n{") || strings.Contains(text, "}\r\n{")
}

func (jsonLines) NewSplitter(limit int) Splitter { return &lineSplitter{limit: limit} }

// A lineSplitter copies only a line that straddles chunks.
type lineSplitter struct {
	limit   int
	chunk   []byte // input not yet split
	partial []byte // the start of a line, from earlier chunks
	line    []byte
	err     error
}

var lineEnd = []byte("\n")

func (s *lineSplitter) Feed(chunk []byte) { s.chunk = chunk }

func (s *lineSplitter) End() { s.Feed(lineEnd) }

func (s *lineSplitter) Next() bool {
	line, rest, complete := bytes.Cut(s.chunk, lineEnd)
	s.chunk = rest
	if s.limit > 0 && len(s.partial)+len(line) > s.limit {
		s.err = sse.ErrFrameTooLarge
	}
	switch {
	case s.err != nil:
		return false
	case !complete:
		s.partial = append(s.partial, line...)
		return false
	case len(s.partial) > 0:
		line = append(s.partial, line...)
		s.partial = line[:0]
	}
	s.line = bytes.TrimPrefix(line, []byte(byteOrderMark))
	return true
}

func (s *lineSplitter) Frame() sse.Frame { return sse.Frame{Data: s.line} }

func (s *lineSplitter) Err() error { return s.err }
