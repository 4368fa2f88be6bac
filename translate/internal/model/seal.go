package model

import (
	"strings"

	"github.com/triglot-proxy/triglot/translate/internal/jsonbuf"
)

// SealKind is the sort of opaque state that goes with a piece of reasoning. Its
// values are stored in clients' histories, so none may change.
type SealKind byte

const (
	Unsealed      SealKind = 0
	SealPlain     SealKind = 'n' // readable reasoning with no state
	SealSigned    SealKind = 's' // a signature over the text
	SealSignedNil SealKind = 'e' // a signature over no text
	SealRedacted  SealKind = 'r'
	SealEncrypted SealKind = 'x' // encrypted reasoning; the text is a summary
	SealRaw       SealKind = 'w' // the text is the reasoning itself, perhaps with encrypted state
	SealDetails   SealKind = 'd' // a reasoning_details array, escaped
	SealThought   SealKind = 'g' // Gemini's thought signature
	SealTagged    SealKind = 't' // reasoning that came in the text; the state is its tags
	SealSummary   SealKind = 'c' // the summary that stands for a compacted history
	SealUnknown   SealKind = '?' // an envelope of a later version
)

// TaggedTextMark stands for the reasoning in the state of SealTagged, as in "<think>*</think>".
const TaggedTextMark = "*"

// Envelope carries one upstream's state in a client's own opaque field, as
//
//	triglot:1:ORIGIN:KIND:ITEM_ID:STATE
//
// The state comes last and is not encoded again, so wrapping is only a copy.
type Envelope struct {
	Origin jsonbuf.Escaped
	Kind   SealKind
	ItemID jsonbuf.Escaped
	State  jsonbuf.Escaped
}

const (
	// EnvelopeMark begins everything opaque that triglot makes.
	EnvelopeMark    = "triglot:"
	envelopeVersion = "1:"
)

// Append appends the envelope as the inside of a string.
func (e Envelope) Append(dst jsonbuf.Buf) jsonbuf.Buf {
	if strings.ContainsAny(string(e.ItemID), `:\`) {
		e.ItemID = "" // the state works without it
	}
	dst = append(dst.Add(EnvelopeMark+envelopeVersion, e.Origin, ":"), byte(e.Kind))
	return dst.Add(":", e.ItemID, ":", e.State)
}

// OpenEnvelope reports false for state that triglot did not wrap.
func OpenEnvelope(text jsonbuf.Escaped) (Envelope, bool) {
	rest, ours := strings.CutPrefix(string(text), EnvelopeMark)
	if !ours {
		return Envelope{}, false
	}
	rest, known := strings.CutPrefix(rest, envelopeVersion)
	origin, rest, _ := strings.Cut(rest, ":")
	kind, rest, _ := strings.Cut(rest, ":")
	itemID, state, whole := strings.Cut(rest, ":")
	if !known || !whole || len(kind) != 1 || origin == "" || strings.Contains(origin+itemID, `\`) {
		return Envelope{Origin: "?", Kind: SealUnknown}, true
	}
	return Envelope{jsonbuf.Escaped(origin), SealKind(kind[0]), jsonbuf.Escaped(itemID), jsonbuf.Escaped(state)}, true
}

// ReasoningBlock makes a block from reasoning in a client's history. If state
// is not an envelope, it is taken to be the client's own format's, of the kind given.
func ReasoningBlock(text, state jsonbuf.Escaped, kind SealKind, itemID jsonbuf.Escaped) (b Block, wrapped bool) {
	e, wrapped := OpenEnvelope(state)
	if !wrapped {
		e = Envelope{Kind: kind, ItemID: itemID, State: state}
		if state == "" && kind != SealRaw {
			e.Kind = Unsealed
		}
	}
	return Block{
		Kind: Reasoning, Role: Assistant, Text: text, Seal: e.Kind, Name: e.Origin, ID: e.ItemID, Extra: e.State,
	}, wrapped
}
