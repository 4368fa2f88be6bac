package fit

import (
	"slices"

	"github.com/zeebo/xxh3"

	"github.com/triglot-proxy/triglot/translate/internal/jsonbuf"
	"github.com/triglot-proxy/triglot/translate/internal/loss"
	"github.com/triglot-proxy/triglot/translate/internal/model"
)

// Codex files its main tools here, and its prompts call them by their bare names.
const defaultNamespace = "functions"

// toolKey is a tool as the client knows it.
type toolKey struct{ namespace, name jsonbuf.Escaped }

func keyOf(namespace, name jsonbuf.Escaped) toolKey {
	if namespace == defaultNamespace {
		namespace = ""
	}
	return toolKey{namespace, name}
}

// toolNamer keeps the one name by which the upstream knows each tool: in the
// tools, in tool_choice and in the history.
type toolNamer struct {
	given map[toolKey]jsonbuf.Escaped // "" for a tool that is declared but not named yet
	taken map[jsonbuf.Escaped]struct{}
}

func (n *toolNamer) reset() { n.given, n.taken = model.Emptied(n.given), model.Emptied(n.taken) }

// declare reports whether the tool is new. It comes before any is named.
func (n *toolNamer) declare(key toolKey) bool { return put(n.given, key, "") }

// put sets a key, and reports whether it is new. That takes one look-up, where asking first takes two.
func put[K comparable, V any](m map[K]V, key K, value V) (isNew bool) {
	before := len(m)
	m[key] = value
	return len(m) > before
}

// name returns a tool's name, and whether one had to be made up just now.
func (n *toolNamer) name(key toolKey, rule nameRule, arena *jsonbuf.Arena) (name jsonbuf.Escaped, madeUp bool) {
	if given := n.given[key]; given != "" {
		return given, false
	}
	name = key.name
	if key.namespace != "" {
		name = arena.Join(key.namespace, "__", key.name)
	}
	madeUp = !rule.takes(name) || !put(n.taken, name, struct{}{})
	if madeUp {
		hash := xxh3.HashStringSeed(jsonbuf.Decoded(key.name), xxh3.HashString(string(key.namespace)))
		name = arena.Keep(rule.appendLegal(arena.Buf, jsonbuf.Decoded(name), hash))
		n.taken[name] = struct{}{}
	}
	n.given[key] = name
	return name, madeUp
}

// nameRule says which names a target takes.
type nameRule struct {
	maxSize     int
	letterFirst bool
}

func nameRuleOf(d *draft) nameRule {
	const plainSize = 64
	if d.Profile.PlainToolNames {
		return nameRule{maxSize: min(d.Upstream.MaxToolName, plainSize), letterFirst: true}
	}
	return nameRule{maxSize: d.Upstream.MaxToolName}
}

func refusesToolName(d *draft) bool {
	return d.Profile.PlainToolNames && slices.ContainsFunc(d.tools(), func(tool model.Tool) bool {
		return !isSearch(tool) && !nameRuleOf(d).takes(tool.Name)
	})
}

func isLetter(c byte) bool { return 'a' <= c|0x20 && c|0x20 <= 'z' }

func (r nameRule) takes(name jsonbuf.Escaped) bool {
	return name != "" && len(name) <= r.maxSize && model.Plain(name) && (!r.letterFirst || isLetter(name[0]))
}

// appendLegal keeps the end of a long name, which is the part that tells tools of
// one server apart, and adds a hash to keep it distinct.
func (r nameRule) appendLegal(dst jsonbuf.Buf, name string, hash uint64) jsonbuf.Buf {
	const hashSize = 8
	tail := func(room int) string { return name[max(0, len(name)-room):] }
	kept := tail(r.maxSize - hashSize - 1)
	if r.letterFirst && (kept == "" || !isLetter(kept[0])) {
		dst, kept = dst.Add("t"), tail(r.maxSize-hashSize-2)
	}
	for _, c := range []byte(kept) {
		if !model.PlainByte(c) {
			c = '_'
		}
		dst = append(dst, c)
	}
	return appendBase62(dst.Add("_"), hash, hashSize)
}

func toolName(d *draft, namespace, name jsonbuf.Escaped) jsonbuf.Escaped {
	fitted, madeUp := d.names.name(keyOf(namespace, name), nameRuleOf(d), &d.arena)
	if madeUp {
		d.change(loss.Tools)
	}
	return fitted
}

func appendBase62(dst jsonbuf.Buf, n uint64, size int) jsonbuf.Buf {
	const digits = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"
	for range size {
		dst, n = append(dst, digits[n%62]), n/62
	}
	return dst
}
