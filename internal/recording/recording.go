// Package recording is the file that holds one request: what the client sent, every call
// to an upstream with its reply, and what the client got.
package recording

import (
	"bytes"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"unicode/utf8"
	"unsafe"

	"github.com/tidwall/gjson"
	"github.com/tidwall/pretty"

	"github.com/triglot-proxy/triglot/translate"
	"github.com/triglot-proxy/triglot/translate/profile"
)

// Version is raised when a reader of the one before would misread a file.
const Version = 1

// A Recording is written as JSON.
type Recording struct {
	Version  int             `json:"triglot_recording"`
	Summary  json.RawMessage `json:"summary,omitempty"` // as the console has it
	Client   Exchange        `json:"client"`
	Attempts []Exchange      `json:"attempts"`
}

// An Exchange is a request and its reply.
type Exchange struct {
	Upstream string  `json:"upstream,omitempty"`
	Method   string  `json:"method"`
	Path     string  `json:"path"`
	Request  Message `json:"request"`
	Reply    Message `json:"reply"`
	Target   *Target `json:"target,omitempty"` // of an attempt that was translated
}

// A Message has its body byte for byte: as text if it is UTF-8, and otherwise in Binary.
type Message struct {
	Status    int               `json:"status,omitempty"`
	Headers   map[string]string `json:"headers,omitempty"`
	Text      string            `json:"body,omitempty"`
	Binary    []byte            `json:"body_base64,omitempty"`
	Truncated bool              `json:"truncated,omitempty"`
}

// Body returns the body, in whichever form it is kept.
func (m *Message) Body() []byte { return append([]byte(m.Text), m.Binary...) }

// SetBody replaces the body with one that it borrows.
func (m *Message) SetBody(body []byte) {
	m.Text, m.Binary = "", nil
	for cut := 0; cut < utf8.UTFMax && cut <= len(body); cut++ {
		if text := body[:len(body)-cut]; utf8.Valid(text) {
			m.Text = unsafe.String(unsafe.SliceData(text), len(text))
			return
		}
		if !m.Truncated { // so no character can have been cut in two
			break
		}
	}
	m.Binary = body
}

// A Target is what it takes to translate the request again as the proxy did.
type Target struct {
	Format         translate.Format `json:"format"`
	Model          string           `json:"model"`
	PublishedModel string           `json:"published_model,omitempty"`
	Origin         string           `json:"origin,omitempty"`
	Strict         bool             `json:"strict,omitempty"`
	RequireLimit   bool             `json:"require_limit,omitempty"`
	Overrides      []Override       `json:"overrides,omitempty"`
	Profile        Profile          `json:"profile"`
}

// A Profile is written without its empty fields.
type Profile profile.Profile

func (p Profile) MarshalJSON() ([]byte, error) {
	set, fields := map[string]any{}, reflect.ValueOf(p) // the fields are of many types
	for i := range fields.NumField() {
		if field := fields.Field(i); !field.IsZero() {
			set[fields.Type().Field(i).Name] = field.Interface()
		}
	}
	return json.Marshal(set)
}

// An Override is [translate.Override] with its value written as JSON.
type Override struct {
	Path  string          `json:"path"`
	Value json.RawMessage `json:"value,omitempty"`
}

// ForTranslation returns the target as package translate takes it.
func (t *Target) ForTranslation() translate.Target {
	target := translate.Target{
		Format: t.Format, Model: t.Model, PublishedModel: t.PublishedModel, Origin: t.Origin,
		Strict: t.Strict, RequireLimit: t.RequireLimit, Profile: (*profile.Profile)(&t.Profile),
	}
	for _, o := range t.Overrides {
		target.Overrides = append(target.Overrides, translate.Override{Path: o.Path, JSON: o.Value})
	}
	return target
}

var operations = [...]translate.Operation{translate.Generate, translate.CountTokens, translate.Compact}

// Translated reports whether a call to an upstream's path is one of its format's own, and so was not forwarded.
func Translated(upstream translate.Format, path string) bool {
	return slices.ContainsFunc(operations[:], func(op translate.Operation) bool { return upstream.Path(op) == path })
}

// Endpoint returns the format and the operation that the client called, if it was one that is translated.
func (r *Recording) Endpoint() (translate.Format, translate.Operation, bool) {
	for _, format := range translate.ClientFormats {
		for _, op := range operations {
			if path := format.Path(op); path != "" && "/v1"+path == r.Client.Path {
				return format, op, true
			}
		}
	}
	return 0, 0, false
}

// Is reports whether a JSON document says that it is a recording.
func Is(document []byte) bool { return gjson.GetBytes(document, "triglot_recording").Exists() }

// Parse reads a recording.
func Parse(document []byte) (*Recording, error) {
	if version := gjson.GetBytes(document, "triglot_recording").Int(); version > Version {
		return nil, fmt.Errorf("the recording is of version %d, which needs a newer triglot", version)
	}
	r := new(Recording)
	if err := json.Unmarshal(document, r); err != nil {
		return nil, fmt.Errorf("the recording is damaged: %w", err)
	}
	return r, nil
}

// WriteDocument writes the recording as a file for people to read.
func (r *Recording) WriteDocument(out *bytes.Buffer) error {
	// The bodies are nearly all of it. They are put in last, so that indenting does not read them too.
	mark, outline := rand.Text(), *r
	outline.Attempts = slices.Clone(r.Attempts)
	var bodies []string
	for _, m := range outline.messages() {
		if m.Text != "" {
			bodies, m.Text = append(bodies, m.Text), mark
		}
	}
	encoder := json.NewEncoder(out)
	encoder.SetEscapeHTML(false)
	start := out.Len()
	if err := encoder.Encode(&outline); err != nil {
		return err
	}
	// The encoder's own indenting takes four times as long as the encoding.
	rest := pretty.PrettyOptions(out.Bytes()[start:], &pretty.Options{Indent: "  "})
	out.Truncate(start)
	for _, body := range bodies {
		before, after, _ := bytes.Cut(rest, []byte(`"`+mark+`"`))
		out.Write(before)
		if err := encoder.Encode(body); err != nil {
			return err
		}
		out.Truncate(out.Len() - len("\n"))
		rest = after
	}
	out.Write(rest)
	return nil
}

// messages lists them in the order of the document.
func (r *Recording) messages() []*Message {
	all := []*Message{&r.Client.Request, &r.Client.Reply}
	for i := range r.Attempts {
		all = append(all, &r.Attempts[i].Request, &r.Attempts[i].Reply)
	}
	return all
}
