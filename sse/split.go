// Package sse splits and writes the frames of a text/event-stream.
//
// A frame that lies within one chunk of input is handed out as slices of that
// chunk. Only a frame that straddles chunks, or has several data lines, is copied.
package sse

import (
	"bytes"
	"errors"
)

// ErrFrameTooLarge reports a frame that is longer than the Splitter's Limit.
var ErrFrameTooLarge = errors.New("sse: frame exceeds the size limit")

// Frame is one event. Its slices are valid until the next call to Next or Feed.
type Frame struct {
	Event []byte // empty if the frame has no event field
	Data  []byte // the data lines, joined by "\n"
}

// Splitter turns arbitrary chunks of a stream into frames. It accepts LF, CRLF
// and CR line ends and a leading byte-order mark. It skips comments, the id and
// retry fields, and frames with no data. Some servers report a failure in an
// "error" field, which the standard lacks; it reads as an event of that name.
// The zero value is ready to use.
type Splitter struct {
	// Limit is the most bytes that a frame's lines may take. Zero is no limit.
	Limit int

	chunk   []byte // input not yet split
	partial []byte // the start of a line, from earlier chunks
	frame   Frame
	event   []byte // backing for frame.Event once it has to outlive its line
	data    []byte // likewise for frame.Data
	size    int

	nextLF, nextCR int // see lineEnd

	hasData   bool
	ownsData  bool
	delivered bool
	afterCR   bool
	started   bool
	err       error
}

// maxKept bounds the buffers that outlive the frame they were grown for.
const maxKept = 64 << 10

var byteOrderMark = []byte("\xef\xbb\xbf")

// Reset readies s for another stream, keeping its Limit and its buffers.
func (s *Splitter) Reset() {
	*s = Splitter{Limit: s.Limit, partial: emptied(s.partial), event: emptied(s.event), data: emptied(s.data)}
}

// Feed supplies the next chunk. The caller may reuse it once Next has returned false.
func (s *Splitter) Feed(chunk []byte) {
	s.chunk = chunk
	s.nextLF, s.nextCR = len(chunk)+1, len(chunk)+1
}

// End says that the stream has ended, so that Next finds a last frame that
// lacks its blank line. The standard would discard it, but servers send such frames.
func (s *Splitter) End() { s.Feed(blankLine) }

var blankLine = []byte("\n\n")

// Next advances to the next complete frame. It returns false when it needs more
// input, or after an error.
func (s *Splitter) Next() bool {
	if s.delivered {
		s.startFrame()
	}
	for s.err == nil {
		line, complete := s.line()
		switch {
		case !complete:
			s.detach()
			return false
		case len(line) > 0:
			s.field(line)
		case s.hasData:
			s.delivered = true
			return true
		default:
			s.startFrame()
		}
	}
	return false
}

// Frame returns the frame that Next found.
func (s *Splitter) Frame() Frame { return s.frame }

// Err returns the error that stopped the Splitter, if any.
func (s *Splitter) Err() error { return s.err }

func (s *Splitter) startFrame() {
	s.frame, s.size = Frame{}, 0
	s.hasData, s.ownsData, s.delivered = false, false, false
	if cap(s.partial)+cap(s.data) > maxKept {
		s.partial, s.data = emptied(s.partial), emptied(s.data)
	}
}

// line takes the next line from the chunk, or sets aside an unfinished one.
func (s *Splitter) line() (line []byte, complete bool) {
	if s.afterCR && len(s.chunk) > 0 {
		s.afterCR = false
		s.chunk = bytes.TrimPrefix(s.chunk, []byte{'\n'})
	}
	end := s.lineEnd()
	s.size += end
	if s.Limit > 0 && s.size > s.Limit {
		s.err = ErrFrameTooLarge
		return nil, false
	}
	line = s.chunk[:end]
	if end == len(s.chunk) {
		if end > 0 {
			s.detach() // the frame may point into partial
			s.partial = append(s.partial, line...)
		}
		s.chunk = nil
		return nil, false
	}
	s.afterCR = s.chunk[end] == '\r'
	s.chunk = s.chunk[end+1:]
	if len(s.partial) > 0 {
		s.partial = append(s.partial, line...)
		line, s.partial = s.partial, s.partial[:0]
	}
	if !s.started {
		s.started = true
		line = bytes.TrimPrefix(line, byteOrderMark)
	}
	return line, true
}

// lineEnd returns the offset of the first CR or LF, or the chunk's length.
// Each is remembered as a distance from the chunk's end, so that a stream with
// only one kind is not searched for the other again at every line.
func (s *Splitter) lineEnd() int {
	rest := len(s.chunk)
	if rest == 0 || s.chunk[0] == '\n' {
		return 0
	}
	if s.nextLF > rest {
		s.nextLF = distanceFromEnd(s.chunk, '\n')
	}
	if s.nextCR > rest {
		s.nextCR = distanceFromEnd(s.chunk, '\r')
	}
	return rest - max(s.nextLF, s.nextCR)
}

func distanceFromEnd(b []byte, c byte) int {
	if i := bytes.IndexByte(b, c); i >= 0 {
		return len(b) - i
	}
	return 0
}

func (s *Splitter) field(line []byte) {
	if value, ok := fieldValue(line, "data"); ok {
		if s.hasData {
			s.ownData()
			s.data = append(append(s.data, '\n'), value...)
			value = s.data
		}
		s.frame.Data, s.hasData = value, true
	} else if value, ok := fieldValue(line, "event"); ok {
		s.frame.Event = value
	} else if value, ok := fieldValue(line, "error"); ok && len(value) > 0 {
		s.frame, s.hasData, s.ownsData = Frame{Event: line[:len("error")], Data: value}, true, false
	}
}

func fieldValue(line []byte, name string) (value []byte, ok bool) {
	if len(line) < len(name) || string(line[:len(name)]) != name {
		return nil, false
	}
	value = line[len(name):]
	switch {
	case len(value) == 0:
		return value, true
	case value[0] != ':':
		return nil, false
	case len(value) > 1 && value[1] == ' ':
		return value[2:], true
	}
	return value[1:], true
}

// detach copies an unfinished frame out of memory that is about to be reused.
func (s *Splitter) detach() {
	if len(s.frame.Event) > 0 && (len(s.event) == 0 || &s.event[0] != &s.frame.Event[0]) {
		s.event = append(s.event[:0], s.frame.Event...)
		s.frame.Event = s.event
	}
	if s.hasData {
		s.ownData()
	}
}

func (s *Splitter) ownData() {
	if !s.ownsData {
		s.data = append(s.data[:0], s.frame.Data...)
		s.frame.Data, s.ownsData = s.data, true
	}
}

func emptied(b []byte) []byte {
	if cap(b) > maxKept {
		return nil
	}
	return b[:0]
}
