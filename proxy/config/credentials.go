package config

import (
	"crypto/x509"
	"path/filepath"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/triglot-proxy/triglot/translate/profile"
)

// The values of Upstream.Auth: whose chain of credentials is looked up.
const (
	AuthAWS    = "aws"
	AuthGoogle = "google"
	AuthAzure  = "azure"
)

// presetAuth is what naming a cloud's preset asks for. A URL on the same host does not.
var presetAuth = map[string]string{Bedrock: AuthAWS, BedrockMantle: AuthAWS, Vertex: AuthGoogle}

// A Command is a program and its arguments.
type Command struct {
	Words []string
	Dir   string // where it runs: the config file's folder, or "" for the current one
}

// Renews reports whether the upstream's credential is fetched, rather than configured or passed on.
func (u *Upstream) Renews() bool { return u.Auth != "" || u.KeyCommand != nil }

// HasCredential reports whether triglot holds anything that lets it into the upstream.
func (u *Upstream) HasCredential() bool {
	return len(u.Secrets) > 0 || u.Renews() || u.Certificate != nil
}

// readCredential settles where the upstream's own credential comes from, if it has one.
func (l *loader) readCredential(u *Upstream, s *upstreamSettings) {
	u.APIKey = s.key()
	keyed := u.APIKey != "" || slices.ContainsFunc(u.Headers, Header.carriesKey)
	switch {
	case s.auth.given() && (keyed || s.apiKeyCommand.given()):
		s.auth.fail("this upstream also has a key of its own; keep one of the two")
	case s.auth.given():
		into(&u.Auth, oneOf(AuthAWS, AuthGoogle, AuthAzure))(s.auth)
	case s.apiKeyCommand.given() && u.APIKey != "":
		s.apiKeyCommand.fail("this upstream also has a fixed key; keep one of the two")
	case s.apiKeyCommand.given():
		u.KeyCommand = l.readCommand(s.apiKeyCommand)
	case !keyed && !s.passesKey():
		preset, _ := profile.PresetNamed(s.url.text())
		u.Auth = presetAuth[preset.Name]
	}
	// AWS's SDKs, too, put Bedrock's API key ahead of the chain.
	const bedrockKey = "AWS_BEARER_TOKEN_BEDROCK"
	if key := l.Getenv(bedrockKey); u.Auth == AuthAWS && key != "" {
		u.Auth = ""
		into(&u.APIKey, parseKey)(value{loader: l, node: scalar(key), key: bedrockKey})
	}
}

func (s *upstreamSettings) passesKey() bool {
	passes, _ := parseBool(s.passKey.text()) // resolveUpstream reports a mistake
	return passes
}

// readCommand takes a list of words, or a line that needs no shell to split it.
func (l *loader) readCommand(v value) *Command {
	c := new(Command)
	if l.File != "" {
		c.Dir = filepath.Dir(l.File)
	}
	if v.node.Kind == yaml.ScalarNode {
		if strings.ContainsAny(v.text(), "\"'|&;<>$`") {
			v.fail("is run with no shell; write it as a list, such as [sh, -c, \"vault read key | cut -f 2\"]")
		}
		c.Words = strings.Fields(v.text())
	} else {
		for _, word := range v.items() {
			c.Words = append(c.Words, word.expanded())
		}
	}
	if len(c.Words) == 0 || c.Words[0] == "" {
		v.fail("needs a program to run")
	} else if strings.HasPrefix(c.Words[0], "~/") {
		c.Words[0] = v.child(scalar(c.Words[0]), v.key, 0).path()
	}
	return c
}

// clientCAs returns the authorities in the named file, and unlike rootCAs none of the system's.
func (l *loader) clientCAs(file value) *x509.CertPool {
	if !file.given() {
		return nil
	}
	if !l.certFile.given() {
		file.fail("needs tls.cert_file and tls.key_file beside it")
	}
	return file.authorities(x509.NewCertPool())
}
