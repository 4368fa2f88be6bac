package proxy

import (
	"bytes"
	"cmp"
	"errors"
	"io"
	"mime"
	"mime/multipart"
	"net/http"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"

	"github.com/triglot-proxy/triglot/proxy/internal/buffer"
	"github.com/triglot-proxy/triglot/translate"
)

// serveForwarded serves an endpoint that is not translated. Nothing changes in
// the request but a published model's name.
func (c *call) serveForwarded() *translate.Error {
	if e := c.readBody(); e != nil {
		return e
	}
	contentType := string(c.headers().ContentType())
	_, parameters, _ := mime.ParseMediaType(contentType) // a bad one is for the upstream to refuse
	form := form{body: c.body.B, boundary: parameters["boundary"]}
	names := form.models()
	b, rename, e := c.chooseForwarded(cmp.Or(names...))
	if e = cmp.Or(c.checkForwarded(names), e); e != nil {
		return e
	}
	body := buffer.NewMessage(len(form.body) + len(rename))
	if rename == "" {
		body.B = append(body.B, form.body...)
	} else if renamed, err := form.appendWithModel(body.B, rename); err == nil {
		body.B = renamed
	} else {
		body.Release()
		return refusal(http.StatusBadRequest, "the request's body is malformed")
	}
	return c.forward(b, c.path, contentType, body)
}

// chooseForwarded returns the upstream for a forwarded request, and the name to
// send in place of the client's, if any.
func (c *call) chooseForwarded(name string) (_ *backend, rename string, _ *translate.Error) {
	hasEndpoint := func(b *backend) bool { return b.Format != translate.Messages }
	if m := c.setup.Model(name); m != nil && m.ID != "" {
		// A pattern such as * is meant for chat models, and does not turn an embedding model into one.
		exact := strings.EqualFold(m.ID, name) || slices.ContainsFunc(m.Aliases, func(alias string) bool { return strings.EqualFold(alias, name) })
		for _, t := range c.setup.targets[m] {
			if hasEndpoint(t.backend) && (exact || t.Model == "") {
				c.model = m
				return t.backend, t.Model, nil
			}
		}
		if exact {
			return nil, "", refusal(http.StatusNotFound, "no upstream of %s has /v1%s", m.ID, c.path)
		}
	}
	able := slices.DeleteFunc(slices.Clone(c.setup.backends), func(b *backend) bool { return !hasEndpoint(b) })
	switch len(able) {
	case 0:
		return nil, "", refusal(http.StatusNotFound, "no upstream has /v1%s", c.path)
	case 1:
		return able[0], "", nil
	}
	return nil, "", unknownModel(http.StatusBadRequest, name) // we do not guess which vendor may see the data
}

// forward sends the client's request to b, and the reply back as it arrives. It takes over body.
func (c *call) forward(b *backend, path, contentType string, body *buffer.Message) *translate.Error {
	c.backend, c.secrets = b, c.appendSecrets(c.secrets[:0], b)
	head, e := c.roundTrip(&outbound{
		method: string(c.http.Method()), path: path, contentType: contentType,
		keyHeader: b.profile.KeyHeader, native: true, verbatim: true,
	}, body)
	if e != nil {
		return e
	}
	c.reply.status, c.reply.contentType = head.StatusCode(), string(head.ContentType())
	head.Release()
	c.dropRequest()
	if c.reply.status/100 != 2 {
		return c.readError(c.reply.status)
	}
	c.reply.length = max(c.upstream.Length(), 0)
	for {
		data, err := c.next()
		if err != nil && !errors.Is(err, io.EOF) {
			return c.broken("lost the reply of", err)
		}
		m := buffer.NewMessage(len(data))
		m.B = append(m.B, data...)
		if err != nil {
			c.keepUpstream()
			c.send(m, true)
			return nil
		}
		c.sendPart(m)
	}
}

// A form is a forwarded body: multipart if it has a boundary, else JSON.
type form struct {
	body     []byte
	boundary string
}

// models returns what the form gives as its model, in any letter case, and stops at a second.
func (f form) models() (names []string) {
	if f.boundary == "" {
		gjson.Parse(strings.TrimPrefix(borrow(f.body), "\uFEFF")).ForEach(func(field, value gjson.Result) bool {
			if strings.EqualFold(field.Str, "model") {
				names = append(names, value.Str)
			}
			return len(names) < 2
		})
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

func (f form) appendWithModel(dst []byte, model string) ([]byte, error) {
	if f.boundary == "" {
		renamed, err := sjson.SetBytes(f.body, "model", model)
		return append(dst, renamed...), err
	}
	out := bytes.NewBuffer(dst)
	parts, w := multipart.NewReader(bytes.NewReader(f.body), f.boundary), multipart.NewWriter(out)
	err := w.SetBoundary(f.boundary)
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
