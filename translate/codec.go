package translate

import (
	"github.com/triglot-proxy/triglot/translate/internal/chat"
	"github.com/triglot-proxy/triglot/translate/internal/codec"
	"github.com/triglot-proxy/triglot/translate/internal/complete"
	"github.com/triglot-proxy/triglot/translate/internal/completions"
	"github.com/triglot-proxy/triglot/translate/internal/messages"
	"github.com/triglot-proxy/triglot/translate/internal/ollama"
	"github.com/triglot-proxy/triglot/translate/internal/responses"
	"github.com/triglot-proxy/triglot/translate/internal/wire"
)

var codecs = [wire.FormatCount]*codec.Codec{
	wire.Chat:      &chat.Codec,
	wire.Messages:  &messages.Codec,
	wire.Responses: &responses.Codec,
	wire.Ollama:    &ollama.Codec,

	wire.Completions: &completions.Codec,
	wire.Complete:    &complete.Codec,
}

// AppendTokenCount appends the reply of a format's counting endpoint, if it has one.
func AppendTokenCount(dst []byte, client Format, tokens int) []byte {
	if write := codecs[client].Client.AppendCount; write != nil {
		return write(dst, tokens)
	}
	return dst
}
