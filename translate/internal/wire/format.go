// Package wire names the wire formats and their operations.
package wire

import (
	"fmt"
	"strings"
)

// Format is a wire format.
type Format uint8

const (
	Chat Format = iota
	Messages
	Responses

	FormatCount = 3
)

var formatNames = [FormatCount]string{"chat", "messages", "responses"}

func (f Format) String() string { return formatNames[f] }

// UnmarshalText reads a format's name, in any letter case.
func (f *Format) UnmarshalText(text []byte) error {
	for i, name := range formatNames {
		if strings.EqualFold(string(text), name) {
			*f = Format(i)
			return nil
		}
	}
	return fmt.Errorf("unknown format %q: use chat, messages or responses", text)
}

// Operation is what a request asks for.
type Operation uint8

const (
	Generate Operation = iota
	CountTokens
	Compact
)

var paths = [FormatCount][3]string{
	Chat:      {Generate: "/chat/completions"},
	Messages:  {Generate: "/messages", CountTokens: "/messages/count_tokens"},
	Responses: {Generate: "/responses", CountTokens: "/responses/input_tokens", Compact: "/responses/compact"},
}

// Path is the operation's path below a base URL, or "" if the format has none.
func (f Format) Path(op Operation) string { return paths[f][op] }
