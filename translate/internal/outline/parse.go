// Package outline validates JSON in one pass and records where each value ends,
// so that a reader can step from member to member without scanning again.
package outline

import (
	"fmt"
	"math"
	"strings"
	"unsafe"

	"github.com/triglot-proxy/triglot/translate/internal/allowance"
	"github.com/triglot-proxy/triglot/translate/internal/jsonbuf"
)

const (
	// DefaultMaxDepth is how deeply values may nest unless a Doc says otherwise.
	DefaultMaxDepth = 512
	// MaxValues bounds the outline's own memory, and is a power of two. Real
	// requests have about one value for every hundred bytes.
	MaxValues = 4 << 20
)

// Doc is the outline of one JSON text. The zero value is ready to use, and
// parsing again reuses its memory and invalidates earlier Values.
type Doc struct {
	MaxDepth  int
	Allowance *allowance.Allowance // may be nil

	src   string
	nodes []node // in document order; a member is its key, then its value

	lone []int // offsets of the escapes that are half of a surrogate pair
}

type node struct {
	start, end uint32
	next       uint32 // the node after this one's children; while open, its parent
	kind       Kind
	escaped    bool
}

const nodeSize = int(unsafe.Sizeof(node{}))

// Size is the memory that the outline takes, with the room that it is likely to have spare.
func (d *Doc) Size() int { return len(d.nodes) * nodeSize * 3 / 2 }

// SyntaxError says what is wrong with a text, and where.
type SyntaxError struct {
	Problem      string
	Line, Column int
}

func (e *SyntaxError) Error() string {
	return fmt.Sprintf("%s at line %d, column %d", e.Problem, e.Line, e.Column)
}

// ErrorAt describes a problem at a byte offset of src.
func ErrorAt(src string, offset int, problem string) *SyntaxError {
	before := src[:min(offset, len(src))]
	return &SyntaxError{problem, 1 + strings.Count(before, "\n"), len(before) - strings.LastIndexByte(before, '\n')}
}

// Reset lets go of the text, and of the outline too if it is large.
func (d *Doc) Reset() {
	d.src, d.lone = "", nil
	if cap(d.nodes) > 256<<10 {
		d.nodes = nil
	}
}

// Parse outlines src, which must stay unchanged while its Values are in use.
func (d *Doc) Parse(src string) (Value, *SyntaxError) {
	d.src = src
	if offset, problem := d.scan(); problem != "" {
		if offset >= len(src) {
			problem = "unexpected end of input"
		}
		return Value{}, ErrorAt(src, offset, problem)
	}
	return Value{d, 0}, nil
}

// IsObject reports whether src is one valid JSON object. It replaces d's outline.
func (d *Doc) IsObject(src string) bool {
	d.src = src
	_, problem := d.scan()
	return problem == "" && d.nodes[0].kind == Object
}

// shortString is the size up to which scan passes a plain string by itself.
const shortString = 128

