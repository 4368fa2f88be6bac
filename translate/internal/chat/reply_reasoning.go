package chat

import (
	"github.com/triglot-proxy/triglot/translate/internal/event"
	"github.com/triglot-proxy/triglot/translate/internal/model"
	"github.com/triglot-proxy/triglot/translate/internal/outline"
)

// reasoningMembers are where a delta or a message can have reasoning. The format has no place for it,
// so servers have made up their own.
type reasoningMembers struct {
	text    outline.Value
	details outline.Value // OpenRouter
	blocks  outline.Value // LiteLLM, as Anthropic writes them
	opaque  outline.Value // Copilot
}

// reasoningReader reads a reply's reasoning, and the state that has to go back with it.
type reasoningReader struct {
	out     *event.Emitter
	status  *event.Status
	details detailMerger
}

// read takes one delta or message. Calling says that the reply has begun a call, or is about to.
func (r *reasoningReader) read(m *reasoningMembers, calling bool) {
	text := m.text.Text()
	if m.text.Kind() == outline.Object { // Envoy; clients expect a string
		text, r.status.Mended = m.text.Get("text").Text(), true
	}
	if !r.status.Streamed && m.blocks.First().Get("thinking").Text() != "" {
		text = "" // it is all the blocks joined, and each has a signature of its own
	}
	r.out.Prose(model.Reasoning, text)
	for block := range m.blocks.Elements() {
		r.readBlock(block, text == "")
	}
	if m.details.Given() {
		r.details.add(r.out, m.details, text == "" && m.blocks.Empty())
		r.status.Bound(r.details.size)
	}
	// After an answer it would make a last block with no text, and only a call needs it back.
	if opaque := m.opaque.Text(); opaque != "" && (calling || r.out.Length() == 0) {
		r.out.Seal(model.SealEncrypted, "", opaque)
	} else if opaque != "" {
		r.status.Lose("reasoning_opaque")
	}
}

// readBlock takes a block, or a fragment of one. Its text is shown if nothing else shows it.
func (r *reasoningReader) readBlock(block outline.Value, show bool) {
	if data := block.Get("data").Text(); data != "" {
		r.out.EndProse()
		r.out.Seal(model.SealRedacted, "", data)
		return
	}
	signature := block.Get("signature").Text()
	if show && (signature == "" || !r.status.Streamed) { // a stream's signature can come with all of the text again
		r.out.Prose(model.Reasoning, block.Get("thinking").Text())
	}
	if signature != "" {
		r.out.Seal(model.SealSigned, "", signature)
	}
}

// end says that what follows is not reasoning.
func (r *reasoningReader) end() { r.details.seal(r.out) }

func sealThought(out *event.Emitter, extra outline.Value) {
	if signature := thoughtSignature(extra); signature != "" {
		out.Seal(model.SealThought, "", signature)
	}
}
