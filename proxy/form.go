package proxy

import (
	"bytes"
	"io"
	"mime/multipart"
	"strings"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"

	"github.com/triglot-proxy/triglot/proxy/internal/auth"
	"github.com/triglot-proxy/triglot/proxy/internal/buffer"
)

// A form is a forwarded body: multipart if it has a boundary, else JSON.
type form struct {
	body     []byte
	boundary string
}

// models returns what the form gives as its model, in any letter case, and stops at a second.
// Any other field that could choose one counts as an empty name.
func (f form) models() (names []string) {
	if f.boundary == "" {
		steered := false
		text := strings.TrimPrefix(buffer.View(f.body), "\uFEFF")
		gjson.Parse(text).ForEach(func(field, value gjson.Result) bool {
			if strings.EqualFold(field.Str, "model") {
				names = append(names, value.Str)
			} else if auth.Steers(field.Str, value.Raw) {
				steered = true
			}
			return len(names) < 2
		})
		if steered {
			names = append(names, "")
		}
		return names
	}
	for parts := multipart.NewReader(bytes.NewReader(f.body), f.boundary); len(names) < 2; {
		part, err := parts.NextRawPart()
		if err != nil {
			break
		}
		if strings.EqualFold(part.FormName(), "model") {
			name, _ := io.ReadAll(io.LimitReader(part, maxModelName)) // a broken form names no model
			names = append(names, string(name))
		}
	}
	return names
}

// withModel returns the body with model in place of its own, or added if it has none.
func (f form) withModel(model string) (*buffer.Message, error) {
	m := buffer.NewMessage(len(f.body) + len(model))
	renamed, err := f.appendWithModel(m.B, model)
	if err != nil {
		m.Release()
		return nil, err
	}
	m.B = renamed
	return m, nil
}

func (f form) appendWithModel(dst []byte, model string) ([]byte, error) {
	if f.boundary == "" {
		renamed, err := sjson.SetBytes(bytes.TrimPrefix(f.body, []byte("\uFEFF")), "model", model)
		return append(dst, renamed...), err
	}
	out := bytes.NewBuffer(dst)
	parts, w := multipart.NewReader(bytes.NewReader(f.body), f.boundary), multipart.NewWriter(out)
	err := w.SetBoundary(f.boundary)
	if err == nil && len(f.models()) == 0 {
		err = w.WriteField("model", model)
	}
	for err == nil {
		err = copyPart(w, parts, model)
	}
	if err == io.EOF { //nolint:errorlint // a form that is cut short wraps io.EOF
		err = w.Close()
	}
	return out.Bytes(), err
}

func copyPart(w *multipart.Writer, parts *multipart.Reader, model string) error {
	part, err := parts.NextRawPart()
	if err != nil {
		return err
	}
	var content io.Reader = part
	if part.FormName() == "model" {
		content = strings.NewReader(model)
	}
	to, err := w.CreatePart(part.Header)
	if err == nil {
		_, err = io.Copy(to, content)
	}
	return err
}
