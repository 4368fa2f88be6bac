package textcall

import (
	"strings"

	"github.com/triglot-proxy/triglot/translate/internal/jsonbuf"
	"github.com/triglot-proxy/triglot/translate/internal/outline"
)

// Tools is what a Scanner has to know of the tools that a request declared. List implements it.
type Tools interface {
	// Declared returns the declared name that a name written by the model stands for.
	Declared(written string) (name jsonbuf.Escaped, ok bool)
	// BeginsName reports whether Declared accepts some name that begins with prefix.
	BeginsName(prefix string) bool
	// Kinds returns the JSON types that a declared tool's parameter takes, or zero if its schema does not say.
	Kinds(tool jsonbuf.Escaped, parameter string) outline.Kind
	// HasRequired reports whether arguments has every parameter that a declared tool requires.
	HasRequired(tool jsonbuf.Escaped, arguments outline.Value) bool
}

// Tool is a function that the model may call. Only AppendTools reads its description.
type Tool struct {
	Name, Description jsonbuf.Escaped
	Schema            jsonbuf.Raw
}

// List is the Tools of a list. It parses a schema only when a call needs it. The zero value has no tools.
type List struct {
	tools  []Tool
	doc    outline.Doc
	parsed jsonbuf.Escaped // the tool whose schema is root
	root   outline.Value
}

// Reset empties l, and keeps its memory.
func (l *List) Reset() {
	l.doc.Reset()
	l.tools, l.parsed, l.root = jsonbuf.Recycled(l.tools), "", outline.Value{}
}

// Add declares a tool. Its name and schema are borrowed until Reset.
func (l *List) Add(name jsonbuf.Escaped, schema jsonbuf.Raw) {
	l.tools = append(l.tools, Tool{Name: name, Schema: schema})
}

// Harmony and Kimi put a namespace before a name, and Kimi a colon and the call's number after it.
const (
	namespace = "functions."
	maxDigits = 9
)

// cutNumber takes a colon and any digits off the end of a name.
func cutNumber(name string) string {
	rest := strings.TrimRight(name, "0123456789")
	if bare, ok := strings.CutSuffix(rest, ":"); ok && len(name)-len(rest) <= maxDigits {
		return bare
	}
	return name
}

func (l *List) Declared(written string) (jsonbuf.Escaped, bool) {
	bare := strings.TrimPrefix(written, namespace)
	for _, name := range [...]string{written, bare, cutNumber(written), cutNumber(bare)} {
		for i := range l.tools {
			if name != "" && jsonbuf.Decoded(l.tools[i].Name) == name {
				return l.tools[i].Name, true
			}
		}
	}
	return "", false
}

func (l *List) BeginsName(prefix string) bool {
	bare := strings.TrimPrefix(prefix, namespace)
	for i := range l.tools {
		name := jsonbuf.Decoded(l.tools[i].Name)
		if strings.HasPrefix(name, prefix) || strings.HasPrefix(name, bare) || strings.HasPrefix(namespace, prefix) {
			return true
		}
	}
	_, numbered := l.Declared(prefix)
	return numbered
}

func (l *List) Kinds(tool jsonbuf.Escaped, parameter string) (kinds outline.Kind) {
	walk := schemaWalk{root: l.schema(tool)}
	walk.visit(walk.root, func(object outline.Value) {
		walk.visit(object.Get("properties").Get(parameter), func(schema outline.Value) { kinds |= ownKinds(schema) })
	})
	return kinds
}

func (l *List) HasRequired(tool jsonbuf.Escaped, arguments outline.Value) bool {
	for name := range l.schema(tool).Get("required").Elements() {
		if arguments.Get(name.Name()).Kind() == 0 {
			return false
		}
	}
	return true
}

// schema is missing if the tool has none that is valid.
func (l *List) schema(tool jsonbuf.Escaped) outline.Value {
	for i := 0; i < len(l.tools) && l.parsed != tool; i++ {
		if l.tools[i].Name == tool {
			l.root, _ = l.doc.Parse(string(l.tools[i].Schema))
			l.parsed = tool
		}
	}
	return l.root
}
