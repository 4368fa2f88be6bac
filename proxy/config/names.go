package config

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

// index finds a model by its id, an alias or a pattern, all held folded.
type index struct {
	exact    map[string]*Model
	patterns []pattern // in the order written
}

type pattern struct {
	glob  string
	model *Model
}

// Model returns the model that a client means by name, or nil if there is
// none. Case does not matter. Ids and plain aliases come before patterns, of
// which the first to match wins. It keeps nothing of name.
func (c *Config) Model(name string) *Model {
	if c.Passthrough != nil {
		return c.Passthrough
	}
	var buf [128]byte
	folded := appendFolded(buf[:0], name)
	if m := c.names.exact[string(folded)]; m != nil {
		return m
	}
	for _, p := range c.names.patterns {
		if matches(p.glob, folded) {
			return p.model
		}
	}
	return nil
}

// add files a name under m, unless another model has it, which is returned.
func (x *index) add(name string, m *Model) (other *Model) {
	folded := string(appendFolded(nil, name))
	if other := x.exact[folded]; other != nil && other != m {
		return other
	}
	if x.exact == nil {
		x.exact = map[string]*Model{}
	}
	x.exact[folded] = m
	if isPattern(name) {
		x.patterns = append(x.patterns, pattern{folded, m})
	}
	return nil
}

// leadingTo returns an index of the same names, in which each model is replaced.
func (x *index) leadingTo(replacements map[*Model]*Model) index {
	replaced := index{exact: map[string]*Model{}}
	for name, m := range x.exact {
		replaced.exact[name] = replacements[m]
	}
	for _, p := range x.patterns {
		replaced.patterns = append(replaced.patterns, pattern{p.glob, replacements[p.model]})
	}
	return replaced
}

func isPattern(name string) bool { return strings.ContainsAny(name, "*?") }

func appendFolded(dst []byte, name string) []byte {
	for _, r := range name {
		dst = utf8.AppendRune(dst, unicode.ToLower(r))
	}
	return dst
}

// matches reports whether name fits glob, in which * is any run of characters
// and ? is any one. Unlike path.Match it lets * cross a slash, which model
// names often hold. Only the latest * is ever retried, so no name is slow.
func matches(glob string, name []byte) bool {
	g, n := 0, 0
	afterStar, retry := -1, 0
	for n < len(name) {
		switch {
		case g < len(glob) && glob[g] == '*':
			g++
			afterStar, retry = g, n
		case g < len(glob) && glob[g] == '?':
			_, size := utf8.DecodeRune(name[n:])
			g, n = g+1, n+size
		case g < len(glob) && glob[g] == name[n]:
			g, n = g+1, n+1
		case afterStar >= 0:
			_, size := utf8.DecodeRune(name[retry:])
			retry += size
			g, n = afterStar, retry
		default:
			return false
		}
	}
	for g < len(glob) && glob[g] == '*' {
		g++
	}
	return g == len(glob)
}
