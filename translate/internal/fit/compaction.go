package fit

import (
	"github.com/triglot-proxy/triglot/translate/internal/loss"
	"github.com/triglot-proxy/triglot/translate/internal/model"
	"github.com/triglot-proxy/triglot/translate/internal/wire"
)

func needsSummary(d *draft) bool { return d.Request.Compact && (!d.passing || !d.Profile.Compacts) }

// planSummary has the model write what a vendor's compaction would.
func planSummary(d *draft) {
	d.prompt.Operation, d.Plan.Summarize = wire.Generate, true
	d.prompt.Choice = model.Choice{Mode: model.ChoiceNone}
	d.prompt.Limit = outputLimit(d)
}

// fitSummaries turns the summaries of earlier compactions into text, and asks for the next.
func fitSummaries(d *draft) {
	for i := range d.blocks {
		switch b := &d.blocks[i]; {
		case b.Kind != model.Compaction:
		case b.Seal == model.SealSummary:
			*b = model.Block{Role: model.User, Text: d.arena.Join(wordsSummary, b.Text)}
		case b.Seal != model.SealEncrypted || d.Request.Source != d.Format:
			d.refuse(d.label(loss.Compaction), "holds a history that only the provider that compacted it can read")
		}
	}
	if d.Plan.Summarize {
		d.blocks = append(d.blocks, model.Block{Role: model.User, Text: wordsSummarize})
	}
}
