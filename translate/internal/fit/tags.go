package fit

import (
	"strings"

	"github.com/triglot-proxy/triglot/translate/internal/jsonbuf"
	"github.com/triglot-proxy/triglot/translate/internal/model"
)

// restoreTags puts reasoning that came in the text back there, as it came. Some
// models go astray if their past turns lack it.
func restoreTags(d *draft) {
	if len(d.Request.Wrapped) == 0 && !d.Plan.Remember {
		return
	}
	afterTags := false
	d.blocks = filter(d.blocks, func(b *model.Block, kept []model.Block) bool {
		continues := afterTags && b.Kind == model.Text && b.Role == model.Assistant
		afterTags = b.Kind == model.Reasoning && b.Seal == model.SealTagged
		switch {
		case afterTags:
			opening, closing, _ := strings.Cut(jsonbuf.Decoded(b.State()), model.TaggedTextMark)
			text := d.arena.Keep(d.arena.Buf.Escape(opening).Add(b.Text).Escape(closing))
			*b = model.Block{Role: model.Assistant, Text: text}
		case continues:
			tags := &kept[len(kept)-1]
			tags.Text, tags.Cache = d.arena.Join(tags.Text, b.Text), b.Cache
		}
		return !continues
	})
}
