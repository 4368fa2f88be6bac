package model

import (
	"cmp"
	"strings"
	"unique"

	"github.com/triglot-proxy/triglot/translate/internal/jsonbuf"
)

// Offer is the tools that a model was offered, under the names that it was
// given, kept for reading its reply. It borrows nothing.
type Offer struct {
	Tools []OfferedTool
	arena jsonbuf.Arena
}

// OfferedTool is one tool of an Offer.
type OfferedTool struct {
	Name jsonbuf.Escaped
	// An agent sends the same schemas on every turn, so all its open streams share one copy.
	schema unique.Handle[jsonbuf.Raw]
}

// Schema is that of the tool's arguments.
func (t OfferedTool) Schema() jsonbuf.Raw { return t.schema.Value() }

// Add adds those of the tools that a model calls by their names alone, with JSON.
func (o *Offer) Add(tools []Tool) {
	for i := range tools {
		if t := &tools[i]; t.Kind == Function && t.Namespace == "" {
			o.Tools = append(o.Tools, OfferedTool{o.arena.Join(t.Name), unique.Make(cmp.Or(t.RawSchema, t.Schema.Raw()))})
		}
	}
}

// Reset empties o.
func (o *Offer) Reset() {
	*o = Offer{Tools: jsonbuf.Recycled(o.Tools), arena: jsonbuf.Arena{Buf: o.arena.Buf.Emptied()}}
}

// Begins reports whether some tool's name begins with prefix, and whether some longer one does.
func (o *Offer) Begins(prefix jsonbuf.Escaped) (some, longer bool) {
	for _, tool := range o.Tools {
		if tool.Name.HasPrefix(prefix) {
			some, longer = true, longer || tool.Name != prefix
		}
	}
	return some, longer
}

// Meant returns the one tool that a model can have meant by a name, or else
// the name. Open models add their template's namespace and special tokens to
// it, or change its case.
func (o *Offer) Meant(name jsonbuf.Escaped) jsonbuf.Escaped {
	for _, tool := range o.Tools {
		if tool.Name == name {
			return name
		}
	}
	bare, _, _ := strings.Cut(jsonbuf.Decoded(name), "<|")
	bare, _, _ = strings.Cut(strings.TrimSpace(bare), ":")
	for _, namespace := range [...]string{"functions.", "default_api."} { // Harmony and Kimi; Gemini
		bare = strings.TrimPrefix(bare, namespace)
	}

	meant, matches := name, 0
	for _, tool := range o.Tools {
		switch {
		case string(tool.Name) == bare:
			return tool.Name
		case strings.EqualFold(string(tool.Name), bare):
			meant, matches = tool.Name, matches+1
		}
	}
	if matches != 1 {
		return name
	}
	return meant
}
