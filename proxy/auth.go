package proxy

import (
	"bytes"
	"errors"
	"net/http"
	"strings"

	"github.com/valyala/fasthttp"

	"github.com/triglot-proxy/triglot/proxy/store"
	"github.com/triglot-proxy/triglot/translate"
)

// A caller is who sent a request.
type caller struct {
	key     []byte // as sent, borrowed; empty if none was
	checked bool   // by us, so it is never sent on
	scope   store.Scope
	issued  *store.Key // nil unless the key is from the store
}

const invalidKey = "Invalid API key"

// requiresKey reports whether requests must hold one of our keys.
func (s *Server) requiresKey(setup *setup) bool {
	return setup.KeyRequired || s.ledger != nil && s.ledger.Issued() && !setup.AllowAnonymous
}

// authenticate needs only the headers, so that it can come before the body is read.
func (s *Server) authenticate(setup *setup, h *fasthttp.RequestHeader) (caller, *translate.Error) {
	var unknown caller
	// Claude Code sends two keys if two of its variables are set. Either will do.
	for _, key := range [...][]byte{bearerToken(h), h.Peek("X-Api-Key"), h.Peek("Api-Key")} {
		if len(key) == 0 || bytes.Equal(key, unknown.key) {
			continue
		}
		who, err := s.identify(setup, key)
		switch {
		case err != nil:
			return caller{}, refusal(http.StatusServiceUnavailable, storeUnavailable+retryAdvice)
		case who.checked:
			return who, nil
		case unknown.key == nil:
			unknown = who
		}
	}
	switch {
	case !s.requiresKey(setup):
		return unknown, nil
	case unknown.key == nil:
		return caller{}, unauthenticated("Missing authentication")
	}
	return caller{}, unauthenticated(invalidKey)
}

// identify fails only if the store is needed and is unavailable.
func (s *Server) identify(setup *setup, key []byte) (caller, error) {
	who := caller{key: key, scope: store.ScopeOf(key)}
	if who.checked = setup.keys[who.scope]; who.checked || s.ledger == nil {
		return who, nil
	}
	issued, err := s.ledger.Identify(key)
	switch {
	case errors.Is(err, store.ErrNotFound):
		return who, nil
	case err != nil:
		return caller{}, err
	}
	return caller{key: key, checked: true, scope: issued.Scope, issued: issued}, nil
}

func unauthenticated(message string) *translate.Error {
	return &translate.Error{Status: http.StatusUnauthorized, Type: "authentication_error", Message: message}
}

func bearerToken(h *fasthttp.RequestHeader) []byte {
	scheme, token, _ := bytes.Cut(h.Peek(fasthttp.HeaderAuthorization), []byte(" "))
	if !strings.EqualFold(borrow(scheme), "bearer") {
		return nil
	}
	return bytes.TrimSpace(token)
}

// passesKey reports whether the client's own key goes to b.
func (c *call) passesKey(b *backend) bool {
	return b.PassKey && !c.caller.checked && len(c.caller.key) > 0
}

// keyFor returns the key that b is sent, if any.
func (c *call) keyFor(b *backend) string {
	if c.passesKey(b) {
		return borrow(c.caller.key)
	}
	return b.APIKey
}

// appendSecrets appends what must be blanked in anything that b says.
func (c *call) appendSecrets(dst []string, b *backend) []string {
	// A shorter key is a placeholder such as "ollama", and blanking it would garble messages.
	const shortestSecret = 8
	if dst = append(dst, b.Secrets...); c.passesKey(b) && len(c.caller.key) >= shortestSecret {
		dst = append(dst, borrow(c.caller.key))
	}
	return dst
}
