package recorder

import (
	"bytes"
	"net/url"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"

	"github.com/triglot-proxy/triglot/internal/recording"
	"github.com/triglot-proxy/triglot/proxy/config"
	"github.com/triglot-proxy/triglot/proxy/internal/auth"
	"github.com/triglot-proxy/triglot/proxy/internal/header"
)

const blanked = "[redacted]"

// secrets are the credentials that could be in a request's bodies: an upstream
// may quote its key, and an agent may have read the config or its own environment.
type secrets []string

func (s *secrets) add(more ...string) {
	for _, secret := range more {
		if !auth.IsPlaceholder(secret) {
			*s = append(*s, strings.Clone(secret))
		}
	}
}

func (s *secrets) addConfigured(cfg *config.Config) {
	s.add(cfg.Keys...)
	for _, u := range cfg.Upstreams {
		s.add(u.Secrets...)
	}
}

func (s *secrets) addSent(headers header.Fields) {
	for _, h := range headers {
		if h.Name == "Authorization" || strings.HasSuffix(h.Name, "Api-Key") {
			s.add(h.Value[strings.LastIndexByte(h.Value, ' ')+1:])
		}
	}
}

// blank replaces each secret, also as JSON and URLs escape it.
func (s secrets) blank(text []byte) []byte {
	slices.SortFunc(s, func(a, b string) int { return len(b) - len(a) }) // one may be part of another
	for _, secret := range s {
		quoted := gjson.AppendJSONString(nil, secret)
		for _, spelling := range slices.Compact([]string{
			secret, string(quoted[1 : len(quoted)-1]), strings.ReplaceAll(secret, "/", `\/`), url.QueryEscape(secret),
		}) {
			if bytes.Contains(text, []byte(spelling)) {
				text = bytes.ReplaceAll(text, []byte(spelling), []byte(blanked))
			}
		}
	}
	return text
}

// maskOverrides sets the target's overrides once more, now that they are masked.
func maskOverrides(body []byte, target *recording.Target) []byte {
	if target == nil {
		return body
	}
	for _, o := range target.Overrides {
		if string(o.Value) == config.Masked && gjson.GetBytes(body, o.Path).Exists() {
			body, _ = sjson.SetRawBytes(body, o.Path, o.Value) // the path has been set before
		}
	}
	return body
}
