package config

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"
	"go.yaml.in/yaml/v3"
	"golang.org/x/net/http/httpguts"

	"github.com/triglot-proxy/triglot/proxy/internal/secret"
	"github.com/triglot-proxy/triglot/translate"
	"github.com/triglot-proxy/triglot/translate/profile"
)

// Upstream is a server that requests are sent to.
type Upstream struct {
	Name string // of a pool's member: the pool's, a slash, and its host or its number
	Pool *Pool  // nil unless it is a member of one
	// MemberID tells it from the pool's other members, wherever it is in the list. It is a hash, and is not for logs.
	MemberID string

	// URL is the base, http or https. An endpoint's path is appended to its
	// path, which has no trailing slash. Its query goes with every request
	// and can hold a secret.
	URL     *url.URL
	Format  translate.Format
	Dialect string // "" for an unknown server
	Origin  string // who signs its reasoning: see translate.Target
	// FormatNamed says that the config names the Format. If not, Ollama is called through its own API.
	FormatNamed bool

	Region string // on Bedrock and Vertex
	// ModelInPath says that Claude is called through the cloud's own API, which takes no model in its body.
	ModelInPath bool

	// At most one of these three is set.
	APIKey     string
	KeyCommand *Command
	Auth       string

	Certificate *tls.Certificate // shown to the upstream; nil for none

	// PassKey sends the client's own key on. It is never set together with
	// one of those or fixed client keys. A key that the store checks stays here too.
	PassKey bool
	Headers []Header       // set on every request, over any of the same name
	Secrets []string       // APIKey, and the credentials in Headers and the query
	Hidden  []string       // Secrets, and the texts of its targets' overrides: blanked in what it says
	RootCAs *x509.CertPool // nil for the system's

	FirstEvent time.Duration // its own, or else Timeouts.FirstEvent

	overrides     []translate.Override
	profile       *yaml.Node
	contextWindow int // of every model, by a flag or a variable

	cloudRoot     string // the path below which a cloud has each format's
	formatByModel bool
}

// FormatAs is the format in which the upstream is called, if it is a server of that dialect.
// Ollama's own API is preferred, since its compatible one cuts a long prompt in silence.
func (u *Upstream) FormatAs(dialect string) translate.Format {
	if dialect == "ollama" && u.Format == translate.Chat && !u.FormatNamed {
		return translate.Ollama
	}
	return u.Format
}

// Header is an HTTP header with a valid name and value.
type Header struct{ Name, Value string }

// upstreamSettings are an upstream's keys as written, before they are resolved.
type upstreamSettings struct {
	entry

	url, format, dialect        value
	apiKey, apiKeyFile, passKey value
	apiKeys, timeouts           value
	headers, body               value
	caFile, profile             value
	auth, apiKeyCommand         value
	region, project             value
	certFile, keyFile           value
}

func (l *loader) readUpstreams(section value) {
	var written []*upstreamSettings
	if url := l.override("upstream"); url.given() {
		// The file's upstreams are left unread: their keys are not for this one.
		written = append(written, &upstreamSettings{entry: entry{value: url}, url: url})
	} else {
		for _, e := range section.entries() {
			written = append(written, readUpstreamSettings(e))
		}
	}
	l.overrideUpstream(written)
	for _, s := range written {
		l.config.Upstreams = append(l.config.Upstreams, l.resolvePool(s, len(written) == 1))
	}
}

func readUpstreamSettings(e entry) *upstreamSettings {
	s := &upstreamSettings{entry: e}
	if e.node.Kind != yaml.MappingNode && !e.isNull() {
		s.url = e.value
		return s
	}
	e.read(fields{
		"url": keep(&s.url), "format": keep(&s.format), "dialect": keep(&s.dialect),
		"api_key": keep(&s.apiKey), "api_keys": keep(&s.apiKeys),
		"api_key_file": keep(&s.apiKeyFile), "pass_key": keep(&s.passKey),
		"headers": keep(&s.headers), "body": keep(&s.body), "timeouts": keep(&s.timeouts),
		"ca_file": keep(&s.caFile), "profile": keep(&s.profile),
		"auth": keep(&s.auth), "api_key_command": keep(&s.apiKeyCommand),
		"region": keep(&s.region), "project": keep(&s.project),
		"cert_file": keep(&s.certFile), "key_file": keep(&s.keyFile),
	})
	return s
}

