package proxy

import (
	"bytes"
	"io"
	"net/http"
	"runtime"
	"sync"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"

	"github.com/triglot-proxy/triglot/translate"
)

const (
	// expansion is a guess at how well JSON compresses.
	expansion = 6
	// maxZstdWindow is the most that HTTP allows (RFC 9659). The client chooses the size, and we allocate it.
	maxZstdWindow = 8 << 20
)

type decoder interface {
	io.Reader
	Reset(io.Reader) error
}

var (
	// codings holds a pool of decoders for each Content-Encoding.
	codings = map[string]*sync.Pool{
		"gzip": {New: func() any { return new(gzip.Reader) }},
		"zstd": {New: func() any {
			d, _ := zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxZstdWindow)) // fails only on a bad option
			return d
		}},
	}
	// decoding bounds the windows in use. The work never waits, so more at once would be no faster.
	decoding = make(chan struct{}, 2*runtime.GOMAXPROCS(0))
)

// decompress replaces c.body with what it decodes to.
func (c *call) decompress(coding string, decoders *sync.Pool) *translate.Error {
	compressed := c.body
	defer compressed.Release()
	c.body = nil
	e := c.growBody(min(expansion*len(compressed.B), c.setup.Limits.Body))
	if e != nil {
		return e
	}

	decoding <- struct{}{}
	d, source := decoders.Get().(decoder), bytes.NewReader(compressed.B)
	defer func() {
		source.Reset(nil) // the pooled decoder must not pin the body
		decoders.Put(d)
		<-decoding
	}()
	err := d.Reset(source)
	if err == nil {
		e, err = c.fillBody(d)
	}
	if err != nil {
		return refusal(http.StatusBadRequest, "the body is not valid %s: %v", coding, err)
	}
	return e
}
