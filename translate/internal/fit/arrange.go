package fit

import (
	"slices"
	"strings"

	"github.com/triglot-proxy/triglot/translate/internal/jsonbuf"
	"github.com/triglot-proxy/triglot/translate/internal/loss"
	"github.com/triglot-proxy/triglot/translate/internal/model"
	"github.com/triglot-proxy/triglot/translate/profile"
)

// arrange puts the staged blocks in turns, with every call answered in the
// turn that follows it.
func (f *Fitter) arrange() {
	rest := f.staged
	opening := countWhile(rest, func(b *model.Block) bool { return b.Role.Instructs() })
	f.prompt.System, rest = slices.Clip(rest[:opening]), rest[opening:]
	f.arranged = slices.Grow(f.arranged, len(rest))

	if len(rest) == 0 && opening == 0 && len(f.Request.Blocks) == 0 {
		f.refuse(f.label(loss.History), "must not be empty")
	}
	if f.Upstream.StrictTurns && (len(rest) == 0 || rest[0].Role == model.Assistant) || len(f.staged) == 0 {
		f.addWords(model.User, wordsContinue)
	}
	for len(rest) > 0 {
		said := countWhile(rest, func(b *model.Block) bool { return b.Role == model.Assistant })
		heard := said + countWhile(rest[said:], func(b *model.Block) bool { return b.Role != model.Assistant })
		f.arrangeExchange(rest[:said], rest[said:heard])
		rest = rest[heard:]
	}
	f.arrangeEnd()

	for blocks := f.arranged; len(blocks) > 0; {
		role := blocks[0].Role
		n := countWhile(blocks, func(b *model.Block) bool { return b.Role == role })
		f.prompt.Turns, blocks = append(f.prompt.Turns, model.Turn{Role: role, Blocks: blocks[:n]}), blocks[n:]
	}
}

func countWhile(blocks []model.Block, match func(*model.Block) bool) (n int) {
	for n < len(blocks) && match(&blocks[n]) {
		n++
	}
	return n
}

func (f *Fitter) addWords(role model.Role, words jsonbuf.Escaped) {
	f.arranged = append(f.arranged, model.Block{Role: role, Text: words})
	f.change(loss.History)
}

// arrangeExchange adds one assistant turn and all that answers it: the results
// first, then the rest in its own order.
func (f *Fitter) arrangeExchange(said, heard []model.Block) {
	for i := range said {
		f.arranged = append(f.arranged, said[i])
		if b := &f.arranged[len(f.arranged)-1]; b.Kind == model.Call {
			b.ID = f.openCall(b)
		}
	}
	results := len(f.arranged)
	others := heard[:0]
	for _, b := range heard {
		if b.Kind == model.Result && f.answerCall(&b) {
			f.arranged = append(f.arranged, b)
		} else {
			others = append(others, b)
		}
	}
	for i := range said {
		if said[i].Kind != model.Call {
			continue
		}
		if missing := (model.Block{Kind: model.Result, ID: said[i].ID, Parts: noResult, Failed: true}); f.answerCall(&missing) {
			f.arranged = append(f.arranged, missing)
			f.change(loss.History)
		}
	}
	afterResults := len(f.arranged)
	if !f.Upstream.MediaInResults {
		f.moveMedia(results)
	}
	f.arrangeOthers(others)
	if afterResults > results && afterResults < len(f.arranged) && f.Upstream.VendorFields && !f.Profile.UserAfterTool {
		f.arranged = slices.Insert(f.arranged, afterResults, model.Block{Role: model.Assistant, Text: wordsBridge})
		f.change(loss.History)
	}
}

var noResult = []model.Block{{Text: wordsNoResult}}

// moveMedia takes the media out of the results from index first on, and puts it after them.
func (f *Fitter) moveMedia(first int) {
	for i, end := first, len(f.arranged); i < end; i++ {
		parts := f.arranged[i].Parts
		for j := range parts {
			if part := parts[j]; part.IsMedia() {
				f.arranged = append(f.arranged, part)
				parts[j] = model.Block{Text: wordsMediaMoved}
				f.change(mediaRule(part.Kind))
			}
		}
	}
}

