// Package codec is what a wire format has to provide. Shared code knows formats only through it.
package codec

import (
	"github.com/triglot-proxy/triglot/translate/internal/event"
	"github.com/triglot-proxy/triglot/translate/internal/jsonbuf"
	"github.com/triglot-proxy/triglot/translate/internal/model"
	"github.com/triglot-proxy/triglot/translate/internal/pass"
	"github.com/triglot-proxy/triglot/translate/internal/wire"
)

// Codec is one format. Either half may be nil.
type Codec struct {
	// Paths are those of its endpoints, below a base URL.
	Paths    Paths
	Client   *Client
	Upstream *Upstream
}

// Paths has a path for each operation that a format has an endpoint for.
type Paths [wire.OperationCount]string

// Client is what it takes to serve a format's clients.
type Client struct {
	Rules       *model.ClientRules
	ReadRequest func(*model.Reader) *model.Error
	Vocabulary  *model.Vocabulary // nil if no other format borrows its shapes
	// NewWriter's Editor is nil unless the format has an Upstream half too.
	NewWriter   func() (model.ReplyWriter, pass.Editor)
	AppendError func(jsonbuf.Buf, *model.Error) jsonbuf.Buf
	// AppendCount is nil if the format has no endpoint for counting tokens.
	AppendCount func(dst jsonbuf.Buf, tokens int) jsonbuf.Buf
}

// Upstream is what it takes to call a format's servers.
type Upstream struct {
	// Tag marks the format in reasoning envelopes. Clients store it, so it may
	// never change, and no two formats may share one.
	Tag           byte
	Rules         *model.UpstreamRules
	AppendRequest func(jsonbuf.Buf, *model.Prompt) jsonbuf.Buf
	NewReader     func() event.Reader
	// CountField holds the answer of the endpoint for counting tokens, if there is one.
	CountField string
	JSONLines  bool // its streams are framed so, and not as server-sent events
	// MoveOverride, if set, gives the path and the value that an override of the body has in this format.
	MoveOverride func(path string, value []byte) (string, []byte)
}
