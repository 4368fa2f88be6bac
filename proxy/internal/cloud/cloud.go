// Package cloud gives a backend what a cloud asks for beyond its format: its own
// paths and envelope, its framing, and credentials that expire. Each is chosen apart from the others.
package cloud

import (
	"github.com/triglot-proxy/triglot/proxy/config"
	"github.com/triglot-proxy/triglot/proxy/internal/backend"
	"github.com/triglot-proxy/triglot/proxy/internal/cloud/eventstream"
	"github.com/triglot-proxy/triglot/proxy/internal/credential"
	"github.com/triglot-proxy/triglot/translate"
)

// The scopes of Entra tokens, as Anthropic's and OpenAI's SDKs ask for them.
const (
	foundryScope     = "https://ai.azure.com/.default"
	azureOpenAIScope = "https://cognitiveservices.azure.com/.default"
)

// Equip completes a new backend. It leaves one that uses no cloud and no command as it is.
func Equip(b *backend.Backend) {
	if b.InCloud() {
		bearer := *b.Protocol
		bearer.KeyHeader = ""
		b.Protocol = &bearer
	}
	switch {
	case b.Dialect == config.Bedrock && b.ModelInPath:
		b.Adapter, b.Framing, b.CountField = bedrockInvoke{}, eventstream.Framing{}, "inputTokens"
	case b.Dialect == config.Vertex && b.ModelInPath:
		b.Adapter = vertexPredict{}
	case b.Dialect == config.Vertex && b.Format == translate.Chat:
		b.Adapter = vertexChat{}
	}
	switch {
	case b.Auth == config.AuthAWS:
		b.Authorizer = newSigner(b.Upstream)
	case b.Auth == config.AuthGoogle:
		b.Authorizer = bearerToken{credential.NewCache(credential.Google)}
	case b.Auth == config.AuthAzure && b.Format == translate.Messages:
		b.Authorizer = bearerToken{credential.NewCache(credential.Azure(foundryScope))}
	case b.Auth == config.AuthAzure:
		b.Authorizer = bearerToken{credential.NewCache(credential.Azure(azureOpenAIScope))}
	case b.KeyCommand != nil:
		b.Authorizer = commandKey{credential.NewCache(credential.Command(b.KeyCommand.Words, b.KeyCommand.Dir))}
	}
}
