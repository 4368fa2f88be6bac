package translate

import (
	"slices"

	"github.com/zeebo/xxh3"

	"github.com/triglot-proxy/triglot/translate/internal/jsonbuf"
	"github.com/triglot-proxy/triglot/translate/internal/model"
)

// ConversationHash is the same on every turn of a conversation, and in every process. It is that of the client's
// cache key or session id, or else of what the user said before the first answer.
//
// Without tools the system prompt counts too, since a batch may differ in nothing else. A chat that changes it
// has then lost its cached history anyway. Agents, which have tools, change theirs and keep their signed reasoning.
func (r *Request) ConversationHash() uint64 {
	read := &r.state.read
	if read.CacheKey != "" {
		return xxh3.HashString(jsonbuf.Decoded(read.CacheKey))
	}
	var hash uint64
	asked := false
	for i := range read.Blocks {
		switch b := &read.Blocks[i]; {
		case b.Role == model.Assistant && asked:
			return hash
		case b.Role == model.User && b.Text != "":
			hash, asked = xxh3.HashStringSeed(jsonbuf.Decoded(b.Text), hash), true
		case b.Role != model.Assistant && b.Text != "" && !asked && len(read.Tools) == 0:
			hash = xxh3.HashStringSeed(string(b.Text), hash)
		}
	}
	return hash
}

// CarriesSignedReasoning reports whether an upstream of that format may be sent signed or encrypted
// reasoning with the request. A chat client's is in the ReasoningCache, under its calls.
func (r *Request) CarriesSignedReasoning(upstream Format) bool {
	cached := r.state.format() == Chat && (upstream == Messages || upstream == Responses)
	return slices.ContainsFunc(r.state.read.Blocks, func(b model.Block) bool {
		return cached && b.Kind == model.Call ||
			b.Kind == model.Reasoning && b.State() != "" && b.Seal != model.SealPlain
	})
}
