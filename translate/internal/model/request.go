package model

import (
	"slices"
	"strings"
	"unsafe"

	"github.com/triglot-proxy/triglot/translate/internal/allowance"
	"github.com/triglot-proxy/triglot/translate/internal/jsonbuf"
	"github.com/triglot-proxy/triglot/translate/internal/loss"
	"github.com/triglot-proxy/triglot/translate/internal/outline"
	"github.com/triglot-proxy/triglot/translate/internal/wire"
)

// NoLimit is the Limit of a request that gave none.
const NoLimit = -1

// LoneSurrogate is the name under which half of a character is reported.
const LoneSurrogate = "lone_surrogate"

// Request is what a client asked for, before anything is known of the target.
type Request struct {
	Source    wire.Format
	Operation wire.Operation
	Root      outline.Value
	Version   string // of the API, as the client named it

	Model   jsonbuf.Escaped
	Blocks  []Block
	Tools   []Tool
	Choice  Choice
	Output  Output
	Thought Thought
	Limit   int
	Choices int // for each prompt
	Prompts int // of a batch, each of which is one block
	Stops   []jsonbuf.Escaped

	User, CacheKey, Verbosity jsonbuf.Escaped
	Cache                     jsonbuf.Raw // a top-level cache_control

	Stream       bool
	IncludeUsage bool // usage comes in a chunk of its own
	Logprobs     bool
	LegacyCalls  bool // the reply has function_call, not tool_calls
	Prefill      bool // a final assistant turn is to be continued
	Compact      bool // the reply is a summary of the history
	Store        bool

	PreviousID string
	References []string

	// What bears on passing the bytes on unchanged.
	LimitField     outline.Value
	DeveloperRoles []outline.Value
	Wrapped        []outline.Value // elements that hold only another upstream's reasoning
	Unsigned       []outline.Value // elements that hold only reasoning with no signature
	Blank          []outline.Value // elements that hold only white space that some model wrote
	AgentTools     bool            // uses freeform tools, namespaces or tool search
	OwnItems       bool            // holds something that only triglot can read
	Irregular      bool            // see NoteIrregular
	Malformed      bool            // see NoteMalformed

	Notes loss.Notes
	Checker

	Allowance *allowance.Allowance // may be nil; it outlasts Reset
	Arena     jsonbuf.Arena
	parts     []Block
}

// Reset readies r for another request and lets go of the last one's bytes.
func (r *Request) Reset() {
	r.Notes.Reset()
	*r = Request{
		Blocks: jsonbuf.Recycled(r.Blocks), Tools: jsonbuf.Recycled(r.Tools), parts: jsonbuf.Recycled(r.parts),
		Stops: jsonbuf.Recycled(r.Stops), Notes: r.Notes, Allowance: r.Allowance,
		Arena: jsonbuf.Arena{Buf: r.Arena.Buf.Emptied(), Allowance: r.Allowance},
	}
}

// Field returns a top-level member, or with a dot in its path, a member of one.
func (r *Request) Field(path string) outline.Value {
	if outer, inner, nested := strings.Cut(path, "."); nested {
		return r.Root.Get(outer).Get(inner)
	}
	return r.Root.Get(path)
}

// What an element takes in a list that doubles as it grows.
const (
	blockCost = 2 * int(unsafe.Sizeof(Block{}))
	toolCost  = 2 * int(unsafe.Sizeof(Tool{}))
	stopCost  = 4 * int(unsafe.Sizeof("")) // here and in the prompt
)

// Add appends a block to the conversation.
func (r *Request) Add(b Block) {
	r.Allowance.Spend(blockCost)
	r.Blocks = append(jsonbuf.Roomy(r.Blocks), b)
}

// AddTool declares a tool.
func (r *Request) AddTool(t Tool) {
	r.Allowance.Spend(toolCost)
	r.Tools = append(jsonbuf.Roomy(r.Tools), t)
}

// RebuildCost is the memory that fitting takes, apart from new text: copies of the
// blocks and tools, and each tool's way back to its namespace.
func (r *Request) RebuildCost() int {
	cost := 2*blockCost*(len(r.Blocks)+len(r.parts)) + 2*toolCost*len(r.Tools)
	for i := range r.Tools {
		cost += 2 * len(r.Tools[i].Namespace)
	}
	return cost
}

// AddText appends a text block.
func (r *Request) AddText(role Role, text jsonbuf.Escaped) { r.Add(Block{Role: role, Text: text}) }

// AddResult appends a result that holds the blocks added since there were
// first of them, and takes those out of the conversation.
func (r *Request) AddResult(result Block, first int) {
	r.Allowance.Spend(blockCost)
	start := len(r.parts)
	r.parts = append(jsonbuf.Roomy(r.parts), r.Blocks[first:]...)
	clear(r.Blocks[first:])
	result.Kind, result.Parts = Result, slices.Clip(r.parts[start:])
	r.Blocks = append(r.Blocks[:first], result)
}

// ForgetCompacted takes out the turns before the last compaction, which stands
// for them. Their instructions still hold.
func (r *Request) ForgetCompacted() {
	for i := len(r.Blocks) - 1; i > 0; i-- {
		if r.Blocks[i].Kind == Compaction {
			kept := slices.DeleteFunc(r.Blocks[:i], func(b Block) bool { return !b.Role.Instructs() })
			r.Blocks = slices.Delete(r.Blocks, len(kept), i)
			return
		}
	}
}
