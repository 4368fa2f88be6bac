package cloud

import (
	"context"
	"strings"

	"github.com/triglot-proxy/triglot/proxy/config"
	"github.com/triglot-proxy/triglot/proxy/internal/backend"
	"github.com/triglot-proxy/triglot/proxy/internal/credential"
)

// A bearerToken is an OAuth token, which goes in Authorization whatever the format.
type bearerToken struct{ *credential.Cache }

func (b bearerToken) Authorize(ctx context.Context, r *backend.Request) (string, error) {
	c, err := b.Get(ctx)
	if err == nil {
		r.AddBearer(c.Token)
	}
	return c.Token, err
}

// A commandKey goes where a configured key would.
type commandKey struct{ *credential.Cache }

// jwtStart is `{"` in base64.
const jwtStart = "eyJ"

func (k commandKey) Authorize(ctx context.Context, r *backend.Request) (string, error) {
	c, err := k.Get(ctx)
	switch {
	case err != nil:
	case r.Backend.Dialect == config.Azure && strings.HasPrefix(c.Token, jwtStart): // Entra's, which is no api-key
		r.AddBearer(c.Token)
	default:
		r.AddKey(c.Token)
	}
	return c.Token, err
}
