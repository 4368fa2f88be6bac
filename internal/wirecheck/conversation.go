package wirecheck

import (
	"encoding/base64"
	"regexp"
	"slices"
	"strings"
)

// A Conversation is what a request says, in no format's terms.
type Conversation struct {
	Model  string
	Stream bool
	Limit  int // on output; 0 if there is none
	Tools  []Tool
	Parts  []Part
	Betas  []string // fields in use that need an anthropic-beta header
}

// A Tool is a tool on offer. A hosted one is named by its type and has no schema.
type Tool struct{ Name, Schema string }

// Kind is the kind of a [Part].
type Kind string

// The kinds of part. A result's media follow it as parts of their own.
const (
	TextPart      Kind = "text"
	ImagePart     Kind = "image"
	FilePart      Kind = "file"
	ReasoningPart Kind = "reasoning"
	CallPart      Kind = "call"
	ResultPart    Kind = "result"
	OtherPart     Kind = "other"
)

// A Part is one piece of the history.
type Part struct {
	Role string // system, user, assistant or tool
	Kind Kind
	// Text is the text itself, a call's arguments, or the URL of media (a data URL if inline).
	Text      string
	ID        string // of a call, or of a reasoning item
	Name      string // of the tool called, or of the type of an OtherPart
	Signature string // signed or encrypted reasoning
}

func (c *Conversation) add(p Part) { c.Parts = append(c.Parts, p) }

func (c *Conversation) offer(at node, name, schema string) {
	at.must(!c.offers(name), "tool names must be unique: %q", name)
	c.Tools = append(c.Tools, Tool{name, compact(schema)})
}

func (c *Conversation) offers(name string) bool {
	return slices.ContainsFunc(c.Tools, func(t Tool) bool { return t.Name == name })
}

func (c *Conversation) mustOffer(name node) {
	name.must(c.offers(name.str()), "%q is not among the tools", name.Str)
}

func (c *Conversation) mentionsJSON() bool {
	return slices.ContainsFunc(c.Parts, func(p Part) bool {
		return strings.Contains(strings.ToLower(p.Text), "json")
	})
}

// pairing tracks the calls that still await a result.
type pairing struct{ open []string }

func (p *pairing) call(id node) {
	id.must(!slices.Contains(p.open, id.Str), "duplicate call id %q", id.Str)
	p.open = append(p.open, id.Str)
}

func (p *pairing) result(id node) {
	i := slices.Index(p.open, id.str())
	id.must(i >= 0, "the result for %q follows no such call", id.Str)
	p.open = slices.Delete(p.open, i, i+1)
}

func (p *pairing) settled(at node) {
	at.must(len(p.open) == 0, "no result directly follows the calls %q", p.open)
}

var (
	name64  = regexp.MustCompile(`^[a-zA-Z0-9_-]{1,64}$`)
	name128 = regexp.MustCompile(`^[a-zA-Z0-9_-]{1,128}$`)
	plainID = regexp.MustCompile(`^[a-zA-Z0-9_-]+$`)
)

func (n node) base64(data string) string {
	_, err := base64.StdEncoding.DecodeString(data)
	n.must(err == nil && data != "", "is not base64")
	return data
}

func (n node) dataURL() string {
	head, data, found := strings.Cut(n.str(), ";base64,")
	n.must(found && strings.HasPrefix(head, "data:") && strings.Contains(head, "/"), "must be a base64 data URL")
	n.base64(data)
	return n.Str
}

func (n node) webURL() string {
	n.must(strings.HasPrefix(n.str(), "https://") || strings.HasPrefix(n.Str, "http://"), "must be an HTTP URL")
	return n.Str
}

func (n node) mediaURL() string {
	if strings.HasPrefix(n.str(), "data:") {
		return n.dataURL()
	}
	return n.webURL()
}

// walkSchema visits a JSON schema and every schema inside it.
func walkSchema(schema node, visit func(node)) {
	if !schema.IsObject() {
		return
	}
	visit(schema)
	walkSchema(schema.get("items"), visit)
	for key := range strings.FieldsSeq("properties $defs definitions anyOf oneOf allOf") {
		if inner := schema.get(key); inner.set() {
			for _, child := range inner.Get("@values").Array() {
				walkSchema(node{child, inner.path}, visit)
			}
		}
	}
}

func mustBeClosed(schema node) {
	if schema.kind() == "object" {
		schema.must(schema.get("additionalProperties").Raw == "false", "additionalProperties must be false")
	}
}
