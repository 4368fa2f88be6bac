package config

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
)

// VariablePrefix starts the name of every variable that Load reads by itself.
const VariablePrefix = "TRIGLOT_"

// ErrNoUpstream says that no source names an upstream.
var ErrNoUpstream = errors.New(
	"no upstream is set: pass --upstream with a URL or a preset, or --config with a file that has upstreams")

// Sources are where settings come from. Flags beat variables, which beat the file.
type Sources struct {
	File     string                   // "" reads the one that TRIGLOT_CONFIG names, if any
	Document []byte                   // read where there is no file
	Flags    map[string]string        // those that were given, by name without the dashes
	Getenv   func(name string) string // nil reads the process's environment
}

type loader struct {
	Sources

	fileOnly bool // no TRIGLOT_* variable is read
	config   *Config
	mistakes []mistake
	failed   map[mistake]bool // the lines and keys that have a mistake already

	// What can be resolved only when everything else is known.
	upstreams, models, listen value
	keys, keysFile            value
	certFile, keyFile         value
	clientCAFile              value
	allowKeyless              bool
}

func newLoader(s Sources) *loader {
	if s.Getenv == nil {
		s.Getenv = os.Getenv
	}
	return &loader{Sources: s, config: defaults(), failed: map[mistake]bool{}}
}

// Load reads and validates the configuration. Its error lists every mistake,
// one a line, each with the line, variable or flag that holds it.
func Load(s Sources) (*Config, error) {
	return newLoader(s).load()
}

// LoadStore reads the store's location alone, "" if there is none. Whoever
// manages keys then needs none of the secrets that the rest refers to.
func LoadStore(s Sources) (string, error) {
	l := newLoader(s)
	store := l.override("store")
	for _, e := range l.root().entries() {
		if e.name == "store" {
			store = cmp.Or(store, e.value)
		}
	}
	location := readStore(store)
	return location, l.err()
}

// Parse is Load for a document in memory, with no flag or TRIGLOT_* variable
// above it. ${NAME} is still taken from the environment.
func Parse(document []byte) (*Config, error) {
	l := newLoader(Sources{Document: document})
	l.fileOnly = true
	return l.load()
}

// root reads and parses the file, if there is one.
func (l *loader) root() value {
	l.File = cmp.Or(l.File, l.override("config").text())
	if l.File == "" {
		return l.document(l.Document)
	}
	data, err := l.readFile(l.File)
	if err != nil {
		l.fail(0, err.Error())
		return value{}
	}
	return l.document(data)
}

func (l *loader) load() (*Config, error) {
	root := l.root()
	if len(l.mistakes) > 0 {
		return nil, l.err()
	}
	l.readSettings(root)

	c := l.config
	if l.keysFile.given() {
		c.Keys = append(c.Keys, l.keysFile.keysInFile()...)
	}
	c.Certificate = certificate(l.certFile, l.keyFile)
	c.ClientCAs = l.clientCAs(l.clientCAFile)
	l.readUpstreams(l.upstreams)
	l.readModels(l.models)
	c.expandPools()
	c.matchFormats()
	l.checkExposure()
	if len(l.mistakes) > 0 {
		return nil, l.err()
	}
	if len(c.Upstreams) == 0 && l.File != "" {
		return nil, fmt.Errorf("%s has no upstreams: add one, or pass --upstream", l.File)
	} else if len(c.Upstreams) == 0 {
		return nil, ErrNoUpstream
	}
	return c, nil
}

func (l *loader) fileName() string { return cmp.Or(l.File, "config") }

// override returns the flag, or else the variable, for a key such as log_level.
func (l *loader) override(key string) value {
	flag := strings.ReplaceAll(key, "_", "-")
	if text, ok := l.Flags[flag]; ok {
		return value{loader: l, node: scalar(text), key: "--" + flag}
	}
	name := VariablePrefix + strings.ToUpper(key)
	if text := l.Getenv(name); text != "" && !l.fileOnly {
		return value{loader: l, node: scalar(text), key: name}
	}
	return value{}
}

// layer reads one section, giving each key the highest source that has it.
func (l *loader) layer(section value, prefix string, settings, fileOnly fields) {
	known := fields{}
	maps.Copy(known, fileOnly)
	for _, key := range slices.Sorted(maps.Keys(settings)) {
		known[key] = settings[key]
		if v := l.override(prefix + key); v.given() {
			settings[key](v)
			known[key] = func(value) {}
		}
	}
	section.read(known)
}

