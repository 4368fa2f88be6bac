package upstream

import (
	"bytes"
	"errors"
	"math"
)

var errChunk = errors.New("the reply's chunked encoding is broken")

// maxLine bounds a chunk's extensions and each trailer.
const maxLine = 8 << 10

type chunkState uint8

const (
	inSize chunkState = iota
	inExtension
	inData
	afterData
	inTrailer
)

// framing finds a body in the bytes after the head. It takes them in any slices
// and never waits: a chunk's data is passed on before its closing CRLF arrives.
type framing struct {
	chunked, untilClose, ended bool

	state chunkState
	left  int // of the body, or of the chunk
	line  int // bytes seen of the current line
}

// The lengths by which fasthttp means that there is none.
const (
	chunkedLength    = -1
	untilCloseLength = -2
)

func newFraming(length int) framing {
	return framing{
		chunked: length == chunkedLength, untilClose: length == untilCloseLength,
		ended: length == 0, left: max(length, 0),
	}
}

// decode moves the body bytes in p to its front. It returns how many there are
// and how much of p it used, which is all of it unless the body ended.
func (f *framing) decode(p []byte) (size, used int, err error) {
	if f.untilClose {
		return len(p), len(p), nil
	}
	if !f.chunked {
		n := min(f.left, len(p))
		f.left -= n
		f.ended = f.left == 0
		return n, n, nil
	}
	for used < len(p) && !f.ended {
		if f.state != inData {
			if !f.step(p[used]) {
				return size, used, errChunk
			}
			used++
			continue
		}
		n := copy(p[size:], p[used:used+min(f.left, len(p)-used)])
		size, used, f.left = size+n, used+n, f.left-n
		if f.left == 0 {
			f.state = afterData
		}
	}
	return size, used, nil
}

// step takes one byte of what lies between the chunks' data.
func (f *framing) step(b byte) (ok bool) {
	switch {
	case b == '\r':
		return true
	case b == '\n':
		return f.endLine()
	case f.state == afterData:
		return false
	}
	f.line++
	if f.state != inSize {
		return f.line <= maxLine
	}
	if digit := hexDigits[b]; digit >= 0 {
		fits := f.left <= math.MaxInt>>4 && f.line <= maxLine
		f.left = f.left<<4 | int(digit)
		return fits
	}
	f.state = inExtension
	return f.line > 1 && (b == ';' || b == ' ' || b == '\t')
}

func (f *framing) endLine() (ok bool) {
	empty := f.line == 0
	f.line = 0
	switch {
	case f.state == afterData:
		f.state = inSize
	case f.state == inTrailer:
		f.ended = empty
	case empty:
		return false
	case f.left == 0:
		f.state = inTrailer
	default:
		f.state = inData
	}
	return true
}

// hexDigits gives each byte's value, or -1.
var hexDigits = func() (table [256]int8) {
	for b := range table {
		lower, upper := []byte("0123456789abcdef"), []byte("0123456789ABCDEF")
		table[b] = int8(max(bytes.IndexByte(lower, byte(b)), bytes.IndexByte(upper, byte(b))))
	}
	return table
}()
