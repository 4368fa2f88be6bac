package translate

import "github.com/triglot-proxy/triglot/translate/internal/wire"

// Format is a wire format. In JSON, YAML and flags it is written by its name.
type Format wire.Format

// The wire formats.
const (
	Chat      = Format(wire.Chat)      // OpenAI Chat Completions
	Messages  = Format(wire.Messages)  // Anthropic Messages
	Responses = Format(wire.Responses) // OpenAI Responses
	Ollama    = Format(wire.Ollama)    // Ollama's own API, for upstreams only. Its base URL has no /v1

	Completions = Format(wire.Completions) // OpenAI's legacy Completions, for clients only
	Complete    = Format(wire.Complete)    // Anthropic's legacy Text Completions, for clients only
)

// Formats lists the formats that both clients and upstreams can speak.
var Formats = [...]Format{Chat, Messages, Responses}

// UpstreamFormats lists the formats that upstreams can speak.
var UpstreamFormats = [...]Format{Chat, Messages, Responses, Ollama}

// ClientFormats lists the formats that clients can speak.
var ClientFormats = [...]Format{Chat, Messages, Responses, Completions, Complete}

// ParseFormat returns the Format of that name, in any letter case.
func ParseFormat(name string) (Format, error) {
	var f Format
	err := f.UnmarshalText([]byte(name))
	return f, err
}

// String is the format's name, such as "chat".
func (f Format) String() string { return wire.Format(f).String() }

// MarshalText writes the format's name.
func (f Format) MarshalText() ([]byte, error) { return []byte(f.String()), nil }

// UnmarshalText reads a format's name, in any letter case.
func (f *Format) UnmarshalText(text []byte) error { return (*wire.Format)(f).UnmarshalText(text) }

// Path is an endpoint's path below a base URL, or "" if the format has no such endpoint.
func (f Format) Path(op Operation) string { return codecs[f].Paths[op] }

// HasClient reports whether requests can be read, and replies written, in the format.
func (f Format) HasClient() bool { return codecs[f].Client != nil }

// HasUpstream reports whether requests can be written, and replies read, in the format.
func (f Format) HasUpstream() bool { return codecs[f].Upstream != nil }

// Operation is what a request asks for.
type Operation = wire.Operation

// The operations.
const (
	Generate    = wire.Generate
	CountTokens = wire.CountTokens
	Compact     = wire.Compact
)
