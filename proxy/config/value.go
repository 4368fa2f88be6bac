package config

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// A value is one setting together with where it came from, so that a mistake
// in it can be named. Variables and flags are values too.
type value struct {
	loader *loader
	node   *yaml.Node
	key    string // "upstreams.local.url", or the name of a variable or flag
	line   int    // in the file; 0 for a variable or flag
}

// fields says how to read each key that a mapping may hold.
type fields map[string]func(value)

// An entry is a member of a mapping.
type entry struct {
	name string
	value
}

type mistake struct {
	line int
	text string
}

func (v value) given() bool { return v.node != nil }

// fail records a mistake. Its text reaches logs, so it never quotes a value
// that could be a secret.
func (v value) fail(format string, args ...any) {
	text := fmt.Sprintf(format, args...)
	if v.key != "" {
		text = v.key + ": " + text
	}
	v.loader.fail(v.line, text)
}

func (l *loader) fail(line int, text string) {
	if line > 0 {
		// What follows from a line's first mistake would only distract.
		key, _, _ := strings.Cut(text, ": ")
		if l.failed[mistake{line, key}] {
			return
		}
		l.failed[mistake{line, key}] = true
		text = fmt.Sprintf("%s, line %d: %s", l.fileName(), line, text)
	}
	if m := (mistake{line, text}); line > 0 || !slices.Contains(l.mistakes, m) { // a pool's members share their flags
		l.mistakes = append(l.mistakes, m)
	}
}

// err lists every mistake, one a line, in the order of the file.
func (l *loader) err() error {
	slices.SortStableFunc(l.mistakes, func(a, b mistake) int { return cmp.Compare(a.line, b.line) })
	var errs []error
	for _, m := range l.mistakes {
		errs = append(errs, errors.New(m.text))
	}
	return errors.Join(errs...)
}

func (v value) child(node *yaml.Node, key string, line int) value {
	if node.Kind == yaml.AliasNode {
		node = node.Alias
	}
	return value{v.loader, node, key, line}
}

func (v value) isNull() bool { return v.node.ShortTag() == "!!null" }

// entries returns a mapping's members in order, those merged in by << last.
func (v value) entries() []entry {
	if !v.given() || v.isNull() {
		return nil
	}
	if v.node.Kind != yaml.MappingNode {
		v.fail("expected lines of `key: value`, with a space after the colon")
		return nil
	}
	var own, merged []entry
	for pair := range slices.Chunk(v.node.Content, 2) {
		name := pair[0].Value
		member := v.child(pair[1], strings.TrimPrefix(v.key+"."+name, "."), pair[0].Line)
		if pair[0].ShortTag() != "!!merge" {
			own = append(own, entry{name, member})
			continue
		}
		member.key = v.key
		for _, source := range member.items() {
			merged = append(merged, source.entries()...)
		}
	}
	for _, e := range merged {
		if !slices.ContainsFunc(own, func(o entry) bool { return o.name == e.name }) {
			own = append(own, e)
		}
	}
	return own
}

// read hands each member of a mapping to its field. A key with no value is
// as good as absent.
func (v value) read(known fields) {
	for _, e := range v.entries() {
		switch read := known[e.name]; {
		case read == nil:
			v.unknown(e, slices.Sorted(maps.Keys(known)))
		case !e.isNull():
			read(e.value)
		}
	}
}

func (v value) unknown(e entry, known []string) {
	name, _, joined := strings.Cut(e.name, ":") // {api_key:sk-1} is one key to YAML
	text := fmt.Sprintf("unknown key %q", name)
	if v.key != "" {
		text += " in " + v.key
	}
	usual := strings.ToLower(strings.ReplaceAll(name, "-", "_"))
	switch {
	case joined:
		text += "; put a space after its colon"
	case slices.Contains(known, usual):
		text += "; write it as " + usual
	default:
		text += "; the keys here are " + strings.Join(known, ", ")
	}
	v.loader.fail(e.line, text)
}

// items returns the members of a list. Anything else is a list of one.
func (v value) items() []value {
	if v.node.Kind != yaml.SequenceNode {
		return []value{v}
	}
	items := make([]value, len(v.node.Content))
	for i, node := range v.node.Content {
		items[i] = v.child(node, fmt.Sprintf("%s[%d]", v.key, i), node.Line)
	}
	return items
}

var (
	reference    = regexp.MustCompile(`\$?\$\{[^}]*\}?`)
	variableName = regexp.MustCompile(`^\$\{([A-Za-z_]\w*)\}$`)
)

// expanded returns a scalar with each ${NAME} replaced. Since that happens
// after parsing, a variable can hold anything without changing the document.
func (v value) expanded() string {
	if v.node.Kind != yaml.ScalarNode {
		v.fail("expected a single value, not a list or a mapping")
		return ""
	}
	if v.line == 0 {
		return v.node.Value
	}
	if tag := v.node.ShortTag(); !strings.HasPrefix(tag, "!!") && !reference.MatchString(v.node.Value) {
		v.fail("the YAML tag %s does nothing here; write a variable as ${NAME}", tag)
	}
	return reference.ReplaceAllStringFunc(v.node.Value, func(ref string) string {
		if strings.HasPrefix(ref, "$$") {
			return ref[1:]
		}
		name := variableName.FindStringSubmatch(ref)
		if name == nil {
			v.fail("write a variable as ${NAME}, or a literal ${ as $${")
			return ""
		}
		text := v.loader.Getenv(name[1])
		if strings.TrimSpace(text) == "" {
			v.fail("the variable %s is not set, or is empty", name[1])
		}
		return text
	})
}

// text returns a scalar without the white space around it; "" if not given.
func (v value) text() string {
	if !v.given() || v.isNull() {
		return ""
	}
	return strings.TrimSpace(v.expanded())
}

// resolved returns a copy of the value's tree with its variables expanded.
// An unquoted ${NAME} takes the type of what it holds.
func (v value) resolved() *yaml.Node {
	node := *v.node
	node.Content, node.Anchor = nil, ""
	switch node.Kind {
	case yaml.MappingNode:
		for _, e := range v.entries() {
			node.Content = append(node.Content, scalar(e.name), e.resolved())
		}
	case yaml.SequenceNode:
		for _, item := range v.items() {
			node.Content = append(node.Content, item.resolved())
		}
	default:
		node.Value = v.expanded()
		if node.Style == 0 {
			node.Tag = ""
		}
		if node.ShortTag() == "!!timestamp" { // JSON has no dates: keep it as written
			node.Tag = "!!str"
		}
	}
	return &node
}

func scalar(text string) *yaml.Node {
	return &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: text}
}
