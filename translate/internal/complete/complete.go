// Package complete serves the clients of Anthropic's legacy Text Completions,
// whose prompt is a transcript of a Human and an Assistant.
package complete

import (
	"github.com/triglot-proxy/triglot/translate/internal/codec"
	"github.com/triglot-proxy/triglot/translate/internal/messages"
	"github.com/triglot-proxy/triglot/translate/internal/model"
	"github.com/triglot-proxy/triglot/translate/internal/pass"
	"github.com/triglot-proxy/triglot/translate/internal/wire"
)

// Codec is the format.
var Codec = codec.Codec{
	Paths: codec.Paths{wire.Generate: "/complete"},
	Client: &codec.Client{
		Rules:       &model.ClientRules{Prefills: true, NeedsPrefill: true},
		ReadRequest: readRequest, AppendError: messages.AppendError,
		NewWriter: func() (model.ReplyWriter, pass.Editor) { return new(writer), nil },
	},
}
