package proxy

import (
	"io"
	"net/http"
	"strings"

	"github.com/triglot-proxy/triglot/proxy/internal/buffer"
	"github.com/triglot-proxy/triglot/translate"
)

const (
	// maxUnreadBody is the most that is read and thrown away to keep a refused client's connection.
	maxUnreadBody = 64 << 10
	// firstGuess is the room for a body whose length is not given.
	firstGuess = 16 << 10
)

// readBody fills c.body, decompressed.
func (c *call) readBody() *translate.Error {
	name := strings.ToLower(borrow(c.sent.encoding))
	if name == "" || name == "identity" {
		return c.receiveBody()
	}
	decoders := codings[name]
	if decoders == nil {
		c.addHeader("Accept-Encoding", "gzip, zstd")
		return refusal(http.StatusUnsupportedMediaType, "the Content-Encoding %s is not supported; use gzip or zstd", clip(name))
	}
	if e := c.receiveBody(); e != nil {
		return e
	}
	return c.decompress(name, decoders)
}

func (c *call) receiveBody() *translate.Error {
	stream, length := c.http.RequestBodyStream(), c.headers().ContentLength()
	if length > c.setup.Limits.Body {
		return c.tooLarge()
	}
	if stream == nil {
		stream, length = http.NoBody, 0
	}
	size := length
	if length < 0 { // chunked
		size = min(firstGuess, c.setup.Limits.Body)
	}
	if e := c.growBody(size); e != nil {
		return e
	}
	e, err := c.fillBody(stream)
	if err == nil && e == nil && len(c.body.B) < length {
		err = io.ErrUnexpectedEOF
	}
	if err != nil {
		c.http.SetConnectionClose()
		return unreadable(err)
	}
	c.bodyRead = e == nil
	return e
}

// fillBody reads r to its end, or to a refusal, or to r's error.
func (c *call) fillBody(r io.Reader) (*translate.Error, error) {
	for {
		b := c.body
		n, err := r.Read(b.B[len(b.B):cap(b.B)])
		switch b.B = b.B[:len(b.B)+n]; {
		case len(b.B) > c.setup.Limits.Body:
			return c.tooLarge(), nil
		case err == io.EOF:
			return nil, nil
		case err != nil:
			return nil, err
		case len(b.B) == cap(b.B):
			if e := c.growBody(min(2*len(b.B), c.setup.Limits.Body)); e != nil {
				return e, nil
			}
		}
	}
}

// growBody makes room for size bytes and one more, in which to see the end or
// the excess. The budget is charged twice: the upstream's request is as large again.
func (c *call) growBody(size int) *translate.Error {
	old, more := c.body, size
	if old != nil {
		more = max(size-cap(old.B), 0)
	}
	if e := c.reserve(2 * more); e != nil {
		return e
	}
	c.body = buffer.Get(size + 1)
	if old != nil {
		c.body.B = append(c.body.B, old.B...)
		old.Release()
	}
	return nil
}

// reserveOutline charges for a body that is mostly structure. Once read, a body
// of tiny messages takes six times its size, and an ordinary one almost nothing.
func (c *call) reserveOutline() *translate.Error {
	const perValue, perObject = 48, 384 // measured, with room for slices that are growing
	body := c.body.B
	count := func(mark string) int64 { return int64(strings.Count(borrow(body), mark)) }
	excess := perValue*(count(",")+count("[")) + perObject*count("{") - 2*int64(len(body))
	// Text can hold these marks too, and must not shut a request out for good.
	room := c.setup.Limits.Buffered/4*3 - 2*len(body)
	if excess <= 0 || room <= 0 {
		return nil
	}
	return c.reserve(int(min(excess, int64(room))))
}

func (c *call) reserve(size int) *translate.Error {
	if c.share.Take(size, c.setup.Limits.Buffered) {
		return nil
	}
	return c.shed()
}

func (c *call) shed() *translate.Error {
	c.share.Release() // at once, or requests that grow side by side could all be shed
	return c.unavailable(faultOverload, errNoRoom.Error())
}

func (c *call) tooLarge() *translate.Error {
	return refusal(http.StatusRequestEntityTooLarge, "the request's body is larger than the limit of %d bytes", c.setup.Limits.Body)
}

// hasMediaType reports whether a Content-Type is the given one, in any case and with any parameters.
func hasMediaType(contentType []byte, want string) bool {
	mediaType, _, _ := strings.Cut(borrow(contentType), ";")
	return strings.EqualFold(strings.TrimSpace(mediaType), want)
}
