package fit

import (
	"github.com/triglot-proxy/triglot/translate/internal/jsonbuf"
	"github.com/triglot-proxy/triglot/translate/internal/loss"
	"github.com/triglot-proxy/triglot/translate/internal/model"
	"github.com/triglot-proxy/triglot/translate/internal/outline"
	"github.com/triglot-proxy/triglot/translate/internal/schema"
	"github.com/triglot-proxy/triglot/translate/profile"
)

const (
	emptySchema       = `{"type":"object","properties":{}}`
	strictEmptySchema = `{"type":"object","properties":{},"required":[],"additionalProperties":false}`
)

func schemaLevel(word profile.Schemas) schema.Level {
	switch word {
	case profile.SchemasNormal:
		return schema.Normal
	case profile.SchemasMinimal:
		return schema.Minimal
	}
	return schema.AsGiven
}

func narrows(d *draft) bool { return d.Profile.NarrowSchemas && !d.Upstream.StrictSubset }

func outputForm(d *draft) schema.Form {
	p := d.Profile
	return schema.Form{Level: schemaLevel(p.Schemas), Closed: narrows(d), PortablePatterns: p.PortablePatterns}
}

// toolForm is for a tool whose schema is not enforced.
func toolForm(d *draft) schema.Form {
	p, form := d.Profile, outputForm(d)
	if level := schemaLevel(p.ToolSchemas); level > form.Level {
		form.Level, form.Keep = level, p.ToolSchemaKeep
	}
	form.Omit, form.Closed = p.ToolSchemaOmit, false
	form.Explicit = p.ExplicitSchemas || form.Level > schema.AsGiven
	form.ObjectRoot = form.Explicit || d.Upstream.PlainRoots
	return form
}

func refusesStrict(d *draft) bool {
	refused := d.rulesOut(loss.Strict) || loss.Strict.Toward(d.Format) == loss.Drop
	return refused && len(d.tools()) > 0
}

func loosenTools(d *draft) {
	for i := range d.prompt.Tools {
		if tool := &d.prompt.Tools[i]; tool.Strict != model.Loose {
			tool.Strict = model.Loose
			d.drop(loss.Strict)
		}
	}
}

func fitToolSchemas(d *draft) {
	form := toolForm(d)
	for i := range d.prompt.Tools {
		if tool := &d.prompt.Tools[i]; tool.Kind == model.Function {
			fitToolSchema(d, tool, form)
		}
	}
}

func fitToolSchema(d *draft, tool *model.Tool, form schema.Form) {
	if tool.RawSchema == "" && !tool.Schema.Empty() {
		form.Closed = tool.Strict != model.Loose && narrows(d)
		tool.RawSchema, tool.Strict = conform(d, &form, tool.Schema, tool.Strict, loss.Tools, loss.Strict)
		return
	}
	tool.Strict = strictness(d, tool.Strict, tool.Schema, loss.Strict)
	switch {
	case tool.RawSchema != "":
	case tool.Strict == model.Strict:
		tool.RawSchema = strictEmptySchema
	default:
		tool.RawSchema = emptySchema
	}
}

// editToolSchemas replaces just the schemas, so that the rest of the request passes on.
func editToolSchemas(d *draft) {
	if !d.Profile.Known() && d.Profile.Schemas == profile.SchemasAsGiven {
		return
	}
	form := toolForm(d)
	for i := range d.Request.Tools {
		if root := d.Request.Tools[i].Schema; root.Given() {
			if rewritten := rewrite(d, &form, root, loss.Tools); rewritten != "" {
				d.patch.Replace(root, rewritten)
			}
		}
	}
}

// rewrite returns a schema in another form, or "" if it is to go as it is.
func rewrite(d *draft, form *schema.Form, root outline.Value, feature *loss.Feature) jsonbuf.Raw {
	text := d.schemas.Rewrite(form, root, d.Request.Allowance)
	if text != "" {
		d.change(feature)
	}
	return text
}

// conform returns a schema that fits, and whether it is still to be enforced. A
// change to either is reported under its own feature.
func conform(
	d *draft, form *schema.Form, root outline.Value, strict model.Strictness, ofSchema, ofStrict *loss.Feature,
) (jsonbuf.Raw, model.Strictness) {
	text := rewrite(d, form, root, ofSchema)
	if text == "" {
		return root.Raw(), strictness(d, strict, root, ofStrict)
	}
	if strict == model.Strict && form.Level > schema.AsGiven {
		strict = model.StrictIfAble
	}
	if strict == model.StrictIfAble {
		root, _ = d.prompt.Scratch.Parse(string(text)) // one too deep to parse is not enforced
	}
	return text, strictness(d, strict, root, ofStrict)
}

func strictness(d *draft, asked model.Strictness, root outline.Value, feature *loss.Feature) model.Strictness {
	if asked != model.StrictIfAble {
		return asked
	}
	if d.Upstream.StrictSubset && !schema.InStrictSubset(root) {
		d.change(feature)
		return model.Loose
	}
	return model.Strict
}
