// Package completions serves the clients of OpenAI's legacy Completions, whose prompt is bare text.
package completions

import (
	"github.com/triglot-proxy/triglot/translate/internal/codec"
	"github.com/triglot-proxy/triglot/translate/internal/model"
	"github.com/triglot-proxy/triglot/translate/internal/openai"
	"github.com/triglot-proxy/triglot/translate/internal/pass"
	"github.com/triglot-proxy/triglot/translate/internal/wire"
)

// Codec is the format.
var Codec = codec.Codec{
	Paths: codec.Paths{wire.Generate: "/completions"},
	Client: &codec.Client{
		Rules: &model.ClientRules{DefaultLimit: 4096}, ReadRequest: readRequest, AppendError: openai.AppendError,
		NewWriter: func() (model.ReplyWriter, pass.Editor) { return new(writer), nil },
	},
}