// scan is one loop with no recursion, so that depth costs no stack. Each round
// reads a key, or a value and then any closing brackets.
func (d *Doc) scan() (offset int, problem string) {
	d.lone = nil
	if uint64(len(d.src)) > math.MaxUint32 {
		return 0, "text of more than 4 GiB"
	}
	var (
		src      = jsonbuf.Bytes(d.src)
		nodes    = d.nodes[:0]
		i, depth int
		open     uint32 // the innermost open container
		closer   byte   // and the bracket that ends it
		c        byte   // the byte at i
		wantKey  bool
	)
	for {
		i, c = nextToken(src, i)
		if len(nodes) == cap(nodes) {
			if len(nodes) == MaxValues {
				return i, fmt.Sprintf("more than %d values", MaxValues)
			}
			d.Allowance.Expect(2 * len(nodes) * nodeSize)
			nodes = append(make([]node, 0, max(32, 2*len(nodes))), nodes...) // append alone would grow by a quarter
		}
		nodes = nodes[:len(nodes)+1]
		n := &nodes[len(nodes)-1] // filled in place, since copying one would stall
		n.start, n.next, n.kind, n.escaped = uint32(i), uint32(len(nodes)), kindOf[c], false
		switch {
		case c == '"':
			i = jsonbuf.SkipPlainWords(src[:min(i+shortString, len(src))], i+1)
			if i >= len(src) || src[i] != '"' { // most strings have ended, with no call made
				i = d.skipString(n, i)
				if i == len(src) || src[i] != '"' {
					return i, "raw control character or bad escape in a string"
				}
			}
			i++
		case wantKey:
			return i, "expected a quoted key"
		case c == '{' || c == '[':
			depth++
			if depth > d.maxDepth() {
				return i, fmt.Sprintf("nested more than %d levels deep", d.maxDepth())
			}
			n.next, open, closer, wantKey = open, n.next-1, c+2, c == '{' // ']' and '}' are two past their openers
			i, c = nextToken(src, i+1)
			if c != closer {
				continue
			}
			wantKey = false
		default:
			size := scalarSize(d.src[i:], n.kind)
			if size == 0 {
				return i, "expected a value"
			}
			i += size
		}
		n.end = uint32(i)

		i, c = nextToken(src, i)
		if wantKey {
			if c != ':' {
				return i, "expected ':'"
			}
			i, wantKey = i+1, false
			continue
		}
		for c == closer && depth > 0 {
			ended := &nodes[open]
			open, ended.next, ended.end = ended.next, uint32(len(nodes)), uint32(i+1)
			closer, depth = src[nodes[open].start]+2, depth-1
			i, c = nextToken(src, i+1)
		}
		switch {
		case depth == 0 && i < len(src):
			return i, "unexpected text after the value"
		case depth == 0:
			d.nodes = nodes
			return i, ""
		case c != ',':
			return i, fmt.Sprintf("expected ',' or '%c'", closer)
		}
		i, wantKey = i+1, closer == '}'
	}
}

func (d *Doc) maxDepth() int {
	if d.MaxDepth <= 0 {
		return DefaultMaxDepth
	}
	return d.MaxDepth
}

var kindOf = [256]Kind{
	'"': String, '{': Object, '[': Array, 't': Bool, 'f': Bool, 'n': Null, '-': Number,
	'0': Number, '1': Number, '2': Number, '3': Number, '4': Number,
	'5': Number, '6': Number, '7': Number, '8': Number, '9': Number,
}

// nextToken skips white space, and returns the offset and the value of the next byte. At the end that is zero.
func nextToken(s []byte, i int) (int, byte) {
	if uint(i) < uint(len(s)) && s[i] > ' ' { // the usual case, which is faster outside the loop
		return i, s[i]
	}
	for ; uint(i) < uint(len(s)); i++ {
		if c := s[i]; c != ' ' && c != '\n' && c != '\r' && c != '\t' {
			return i, c
		}
	}
	return i, 0
}

// scalarSize is the length of the number or literal that s begins with, or zero.
func scalarSize(s string, kind Kind) int {
	switch {
	case kind == Number:
		return numberSize(s)
	case strings.HasPrefix(s, "null"), strings.HasPrefix(s, "true"):
		return 4
	case strings.HasPrefix(s, "false"):
		return 5
	}
	return 0
}

func numberSize(s string) int {
	i := 0
	if s[0] == '-' {
		i++
	}
	if i < len(s) && s[i] == '0' {
		i++
	} else {
		i = afterDigits(s, i)
	}
	if i > 0 && i < len(s) && s[i] == '.' {
		i = afterDigits(s, i+1)
	}
	if i > 0 && i < len(s) && s[i]|0x20 == 'e' {
		i++
		if i < len(s) && (s[i] == '+' || s[i] == '-') {
			i++
		}
		i = afterDigits(s, i)
	}
	return i
}

// afterDigits is the offset past the digits at i, or zero if there are none.
func afterDigits(s string, i int) int {
	end := i
	for end < len(s) && s[end]-'0' <= 9 {
		end++
	}
	if end == i {
		return 0
	}
	return end
}
