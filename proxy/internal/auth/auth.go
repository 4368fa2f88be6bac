// Package auth finds out who sent a request, and what their key may use.
package auth

import (
	"cmp"
	"errors"
	"net/http"
	"time"

	"github.com/triglot-proxy/triglot/proxy/config"
	"github.com/triglot-proxy/triglot/proxy/internal/buffer"
	"github.com/triglot-proxy/triglot/proxy/internal/fault"
	"github.com/triglot-proxy/triglot/proxy/store"
)

// A Keyring checks clients' keys under one config.
type Keyring struct {
	config *config.Config
	ledger *store.Ledger // nil without a store
	// Looking a key up by its SHA-256 takes the same time however much of it is right.
	fixed map[store.Scope]bool
}

// NewKeyring returns the config's fixed keys, together with those that the ledger issues.
func NewKeyring(cfg *config.Config, ledger *store.Ledger) *Keyring {
	k := &Keyring{config: cfg, ledger: ledger, fixed: map[store.Scope]bool{}}
	for _, key := range cfg.Keys {
		k.fixed[store.ScopeOf([]byte(key))] = true
	}
	return k
}

// Required reports whether requests must hold one of our keys.
func (k *Keyring) Required() bool {
	return k.config.KeyRequired || k.ledger != nil && k.ledger.Issued() && !k.config.AllowAnonymous
}

// Authenticate takes what each of a request's key headers holds. Claude Code
// sends two keys if two of its variables are set, and either will do.
func (k *Keyring) Authenticate(keys ...[]byte) (Caller, *fault.Failure) {
	var unknown Caller
	var refusal *fault.Failure
	for _, key := range keys {
		if len(key) == 0 || string(key) == unknown.Key {
			continue
		}
		who, f := k.identify(key)
		switch {
		case f != nil:
			refusal = f
		case who.Checked:
			who.Shared = len(k.config.Keys) > 1 || k.config.Store != ""
			return who, nil
		case unknown.Key == "":
			unknown = who
		}
	}
	switch {
	case refusal != nil:
		return Caller{}, refusal
	case !k.Required():
		return unknown, nil
	case unknown.Key == "":
		return Caller{}, unauthenticated("Missing authentication")
	}
	return Caller{}, InvalidKey()
}

// identify refuses a key that is meant to be one of the ledger's, even where no key is required.
func (k *Keyring) identify(key []byte) (Caller, *fault.Failure) {
	who := Caller{Key: buffer.View(key), Scope: store.ScopeOf(key)}
	who.Checked = k.fixed[who.Scope]
	if who.Checked || k.ledger == nil || !store.LooksIssued(key) {
		return who, nil
	}
	issued, err := k.ledger.Identify(key)
	if expired, ok := errors.AsType[*store.ExpiredError](err); ok {
		return Caller{}, ExpiredKey(expired)
	}
	switch {
	case err == nil:
		return Caller{Key: who.Key, Checked: true, Scope: issued.Scope, Issued: issued}, nil
	case !errors.Is(err, store.ErrNotFound):
		return Caller{}, fault.StoreDown(nil)
	case k.ledger.Issued():
		return Caller{}, InvalidKey()
	}
	return who, nil
}

// ExpiredKey refuses a key whose time is up.
func ExpiredKey(e *store.ExpiredError) *fault.Failure {
	f := unauthenticated("This API key expired at " + e.At.Format(time.RFC3339))
	f.Code = "key_expired"
	return f
}

// InvalidKey refuses a key that is unknown or revoked.
func InvalidKey() *fault.Failure { return unauthenticated("Invalid API key") }

func unauthenticated(message string) *fault.Failure {
	f := fault.Refuse(http.StatusUnauthorized, "%s", message)
	f.Type = "authentication_error"
	return f
}

// IsPlaceholder reports whether a key is too short to be a secret, as "ollama" and "none" are.
func IsPlaceholder(key string) bool { return len(key) < 8 }

// A Caller is who sent a request.
type Caller struct {
	Key     string // as sent, borrowed; "" if none was
	Checked bool   // by us, so it is never sent on
	Shared  bool   // it is one of several keys that we check, which an upstream cannot tell apart
	Scope   store.Scope
	Issued  *store.Key // nil unless the key is from the store
}

// Capped reports whether what the caller uses is paid for from a balance or an allowance.
func (c *Caller) Capped() bool { return c.Issued != nil && c.Issued.Capped() }

// HasRate reports whether the caller's key has a rate limit of ours.
func (c *Caller) HasRate() bool { return c.Issued != nil && c.Issued.Rate > 0 }

// CheckModel refuses a model that the key cannot use. Name is the client's word for m, which may be nil.
func (c *Caller) CheckModel(m *config.Model, name string) *fault.Failure {
	if c.Issued == nil {
		return nil
	}
	if m != nil {
		name = cmp.Or(m.ID, name)
	}
	switch {
	case !c.Issued.Allows(name):
		return fault.Forbidden("this key is not allowed to use the model %s", fault.Clip(name))
	case c.Capped() && (m == nil || m.Price == nil):
		return fault.Forbidden("the model %s has no price, so a key with a balance or an allowance cannot use it",
			fault.Clip(name))
	}
	return nil
}

// CheckForwarded decides on a request that is not translated, given the names of models that it holds.
func (c *Caller) CheckForwarded(path string, priced bool, m *config.Model, names []string) *fault.Failure {
	switch {
	case c.Capped() && !priced:
		return fault.Forbidden("/v1%s cannot be priced, so a key with a balance or an allowance cannot use it", path)
	case !c.Restricted():
		return nil
	case len(names) != 1: // the upstream could choose another than the one checked
		return fault.Forbidden("this key is held to certain models, " +
			"so the request must name its model exactly once, and have no other field that could choose one")
	}
	return c.CheckModel(m, names[0])
}
