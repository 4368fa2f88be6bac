package model

import (
	"bytes"
	"slices"
	"strings"

	"github.com/triglot-proxy/triglot/translate/internal/jsonbuf"
	"github.com/triglot-proxy/triglot/translate/internal/outline"
)

// Titled is a document as plain text, under its title if it has one.
func Titled(title, text jsonbuf.Escaped) jsonbuf.Escaped {
	if title == "" {
		return text
	}
	return title + `\n\n` + text
}

// maxHostedNote keeps a page that a hosted tool once fetched from filling the context.
const maxHostedNote = 16 << 10

// HostedNote tells a model about a call that a hosted tool ran on another
// upstream. It gives the object's members as JSON, but for the opaque ones.
func HostedNote(arena *jsonbuf.Arena, v outline.Value) jsonbuf.Escaped {
	note := appendReadable(nil, v)
	if len(note) > maxHostedNote {
		note = append(bytes.ToValidUTF8(note[:maxHostedNote], nil), "..."...)
	}
	return arena.Keep(arena.Buf.Add("[Hosted tool: ").Escape(jsonbuf.View(note)).Add("]"))
}

// appendData appends a value's JSON as text. A long one goes without its encoded members.
func appendData(dst jsonbuf.Buf, v outline.Value) jsonbuf.Buf {
	if len(v.Raw()) <= maxHostedNote {
		return dst.EscapeRaw(v.Raw())
	}
	return dst.EscapeRaw(appendReadable(nil, v).AsRaw())
}

func appendReadable(dst jsonbuf.Buf, v outline.Value) jsonbuf.Buf {
	switch v.Kind() {
	case outline.Array:
		dst = dst.Add("[")
		for element := range v.Elements() {
			dst = appendReadable(dst.Comma(), element)
		}
		return dst.Add("]")
	case outline.Object:
		dst = dst.Add("{")
		for name, member := range v.Members() {
			encoded := len(member.Text()) > 512 && !strings.ContainsAny(string(member.Text()), ` \`)
			if !member.Empty() && !encoded && !slices.Contains(bookkeeping, name) {
				dst = appendReadable(dst.Key(member.Key().Text()), member)
			}
		}
		return dst.Add("}")
	}
	return dst.Raw(v.Raw())
}

var bookkeeping = []string{"id", "tool_use_id", "caller", "cache_control", "encrypted_content"}
