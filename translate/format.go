package translate

import "github.com/triglot-proxy/triglot/translate/internal/wire"

// Format is a wire format. It has the methods String, UnmarshalText and
// Path(Operation), which gives an endpoint's path below the base URL, or "" if
// the format has no such endpoint.
type Format = wire.Format

// The wire formats.
const (
	Chat      = wire.Chat      // OpenAI Chat Completions
	Messages  = wire.Messages  // Anthropic Messages
	Responses = wire.Responses // OpenAI Responses
)

// Formats lists every Format.
var Formats = [wire.FormatCount]Format{Chat, Messages, Responses}

// ParseFormat returns the Format named "chat", "messages" or "responses".
func ParseFormat(name string) (Format, error) {
	var f Format
	err := f.UnmarshalText([]byte(name))
	return f, err
}

// Operation is what a request asks for.
type Operation = wire.Operation

// The operations.
const (
	Generate    = wire.Generate
	CountTokens = wire.CountTokens
	Compact     = wire.Compact
)
