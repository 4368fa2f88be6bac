package upstream

import (
	"bufio"
	"bytes"
	"errors"
	"net/http"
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
	text   []byte // as it arrived
	source bytes.Reader
	reader *bufio.Reader
}

var heads = sync.Pool{New: func() any { return &Head{reader: bufio.NewReaderSize(nil, maxHead)} }}

// Release gives the head back, and with it every slice that it has returned.
func (h *Head) Release() { heads.Put(h) }

// ReadHead waits for the reply's head. The waiter serves the body too.
func (c *Conn) ReadHead(w Waiter) (*Head, error) {
	c.request.waiter, c.waiter = w, &c.request
	_, err := c.pending() // the long wait, with no parser held
	c.socket.due.run()    // if the wait ended before it began
	c.waiter = w
	if err != nil {
		return nil, c.request.noReply(err)
	}
	h := heads.Get().(*Head)
	err = h.receive(c)
	if err == nil && h.StatusCode() == http.StatusRequestTimeout && c.request.kept() {
		err = ErrStale // that is how some servers close an idle connection
	} else {
		c.request.drop()
	}
	if err == nil {
		err = c.expectBody(h)
	}
	if err != nil {
		h.Release()
		return nil, err
	}
	return h, nil
}

// receive skips interim replies, such as 103 Early Hints.
func (h *Head) receive(c *Conn) error {
	for {
		if err := h.gather(c); err != nil {
			return err
		}
		if !h.parse() && !h.parseLeniently() || h.StatusCode() < http.StatusContinue {
			return ErrNotHTTP // a parser's error quotes the bytes, which must not be logged
		}
		if h.StatusCode() > 599 { // a server error, by RFC 9110, section 15
			h.SetStatusCode(http.StatusBadGateway)
		}
		if h.StatusCode() >= http.StatusOK {
			h.SetNoDefaultContentType(true)
			return nil
		}
	}
}

// gather reads into h.text as far as the empty line. It does not wait for the end of what is not HTTP.
func (h *Head) gather(c *Conn) error {
	const protocol = "HTTP/"
	h.text = h.text[:0]
	for line, size := 0, 0; ; {
		data, err := c.pending()
		if err != nil {
			return unexpected(err)
		}
		end := bytes.IndexByte(data, '\n')
		if end >= 0 {
			data = data[:end+1]
		}
		c.consumed += len(data)
		size += len(data)
		if len(h.text) == 0 {
			data = bytes.TrimLeft(data, "\r\n") // left over from the last reply
		}
		h.text = append(h.text, data...)
		start := min(len(h.text), len(protocol))
		switch {
		case size > maxHead || string(h.text[:start]) != protocol[:start]:
			return ErrNotHTTP
		case end < 0:
		case string(h.text[line:]) == "\r\n" || string(h.text[line:]) == "\n":
			return nil
		default:
			line = len(h.text)
		}
	}
}

func (h *Head) rewind() *bufio.Reader {
	h.source.Reset(h.text)
	h.reader.Reset(&h.source)
	return h.reader
}

func (h *Head) parse() bool { return h.Read(h.rewind()) == nil }

// parseLeniently takes what fasthttp refuses and net/http does not, such as bare line feeds or a
// repeated Content-Length. It allocates.
func (h *Head) parseLeniently() bool {
	reply, err := http.ReadResponse(h.rewind(), nil)
	if err != nil {
		return false
	}
	h.Reset()
	h.SetStatusCode(reply.StatusCode)
	reply.Header.Del(fasthttp.HeaderTrailer)
	for name, values := range reply.Header {
		for _, value := range values {
			h.Add(name, value)
		}
	}
	switch {
	case len(reply.TransferEncoding) > 0:
		h.SetContentLength(chunkedLength)
	case reply.ContentLength < 0:
		h.SetContentLength(untilCloseLength)
	default:
		h.SetContentLength(int(reply.ContentLength))
	}
	if reply.Close {
		h.SetConnectionClose()
	}
	return true
}

func (c *Conn) expectBody(h *Head) error {
	length := h.ContentLength()
	if status := h.StatusCode(); status == fasthttp.StatusNoContent || status == fasthttp.StatusNotModified {
		length = 0
	}
	c.body = newFraming(length)
	c.closing = h.ConnectionClose() || c.body.untilClose
	c.idleLimit = announcedIdleLimit(h.Peek(fasthttp.HeaderKeepAlive))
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
