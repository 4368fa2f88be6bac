package model

import (
	"math"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/triglot-proxy/triglot/translate/internal/loss"
	"github.com/triglot-proxy/triglot/translate/internal/outline"
	"github.com/triglot-proxy/triglot/translate/profile"
)

// CheckFields checks and notes the top-level fields. Its faults hold on every
// route, since the proxy and the upstream must agree on what these fields say.
func (r *Reader) CheckFields() *Error {
	if r.Root.Kind() != outline.Object {
		return WrongType(r.Root, outline.Object.String())
	}
	folded := make([]string, 0, 32)
	for name := range r.Root.Members() {
		folded = append(folded, fold(name))
	}
	slices.Sort(folded)
	for i := 1; i < len(folded); i++ {
		if folded[i] == folded[i-1] {
			return Refuse(loss.Label("", folded[i]), "is a duplicate field: it is given twice")
		}
	}
	for name, v := range r.Root.Members() {
		if err := r.checkField(name, v); err != nil {
			return err
		}
	}
	return nil
}

// fold maps together the spellings that some JSON decoders take for one name.
func fold(name string) string {
	for i := range len(name) {
		if name[i] >= utf8.RuneSelf {
			return strings.ToLower(strings.ToUpper(name))
		}
	}
	return strings.ToLower(name)
}

func (r *Reader) checkField(name string, v outline.Value) *Error {
	known := loss.Find(r.Source, "", name)
	switch {
	case known == nil:
		if meant := loss.Find(r.Source, "", fold(name)); meant != nil {
			return Refuse(loss.Label("", name), "must be spelt `"+meant.Text+"`")
		}
		r.Other("", name, v)
	case !v.Given():
	case v.Kind()&known.Kinds == 0:
		return WrongType(v, known.Kinds.String())
	case known.Integer && strings.ContainsAny(string(v.Raw()), ".eE") && math.Mod(v.Result().Num, 1) != 0:
		return WrongType(v, "an integer")
	case known.Feature == loss.Limit && v.Int() < 0:
		return Refuse(known.Text, "must not be negative")
	case !v.Empty():
		r.Notes.Add(known, v.Raw())
	}
	return nil
}

// Rest records each member of an object that is not among those named.
func (r *Reader) Rest(scope string, object outline.Value, read ...string) {
	for name, v := range object.Members() {
		if !slices.Contains(read, name) {
			r.Other(scope, name, v)
		}
	}
}

// ReadEffort reads a level of reasoning.
func (r *Reader) ReadEffort(v outline.Value) {
	if r.String(v) == "" {
		return
	}
	switch word := strings.ToLower(v.Name()); {
	case profile.ParseEffort(word) != 0:
		r.Thought.Effort = profile.ParseEffort(word)
	case word == "off", word == "disabled":
		r.Thought.Effort = profile.EffortNone
	case word == "auto", word == "default": // Groq's Qwen takes the second
	default:
		r.Reject(v, "must be none, minimal, low, medium, high, xhigh or max")
	}
}

// ReadSwitch reads a control of reasoning if it is given as true or false, and reports whether it is.
func (r *Reader) ReadSwitch(name string, v outline.Value) bool {
	switch v.Raw() {
	case "true":
		r.Thought.Wanted = true
	case "false":
		r.Thought = Thought{Effort: profile.EffortNone}
	default:
		return false
	}
	r.NoteMalformed("", name)
	return true
}

// ReadThinking reads Anthropic's thinking object, which some chat servers take too.
func (r *Reader) ReadThinking(v outline.Value) {
	if r.ReadSwitch("thinking", v) {
		return
	}
	switch v.Get("type").Name() {
	case "disabled":
		r.Thought = Thought{Effort: profile.EffortNone}
	case "between_tools":
		r.Thought.Effort = profile.EffortLow
	case "enabled", "adaptive":
		r.Thought.Wanted, r.Thought.Budget = true, v.Get("budget_tokens").Int()
		r.Thought.Hidden = v.Get("display").Name() == "omitted"
	default:
		if !v.Empty() {
			r.Reject(v, "must have the type enabled, adaptive, between_tools or disabled")
		}
	}
	r.Rest("thinking", v, "type", "budget_tokens", "display")
}

// ReadToolField reads a tool's member that every format spells alike.
func (r *Reader) ReadToolField(tool *Tool, name string, v outline.Value) {
	switch {
	case name == "name":
		tool.Name = r.String(v)
	case name == "description":
		tool.Description = r.String(v)
	case name == "parameters", name == "input_schema", name == "inputSchema":
		if v.Kind() == outline.Object || !v.Empty() && r.Expect(v, outline.Object) { // PHP writes {} as []
			tool.Schema = v
		}
	case name == "strict":
		if v.True() {
			tool.Strict = Strict
		}
	case name == "allowed_callers" && v.Raw().Contains(`"direct"`):
	default:
		r.Other("tools", name, v)
	}
}
