package translate

import (
	"github.com/triglot-proxy/triglot/translate/internal/chat"
	"github.com/triglot-proxy/triglot/translate/internal/hub"
	"github.com/triglot-proxy/triglot/translate/internal/jsonbuf"
	"github.com/triglot-proxy/triglot/translate/internal/messages"
	"github.com/triglot-proxy/triglot/translate/internal/model"
	"github.com/triglot-proxy/triglot/translate/internal/openai"
	"github.com/triglot-proxy/triglot/translate/internal/responses"
	"github.com/triglot-proxy/triglot/translate/internal/wire"
)

// codec is all that is particular to one format.
type codec struct {
	rules         *model.ClientRules
	upstreamRules *model.UpstreamRules
	readRequest   func(*model.Request) *model.Error
	appendRequest func(jsonbuf.Buf, *model.Prompt) jsonbuf.Buf
	newReader     func() hub.Reader
	writer        model.ReplyWriter
	appendError   func(jsonbuf.Buf, *model.Error) jsonbuf.Buf
	echo          func(*model.Reply, *model.Request) // nil if replies repeat nothing
	countHead     jsonbuf.Escaped
}

var codecs = [wire.FormatCount]codec{
	Chat: {
		rules: &chat.ClientRules, upstreamRules: &chat.UpstreamRules,
		readRequest: chat.ReadRequest, appendRequest: chat.AppendRequest,
		newReader: func() hub.Reader { return new(chat.Reader) }, writer: chat.Writer{}, appendError: openai.AppendError,
	},
	Messages: {
		rules: &messages.ClientRules, upstreamRules: &messages.UpstreamRules,
		readRequest: messages.ReadRequest, appendRequest: messages.AppendRequest,
		newReader: func() hub.Reader { return new(messages.Reader) }, writer: messages.Writer{}, appendError: messages.AppendError,
	},
	Responses: {
		rules: &responses.ClientRules, upstreamRules: &responses.UpstreamRules,
		readRequest: responses.ReadRequest, appendRequest: responses.AppendRequest,
		newReader: func() hub.Reader { return new(responses.Reader) }, writer: responses.Writer{}, appendError: openai.AppendError,
		echo: responses.Echo, countHead: `"object":"response.input_tokens",`,
	},
}

// AppendTokenCount appends the reply of a format's counting endpoint.
func AppendTokenCount(dst []byte, client Format, tokens int) []byte {
	return jsonbuf.Buf(dst).Add("{", codecs[client].countHead, `"input_tokens":`).Int(tokens).Add("}")
}
