package model

import (
	"github.com/triglot-proxy/triglot/translate/internal/jsonbuf"
	"github.com/triglot-proxy/triglot/translate/internal/outline"
	"github.com/triglot-proxy/triglot/translate/internal/wire"
	"github.com/triglot-proxy/triglot/translate/profile"
)

// Prompt is a Request fitted to one target. Everything in it is legal there, so
// a writer only has to spell it.
type Prompt struct {
	Operation wire.Operation
	Profile   *profile.Profile

	Model    jsonbuf.Escaped
	System   []Block
	Turns    []Turn
	Tools    []Tool
	Choice   Choice
	Output   Output
	Thought  Thought
	Limit    int
	Stops    []jsonbuf.Escaped
	Params   []Param
	Stream   bool
	Logprobs bool
	Prefill  bool

	User, CacheKey, Verbosity jsonbuf.Escaped
	Cache                     jsonbuf.Raw

	Scratch outline.Doc
}

// Turn is a run of blocks from one role. In a user's turn, results come first.
type Turn struct {
	Role   Role
	Blocks []Block
}

// Results splits a user's turn into its tool results and the rest.
func (t Turn) Results() (results, rest []Block) {
	n := 0
	for n < len(t.Blocks) && t.Blocks[n].Kind == Result {
		n++
	}
	return t.Blocks[:n], t.Blocks[n:]
}

// Param is a top-level field to write as it is.
type Param struct {
	Name jsonbuf.Escaped
	Raw  jsonbuf.Raw
}

// Plan is what fitting a request leaves for reading the reply. It borrows nothing.
type Plan struct {
	Aliases   map[jsonbuf.Escaped]Alias // by the name that the upstream was given
	Stops     []string                  // to cut the reply at
	Echo      string                    // what the reply's text will repeat of the request
	Offer     Offer
	History   uint64 // a hash of the conversation
	Remember  bool   // the reply's reasoning is to be cached under it
	Summarize bool   // the reply's text becomes a Compaction
	MustCall  bool   // a call was only asked for, not forced

	LostMedia         bool // some media became a note
	PromptedTools     bool // the tools were described in the prompt, so calls come back as text
	AsksForTags       bool // the instructions speak of tags such as <thinking>, so the client reads those itself
	WantsJSON         bool // all of the reply's text is to be JSON
	JSONByInstruction bool // JSON output was only asked for in words

	Arena jsonbuf.Arena
}

// Alias is a tool as the client knows it.
type Alias struct {
	Kind            ToolKind
	Name, Namespace jsonbuf.Escaped
}

// OfferTools notes the tools that the model may call.
func (p *Plan) OfferTools(tools []Tool, choice Choice) {
	if choice.Mode != ChoiceNone && !p.Summarize {
		p.Offer.Add(tools)
	}
}

// ExpectFreeform is for a request that is passed on. Its upstream may still call a freeform tool as a function.
func (p *Plan) ExpectFreeform(tools []Tool) {
	isFreeform := func(t *Tool) bool { return t.Kind == Freeform && t.Namespace == "" }
	for i := range tools {
		if isFreeform(&tools[i]) {
			name := p.Arena.Join(tools[i].Name)
			p.Aliases[name] = Alias{Kind: Freeform, Name: name}
		}
	}
	for i := 0; i < len(tools) && len(p.Aliases) > 0; i++ {
		if !isFreeform(&tools[i]) {
			delete(p.Aliases, tools[i].Name) // a call by that name may be for this one
		}
	}
}

// Size is the memory that p holds.
func (p *Plan) Size() int {
	const perAlias = 128
	size := p.Offer.Size() + len(p.Echo)
	for _, stop := range p.Stops {
		size += len(stop)
	}
	for name, alias := range p.Aliases {
		size += perAlias + len(name) + len(alias.Name) + len(alias.Namespace)
	}
	return size
}

// Reset readies p for another exchange.
func (p *Plan) Reset() {
	p.Offer.Reset()
	*p = Plan{
		Aliases: Emptied(p.Aliases), Stops: jsonbuf.Recycled(p.Stops), Offer: p.Offer,
		Arena: jsonbuf.Arena{Buf: p.Arena.Buf.Emptied()},
	}
}

// Emptied returns an empty map: m itself, unless it is nil or too large to keep.
func Emptied[K comparable, V any](m map[K]V) map[K]V {
	if m == nil || len(m) > 4096 {
		return map[K]V{}
	}
	clear(m)
	return m
}

// AppendHead opens a request with the fields that every format spells alike.
// Writers put the history last, so that a longer one only adds to the end.
func (p *Prompt) AppendHead(dst jsonbuf.Buf) jsonbuf.Buf {
	dst = dst.Add("{").Member("model", p.Model)
	if p.Stream {
		dst = dst.Key("stream").Bool(true)
	}
	for _, param := range p.Params {
		dst = dst.Key(param.Name).Raw(param.Raw)
	}
	return dst
}
