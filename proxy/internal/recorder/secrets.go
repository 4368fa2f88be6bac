package recorder

import (
	"cmp"
	"errors"
	"net/url"
	"strings"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"

	"github.com/triglot-proxy/triglot/proxy/config"
	"github.com/triglot-proxy/triglot/proxy/internal/auth"
	"github.com/triglot-proxy/triglot/proxy/internal/buffer"
	"github.com/triglot-proxy/triglot/proxy/internal/header"
	"github.com/triglot-proxy/triglot/proxy/internal/secret"
)

// secrets are the credentials that could be in a request's bodies: an upstream
// may quote its key, and an agent may have read the config or its own environment.
type secrets []string

func (s *secrets) add(more ...string) {
	for _, text := range more {
		if !auth.IsPlaceholder(text) {
			*s = append(*s, strings.Clone(text))
		}
	}
}

func (s *secrets) addConfigured(cfg *config.Config) {
	s.add(cfg.Keys...)
	for _, u := range cfg.Upstreams {
		s.add(u.Hidden...)
	}
}

func (s *secrets) addSent(headers header.Fields) {
	for _, h := range headers {
		if h.Name == "Authorization" || strings.HasSuffix(h.Name, "Api-Key") {
			s.add(secret.InHeader(h.Value))
		}
	}
}

var errTooManySecrets = errors.New("it holds more credentials than can be blanked")

// addInBody adds the credentials in a client's request. One that has no body may fetch a response that repeats some.
func (s *secrets) addInBody(client *exchange) error {
	found := secret.InBody(cmp.Or(buffer.View(client.sent), buffer.View(client.received)))
	if len(found) == secret.Most {
		return errTooManySecrets
	}
	s.add(found...)
	return nil
}

// spellings are secrets as they are, and as JSON and URLs escape them.
type spellings []string

func (s secrets) spellings() (all spellings) {
	for _, text := range s {
		quoted := gjson.AppendJSONString(nil, text)
		all = append(all,
			text, string(quoted[1:len(quoted)-1]), strings.ReplaceAll(text, "/", `\/`), url.QueryEscape(text))
	}
	return secret.LongestFirst(all)
}

func (s spellings) blank(text []byte) []byte {
	if blanked := secret.Blank(buffer.View(text), s); blanked != buffer.View(text) {
		return []byte(blanked)
	}
	return text
}

// maskOverrides masks the text that any of an upstream's targets has set in a body.
func maskOverrides(body []byte, cfg *config.Config, upstream string) []byte {
	for _, m := range append([]*config.Model{cfg.Passthrough}, cfg.Models...) {
		if m == nil {
			continue
		}
		for _, t := range m.Targets {
			if t.Upstream.Name == upstream {
				body = maskTarget(body, t)
			}
		}
	}
	return body
}

func maskTarget(body []byte, t *config.Target) []byte {
	for i, masked := range t.MaskedOverrides() {
		set := string(t.Overrides[i].JSON)
		if set != string(masked.JSON) && gjson.GetBytes(body, masked.Path).Raw == set {
			body, _ = sjson.SetRawBytes(body, masked.Path, masked.JSON) // the path has been set before
		}
	}
	return body
}
