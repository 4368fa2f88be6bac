package fit

import (
	"slices"

	"github.com/triglot-proxy/triglot/translate/internal/loss"
	"github.com/triglot-proxy/triglot/translate/internal/model"
	"github.com/triglot-proxy/triglot/translate/profile"
)

// replayable reports whether the target will accept reasoning from the history.
func replayable(d *draft, b *model.Block) bool {
	switch {
	case b.State() == "" && refusesReasoningText(d):
		return false
	case b.Seal == model.Unsealed:
		return !d.Upstream.SealedReasoning
	case !d.Profile.ReplayReasoning:
		return false
	case b.Origin() == "": // not wrapped, so it is from a server of the client's own format
		return d.Request.Source == d.Format || b.State() == "" && !d.Upstream.SealedReasoning
	case b.Origin() != d.Origin: // plain words go back to their server in any format, which is the first letter
		return b.Seal == model.SealPlain && !d.Upstream.SealedReasoning && b.Origin()[1:] == d.Origin[1:]
	case b.Seal == model.SealSigned:
		return b.Text != "" // or the client has lost the text that was signed
	case b.Seal == model.SealPlain && d.Upstream.UnsignedReasoning: // open models' servers sign nothing
		return b.Text != "" && !d.Profile.ChecksSignatures
	}
	return b.Seal != model.SealPlain || !d.Upstream.SealedReasoning
}

func refusesReasoningText(d *draft) bool {
	return d.Profile.ReasoningField == profile.FieldNone && d.rulesOut(loss.Reasoning)
}

// holdsOwnEnvelope reports whether some reasoning has to be unwrapped for this upstream.
func holdsOwnEnvelope(d *draft) bool {
	return len(d.Request.Wrapped) > 0 && slices.ContainsFunc(d.history(), func(b model.Block) bool {
		return b.Kind == model.Reasoning && b.Origin() == d.Origin && replayable(d, &b)
	})
}

// refusesReasoning reports whether the server takes no past reasoning, or none under the client's name for it.
func refusesReasoning(d *draft) bool {
	switch {
	case d.omits(loss.Reasoning):
		return true
	case !d.Profile.ReplayReasoning:
		return model.Has(d.history(), model.Reasoning)
	}
	return refusesReasoningText(d) && slices.ContainsFunc(d.history(), func(b model.Block) bool {
		return b.Kind == model.Reasoning && b.State() == ""
	})
}

func dropForeignReasoning(d *draft) {
	d.blocks = filter(d.blocks, func(b *model.Block, _ []model.Block) bool {
		if b.Kind != model.Reasoning || replayable(d, b) {
			return true
		}
		if b.Text != "" || b.State() != "" {
			d.drop(loss.Reasoning)
		}
		return false
	})
}

func cutForeignReasoning(d *draft) {
	r := d.Request
	foreign := r.Wrapped
	if d.Profile.ChecksSignatures {
		foreign = append(foreign, r.Unsigned...)
	}
	for _, element := range foreign {
		d.patch.RemoveElement(element)
		d.drop(loss.Reasoning)
	}
	if len(foreign) > 0 && r.Thought.Budget > 0 && loopLacksReasoning(d) {
		d.patch.RemoveMember(r.Root.Get(d.label(loss.Effort)))
		d.drop(loss.Effort)
	}
}

// trimReasoning takes reasoning off the end of each assistant turn. Servers that
// check reasoning refuse any that led to nothing, and no server takes a turn
// that holds nothing else.
func trimReasoning(d *draft) {
	if !model.Has(d.blocks, model.Reasoning) {
		return
	}
	idle := func(b *model.Block) bool {
		return b.Kind == model.Reasoning || b.Kind == model.Text && isBlank(d, b.Text)
	}
	for rest := d.takeHistory(); len(rest) > 0; {
		size := countWhile(rest, byAssistant)
		end := size
		for end > 0 && idle(&rest[end-1]) {
			end--
		}
		if end > 0 && !d.Upstream.SealedReasoning {
			end = size
		}
		if model.Has(rest[end:size], model.Reasoning) {
			d.drop(loss.Reasoning)
		}
		next := size + countWhile(rest[size:], notByAssistant)
		d.blocks = append(append(d.blocks, rest[:end]...), rest[size:next]...)
		rest = rest[next:]
	}
}

// callLacksReasoning reports whether a call comes without the reasoning that the
// server demands. The writer then puts in a placeholder.
func callLacksReasoning(d *draft) bool {
	p := d.Profile
	if !d.Upstream.CallsNeedReasons || !p.ReasoningRequired && !p.ThoughtSignatures {
		return false
	}
	reasoned := false
	for _, b := range d.history() {
		switch {
		case b.Role != model.Assistant:
			reasoned = false
		case b.Kind == model.Reasoning:
			reasoned = reasoned || b.State() != "" || !p.ThoughtSignatures
		case b.Kind == model.Call && !reasoned:
			return true
		}
	}
	return false
}

// loopLacksReasoning reports whether a tool loop is under way whose first
// assistant turn does not begin with usable reasoning.
func loopLacksReasoning(d *draft) bool {
	blocks, lacks := d.history(), false
	for end := len(blocks); end > 0; {
		for end > 0 && blocks[end-1].Role != model.Assistant {
			end--
		}
		start := end
		for start > 0 && blocks[start-1].Role == model.Assistant {
			start--
		}
		if !model.Has(blocks[start:end], model.Call) {
			break
		}
		lacks, end = blocks[start].Kind != model.Reasoning || !replayable(d, &blocks[start]), start
	}
	return lacks
}
