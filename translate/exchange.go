package translate

import (
	"cmp"
	"fmt"
	"net/http"
	"strings"
	"sync"

	"github.com/triglot-proxy/triglot/sse"
	"github.com/triglot-proxy/triglot/translate/internal/hub"
	"github.com/triglot-proxy/triglot/translate/internal/jsonbuf"
	"github.com/triglot-proxy/triglot/translate/internal/model"
	"github.com/triglot-proxy/triglot/translate/internal/outline"
	"github.com/triglot-proxy/triglot/translate/internal/wire"
	"github.com/triglot-proxy/triglot/translate/profile"
)

// Exchange turns one reply from the upstream into the client's.
//
// Give it a stream with Feed and End, or a whole body with FeedWhole, according
// to what the upstream sent: either serves either kind of client. Each method
// appends what the client is to get. That is frames if it asked for a stream,
// and otherwise nothing until the whole reply is there.
type Exchange struct {
	client, upstream Format
	operation        Operation
	profile          *profile.Profile
	passthrough      bool
	reasoned         bool // reasoning may have been handed back
	limit            int
	effort           profile.Effort
	cache            ReasoningCache
	previousID       string      // of the Turn
	input            jsonbuf.Buf // likewise

	origin      jsonbuf.Escaped
	originSpace [17]byte

	hub      hub.Hub
	splitter sse.Splitter
	doc      *outline.Doc // for the length of one call
	readers  [wire.FormatCount]hub.Reader
}

var exchanges = sync.Pool{New: func() any { // sync.Pool deals in any
	x := new(Exchange)
	x.hub.Reset()
	return x
}}

func newExchange(client, upstream Format) *Exchange {
	x := exchanges.Get().(*Exchange)
	x.client, x.upstream = client, upstream
	if x.readers[upstream] == nil {
		x.readers[upstream] = codecs[upstream].newReader()
	}
	return x
}

// NewExchange returns an Exchange for a reply whose request is not at hand,
// such as a recorded one. Stream says whether to write a stream.
func NewExchange(client, upstream Format, stream bool) *Exchange {
	x := newExchange(client, upstream)
	x.profile, x.passthrough = unknownServer(), client == upstream
	x.setOrigin("")
	x.start(hub.Setup{Stream: stream, Passing: x.passthrough}, "", &model.Request{})
	return x
}

func (x *Exchange) start(setup hub.Setup, modelName jsonbuf.Escaped, request *model.Request) {
	client, reply := &codecs[x.client], &x.hub.Reply
	setup.Writer, setup.Client, setup.Origin, setup.Memos = client.writer, client.rules, x.origin, (*memos)(x)
	setup.MaxBytes = cmp.Or(setup.MaxBytes, defaultMaxFrame)
	x.splitter.Limit = setup.MaxBytes
	x.hub.Start(setup, modelName)
	reply.IncludeUsage, reply.LegacyCalls = request.IncludeUsage, request.LegacyCalls && !setup.Passing
	if client.echo != nil {
		client.echo(reply, request)
	}
}

// Release gives the Exchange's memory back for reuse.
func (x *Exchange) Release() {
	x.hub.Reset()
	x.splitter.Reset()
	x.readers[x.upstream].Reset()
	x.operation, x.profile, x.reasoned, x.limit, x.cache = Generate, nil, false, 0, nil
	x.previousID, x.input = "", x.input.Emptied()
	exchanges.Put(x)
}

// Feed reads the next bytes of the upstream's event stream, split anywhere. It
// does not keep chunk.
func (x *Exchange) Feed(dst, chunk []byte) []byte {
	h := x.enter(dst)
	h.Streamed, h.Passing = true, h.Passing && h.Stream
	for x.splitter.Feed(chunk); !h.Done && x.splitter.Next(); {
		x.readFrame(x.splitter.Frame())
	}
	if x.splitter.Err() != nil {
		h.Fail(model.BadGateway(fmt.Sprintf("the upstream sent a frame that is larger than the limit of %d bytes", x.splitter.Limit)))
	}
	return x.leave()
}

