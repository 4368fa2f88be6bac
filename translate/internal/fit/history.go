package fit

import (
	"slices"

	"github.com/triglot-proxy/triglot/translate/internal/jsonbuf"
	"github.com/triglot-proxy/triglot/translate/internal/loss"
	"github.com/triglot-proxy/triglot/translate/internal/model"
)

func countWhile(blocks []model.Block, match func(*model.Block) bool) (n int) {
	for n < len(blocks) && match(&blocks[n]) {
		n++
	}
	return n
}

func byAssistant(b *model.Block) bool    { return b.Role == model.Assistant }
func notByAssistant(b *model.Block) bool { return b.Role != model.Assistant }
func isResult(b *model.Block) bool       { return b.Kind == model.Result }

// countOpening counts the instructions that come before the first turn.
func countOpening(blocks []model.Block) int {
	return countWhile(blocks, func(b *model.Block) bool { return b.Role.Instructs() })
}

// filter keeps the blocks for which keep, given those kept so far, says so.
func filter(blocks []model.Block, keep func(b *model.Block, kept []model.Block) bool) []model.Block {
	n := 0
	for i := range blocks {
		if !keep(&blocks[i], blocks[:n]) {
			continue
		}
		if n < i {
			blocks[n] = blocks[i]
		}
		n++
	}
	clear(blocks[n:])
	return blocks[:n]
}

func endsWith(blocks []model.Block, role model.Role) bool {
	return len(blocks) > 0 && blocks[len(blocks)-1].Role == role
}

func isBlank(d *draft, text jsonbuf.Escaped) bool {
	return text == "" || refusesBlanks(d) && jsonbuf.Blank(text)
}

func refusesBlanks(d *draft) bool { return d.Upstream.StrictTurns || d.Profile.PlainContent }

func dropBlankText(d *draft) {
	d.blocks = filter(d.blocks, func(b *model.Block, kept []model.Block) bool {
		if b.Kind != model.Text || !isBlank(d, b.Text) {
			return true
		}
		// An empty turn from the user still separates two of the assistant's.
		return b.Role == model.User && !endsWith(kept, model.User) && !refusesBlanks(d)
	})
}

// cutBlankText: open models write "\n\n" between reasoning and a call, and Anthropic refuses it as history.
func cutBlankText(d *draft) {
	if !d.Profile.ChecksSignatures {
		return
	}
	for _, element := range d.Request.Blank {
		d.patch.RemoveElement(element)
		d.change(loss.History)
	}
}

// fitCalls makes each past call one of a tool as the upstream was given it.
func fitCalls(d *draft) {
	wraps := lacksAgentTools(d)
	for i := range d.blocks {
		b := &d.blocks[i]
		if b.Kind != model.Call {
			continue
		}
		b.SetTool(toolName(d, b.Namespace(), b.Name))
		switch {
		case b.Tool != model.Freeform:
			b.Tool = model.Function
			fitArguments(d, b)
		case wraps:
			b.Tool, b.Text, b.Input = model.Function, "", d.arena.KeepRaw(d.arena.Buf.Add(`{"input":"`, b.Text, `"}`))
		}
	}
}

func fitArguments(d *draft, call *model.Block) {
	switch {
	case call.Input != "":
	case jsonbuf.Blank(call.Text):
		call.Text = "{}"
	case d.Upstream.ParsesArguments && !d.Profile.OpenAIFields && !isObject(d, call.Text):
		// Chat templates parse past arguments, so one cut-off call would fail every later turn.
		call.Text, call.Input = "", d.arena.KeepRaw(model.AppendObject(d.arena.Buf, call.Text, &d.prompt.Scratch))
		d.change(loss.History)
	}
}

func isObject(d *draft, arguments jsonbuf.Escaped) bool {
	used := len(d.arena.Buf)
	plain := d.arena.Buf.Unescape(arguments)
	d.arena.Buf = plain[:used] // the room is kept, but not the text
	return d.prompt.Scratch.IsObject(jsonbuf.View(plain[used:]))
}

// tidyResults leaves each result only text and media, in parts that later steps may change.
func tidyResults(d *draft) {
	for i := range d.blocks {
		b := &d.blocks[i]
		if b.Kind != model.Result {
			continue
		}
		start := len(d.parts)
		for _, part := range b.Parts {
			if part.Cache != "" {
				b.Cache, part.Cache = part.Cache, ""
			}
			if part.IsMedia() || part.Kind == model.Text && !isBlank(d, part.Text) {
				d.parts = append(d.parts, part)
			}
		}
		if len(d.parts) == start && d.Profile.PlainContent {
			d.parts = append(d.parts, model.Block{Text: wordsEmptyResult})
		}
		b.Parts = slices.Clip(d.parts[start:])
	}
}

// markFailures says in words that a call failed, where the format has no flag for it.
func markFailures(d *draft) {
	if d.Upstream.ErrorResults && d.Profile.Tools {
		return
	}
	for i := range d.blocks {
		switch b := &d.blocks[i]; {
		case !b.Failed:
		case len(b.Parts) > 0 && b.Parts[0].Kind == model.Text:
			b.Parts[0].Text = d.arena.Join(wordsError, b.Parts[0].Text)
		default:
			b.Parts = slices.Insert(b.Parts, 0, model.Block{Text: wordsError})
		}
	}
}
