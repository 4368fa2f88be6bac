// Package intake reads a request's body, within the limit on its size and the
// budget for all bodies together.
package intake

import (
	"errors"
	"io"
	"net/http"
	"os"
	"strings"

	"github.com/triglot-proxy/triglot/proxy/config"
	"github.com/triglot-proxy/triglot/proxy/internal/buffer"
	"github.com/triglot-proxy/triglot/proxy/internal/fault"
)

// firstGuess is the room for a body whose length is not given.
const firstGuess = 16 << 10

// Progress says how far the client's bytes have been read.
type Progress uint8

const (
	Unread   Progress = iota // or read in part, and then refused
	Complete                 // so that whatever follows is the next request
	Broken                   // so that the connection is of no more use
)

// A Body is one request's bytes, and its share of the budget.
type Body struct {
	Limits *config.Limits
	Share  buffer.Share

	buffer   *buffer.Buffer
	progress Progress
}

// Bytes returns the body, decompressed. It is valid until Release.
func (b *Body) Bytes() []byte { return b.buffer.B }

// Progress outlasts Release.
func (b *Body) Progress() Progress { return b.progress }

// Release frees the bytes and the whole share. It may be called again.
func (b *Body) Release() {
	b.buffer.Release()
	b.buffer = nil
	b.Share.Release()
}

// Read reads r, which may be nil, to its end. A negative length is unknown, and encoding is a Content-Encoding.
func (b *Body) Read(r io.Reader, length int, encoding string) *fault.Failure {
	coding := strings.ToLower(encoding)
	if coding == "" || coding == "identity" {
		return b.receive(r, length)
	}
	if decoders[coding] == nil {
		f := fault.Refuse(http.StatusUnsupportedMediaType,
			"the Content-Encoding %s is not supported; use gzip or zstd", fault.Clip(coding))
		f.Headers = f.Headers.Add("Accept-Encoding", "gzip, zstd")
		return f
	}
	if f := b.receive(r, length); f != nil {
		return f
	}
	return b.decompress(coding)
}

func (b *Body) receive(r io.Reader, length int) *fault.Failure {
	if length > b.Limits.Body {
		return b.tooLarge()
	}
	if r == nil {
		r, length = http.NoBody, 0
	}
	size := length
	if length < 0 {
		size = min(firstGuess, b.Limits.Body)
	}
	if f := b.grow(size); f != nil {
		return f
	}
	f, err := b.fill(r)
	if f != nil {
		return f
	}
	if err != nil || len(b.buffer.B) < length {
		b.progress = Broken
		return Unreadable(err)
	}
	b.progress = Complete
	return nil
}

// fill reads r to its end, or to a refusal, or to r's error.
func (b *Body) fill(r io.Reader) (*fault.Failure, error) {
	for {
		buf := b.buffer
		n, err := r.Read(buf.B[len(buf.B):cap(buf.B)])
		buf.B = buf.B[:len(buf.B)+n]
		switch {
		case len(buf.B) > b.Limits.Body:
			return b.tooLarge(), nil
		case err == io.EOF:
			return nil, nil
		case err != nil:
			return nil, err
		case len(buf.B) == cap(buf.B):
			if f := b.grow(min(2*len(buf.B), b.Limits.Body)); f != nil {
				return f, nil
			}
		}
	}
}

// grow makes room for size bytes and one more, in which to see the end or the
// excess. The budget is charged twice: the upstream's request is as large again.
func (b *Body) grow(size int) *fault.Failure {
	old, more := b.buffer, size
	if old != nil {
		more = max(size-cap(old.B), 0)
	}
	if f := b.Reserve(2 * more); f != nil {
		return f
	}
	b.buffer = buffer.Get(size + 1)
	if old != nil {
		b.buffer.B = append(b.buffer.B, old.B...)
		old.Release()
	}
	return nil
}

// ReserveOutline charges for a JSON body that is mostly structure. Once parsed, a body
// of tiny messages takes six times its size, and an ordinary one almost nothing.
func (b *Body) ReserveOutline() *fault.Failure {
	const perValue, perObject = 48, 384 // measured, with room for slices that are growing
	body := buffer.View(b.Bytes())
	count := func(mark string) int64 { return int64(strings.Count(body, mark)) }
	excess := perValue*(count(",")+count("[")) + perObject*count("{") - 2*int64(len(body))
	// Text can hold these marks too, and must not shut a request out for good.
	room := b.Limits.Buffered/4*3 - 2*len(body)
	if excess <= 0 || room <= 0 {
		return nil
	}
	return b.Reserve(int(min(excess, int64(room))))
}

// Reserve charges the budget for more that the request holds, or sheds the request.
func (b *Body) Reserve(size int) *fault.Failure {
	if b.Share.Take(size, b.Limits.Buffered) {
		return nil
	}
	b.Share.Release() // at once, or requests that grow side by side could all be shed
	return fault.NoRoom()
}

func (b *Body) tooLarge() *fault.Failure {
	return fault.Refuse(http.StatusRequestEntityTooLarge,
		"the request's body is larger than the limit of %d bytes", b.Limits.Body)
}

// Unreadable refuses a request that could not be read. It does not quote err, which can quote the request.
func Unreadable(err error) *fault.Failure {
	if errors.Is(err, os.ErrDeadlineExceeded) {
		return fault.Refuse(http.StatusRequestTimeout, "the request took too long to arrive")
	}
	return fault.Refuse(http.StatusBadRequest, "the request is not valid HTTP/1, or was cut short")
}