func (l *loader) readSettings(root value) {
	c := l.config
	var tls, limits, timeouts, retention, log value
	l.layer(root, "", fields{
		"listen":        func(v value) { l.listen = v; into(&c.Listen, parseListen)(v) },
		"admin_listen":  into(&c.AdminListen, parseListen),
		"store":         func(v value) { c.Store = readStore(v) },
		"store_prompts": into(&c.StorePrompts, parseBool),
		"record":        func(v value) { c.Record = v.path() },
		"strict":        into(&c.Strict, parseBool),
		"keys":          func(v value) { l.keys = v; listInto(&c.Keys, l.parseClientKey)(v) },
		"keys_file":     keep(&l.keysFile),
		"allow_keyless": into(&l.allowKeyless, parseBool),
		"allow_origins": listInto(&c.AllowOrigins, parseOrigin),
		"allow_hosts":   listInto(&c.AllowHosts, parseHost),
	}, fields{
		"upstreams": keep(&l.upstreams), "models": keep(&l.models), "tls": keep(&tls),
		"limits": keep(&limits), "timeouts": keep(&timeouts), "retention": keep(&retention), "log": keep(&log),
	})
	if c.Store != "" && c.Store != inMemory && c.StorePrompts {
		c.Limits.StoredResponses, c.Limits.ReasoningCache = storedResponsesOnDisk, reasoningCacheOnDisk
	}
	l.layer(tls, "tls_", fields{
		"cert_file": keep(&l.certFile), "key_file": keep(&l.keyFile), "client_ca_file": keep(&l.clientCAFile),
	}, nil)
	l.layer(limits, "limits_", fields{
		"body":             into(&c.Limits.Body, parseSize),
		"buffered":         into(&c.Limits.Buffered, parseSize),
		"depth":            into(&c.Limits.Depth, parseDepth),
		"reply":            into(&c.Limits.Reply, parseSize),
		"open_requests":    into(&c.Limits.OpenRequests, parseCount),
		"choices":          into(&c.Limits.Choices, parseCount),
		"stored_responses": into(&c.Limits.StoredResponses, parseSize),
		"recordings":       into(&c.Limits.Recordings, parseSize),
		"reasoning_cache":  into(&c.Limits.ReasoningCache, parseSize),
	}, nil)
	l.layer(timeouts, "timeouts_", c.Timeouts.fields(), nil)
	l.layer(retention, "retention_", fields{
		"responses": into(&c.Retention.Responses, ParseDuration),
		"usage":     into(&c.Retention.Usage, ParseDuration),
	}, nil)
	l.layer(log, "log_", fields{
		"level":  into(&c.Log.Level, oneOf("debug", "info", "warn", "error")),
		"format": into(&c.Log.Format, oneOf("auto", "text", "json")),
	}, nil)
}

func (t *Timeouts) fields() fields {
	return fields{
		"connect":       into(&t.Connect, ParseDuration),
		"idle":          into(&t.Idle, ParseDuration),
		"first_event":   into(&t.FirstEvent, ParseDuration),
		"keep_alive":    into(&t.KeepAlive, ParseDuration),
		"hold":          into(&t.Hold, ParseDuration),
		"hold_total":    into(&t.HoldTotal, ParseDuration),
		"rest":          into(&t.Rest, ParseDuration),
		"client_header": into(&t.ClientHeader, ParseDuration),
		"client_body":   into(&t.ClientBody, ParseDuration),
		"client_write":  into(&t.ClientWrite, ParseDuration),
		"client_idle":   into(&t.ClientIdle, ParseDuration),
		"drain":         into(&t.Drain, ParseDuration),
	}
}

// inMemory is SQLite's name for a database with no file.
const inMemory = ":memory:"

func readStore(v value) string {
	text := v.text()
	scheme, rest, isURL := strings.Cut(text, "://")
	scheme = strings.ToLower(scheme)
	switch {
	case text == inMemory:
		return text
	case !isURL && !strings.Contains(text, "password="):
		return v.path()
	case scheme != "postgres" && scheme != "postgresql":
		v.fail("expected the path of a SQLite file, or a URL that starts with postgres://")
	}
	return scheme + "://" + rest
}

// checkExposure refuses to lend an upstream's key to the network by accident.
func (l *loader) checkExposure() {
	c := l.config
	// A store that is empty may be one whose file failed to mount.
	c.KeyRequired = len(c.Keys) > 0 || c.Store != "" && !l.allowKeyless
	holder := slices.IndexFunc(c.Upstreams, (*Upstream).HasCredential)
	if c.KeyRequired || c.ClientCAs != nil || holder < 0 || listensLocally(c.Listen) || l.allowKeyless {
		return
	}
	if len(l.mistakes) > 0 && (l.keys.given() || l.keysFile.given()) {
		return // the keys may be the mistake, and allow_keyless would be bad advice
	}
	l.listen.fail("anyone who can reach %s could spend the key of upstream %s. Set client keys (keys, or %sKEYS), "+
		"listen on loopback, or say that this is wanted with allow_keyless: true (%[3]sALLOW_KEYLESS=true)",
		c.Listen, c.Upstreams[holder].WrittenName(), VariablePrefix)
}
