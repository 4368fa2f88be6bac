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
	Ollama
	Completions
	Complete

	FormatCount = iota
)

var formatNames = [FormatCount]string{"chat", "messages", "responses", "ollama", "completions", "complete"}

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

	OperationCount = iota
)
