package translate

import (
	"strings"

	"github.com/triglot-proxy/triglot/sse"
	"github.com/triglot-proxy/triglot/translate/internal/jsonbuf"
)

// Framing is how an upstream's stream is cut into frames. It is separate from
// the format of what the frames hold: a cloud may put Messages events in frames of its own.
type Framing interface {
	// IsStream tells a stream from a whole body, by its first bytes and its Content-Type.
	IsStream(start []byte, contentType string) bool
	// NewSplitter returns a Splitter for one stream, whose frames may be up to limit bytes long.
	NewSplitter(limit int) Splitter
}

// Splitter turns arbitrary chunks of one stream into frames, as [sse.Splitter] does.
type Splitter interface {
	Feed(chunk []byte)
	// End says that there are no more chunks. Next may then find a last frame.
	End()
	Next() bool
	Frame() sse.Frame
	// Err is the error that stopped the Splitter, if any.
	Err() error
}

// EventStream is the framing of server-sent events, which is the default.
var EventStream Framing = eventStream{}

type eventStream struct{}

// IsStream goes by the first bytes where they tell, since servers mislabel both kinds.
func (eventStream) IsStream(start []byte, contentType string) bool {
	text := strings.TrimLeft(strings.TrimPrefix(jsonbuf.View(start), byteOrderMark), " \t\r\n")
	if strings.HasPrefix(text, "{") || strings.HasPrefix(text, "[") {
		return false
	}
	for _, field := range [...]string{"data:", "event:", "id:", "retry:", ":"} {
		if strings.HasPrefix(text, field) {
			return true
		}
	}
	mediaType, _, _ := strings.Cut(contentType, ";")
	return strings.EqualFold(strings.TrimSpace(mediaType), "text/event-stream")
}

func (eventStream) NewSplitter(limit int) Splitter { return &sse.Splitter{Limit: limit} }
