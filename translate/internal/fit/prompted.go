package fit

import (
	"github.com/triglot-proxy/triglot/translate/internal/jsonbuf"
	"github.com/triglot-proxy/triglot/translate/internal/loss"
	"github.com/triglot-proxy/triglot/translate/internal/model"
	"github.com/triglot-proxy/triglot/translate/internal/textcall"
)

func lacksTools(d *draft) bool {
	return !d.Profile.Tools && (len(d.tools()) > 0 || model.Has(d.history(), model.Call))
}

// describeTools is for a model that cannot call tools. It is told of them in
// the prompt, its past calls and their results become text, and the reply side
// reads the calls that it writes.
func describeTools(d *draft) {
	p := &d.prompt
	for turn, results := range takeTurns(d) {
		for i := range turn {
			d.blocks = append(d.blocks, callAsText(d, turn[i]))
		}
		for i := range results {
			appendResultAsText(d, &results[i])
		}
	}
	if len(p.Tools) > 0 && p.Choice.Mode != model.ChoiceNone {
		described := make([]textcall.Tool, len(p.Tools))
		for i, tool := range p.Tools {
			described[i] = textcall.Tool{Name: tool.Name, Description: tool.Description, Schema: tool.RawSchema}
		}
		d.instruct(d.arena.Keep(textcall.AppendTools(d.arena.Buf, described)))
		d.Plan.OfferTools(p.Tools, p.Choice)
		d.Plan.PromptedTools = true
	}
	if p.Choice.Serial {
		d.drop(loss.Parallel)
	}
	p.Tools, p.Choice = jsonbuf.Recycled(p.Tools), model.Choice{}
	d.change(loss.Tools)
}

func callAsText(d *draft, b model.Block) model.Block {
	if b.Kind != model.Call {
		return b
	}
	arguments := b.Input
	if arguments == "" {
		arguments = d.arena.KeepRaw(model.AppendObject(d.arena.Buf, b.Text, &d.prompt.Scratch))
	}
	text := d.arena.Keep(textcall.AppendCall(d.arena.Buf, b.Name, arguments))
	return model.Block{Role: b.Role, Cache: b.Cache, Text: text}
}

func appendResultAsText(d *draft, result *model.Block) {
	var text jsonbuf.Escaped
	if parts := result.Parts; len(parts) == 1 && parts[0].Kind == model.Text {
		text = parts[0].Text
	} else {
		text = d.arena.Keep(model.AppendText(d.arena.Buf, parts))
	}
	text = d.arena.Keep(textcall.AppendResult(d.arena.Buf, text))
	d.blocks = append(d.blocks, model.Block{Role: model.User, Cache: result.Cache, Text: text})
	for media := range model.EachMedia(result.Parts) {
		d.blocks = append(d.blocks, *media)
	}
}
