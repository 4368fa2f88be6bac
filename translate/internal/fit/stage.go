package fit

import (
	"slices"

	"github.com/triglot-proxy/triglot/translate/internal/jsonbuf"
	"github.com/triglot-proxy/triglot/translate/internal/loss"
	"github.com/triglot-proxy/triglot/translate/internal/model"
)

// stage copies the conversation, leaving out or replacing each block that the
// target cannot take.
func (f *Fitter) stage() {
	blocks := f.Request.Blocks
	memos := f.recall()
	f.staged = slices.Grow(f.staged, len(blocks))
	remembered, trimmed := false, 0
	for i := range blocks {
		b := &blocks[i]
		if b.Role != model.Assistant {
			f.trimReasoning(trimmed)
			remembered, trimmed = false, len(f.staged)
		} else if len(memos) > 0 && memos[0].turn == i {
			remembered, memos = f.stageMemo(memos[0].memo), memos[1:]
		}
		switch b.Kind {
		case model.Text:
			f.stageText(b)
		case model.Reasoning:
			if !remembered {
				f.stageReasoning(*b)
			}
		case model.Call:
			f.stageCall(*b)
		case model.Result:
			f.stageResult(*b)
		case model.Compaction:
			f.stageCompaction(b)
		default:
			f.stageMedia(*b)
		}
	}
	f.trimReasoning(trimmed)
	if f.Plan.Summarize {
		f.staged = append(f.staged, model.Block{Role: model.User, Text: wordsSummarize})
	}
}

func (f *Fitter) blank(text jsonbuf.Escaped) bool {
	return text == "" || f.Upstream.StrictTurns && jsonbuf.Blank(text)
}

func (f *Fitter) stageText(b *model.Block) {
	// An empty turn from the user still separates two of the assistant's.
	opensTurn := len(f.staged) == 0 || f.staged[len(f.staged)-1].Role != model.User
	if !f.blank(b.Text) || b.Role == model.User && opensTurn && !f.Upstream.StrictTurns {
		f.staged = append(f.staged, *b)
	}
}

func (f *Fitter) stageCall(b model.Block) {
	b.Name, b.Extra = f.toolName(b.Extra, b.Name), ""
	switch {
	case b.Tool == model.Freeform && f.keepsFreeform():
	case b.Tool == model.Freeform:
		b.Tool, b.Text, b.Input = model.Function, "", f.arena.KeepRaw(f.arena.Buf.Add(`{"input":"`, b.Text, `"}`))
	case b.Input == "" && jsonbuf.Blank(b.Text):
		b.Tool, b.Text = model.Function, "{}"
	case b.Input == "" && f.Upstream.VendorFields && !f.Profile.OpenAIFields && !f.isObject(b.Text):
		// Chat templates parse past arguments, so one cut-off call would fail every later turn.
		b.Tool, b.Text, b.Input = model.Function, "", f.arena.KeepRaw(model.AppendObject(f.arena.Buf, b.Text, &f.prompt.Scratch))
		f.change(loss.History)
	default:
		b.Tool = model.Function
	}
	f.staged = append(f.staged, b)
}

func (f *Fitter) isObject(arguments jsonbuf.Escaped) bool {
	plain := f.arena.Buf.Unescape(arguments)
	used := len(f.arena.Buf)
	f.arena.Buf = plain[:used] // the room is kept, but not the text
	return f.prompt.Scratch.IsObject(jsonbuf.View(plain[used:]))
}

func (f *Fitter) stageResult(b model.Block) {
	start := len(f.parts)
	marked := b.Failed && !f.Upstream.ErrorResults
	if marked {
		f.parts = append(f.parts, model.Block{Text: wordsError})
	}
	for _, part := range b.Parts {
		if part.Cache != "" {
			b.Cache, part.Cache = part.Cache, ""
		}
		if part.IsMedia() && f.fitMedia(&part) != "" {
			f.drop(mediaRule(part.Kind))
			part = model.Block{Text: wordsMediaLost}
		}
		switch {
		case part.Kind == model.Text && f.blank(part.Text):
		case part.Kind == model.Text && marked && len(f.parts) == start+1:
			f.parts[start].Text, marked = f.arena.Join(wordsError, part.Text), false
		case part.Kind == model.Text || part.IsMedia():
			f.parts = append(f.parts, part)
		}
	}
	b.Parts = slices.Clip(f.parts[start:])
	f.staged = append(f.staged, b)
}

func (f *Fitter) stageCompaction(b *model.Block) {
	switch {
	case b.Seal == model.SealSummary:
		f.staged = append(f.staged, model.Block{Role: model.User, Text: f.arena.Join(wordsSummary, b.Text)})
	case b.Seal == model.SealEncrypted && f.Request.Source == f.Format:
		f.staged = append(f.staged, *b)
	default:
		f.refuse(f.label(loss.Compaction), "holds a history that only the provider that compacted it can read")
	}
}
