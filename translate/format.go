package translate

import "github.com/triglot-proxy/triglot/translate/internal/model"

// Format is a wire format. It has the methods String, UnmarshalText and
// Path(Operation), which gives an endpoint's path below the base URL, or "" if
// the format has no such endpoint.
type Format = model.Format

// The wire formats.
const (
	Chat      = model.Chat      // OpenAI Chat Completions
	Messages  = model.Messages  // Anthropic Messages
	Responses = model.Responses // OpenAI Responses
)

// Formats lists every Format.
var Formats = [model.FormatCount]Format{Chat, Messages, Responses}

// ParseFormat returns the Format named "chat", "messages" or "responses".
func ParseFormat(name string) (Format, error) {
	var f Format
	err := f.UnmarshalText([]byte(name))
	return f, err
}

// Operation is what a request asks for.
type Operation = model.Operation

// The operations.
const (
	Generate    = model.Generate
	CountTokens = model.CountTokens
	Compact     = model.Compact
)
