package model

import (
	"cmp"
	"strings"

	"github.com/triglot-proxy/triglot/translate/internal/jsonbuf"
)

// Offer is the tools that a model was offered, under the names that it was
// given, kept for reading its reply. It borrows nothing.
type Offer struct {
	Tools []OfferedTool
	text  jsonbuf.Shared // all their names and schemas
}

// OfferedTool is one tool of an Offer.
type OfferedTool struct {
	Name   jsonbuf.Escaped
	Schema jsonbuf.Raw
}

// Add adds those of the tools that a model calls by their names alone, with JSON.
func (o *Offer) Add(tools []Tool) {
	for i := range tools {
		if t := &tools[i]; t.Kind == Function && t.Namespace == "" {
			o.Tools = append(o.Tools, OfferedTool{t.Name, cmp.Or(t.Schema.Raw(), t.RawSchema)})
		}
	}
	if len(tools) == 0 {
		return
	}
	o.text = jsonbuf.Share(o.Size(), func(joined jsonbuf.Buf) jsonbuf.Buf {
		for _, t := range o.Tools {
			joined = joined.Add(t.Name).Raw(t.Schema)
		}
		return joined
	})
	text := o.text.Raw()
	for i, t := range o.Tools {
		name, schema := len(t.Name), len(t.Name)+len(t.Schema)
		o.Tools[i], text = OfferedTool{jsonbuf.Escaped(text[:name]), text[name:schema]}, text[schema:]
	}
}

// Reset empties o.
func (o *Offer) Reset() { *o = Offer{Tools: jsonbuf.Recycled(o.Tools)} }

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

// Size is the memory that o holds, if no other Offer shares its schemas.
func (o *Offer) Size() int {
	const perTool = 64
	size := 0
	for _, tool := range o.Tools {
		size += perTool + len(tool.Name) + len(tool.Schema)
	}
	return size
}