// overrideUpstream applies the flags and variables that speak of the upstream.
func (l *loader) overrideUpstream(written []*upstreamSettings) {
	format, dialect := l.override("format"), l.override("dialect")
	auth, region, project := l.override("auth"), l.override("region"), l.override("project")
	if len(written) > 1 {
		for _, v := range []value{format, dialect, auth, region, project, l.override("model")} {
			if v.text() != "" {
				v.fail("applies to one upstream, and %s has %d; set it there", l.fileName(), len(written))
			}
		}
	}
	if len(written) != 1 {
		return
	}
	s := written[0]
	s.format, s.dialect = cmp.Or(format, s.format), cmp.Or(dialect, s.dialect)
	s.auth, s.region, s.project = cmp.Or(auth, s.auth), cmp.Or(region, s.region), cmp.Or(project, s.project)
	s.caFile = cmp.Or(l.override("upstream_ca_file"), s.caFile)
	if key, file := l.override("upstream_key"), l.override("upstream_key_file"); key.given() || file.given() {
		s.apiKey, s.apiKeyFile, s.auth = key, file, auth
		s.apiKeys, s.apiKeyCommand = value{}, value{}
	}
}

func (l *loader) resolveUpstream(s *upstreamSettings, alone bool) *Upstream {
	u := &Upstream{Name: s.name, URL: &url.URL{}}
	if s.url.given() {
		l.locate(u, s)
	} else {
		s.fail("needs a url: a base URL or a preset")
	}
	if s.dialect.given() {
		into(&u.Dialect, oneOf(profile.Dialects()...))(s.dialect)
	}
	if s.caFile.given() {
		u.RootCAs = s.caFile.rootCAs()
	}
	u.Certificate = certificate(s.certFile, s.keyFile)
	if u.Certificate != nil && u.URL.Scheme == "http" {
		s.certFile.fail("is shown only over https://")
	}
	u.Headers = readHeaders(s.headers)
	l.readCredential(u, s)
	l.locateInCloud(u, s)
	u.Secrets = u.secrets()
	u.overrides = readOverrides(s.body)
	u.hide(u.overrides)
	u.profile = readProfile(s.profile)
	u.FirstEvent = l.config.Timeouts.FirstEvent
	s.timeouts.read(fields{"first_event": into(&u.FirstEvent, ParseDuration)})
	if window := l.override("context_window"); window.given() && window.text() != "0" {
		into(&u.contextWindow, parseCount)(window)
	}

	clientKeys, ownKey := len(l.config.Keys) > 0, u.APIKey != "" || u.Renews()
	u.PassKey = alone && !clientKeys && !ownKey && !slices.ContainsFunc(u.Headers, Header.carriesKey)
	if s.passKey.given() {
		into(&u.PassKey, parseBool)(s.passKey)
		if u.PassKey && ownKey {
			s.passKey.fail("this upstream has a key of its own; keep one of the two")
		} else if u.PassKey && clientKeys {
			s.passKey.fail("cannot be used with client keys, since a key that triglot checks is never sent on")
		}
	}
	return u
}

func (s *upstreamSettings) key() (key string) {
	switch {
	case s.apiKey.given() && s.apiKeyFile.given():
		s.apiKeyFile.fail("the key is also given as %s; keep one of the two", s.apiKey.key)
	case s.apiKeyFile.given():
		keys := s.apiKeyFile.keysInFile()
		if len(keys) > 1 {
			s.apiKeyFile.fail("%s holds %d lines; expected the key alone", s.apiKeyFile.path(), len(keys))
		}
		key = cmp.Or(keys...)
	case s.apiKey.text() != "":
		into(&key, parseKey)(s.apiKey)
	}
	return key
}

// managedHeaders describe the connection or the body, which only the proxy knows.
var managedHeaders = []string{
	"accept-encoding", "connection", "content-encoding", "content-length", "expect", "transfer-encoding", "upgrade",
}

func readHeaders(section value) []Header {
	var headers []Header
	for _, e := range section.entries() {
		h := Header{e.name, e.text()}
		switch {
		case !httpguts.ValidHeaderFieldName(h.Name):
			value{section.loader, e.node, section.key, e.line}.fail("expected `Name: value`, with a valid header name")
		case !httpguts.ValidHeaderFieldValue(h.Value):
			e.fail("a header cannot hold a line break or a control character")
		case slices.Contains(managedHeaders, strings.ToLower(h.Name)):
			e.fail("this header is set by triglot")
		case h.carriesKey() && placeholder().MatchString(strings.TrimPrefix(h.Value, "Bearer ")):
			e.fail("%v", errPlaceholder)
		}
		headers = append(headers, h)
	}
	return headers
}

func (h Header) carriesKey() bool {
	return slices.Contains([]string{"authorization", "x-api-key", "api-key"}, strings.ToLower(h.Name))
}

func (u *Upstream) secrets() []string {
	secrets := append(secret.InQuery(u.URL), u.APIKey)
	for _, h := range u.Headers {
		if secret.IsName(h.Name) {
			secrets = append(secrets, secret.InHeader(h.Value))
		}
	}
	return secret.LongestFirst(secrets)
}

// hide adds the texts of overrides to what is blanked.
func (u *Upstream) hide(overrides []translate.Override) {
	hidden := slices.Concat(u.Hidden, u.Secrets)
	for _, o := range overrides {
		hidden = append(hidden, secret.InSetting(o.Path, gjson.ParseBytes(o.JSON))...)
	}
	u.Hidden = secret.LongestFirst(hidden)
}
