package intake

import (
	"bytes"
	"io"
	"net/http"
	"runtime"
	"sync"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"

	"github.com/triglot-proxy/triglot/proxy/internal/fault"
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
	// decoders holds a pool for each Content-Encoding.
	decoders = map[string]*sync.Pool{
		"gzip": {New: func() any { return new(gzip.Reader) }},
		"zstd": {New: func() any {
			// It fails only on a bad option.
			d, _ := zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxZstdWindow))
			return d
		}},
	}
	// decoding bounds the windows in use. The work never waits, so more at once would be no faster.
	decoding = make(chan struct{}, 2*runtime.GOMAXPROCS(0))
)

// decompress replaces the bytes with what they decode to.
func (b *Body) decompress(coding string) *fault.Failure {
	compressed := b.buffer
	defer compressed.Release()
	b.buffer, b.room = nil, 0
	f := b.grow(min(expansion*len(compressed.B), b.Limits.Body))
	if f != nil {
		return f
	}

	decoding <- struct{}{}
	d, source := decoders[coding].Get().(decoder), bytes.NewReader(compressed.B)
	defer func() {
		source.Reset(nil) // the pooled decoder must not pin the body
		decoders[coding].Put(d)
		<-decoding
	}()
	err := d.Reset(source)
	if err == nil {
		f, err = b.fill(d, b.Limits.Body)
	}
	if err != nil {
		return fault.Refuse(http.StatusBadRequest, "the body is not valid %s: %v", coding, err)
	}
	return f
}
