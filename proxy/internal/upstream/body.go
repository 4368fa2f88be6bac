package upstream

import (
	"errors"
	"io"

	"github.com/klauspost/compress/gzip"

	"github.com/triglot-proxy/triglot/proxy/internal/buffer"
)

// Next returns all of the body that has arrived, waiting if none has. The slice
// is valid until the next call. An error can come with bytes, and is io.EOF
// only if the body ended properly.
func (c *Conn) Next() ([]byte, error) {
	if !c.gzipped {
		return c.nextFramed()
	}
	if c.gunzip == nil {
		gunzip, err := gzip.NewReader(&framedReader{conn: c})
		if err != nil {
			return nil, err
		}
		c.gunzip, c.inflated = gunzip, buffer.Get(readSize)
	}
	n, err := c.gunzip.Read(c.inflated.B[:readSize])
	return c.inflated.B[:n], err
}

// Length returns the size of the body that is still to come, or -1 if unknown.
func (c *Conn) Length() int {
	if c.gzipped || c.body.chunked || c.body.untilClose {
		return -1
	}
	return c.body.left
}

func (c *Conn) nextFramed() ([]byte, error) {
	for !c.body.ended {
		data, err := c.pending()
		if c.body.untilClose && errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			return nil, unexpected(err)
		}
		size, used, err := c.body.decode(data)
		c.consumed += used
		if c.body.ended {
			err = io.EOF
		}
		if size > 0 || err != nil {
			return data[:size], err
		}
	}
	return nil, io.EOF
}

// framedReader is the body before decompression.
type framedReader struct {
	conn *Conn
	data []byte
	err  error
}

func (r *framedReader) Read(p []byte) (int, error) {
	if len(r.data) == 0 && r.err == nil {
		r.data, r.err = r.conn.nextFramed()
	}
	if len(r.data) == 0 {
		return 0, r.err
	}
	n := copy(p, r.data)
	r.data = r.data[n:]
	return n, nil
}
