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
	"github.com/triglot-proxy/triglot/translate"
)

// Room is made as bytes arrive, so that an upload that stalls holds little, whatever length it gave.
const (
	firstRoom  = 16 << 10
	secondRoom = 256 << 10 // fits most agents' requests
)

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
	room     int // that the share holds for the buffer
	progress Progress
}

// Bytes returns the body, decompressed, or nil if none is held. It is valid until Release.
func (b *Body) Bytes() []byte {
	if b.buffer == nil {
		return nil
	}
	return b.buffer.B
}

// Progress outlasts Release.
func (b *Body) Progress() Progress { return b.progress }

// ReleaseBytes frees the bytes, and leaves the share to whatever is kept of them.
func (b *Body) ReleaseBytes() {
	b.buffer.Release()
	b.buffer = nil
}

// Release frees the bytes and the whole share. It may be called again.
func (b *Body) Release() {
	b.ReleaseBytes()
	b.Share.Release()
}

// Read reads r, which may be nil, to its end. A negative length is unknown, and encoding is a Content-Encoding.
func (b *Body) Read(r io.Reader, length int, encoding string) *fault.Failure {
	coding := strings.ToLower(encoding)
	compressed := coding != "" && coding != "identity"
	if compressed && decoders[coding] == nil {
		f := fault.Refuse(http.StatusUnsupportedMediaType,
			"the Content-Encoding %s is not supported; use gzip or zstd", fault.Clip(coding))
		f.Headers = f.Headers.Add("Accept-Encoding", "gzip, zstd")
		return f
	}
	f := b.receive(r, length)
	if f == nil && compressed {
		f = b.decompress(coding)
	}
	if f != nil {
		return f
	}
	// The body counts twice: the upstream's request is as large again.
	need := 2 * len(b.buffer.B)
	if need > b.Share.Held() {
		return b.Reserve(need - b.Share.Held())
	}
	b.Share.Set(need)
	return nil
}

func (b *Body) receive(r io.Reader, length int) *fault.Failure {
	if length > b.Limits.Body {
		return b.tooLarge()
	}
	if r == nil {
		r, length = http.NoBody, 0
	}
	most := b.Limits.Body
	if length >= 0 {
		most = length
	}
	if length > firstRoom && !b.Share.Fits(2*length, b.Limits.Buffered) {
		return fault.NoRoom() // before the client has sent it all
	}
	if f := b.grow(min(firstRoom, most)); f != nil {
		return f
	}
	f, err := b.fill(r, most)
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

// fill reads r to its end, or to a refusal, or to r's error. It expects no more than most bytes.
func (b *Body) fill(r io.Reader, most int) (*fault.Failure, error) {
	for {
		buf := b.buffer
		n, err := r.Read(buf.B[len(buf.B) : b.room+1]) // a pooled buffer can have more room than was reserved
		buf.B = buf.B[:len(buf.B)+n]
		switch {
		case len(buf.B) > most:
			return b.tooLarge(), nil
		case err == io.EOF:
			return nil, nil
		case err != nil:
			return nil, err
		case len(buf.B) > b.room:
			if f := b.grow(nextRoom(len(buf.B), most)); f != nil {
				return f, nil
			}
		}
	}
}

// nextRoom is most, or a quarter of it, or a sixteenth, and so on. All the copies then add up to a third of the body.
func nextRoom(filled, most int) int {
	room := most
	for room > max(4*filled, secondRoom) {
		room = (room + 3) / 4
	}
	return room
}

// grow makes room for size bytes and one more, in which to see the end or the excess.
func (b *Body) grow(size int) *fault.Failure {
	old, limit := b.buffer, b.Limits.Buffered
	if size > secondRoom {
		limit -= limit / 8 // so that large uploads which stall near their end cannot shut out every request
	}
	if f := b.take(max(size-b.room, 0), limit); f != nil {
		return f
	}
	b.room = size
	b.buffer = buffer.Get(size + 1)
	if old != nil {
		b.buffer.B = append(b.buffer.B, old.B...)
		old.Release()
	}
	return nil
}

// Reserve charges the budget for more that the request holds, or sheds the request.
func (b *Body) Reserve(size int) *fault.Failure { return b.take(size, b.Limits.Buffered) }

func (b *Body) take(size, limit int) *fault.Failure {
	if b.Share.Take(size, limit) {
		return nil
	}
	b.Share.Release() // at once, or requests that grow side by side could all be shed
	return fault.NoRoom()
}

// Budget returns the share as what the request's translation reserves from.
func (b *Body) Budget() translate.Budget { return (*budget)(b) }

type budget Body

func (b *budget) Reserve(size int) bool { return b.Share.Take(size, b.Limits.Buffered) }

func (b *budget) Return(size int) { b.Share.Set(max(0, b.Share.Held()-size)) }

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
