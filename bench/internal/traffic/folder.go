package traffic

import (
	"bytes"
	"fmt"
	"io/fs"
	"os"
	"path"
	"strings"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"
)

// ReadFolder returns the request bodies in the JSON files below dir, compacted and asking for Model.
// A file is {"format": ..., "request": {...}} or {"path": ..., "body": {...}}. Others are passed over,
// as are requests for compaction, whose replies hold no text to check.
func ReadFolder(dir string) (map[Format][][]byte, error) {
	bodies := map[Format][][]byte{}
	folder := os.DirFS(dir)
	err := fs.WalkDir(folder, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() || !strings.EqualFold(path.Ext(name), ".json") {
			return err
		}
		data, err := fs.ReadFile(folder, name)
		if err != nil {
			return err
		}
		data = bytes.TrimPrefix(data, []byte("\uFEFF"))
		if !gjson.ValidBytes(data) {
			return fmt.Errorf("%s is not JSON", name)
		}
		format, body := savedRequest(gjson.ParseBytes(data))
		if body.IsObject() && !body.Get(`input.#(type=="compaction_trigger")`).Exists() {
			data, err = sjson.SetBytes([]byte(body.Get("@ugly").Raw), "model", Model)
			bodies[format] = append(bodies[format], data)
		}
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("reading %s: %w", dir, err)
	}
	if len(bodies) == 0 {
		return nil, fmt.Errorf(`no JSON file in %s has "format" and "request", or "path" and "body"`, dir)
	}
	return bodies, nil
}

func savedRequest(file gjson.Result) (Format, gjson.Result) {
	endpoint, _, _ := strings.Cut(file.Get("path").Str, "?")
	for _, f := range Formats {
		if strings.EqualFold(file.Get("format").Str, string(f)) {
			return f, file.Get("request")
		}
		if endpoint == f.Path(false) {
			return f, file.Get("body")
		}
	}
	return "", gjson.Result{}
}
