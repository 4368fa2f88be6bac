package config

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/triglot-proxy/triglot/proxy/internal/protocol"
	"github.com/triglot-proxy/triglot/translate"
	"github.com/triglot-proxy/triglot/translate/profile"
)

// locate settles where an upstream is and what it speaks. The format is the
// one asked for, else the one whose endpoint was pasted, else the one that
// the path names, else the vendor's.
func (l *loader) locate(u *Upstream, s *upstreamSettings) {
	base, vendor, err := parseUpstream(s.url.text())
	if err != nil {
		s.url.fail("%v", err)
		return
	}
	path, pasted := cutEndpoint(base.EscapedPath())
	implied := cmp.Or(pasted, formatOfPath(path), vendor.Format, translate.Chat.String())
	if vendor.Name == Azure && strings.Contains(path, "/deployments/") {
		implied = translate.Chat.String() // all that a deployment's own URL serves
		if !base.Query().Has("api-version") {
			s.url.fail("an Azure deployment's URL needs its ?api-version=; or give the resource's URL alone")
		}
	}
	into(&u.Format, parseUpstreamFormat)(cmp.Or(s.format, s.url.child(scalar(implied), s.url.key, s.url.line)))
	u.FormatNamed = s.format.given()
	if u.Format == translate.Ollama {
		vendor.Dialect, pasted = translate.Ollama.String(), "" // its other endpoints are below /v1
		path = strings.TrimSuffix(path, "/api")                // as Ollama's docs give the base
	}
	if pasted == "" {
		path = completePath(path, vendor, u.Format)
	}
	base.Path, _ = url.PathUnescape(path) // it came from EscapedPath
	base.RawPath = path

	u.URL, u.Dialect = base, vendor.Dialect
	u.Name = cmp.Or(u.Name, vendor.Name, base.Host)
	u.Origin = u.hostOrigin()
	if isLoopback(base.Hostname()) {
		host, port, _ := net.SplitHostPort(l.config.Listen)
		if port == base.Port() && sameLocalHost(host, base.Hostname()) {
			s.url.fail("is the address that triglot itself would listen on; choose another with --listen")
		}
	}
}

// hostOrigin is the upstream's host, or its name where that says more. A pool has one for all its members.
func (u *Upstream) hostOrigin() string {
	if u.Pool != nil {
		return u.Pool.origin
	}
	if isLoopback(u.URL.Hostname()) {
		return u.Name
	}
	return u.URL.Hostname()
}

func sameLocalHost(listening, dialled string) bool {
	ipv4 := strings.NewReplacer("localhost", "127.0.0.1", "0.0.0.0", "127.0.0.1")
	return listening == "" || ipv4.Replace(listening) == ipv4.Replace(dialled)
}

// parseUpstream reads a preset's name or a URL. The preset is the zero value
// for an unknown host. Errors do not quote the URL, which can hold a key.
func parseUpstream(text string) (*url.URL, profile.Preset, error) {
	if preset, ok := profile.PresetNamed(text); ok {
		if preset.URL == "" {
			return nil, preset, fmt.Errorf("%s has no one address; give your resource's URL", preset.Name)
		}
		u, err := url.Parse(preset.URL)
		return u, preset, err
	}
	if !strings.Contains(text, "://") {
		text = "//" + text
	}
	u, err := url.Parse(text)
	if err != nil || u.Hostname() == "" {
		return nil, profile.Preset{}, errUnknown(text)
	}
	u.Host, u.Fragment = strings.ToLower(u.Host), ""
	vendor, _ := profile.PresetForHost(u.Hostname())
	hosted := vendor.Name != "" && !isLoopback(u.Hostname())
	switch {
	case u.Scheme != "":
	case hosted:
		u.Scheme = "https"
	case isLoopback(u.Hostname()):
		u.Scheme = "http"
	default:
		return nil, vendor, errUnknown(text)
	}
	_, portErr := strconv.ParseUint(cmp.Or(u.Port(), "0"), 10, 16)
	switch {
	case defaultPorts[u.Scheme] == "":
		err = errors.New("the URL must start with http:// or https://")
	case portErr != nil:
		err = errors.New("the URL's port is out of range")
	case u.User != nil:
		err = errors.New("the URL holds a user name; give credentials as api_key or under headers")
	case strings.Contains(u.RawQuery, " "):
		err = errors.New("the URL holds a space")
	case hosted && u.Scheme == "http":
		err = fmt.Errorf("%s is served over https://, and http:// would send the key in the clear", u.Hostname())
	}
	return u, vendor, err
}

func errUnknown(text string) error {
	var got string
	if word := strings.TrimPrefix(text, "//"); utf8.RuneCountInString(word) < 16 { // a misspelt preset, not a key
		got = fmt.Sprintf("got %q, but ", word)
	}
	return fmt.Errorf("%sexpected a URL that starts with http:// or https://, or a preset: %s",
		got, strings.Join(PresetNames(), ", "))
}

// PresetNames returns the names that can stand in for an upstream's URL.
func PresetNames() []string {
	var names []string
	for _, p := range profile.Presets() {
		if p.URL != "" {
			names = append(names, p.Name)
		}
	}
	return names
}

func parseUpstreamFormat(name string) (translate.Format, error) {
	const advice = "use chat, messages, responses or ollama"
	f, err := translate.ParseFormat(name)
	switch {
	case err != nil:
		return translate.Chat, fmt.Errorf("unknown format %q: %s", name, advice)
	case !f.HasUpstream():
		return translate.Chat, fmt.Errorf("only clients speak %s: %s", f, advice)
	}
	return f, nil
}

// cutEndpoint removes trailing slashes and a format's endpoint from a path,
// and names that format.
func cutEndpoint(path string) (base, format string) {
	path = strings.TrimRight(path, "/")
	for _, f := range translate.UpstreamFormats {
		if base, ok := strings.CutSuffix(path, f.Path(translate.Generate)); ok {
			return strings.TrimRight(base, "/"), f.String()
		}
	}
	return path, ""
}

// formatOfPath knows the path under which many vendors serve Anthropic's clients.
func formatOfPath(path string) string {
	if strings.HasSuffix(strings.ToLower(endsInVersion.ReplaceAllString(path, "")), "/anthropic") {
		return translate.Messages.String()
	}
	return ""
}

var endsInVersion = regexp.MustCompile(`/v\d+([a-z]+\d*)?$`)

// completePath adds what a vendor's SDK would add to a documented base URL.
func completePath(path string, vendor profile.Preset, format translate.Format) string {
	switch half := protocol.Upstream(format); {
	case vendor.Name == Azure && path == "" && format == translate.Messages:
		return "/anthropic/v1"
	case vendor.Name == Azure && (path == "" || path == "/openai"):
		return "/openai/v1"
	case path == "":
		if known, err := url.Parse(vendor.URL); err == nil && known.Path != "" {
			return known.Path
		}
		return "/v1"
	case half != nil && half.SDKAddsVersion && !endsInVersion.MatchString(path):
		return path + "/v1"
	}
	return path
}