func (f *Fitter) arrangeOthers(blocks []model.Block) {
	lastOfUser := len(blocks) - 1
	for lastOfUser >= 0 && blocks[lastOfUser].Role != model.User {
		lastOfUser--
	}
	for i, b := range blocks {
		switch {
		case b.Kind == model.Result: // of no call
			f.addWords(model.User, wordsOrphan)
			f.arranged = append(f.arranged, b.Parts...)
			continue
		case b.Role.Instructs() && !f.takesLateSystem(i > lastOfUser):
			b.Role, b.Text = model.User, f.arena.Join(wordsSystemOpen, b.Text, wordsSystemClose)
			f.change(loss.LateSystem)
		case b.Role.Instructs() && (f.Upstream.StrictTurns || !f.Profile.DeveloperRole):
			b.Role = model.System
		}
		f.arranged = append(f.arranged, b)
	}
}

func (f *Fitter) takesLateSystem(endsRun bool) bool {
	if !f.Profile.LateSystem || !f.Upstream.StrictTurns {
		return f.Profile.LateSystem
	}
	return endsRun && f.arranged[len(f.arranged)-1].Role != model.Assistant
}

// Servers of these kinds refuse a final assistant turn, or take it for a prefill.
var needsUserLast = []profile.Prefill{profile.PrefillNone, profile.PrefillImplicit, profile.PrefillPrefix}

// arrangeEnd deals with a conversation in which the assistant spoke last.
func (f *Fitter) arrangeEnd() {
	if len(f.arranged) == 0 || f.arranged[len(f.arranged)-1].Role != model.Assistant {
		return
	}
	switch last := &f.arranged[len(f.arranged)-1]; {
	case !f.Request.Prefill:
		if f.Upstream.StrictTurns || slices.Contains(needsUserLast, f.Profile.Prefill) {
			f.addWords(model.User, wordsContinue)
		}
	case !f.takesPrefill():
		f.refuse(f.label(loss.Prefill), "(a final assistant turn) cannot be continued by this model: end with a user's turn")
	default:
		if f.prompt.Prefill = true; f.Profile.Prefill == profile.PrefillPrefix && f.Client.Prefills { // Mistral repeats it
			f.Plan.Echo = strings.Clone(jsonbuf.Decoded(last.Text))
		}
		if f.Upstream.StrictTurns {
			last.Text = jsonbuf.Encoded(strings.TrimRight(jsonbuf.Decoded(last.Text), " \t\r\n"))
		}
	}
}

func (f *Fitter) takesPrefill() bool {
	how := f.Profile.Prefill
	return how != profile.PrefillNone && (f.Upstream.Prefills || f.Upstream.VendorFields && how != profile.PrefillFormat)
}

const automaticMark = `{"type":"ephemeral"}`

// markCache adds breakpoints for an upstream that caches only when asked. The
// top-level one moves with the history by itself, so no old turn is rewritten.
func (f *Fitter) markCache() {
	p := &f.prompt
	if !f.Upstream.CacheMarks {
		if f.Profile.CachesOnRequest && f.Profile.AutoCache && !f.Profile.Omits("cache_control") {
			p.Cache = automaticMark
		}
		return
	}
	_, marked := f.Request.Notes.Find(loss.CacheMark)
	if marked || !f.Profile.AutoCache {
		p.Cache = f.Request.Cache
		return
	}
	if !f.Profile.Omits("cache_control") {
		p.Cache = automaticMark
	} else if n := len(f.arranged); n > 0 && f.arranged[n-1].Kind != model.Reasoning {
		f.arranged[n-1].Cache = automaticMark
	}
	if n := len(p.System); n > 0 {
		p.System[n-1].Cache = automaticMark
	} else if n := len(p.Tools); n > 0 {
		p.Tools[n-1].Cache = automaticMark
	}
}
