package schema

import (
	"github.com/triglot-proxy/triglot/translate/internal/jsonbuf"
	"github.com/triglot-proxy/triglot/translate/internal/outline"
)

type buf = jsonbuf.Buf

// writer appends a tree, and gives up once the buffer is longer than end.
type writer struct {
	end     int
	overrun bool
}

func (w *writer) full(dst buf) bool {
	w.overrun = w.overrun || len(dst) > w.end
	return w.overrun
}

func (w *writer) append(dst buf, n *node) buf {
	if w.full(dst) {
		return dst
	}
	dst = w.appendDescription(appendTypes(dst.Add("{"), n.types), n)
	if n.enum != nil {
		dst = appendValues(dst.Key("enum"), n.enum)
	}
	if n.properties != nil {
		dst = w.appendValue(dst.Key("properties"), keyword{holds: holdsMap, children: n.properties})
	}
	if n.required != nil {
		dst = appendValues(dst.Key("required"), n.required)
	}
	for _, k := range n.keywords {
		dst = w.appendValue(dst.Key(jsonbuf.Encoded(k.name)), k)
	}
	w.full(dst)
	return dst.Add("}")
}

func appendTypes(dst buf, types typeSet) buf {
	var names []jsonbuf.Escaped
	for _, name := range types.each() {
		if types.single() {
			return dst.Member("type", name)
		}
		names = append(names, name)
	}
	if names == nil {
		return dst
	}
	return dst.Key("type").Strings(names)
}

func (w *writer) appendDescription(dst buf, n *node) buf {
	if len(n.notes) == 0 {
		return dst.Member("description", n.description)
	}
	dst = dst.Key("description").Add(`"`, n.description)
	for i, note := range n.notes {
		if i > 0 || n.description != "" {
			dst = dst.Add(" ")
		}
		dst = dst.Add("(").Escape(note.name).Add(": ")
		start := len(dst)
		dst = w.appendValue(dst, note)
		if w.full(dst) {
			break
		}
		dst = dst[:start].Escape(string(dst[start:])).Add(")") // the conversion makes a copy
	}
	return dst.Add(`"`)
}

func (w *writer) appendValue(dst buf, k keyword) buf {
	switch k.holds {
	case holdsOne:
		return w.append(dst, k.children[0].node)
	case holdsList:
		return appendList(dst, k.children, func(dst buf, c child) buf { return w.append(dst, c.node) })
	case holdsMap:
		dst = dst.Add("{")
		for _, c := range k.children {
			dst = w.append(dst.Key(c.key.Text()), c.node)
		}
		return dst.Add("}")
	}
	return dst.Raw(k.value)
}

func appendValues(dst buf, values []outline.Value) buf {
	return appendList(dst, values, func(dst buf, v outline.Value) buf { return dst.Raw(v.Raw()) })
}

func appendList[T child | outline.Value](dst buf, list []T, appendOne func(buf, T) buf) buf {
	dst = dst.Add("[")
	for _, element := range list {
		dst = appendOne(dst.Comma(), element)
	}
	return dst.Add("]")
}
