package translate

import (
	"github.com/triglot-proxy/triglot/translate/internal/jsonbuf"
	"github.com/triglot-proxy/triglot/translate/internal/model"
)

// UpstreamPath is where to send the request, below the upstream's base URL.
func (x *Exchange) UpstreamPath() string { return x.upstream.Path(x.operation) }

// Passthrough reports whether the request is the client's own bytes, so that
// its beta and version headers still apply.
func (x *Exchange) Passthrough() bool { return x.passthrough }

// OutputLimit is the limit that was sent upstream, or zero if none was.
func (x *Exchange) OutputLimit() int { return max(0, x.limit) }

// Dropped names what could not be carried, separated by commas. It is short,
// and safe in a header. Reading the reply can add to it.
func (x *Exchange) Dropped() string { return x.hub.Report.Dropped.String() }

// Changed names what was carried in another form, as Dropped does.
func (x *Exchange) Changed() string { return x.hub.Report.Changed.String() }

// Losses counts the names in Dropped and Changed.
func (x *Exchange) Losses() (dropped, changed int) {
	return x.hub.Report.Dropped.Len(), x.hub.Report.Changed.Len()
}

// Opened reports whether any of a stream has been produced. Until then an error
// appends nothing, and the caller can still answer with its status or try again.
func (x *Exchange) Opened() bool { return x.hub.Opened }

// Done reports whether the reply has ended, well or not.
func (x *Exchange) Done() bool { return x.hub.Done }

// Cut reports whether the reply was ended at a stop sequence that the upstream
// does not know of. The upstream is then still generating.
func (x *Exchange) Cut() bool { return x.hub.Cut && x.hub.Streamed }

// Err is the error that the reply ended in, or nil.
func (x *Exchange) Err() *Error { return (*Error)(x.hub.Err) }

// Generated reports whether the upstream has produced any output.
func (x *Exchange) Generated() bool { return x.hub.Generated() }

// ReadError reads a reply whose status is not one of success. See [ReadError].
func (x *Exchange) ReadError(status int, body []byte) *Error {
	e := model.ReadError(status, jsonbuf.View(body), x.hub.Secrets)
	if x.client == x.upstream {
		e.KeepVerbatim(jsonbuf.View(body), x.hub.Secrets)
	}
	return (*Error)(e)
}

// Usage counts tokens.
type Usage struct {
	Input      int // including the cached ones
	CacheRead  int
	CacheWrite int
	Output     int // including reasoning
	Reasoning  int
	Estimated  bool // the upstream has not given all of it
}

// Usage is what the reply has cost so far.
func (x *Exchange) Usage() Usage { return Usage(x.hub.Usage()) }
