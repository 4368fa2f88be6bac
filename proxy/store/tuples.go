package store

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"
)

// maxText keeps an id or a name that a client chose within what PostgreSQL can index.
const maxText = 512

// cleanText makes any string fit a text column. PostgreSQL refuses NUL and invalid UTF-8, and one
// client's bytes must not fail the commit that they share with others'.
func cleanText(s string) string {
	s = strings.ReplaceAll(strings.ToValidUTF8(s[:min(len(s), maxText)], "\uFFFD"), "\x00", "\uFFFD")
	// Replacements are longer than what they replace, and cleaning a text twice must not change it.
	return strings.ToValidUTF8(s[:min(len(s), maxText)], "")
}

// tuples builds a JSON array of arrays for {each}, so that one prepared statement with one
// parameter takes any number of rows.
type tuples struct{ json []byte }

// row starts a tuple.
func (t *tuples) row() *tuples {
	if len(t.json) == 0 {
		t.json = append(t.json, "[["...)
	} else {
		t.json = append(t.json, "],["...)
	}
	return t
}

func (t *tuples) separate() {
	if t.json[len(t.json)-1] != '[' {
		t.json = append(t.json, ',')
	}
}

func (t *tuples) ints(values ...int64) *tuples {
	for _, n := range values {
		t.separate()
		t.json = strconv.AppendInt(t.json, n, 10)
	}
	return t
}

func (t *tuples) texts(values ...string) *tuples {
	for _, s := range values {
		t.separate()
		t.json = appendString(t.json, cleanText(s))
	}
	return t
}

// appendString escapes only what JSON requires. PostgreSQL refuses the escape of a character outside
// ASCII in a database that is not UTF-8.
func appendString(json []byte, s string) []byte {
	json = append(json, '"')
	for _, b := range []byte(s) {
		if b < ' ' || b == '"' || b == '\\' {
			json = fmt.Appendf(json, `\u%04x`, b)
		} else {
			json = append(json, b)
		}
	}
	return append(json, '"')
}

func (t *tuples) empty() bool { return len(t.json) == 0 }

func (t *tuples) String() string {
	if t.empty() {
		return "[]"
	}
	return string(t.json) + "]]"
}

// encodeList makes one tuple of each string.
func encodeList(list []string) string {
	var t tuples
	for _, s := range list {
		t.row().texts(s)
	}
	return t.String()
}

func decodeList(json string) (list []string) {
	for _, tuple := range gjson.Parse(json).ForEach {
		list = append(list, tuple.Get("0").Str)
	}
	return list
}
