package backend

import (
	"context"
	"net/http"
	"strings"

	"github.com/triglot-proxy/triglot/proxy/internal/auth"
)

// An Authorizer adds credentials to a request whose body and other headers are final.
type Authorizer interface {
	// Authorize appends to r.Header. It returns the secret that it used, if any,
	// which is then blanked in whatever the upstream answers.
	Authorize(ctx context.Context, r *Request) (secret string, err error)
}

// A Renewer is an Authorizer whose credential can be revoked, or expire unannounced.
type Renewer interface {
	// Refused says that the upstream did not take a secret, and reports whether there may now be another.
	Refused(secret string) bool
}

// An apiKey is a key that is sent as it is. It may be empty.
type apiKey struct{ key string }

func (k *apiKey) Authorize(_ context.Context, r *Request) (string, error) {
	r.AddKey(k.key)
	if auth.IsPlaceholder(k.key) { // words of the upstream's would be taken for it
		return "", nil
	}
	return k.key, nil
}

// AddKey adds a key in the header where the upstream expects one, unless that header is configured.
func (r *Request) AddKey(key string) {
	p, fixed := r.Backend.Protocol, &r.Backend.fixed
	bearerOnly := p.BearerPrefix != "" && strings.HasPrefix(key, p.BearerPrefix)
	switch {
	case key == "":
	case r.KeyHeader != "":
		r.Header = fixed.add(r.Header, http.CanonicalHeaderKey(r.KeyHeader), key)
	case p.KeyHeader != "" && !bearerOnly:
		r.Header = fixed.add(r.Header, p.KeyHeader, key)
	default:
		r.AddBearer(key)
	}
}

// AddBearer adds a bearer token, unless Authorization is configured.
func (r *Request) AddBearer(token string) {
	if !r.Backend.fixed.has("Authorization") {
		r.Header = append(append(append(r.Header, "Authorization: Bearer "...), token...), "\r\n"...)
	}
}
