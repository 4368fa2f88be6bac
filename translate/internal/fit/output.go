package fit

import (
	"cmp"

	"github.com/triglot-proxy/triglot/translate/internal/loss"
	"github.com/triglot-proxy/triglot/translate/internal/model"
	"github.com/triglot-proxy/triglot/translate/internal/outline"
	"github.com/triglot-proxy/triglot/translate/internal/schema"
)

const defaultSchemaName = "output"

// takesJSON: a model that is held to JSON could not write a call as text.
func takesJSON(d *draft) bool {
	return d.Profile.JSONWithTools && d.Profile.Tools || len(d.tools()) == 0
}

func takesJSONMode(d *draft) bool { return takesJSON(d) && d.Upstream.JSONMode && d.Profile.JSONMode }

func lacksOutputFormat(d *draft) bool {
	switch out := &d.Request.Output; out.Kind {
	case model.OutputJSON:
		return !takesJSONMode(d)
	case model.OutputSchema:
		form := outputForm(d)
		return !d.Profile.JSONSchema || !takesJSON(d) || form.Level > schema.AsGiven && !form.Fits(out.Schema)
	}
	return false
}

// fitOutput falls back from a schema to any JSON, and from that to an instruction.
func fitOutput(d *draft) {
	out := d.Request.Output
	jsonMode := takesJSONMode(d)
	switch {
	case out.Kind == model.OutputText || d.Plan.Summarize:
	case out.Kind == model.OutputJSON && jsonMode:
		d.prompt.Output.Kind = model.OutputJSON
	case out.Kind == model.OutputSchema && takesSchema(d, out.Schema):
		form := outputForm(d)
		out.RawSchema, out.Strict = conform(d, &form, out.Schema, out.Strict, loss.Output, loss.Output)
		out.Name = cmp.Or(out.Name, defaultSchemaName)
		d.prompt.Output = out
	default:
		if jsonMode {
			d.prompt.Output.Kind = model.OutputJSON
		}
		askForJSON(d, &out)
	}
}

func takesSchema(d *draft, root outline.Value) bool {
	return d.Profile.JSONSchema && takesJSON(d) && (!narrows(d) || !schema.HasDictionary(root))
}

func askForJSON(d *draft, out *model.Output) {
	words := d.arena.Buf.Add(wordsJSON)
	if out.Kind == model.OutputSchema {
		words = words.Add(wordsSchema).EscapeRaw(out.Schema.Raw())
	}
	if out.Description != "" {
		d.drop(loss.OutputAbout)
	}
	d.instruct(d.arena.Keep(words))
	d.Plan.JSONByInstruction = true
	d.change(loss.Output)
}
