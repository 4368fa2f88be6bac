package upstream

import (
	"bufio"
	"bytes"
	"errors"
	"sync"

	"github.com/valyala/fasthttp"
)

const maxHead = 64 << 10

var (
	// ErrNotHTTP means that the server's answer could not be read as HTTP/1.
	ErrNotHTTP = errors.New("the reply is not valid HTTP")
	// ErrEncoding means that the reply is compressed, unasked, with other than gzip.
	ErrEncoding = errors.New("the reply has an unsupported Content-Encoding")
)

// A Head is a reply's status and headers.
type Head struct {
	fasthttp.ResponseHeader
	source headSource
	reader *bufio.Reader
}

var heads = sync.Pool{New: func() any {
	h := new(Head)
	h.reader = bufio.NewReaderSize(&h.source, maxHead)
	return h
}}

// Release gives the head back, and with it every slice that it has returned.
func (h *Head) Release() {
	h.source = headSource{}
	heads.Put(h)
}

// headSource feeds the parser, and keeps the error that the parser would reword.
type headSource struct {
	conn *Conn
	err  error
}

func (s *headSource) Read(p []byte) (int, error) {
	var data []byte
	data, s.err = s.conn.pending()
	// A few kilobytes at a time, so that little of the body is copied.
	n := copy(p[:min(len(p), 4096)], data)
	s.conn.consumed += n
	return n, s.err
}

// ReadHead waits for the reply's head. The waiter serves the body too.
func (c *Conn) ReadHead(w Waiter) (*Head, error) {
	c.waiter = w
	if _, err := c.pending(); err != nil { // the long wait, with no parser held
		return nil, unexpected(err)
	}
	h := heads.Get().(*Head)
	h.source.conn = c
	h.reader.Reset(&h.source)
	err := h.parse()
	if err == nil {
		c.consumed -= h.reader.Buffered()
		err = c.expectBody(h)
	}
	if err != nil {
		h.Release()
		return nil, err
	}
	return h, nil
}

func (h *Head) parse() error {
	for {
		if err := h.Read(h.reader); h.source.err != nil {
			return unexpected(h.source.err)
		} else if err != nil || h.StatusCode() < 100 || h.StatusCode() > 599 {
			return ErrNotHTTP // the parser's error quotes the bytes, which must not be logged
		}
		if h.StatusCode() >= fasthttp.StatusOK { // else interim, such as 103 Early Hints
			h.SetNoDefaultContentType(true)
			return nil
		}
	}
}

func (c *Conn) expectBody(h *Head) error {
	length := h.ContentLength()
	if status := h.StatusCode(); status == fasthttp.StatusNoContent || status == fasthttp.StatusNotModified {
		length = 0
	}
	c.body = newFraming(length)
	c.closing = h.ConnectionClose() || c.body.untilClose
	coding := h.ContentEncoding()
	if length == 0 || bytes.EqualFold(coding, []byte("identity")) {
		coding = nil
	}
	c.gzipped = bytes.EqualFold(coding, []byte("gzip"))
	if len(coding) > 0 && !c.gzipped {
		return ErrEncoding
	}
	return nil
}
