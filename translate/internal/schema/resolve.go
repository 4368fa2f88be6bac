package schema

import (
	"net/url"
	"strconv"
	"strings"

	"github.com/triglot-proxy/triglot/translate/internal/outline"
)

// resolver finds references' targets within one schema. It never looks elsewhere.
type resolver struct {
	root     outline.Value
	children map[outline.Value]map[string]outline.Value
	named    map[string]outline.Value // definitions at any depth, anchors and ids
}

var pointerEscapes = strings.NewReplacer("~1", "/", "~0", "~")

// resolve returns a reference's target, if there is one, and a name for it.
func (r *resolver) resolve(ref string) (target outline.Value, name string) {
	if ref == "#" || ref == "#/" {
		return r.root, "as the root"
	}
	if decoded, err := url.PathUnescape(ref); err == nil {
		ref = decoded
	}
	name = pointerEscapes.Replace(ref[strings.LastIndexAny(ref, "#/")+1:])
	if pointer, ok := strings.CutPrefix(ref, "#/"); ok {
		target = r.root
		for step := range strings.SplitSeq(pointer, "/") {
			target = r.child(target, pointerEscapes.Replace(step))
		}
	}
	if target.Kind() == 0 {
		// A schema that was pasted into another keeps its definitions below the new root.
		target = r.definitions()[name]
	}
	return target, name
}

// child is a member or an element, found through an index so that many
// references into one large object stay cheap.
func (r *resolver) child(parent outline.Value, name string) outline.Value {
	index, ok := r.children[parent]
	if !ok {
		index = map[string]outline.Value{}
		for key, member := range parent.Members() {
			index[key] = member
		}
		for element := range parent.Elements() {
			index[strconv.Itoa(len(index))] = element
		}
		if r.children == nil {
			r.children = map[outline.Value]map[string]outline.Value{}
		}
		r.children[parent] = index
	}
	return index[name]
}

func (r *resolver) definitions() map[string]outline.Value {
	if r.named == nil {
		r.named = map[string]outline.Value{}
		everywhere(r.root, func(schema outline.Value) bool {
			for keyword, v := range schema.Members() {
				switch keyword {
				case "$defs", "definitions":
					for name, definition := range v.Members() {
						r.named[name] = definition
					}
				case "$anchor", "$id":
					r.named[v.Name()[strings.LastIndexAny(v.Name(), "#/")+1:]] = schema
				}
			}
			return true
		})
	}
	return r.named
}
