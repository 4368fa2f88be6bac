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
)

func fitToolSchemas(d *draft) {
	for i := range d.prompt.Tools {
		if tool := &d.prompt.Tools[i]; tool.Kind == model.Function {
			fitToolSchema(d, tool)
		}
	}
}

func fitToolSchema(d *draft, tool *model.Tool) {
	root := tool.Schema
	if tool.Strict != model.Loose && d.omits(loss.Strict) {
		tool.Strict = model.Loose
		d.drop(loss.Strict)
	}
	tool.Strict = strictness(d, tool.Strict, root, loss.Strict)
	switch {
	case tool.RawSchema != "":
	case root.Empty() && tool.Strict == model.Strict:
		tool.RawSchema = strictEmptySchema
	case root.Empty():
		tool.RawSchema = emptySchema
	default:
		explicit := d.Profile.ExplicitSchemas
		if (explicit || d.Upstream.PlainRoots) && !schema.HasPlainRoot(root) ||
			explicit && !root.Get("properties").Given() {
			root = rewrite(d, root, schema.AppendPlainRoot, loss.Tools)
		}
		if explicit && schema.HasBareArray(root) {
			root = rewrite(d, root, schema.AppendWithItems, loss.Tools)
		}
		if tool.Strict != model.Loose {
			root = enforceable(d, root, loss.Tools)
		}
		tool.RawSchema = root.Raw()
	}
}

// rewrite returns a changed schema, which is valid until the next one. Its text lasts.
func rewrite(d *draft, root outline.Value, write schema.Writer, feature *loss.Feature) outline.Value {
	d.change(feature)
	rewritten, invalid := d.prompt.Scratch.Parse(string(d.arena.KeepRaw(write(d.arena.Buf, root))))
	if invalid != nil {
		d.refuse(d.label(feature), "has a schema that cannot be rewritten: "+invalid.Error())
	}
	return rewritten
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

func narrows(d *draft) bool { return d.Profile.NarrowSchemas && !d.Upstream.StrictSubset }

func enforceable(d *draft, root outline.Value, feature *loss.Feature) outline.Value {
	if !narrows(d) || schema.IsNarrow(root) {
		return root
	}
	return rewrite(d, root, schema.AppendNarrow, feature)
}
