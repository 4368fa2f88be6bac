package wirecheck

import (
	"bytes"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/tidwall/gjson"
)

// A node is a JSON value that knows its path. Its accessors insist on a type.
// Lists of names are written as one string, separated by spaces.
type node struct {
	gjson.Result
	path string
}

func parse(path, text string) node {
	n := node{gjson.Parse(text), path}
	n.must(utf8.ValidString(text), "is not UTF-8")
	n.must(json.Valid([]byte(text)), "is not JSON: %.200s", text)
	n.must(n.IsObject(), "is not an object")
	return n
}

func (n node) must(holds bool, format string, args ...any) {
	if !holds {
		failf("%s: %s", strings.TrimPrefix(n.path, "."), fmt.Sprintf(format, args...))
	}
}

func (n node) get(key string) node { return node{n.Get(key), n.path + "." + key} }

// set reports whether the value is present and not null.
func (n node) set() bool { return n.Type != gjson.Null }

func (n node) has(key string) bool { return n.get(key).set() }

func (n node) isString() bool { return n.Type == gjson.String }

func (n node) kind() string { return n.get("type").Str }

func (n node) str() string {
	n.must(n.isString(), "must be a string, not %.60q", n.Raw)
	return n.Str
}

func (n node) optionalStr() string {
	if !n.set() {
		return ""
	}
	return n.str()
}

func (n node) nonEmpty() string {
	n.must(n.str() != "", "must not be empty")
	return n.Str
}

func (n node) matching(pattern *regexp.Regexp) string {
	n.must(pattern.MatchString(n.str()), "%q must match %s", n.Str, pattern)
	return n.Str
}

func (n node) atMost(length int) string {
	n.must(utf8.RuneCountInString(n.optionalStr()) <= length, "is longer than %d characters", length)
	return n.Str
}

func (n node) oneOf(values string) string {
	n.must(among(n.str(), values), "%q is not one of: %s", n.Str, values)
	return n.Str
}

func (n node) optionalOneOf(values string) string {
	if !n.set() {
		return ""
	}
	return n.oneOf(values)
}

func (n node) count() int {
	n.must(n.Type == gjson.Number && !strings.ContainsAny(n.Raw, "-.eE"), "must be a count, not %.60q", n.Raw)
	return int(n.Int())
}

func (n node) optionalCount() int {
	if !n.set() {
		return 0
	}
	return n.count()
}

func (n node) flag() bool {
	n.must(!n.set() || n.IsBool(), "must be a boolean")
	return n.Bool()
}

func (n node) within(low, high float64) {
	n.must(!n.set() || n.Type == gjson.Number && n.Num >= low && n.Num <= high, "must be from %v to %v", low, high)
}

func (n node) list() []node {
	n.must(n.IsArray(), "must be an array, not %.60q", n.Raw)
	var items []node
	for i, item := range n.Array() {
		items = append(items, node{item, fmt.Sprintf("%s[%d]", n.path, i)})
	}
	return items
}

func (n node) optionalList() []node {
	if !n.set() {
		return nil
	}
	return n.list()
}

// keys returns an object's member names, none of which may repeat.
func (n node) keys() []string {
	n.must(n.IsObject(), "must be an object, not %.60q", n.Raw)
	var keys []string
	n.ForEach(func(key, _ gjson.Result) bool {
		n.must(!slices.Contains(keys, key.Str), "has %q twice", key.Str)
		keys = append(keys, key.Str)
		return true
	})
	return keys
}

// only insists on an object with no members but the named ones.
func (n node) only(names string) node {
	for _, key := range n.keys() {
		n.must(among(key, names), "unknown field %q", key)
	}
	return n
}

func (n node) optionalOnly(names string) node {
	if n.set() {
		n.only(names)
	}
	return n
}

// needs insists on an object with the named members, which may be null.
func (n node) needs(names string) node {
	keys := n.keys()
	for name := range strings.FieldsSeq(names) {
		n.must(slices.Contains(keys, name), "lacks %q", name)
	}
	return n
}

func (n node) forbids(names, why string) {
	for name := range strings.FieldsSeq(names) {
		n.get(name).must(!n.get(name).Exists(), "is not supported %s", why)
	}
}

func among(value, values string) bool {
	return slices.Contains(strings.Fields(values), value)
}

// compact removes insignificant space from JSON, and leaves other text alone.
func compact(text string) string {
	var out bytes.Buffer
	if json.Compact(&out, []byte(text)) != nil {
		return text
	}
	return out.String()
}

// object is JSON being built from a stream.
type object = map[string]any

func (n node) members() object {
	members := object{}
	n.ForEach(func(key, value gjson.Result) bool {
		members[key.Str] = json.RawMessage(value.Raw)
		return true
	})
	return members
}

func encode(value object) string {
	var out strings.Builder
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		failf("assembling the reply: %w", err)
	}
	return out.String()
}
