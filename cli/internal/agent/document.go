package agent

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"

	"github.com/tidwall/gjson"
	"github.com/tidwall/jsonc"
	"github.com/tidwall/sjson"
)

// An object is a part of an agent's settings. Its values are whatever encoding/json takes.
type object = map[string]any

// A document is an agent's JSON settings under edit, with the first error that they met.
type document struct {
	json string
	err  error
}

// parseDocument takes settings as people save them: empty, or with a byte-order mark, comments or trailing commas.
func parseDocument(source, text string) *document {
	text = strings.TrimSpace(string(jsonc.ToJSON([]byte(strings.TrimPrefix(text, "\ufeff")))))
	switch {
	case text == "":
		return &document{json: "{}"}
	case !gjson.Valid(text) || text[0] != '{':
		return &document{err: fmt.Errorf("%s is not a JSON object", source)}
	}
	return &document{json: text}
}

// readDocument takes a file that does not exist as an empty one.
func readDocument(path string) *document {
	text, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return &document{err: err}
	}
	return parseDocument(path, string(text))
}

// set takes any value that encoding/json does.
func (d *document) set(path string, value any) {
	if d.err == nil {
		d.json, d.err = sjson.Set(d.json, path, value)
	}
}
