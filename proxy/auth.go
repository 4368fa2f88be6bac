package proxy

import (
	"bytes"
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
}

// requiresKey reports whether requests must hold one of our keys.
func (s *Server) requiresKey(setup *setup) bool { return setup.KeyRequired }

// authenticate needs only the headers, so that it can come before the body is read.
func (s *Server) authenticate(setup *setup, h *fasthttp.RequestHeader) (caller, *translate.Error) {
	required, message := s.requiresKey(setup), "Missing authentication"
	// Claude Code sends two keys if two of its variables are set. Either will do.
	for _, key := range [...][]byte{bearerToken(h), h.Peek("X-Api-Key"), h.Peek("Api-Key")} {
		if len(key) == 0 {
			continue
		}
		if scope := store.ScopeOf(key); !required || setup.keys[scope] {
			return caller{key: key, checked: required, scope: scope}, nil
		}
		message = "Invalid API key"
	}
	if required {
		return caller{}, &translate.Error{Status: http.StatusUnauthorized, Type: "authentication_error", Message: message}
	}
	return caller{}, nil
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
