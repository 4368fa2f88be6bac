package model

import (
	"github.com/triglot-proxy/triglot/translate/internal/jsonbuf"
	"github.com/triglot-proxy/triglot/translate/internal/outline"
	"github.com/triglot-proxy/triglot/translate/profile"
)

// ToolKind is how a tool is called.
type ToolKind uint8

const (
	Function   ToolKind = iota
	Freeform            // takes bare text
	ToolSearch          // run by the client, to find more tools
	WebSearch           // run by the upstream
)

// ToolSearchName stands in for the name that a ToolSearch tool does not have.
const ToolSearchName = "tool_search"

// Strictness is whether a schema is to be enforced.
type Strictness uint8

const (
	Loose Strictness = iota
	Strict
	StrictIfAble // the client's format enforces schemas that another may not
)

// Tool is a tool that the model is offered.
type Tool struct {
	Kind        ToolKind
	Strict      Strictness
	Removal     bool // only while reading: it withdraws the earlier tools of that name
	Name        jsonbuf.Escaped
	Namespace   jsonbuf.Escaped
	Description jsonbuf.Escaped
	Cache       jsonbuf.Raw

	Schema    outline.Value // as the client gave it
	RawSchema jsonbuf.Raw   // what to send

	Syntax, Grammar jsonbuf.Escaped // of a Freeform tool

	// Of a WebSearch tool. Closed is a limit that no other format has.
	Domains, Location outline.Value
	Closed            bool
}

// AppendLocation appends a WebSearch tool's user_location, if it has one.
func (t *Tool) AppendLocation(dst jsonbuf.Buf) jsonbuf.Buf {
	if t.Location.Empty() {
		return dst
	}
	dst = dst.Key("user_location").Add(`{"type":"approximate"`)
	for _, name := range [...]jsonbuf.Escaped{"city", "region", "country", "timezone"} {
		dst = dst.Member(name, t.Location.Get(string(name)).Text())
	}
	return dst.Add("}")
}

// ChoiceMode is how free the model is to call tools.
type ChoiceMode uint8

const (
	ChoiceUnsaid ChoiceMode = iota
	ChoiceAuto
	ChoiceNone
	ChoiceRequired
	ChoiceNamed
)

// Choice is a request's tool_choice.
type Choice struct {
	Mode            ChoiceMode
	Kind            ToolKind // of the named tool
	Name, Namespace jsonbuf.Escaped
	Allowed         []jsonbuf.Escaped // if not nil, the only tools to offer
	Serial          bool              // one call at a time
}

// Forced reports whether the model has to call a tool.
func (c *Choice) Forced() bool { return c.Mode >= ChoiceRequired }

// OutputKind is the form that the reply's text must take.
type OutputKind uint8

const (
	OutputText OutputKind = iota
	OutputJSON
	OutputSchema
)

// Output is a request's structured-output setting.
type Output struct {
	Kind              OutputKind
	Strict            Strictness
	Name, Description jsonbuf.Escaped
	Schema            outline.Value
	RawSchema         jsonbuf.Raw
}

// Thought is a request's reasoning controls.
type Thought struct {
	Effort profile.Effort
	Budget int
	Wanted bool // asked for, at no particular level
	Shown  bool // the client has asked to read any that there is
	Hidden bool // the client does not want to read it
}

// On reports whether reasoning is asked for.
func (t Thought) On() bool {
	return t.Effort != profile.EffortNone && (t.Wanted || t.Effort != 0 || t.Budget > 0)
}
