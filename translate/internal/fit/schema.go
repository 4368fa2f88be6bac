package fit

import (
	"github.com/triglot-proxy/triglot/translate/internal/loss"
	"github.com/triglot-proxy/triglot/translate/internal/model"
	"github.com/triglot-proxy/triglot/translate/internal/outline"
	"github.com/triglot-proxy/triglot/translate/internal/schema"
)

const (
	emptySchema       = `{"type":"object","properties":{}}`
	strictEmptySchema = `{"type":"object","properties":{},"required":[],"additionalProperties":false}`
	defaultSchemaName = "output"
)

func (f *Fitter) fitToolSchema(tool *model.Tool) {
	root := tool.Schema
	if tool.Strict != model.Loose && f.Profile.Omits("tools.strict") {
		tool.Strict = model.Loose
		f.drop(loss.Strict)
	}
	switch tool.Strict = f.strictness(tool.Strict, root, loss.Strict); {
	case tool.RawSchema != "":
	case root.Empty() && tool.Strict == model.Strict:
		tool.RawSchema = strictEmptySchema
	case root.Empty():
		tool.RawSchema = emptySchema
	default:
		explicit := f.Profile.ExplicitSchemas
		if (explicit || f.Upstream.PlainRoots) && !schema.HasPlainRoot(root) || explicit && !root.Get("properties").Given() {
			root = f.rewrite(root, schema.AppendPlainRoot, loss.Tools)
		}
		if explicit && schema.HasBareArray(root) {
			root = f.rewrite(root, schema.AppendWithItems, loss.Tools)
		}
		if tool.Strict != model.Loose {
			root = f.enforceable(root, loss.Tools)
		}
		tool.RawSchema = root.Raw()
	}
}

func (f *Fitter) fitOutputSchema(out *model.Output) {
	out.RawSchema = f.enforceable(out.Schema, loss.Output).Raw()
	out.Strict = f.strictness(out.Strict, out.Schema, loss.Output)
	if out.Name == "" {
		out.Name = defaultSchemaName
	}
}

// rewrite returns a changed schema, which is valid until the next one. Its text lasts.
func (f *Fitter) rewrite(root outline.Value, write schema.Writer, rule *loss.Feature) outline.Value {
	f.change(rule)
	rewritten, invalid := f.prompt.Scratch.Parse(string(f.arena.KeepRaw(write(f.arena.Buf, root))))
	if invalid != nil {
		f.refuse(f.label(rule), "has a schema that cannot be rewritten: "+invalid.Error())
	}
	return rewritten
}

func (f *Fitter) strictness(asked model.Strictness, root outline.Value, rule *loss.Feature) model.Strictness {
	if asked != model.StrictIfAble {
		return asked
	}
	if f.Upstream.StrictSubset && !schema.InStrictSubset(root) {
		f.change(rule)
		return model.Loose
	}
	return model.Strict
}

func (f *Fitter) narrows() bool { return f.Profile.NarrowSchemas && !f.Upstream.StrictSubset }

func (f *Fitter) enforceable(root outline.Value, rule *loss.Feature) outline.Value {
	if !f.narrows() || schema.IsNarrow(root) {
		return root
	}
	return f.rewrite(root, schema.AppendNarrow, rule)
}
