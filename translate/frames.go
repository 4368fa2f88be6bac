package translate

import (
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync"

	"github.com/triglot-proxy/triglot/sse"
	"github.com/triglot-proxy/triglot/translate/internal/jsonbuf"
	"github.com/triglot-proxy/triglot/translate/internal/model"
	"github.com/triglot-proxy/triglot/translate/internal/outline"
	"github.com/triglot-proxy/triglot/translate/internal/pipeline"
)

// frames cuts an upstream's stream into frames, and gives those that hold JSON to a pipeline.
type frames struct {
	framing  Framing
	splitter Splitter
	events   sse.Splitter // the usual one, which is reused
	heard    bool         // there has been a frame that is more than a keep-alive
	unsplit  int          // bytes since the chunk in which a frame last ended
}

func (f *frames) start(framing Framing, limit int) {
	f.framing, f.splitter, f.events.Limit = EventStream, &f.events, limit
	if framing != nil && framing != EventStream {
		f.framing, f.splitter = framing, framing.NewSplitter(limit)
	}
}

func (f *frames) reset() {
	f.framing, f.splitter, f.heard, f.unsplit = nil, nil, false, 0
	f.events.Reset()
}

// outlines are shared, so that a waiting stream holds none and a waking one gets
// one that is still in the processor's cache.
var outlines = sync.Pool{New: func() any { return new(outline.Series) }} // sync.Pool deals in any

func putOutline(series *outline.Series) {
	series.Release()
	outlines.Put(series)
}

// read takes the next chunk, or with last the stream's end.
func (f *frames) read(p *pipeline.Pipeline, chunk []byte, last bool) {
	if last {
		f.splitter.End() // a frame that was cut is not valid JSON
	} else {
		f.splitter.Feed(chunk)
		f.unsplit += len(chunk)
	}
	series := outlines.Get().(*outline.Series)
	for !p.Over() && f.splitter.Next() {
		frame := f.splitter.Frame()
		name, data := jsonbuf.View(frame.Event), jsonbuf.View(frame.Data)
		f.heard = f.heard || !isKeepAlive(name) && !isFiller(data)
		readFrame(p, series, name, data)
		f.unsplit = 0
	}
	putOutline(series)
	switch err := f.splitter.Err(); {
	case errors.Is(err, sse.ErrFrameTooLarge):
		const tooLarge = "the upstream sent a frame that is larger than the limit of %d bytes"
		p.Status.Fail(model.BadGateway(fmt.Sprintf(tooLarge, p.Status.MaxBytes)))
	case err != nil:
		p.Status.Fail(model.Interrupted("the upstream's stream is malformed: " + err.Error()))
	case last:
		p.End(false)
	}
}

func isKeepAlive(event string) bool { return event == "ping" || event == "keepalive" }

// isFiller reports whether a frame's data says nothing. Gateways wrap the comments of their own upstream as data.
func isFiller(data string) bool {
	data = strings.TrimSpace(data)
	return data == "" || data == "null" || data[0] == ':' || isKeepAlive(data)
}

func readFrame(p *pipeline.Pipeline, series *outline.Series, name, data string) {
	data = strings.TrimPrefix(data, "data:") // a gateway has wrapped the whole line
	root, invalid := series.Parse(data)
	switch {
	case root.Kind() == outline.Object:
		p.Frame(name, root)
	case strings.TrimSpace(data) == "":
	case strings.TrimSpace(data) == "[DONE]":
		p.End(true)
	case name == "error":
		p.Status.Fail(model.ReadError(http.StatusBadGateway, data, p.Status.Secrets))
	case invalid != nil && strings.Contains(data, "\n"):
		readLines(p, series, data)
	case isKeepAlive(name), isFiller(data):
	case invalid != nil:
		p.Status.Fail(model.Interrupted("the upstream sent a frame that is invalid JSON: " + invalid.Error()))
	default:
		p.Status.Fail(model.BadGateway("the upstream sent a frame that is not a JSON object"))
	}
}

// readLines reads frames that have run together for want of blank lines.
func readLines(p *pipeline.Pipeline, series *outline.Series, data string) {
	for line := range strings.SplitSeq(data, "\n") {
		if p.Over() {
			return
		}
		readFrame(p, series, "", line)
	}
}
