package outline

import (
	"iter"
	"math"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/triglot-proxy/triglot/translate/internal/jsonbuf"
)

// Kind is a JSON type, or a set of them. A missing value has kind zero.
type Kind uint8

const (
	Null Kind = 1 << iota
	Bool
	Number
	String
	Array
	Object
)

func (k Kind) String() string {
	var names []string
	for bit, name := range [...]string{"null", "a boolean", "a number", "a string", "an array", "an object"} {
		if k&(1<<bit) != 0 {
			names = append(names, name)
		}
	}
	if names == nil {
		return "nothing"
	}
	return strings.Join(names, " or ")
}

// Value is a place in a Doc. The zero Value is a missing one, on which every
// method returns its own zero, so look-ups can be chained.
type Value struct {
	doc *Doc
	at  uint32
}

func (v Value) Kind() Kind {
	if v.doc == nil {
		return 0
	}
	return v.doc.nodes[v.at].kind
}

// Given reports whether v is there and is not null.
func (v Value) Given() bool { return v.Kind() > Null }

// Empty reports whether v says nothing: it is missing, null, "", [] or {}.
func (v Value) Empty() bool {
	if v.doc == nil {
		return true
	}
	n := &v.doc.nodes[v.at]
	return n.kind == Null || n.kind == String && n.end-n.start == 2 || n.kind >= Array && n.next == v.at+1
}

// Raw is v's JSON text.
func (v Value) Raw() jsonbuf.Raw {
	if v.doc == nil {
		return ""
	}
	n := &v.doc.nodes[v.at]
	return jsonbuf.Raw(v.doc.src[n.start:n.end])
}

// Text is the inside of a string, still escaped, or "" for any other kind.
func (v Value) Text() jsonbuf.Escaped {
	if v.Kind() != String {
		return ""
	}
	n := &v.doc.nodes[v.at]
	return jsonbuf.Escaped(v.doc.src[n.start+1 : n.end-1])
}

// Name is a string decoded, for comparing with a known word.
func (v Value) Name() string {
	if v.Kind() != String {
		return ""
	}
	return v.doc.name(v.at)
}

func (d *Doc) name(at uint32) string {
	n := &d.nodes[at]
	if n.escaped {
		return jsonbuf.Decoded(jsonbuf.Escaped(d.src[n.start+1 : n.end-1]))
	}
	return d.src[n.start+1 : n.end-1]
}

// Result hands v to gjson.
func (v Value) Result() gjson.Result { return gjson.Parse(string(v.Raw())) }

// True reports whether v is the literal true.
func (v Value) True() bool { return v.Raw() == "true" }

// Int is a number's whole part, held within 32 bits so that sums cannot
// overflow, or zero for any other kind.
func (v Value) Int() int {
	if v.Kind() != Number {
		return 0
	}
	if n, err := strconv.Atoi(string(v.Raw())); err == nil {
		return max(-math.MaxInt32, min(n, math.MaxInt32))
	}
	return int(max(-math.MaxInt32, min(v.Result().Num, math.MaxInt32)))
}

// Count is Int for a count that a server may have written as a string.
func (v Value) Count() int {
	if v.Kind() != String {
		return v.Int()
	}
	n, _ := strconv.ParseInt(v.Name(), 10, 32) // zero for anything else
	return int(n)
}

// Get returns the first member of that name.
func (v Value) Get(name string) Value {
	if v.Kind() != Object {
		return Value{}
	}
	d, nodes, size := v.doc, v.doc.nodes, uint32(len(name)+len(`""`))
	for at, end := v.at+1, nodes[v.at].next; at < end; at = nodes[at+1].next {
		key := &nodes[at]
		if key.end-key.start == size && d.src[key.start+1:key.end-1] == name || key.escaped && d.name(at) == name {
			return Value{d, at + 1}
		}
	}
	return Value{}
}

// Or returns v if it says something, else other.
func (v Value) Or(other Value) Value {
	if v.Empty() {
		return other
	}
	return v
}

// First returns an array's first element.
func (v Value) First() Value {
	if v.Kind() != Array || v.Empty() {
		return Value{}
	}
	return Value{v.doc, v.at + 1}
}

// Members yields an object's decoded keys and their values.
func (v Value) Members() iter.Seq2[string, Value] {
	return func(yield func(string, Value) bool) {
		if v.Kind() != Object {
			return
		}
		d := v.doc
		for at, end := v.at+1, d.nodes[v.at].next; at < end; at = d.nodes[at+1].next {
			key := &d.nodes[at]
			name := d.src[key.start+1 : key.end-1]
			if key.escaped {
				name = d.name(at)
			}
			if !yield(name, Value{d, at + 1}) {
				return
			}
		}
	}
}

// Elements yields an array's elements.
func (v Value) Elements() iter.Seq[Value] {
	return func(yield func(Value) bool) {
		if v.Kind() != Array {
			return
		}
		d := v.doc
		for at, end := v.at+1, d.nodes[v.at].next; at < end && yield(Value{d, at}); {
			at = d.nodes[at].next
		}
	}
}

// Key returns the key of a member's value.
func (v Value) Key() Value { return Value{v.doc, v.at - 1} }

// Path says where v is, as "messages[2].content". It is for error messages.
func (v Value) Path() string {
	var path string
	for parent := (Value{v.doc, 0}); parent != v && v.doc != nil; {
		var step string
		parent, step = parent.childToward(v)
		path += step
	}
	return strings.TrimPrefix(path, ".")
}

func (v Value) childToward(target Value) (child Value, step string) {
	for key, member := range v.Members() {
		if target.at < v.doc.nodes[member.at].next {
			return member, "." + key
		}
	}
	index := 0
	for element := range v.Elements() {
		if target.at < v.doc.nodes[element.at].next {
			return element, "[" + strconv.Itoa(index) + "]"
		}
		index++
	}
	return target, ""
}