func (x *Exchange) readFrame(frame sse.Frame) {
	h, data := &x.hub, jsonbuf.View(frame.Data)
	root, invalid := x.doc.Parse(data)
	switch {
	case root.Kind() == outline.Object:
		x.readers[x.upstream].Event(h, jsonbuf.View(frame.Event), root)
		h.Begin()
	case strings.TrimSpace(data) == "":
	case strings.TrimSpace(data) == "[DONE]":
		x.end(true)
	case string(frame.Event) == "error":
		h.Fail(model.ReadError(http.StatusBadGateway, data, h.Secrets))
	case string(frame.Event) == "ping" || string(frame.Event) == "keepalive":
	case invalid != nil:
		h.Fail(model.Interrupted("the upstream sent a frame that is invalid JSON: " + invalid.Error()))
	default:
		h.Fail(model.BadGateway("the upstream sent a frame that is not a JSON object"))
	}
}

// End says that the upstream's stream has ended cleanly. If it had not
// finished its reply, the reply ends in an error.
func (x *Exchange) End(dst []byte) []byte {
	if !x.hub.Done {
		// Some servers leave the last frame open. One that was cut is not valid JSON.
		dst = x.Feed(dst, []byte("\n\n"))
	}
	x.enter(dst)
	x.end(false)
	return x.leave()
}

func (x *Exchange) end(marked bool) {
	if h := &x.hub; !h.Done {
		if x.readers[x.upstream].End(h, marked); !h.Done {
			h.Fail(model.Interrupted("the upstream's stream ended before its reply was complete"))
		}
	}
}

// FeedWhole reads a reply that was not streamed, and that came with a status of success.
func (x *Exchange) FeedWhole(dst, body []byte) []byte {
	h, text := x.enter(dst), strings.TrimPrefix(jsonbuf.View(body), byteOrderMark)
	h.Passing = h.Passing && !h.Stream
	root, _ := x.doc.Parse(text)
	switch count := root.Get("input_tokens"); {
	case h.Done:
	case x.operation == CountTokens && count.Kind() == outline.Number:
		h.Out, h.Done = AppendTokenCount(h.Out, x.client, count.Int()), true
	case root.Kind() == outline.Object && x.operation != CountTokens:
		x.readers[x.upstream].Whole(h, root)
	case strings.HasPrefix(text, "data:"), strings.HasPrefix(text, "event:"): // a stream under the wrong content type
		h.Passing = x.passthrough
		return x.End(x.Feed(x.leave(), body))
	default:
		h.Fail(model.ReadError(http.StatusOK, text, h.Secrets))
	}
	return x.leave()
}

// Fail ends the reply in an error from outside, such as a broken connection.
// It does nothing once the reply is Done.
func (x *Exchange) Fail(dst []byte, e *Error) []byte {
	x.enter(dst).Fail((*model.Error)(e))
	return x.leave()
}

// Retract is Fail for a reply that is Done, but whose last bytes the caller has
// withheld, because the reply could not be stored or paid for.
func (x *Exchange) Retract(dst []byte, e *Error) []byte {
	x.enter(dst).Retract((*model.Error)(e))
	return x.leave()
}

// KeepAlive appends a sign of life of the kind that the client heeds. It opens
// the stream if that was not open yet.
func (x *Exchange) KeepAlive(dst []byte) []byte {
	x.enter(dst).KeepAlive()
	return x.leave()
}

// docs are shared, so that a waiting stream holds none and a waking one gets
// one that is still in the processor's cache.
var docs = sync.Pool{New: func() any { return new(outline.Doc) }} // sync.Pool deals in any

func (x *Exchange) enter(dst []byte) *hub.Hub {
	x.hub.Out, x.doc = dst, docs.Get().(*outline.Doc)
	return &x.hub
}

func (x *Exchange) leave() (dst []byte) {
	x.doc.Reset()
	docs.Put(x.doc)
	dst, x.hub.Out, x.doc = x.hub.Out, nil, nil
	return dst
}
