package translate

import (
	"github.com/triglot-proxy/triglot/translate/internal/jsonbuf"
	"github.com/triglot-proxy/triglot/translate/internal/outline"
)

// Choices is how many replies the client asked for, over all of its Prompts: at least one.
func (r *Request) Choices() int { return max(1, r.state.read.Choices) * r.Prompts() }

// Prompts is how many prompts the request has. Only a batch of Completions has more than one.
func (r *Request) Prompts() int { return max(1, r.state.read.Prompts) }

// AppendChoice appends a request, in the client's format, for the one of its Choices that has the index.
// It serves an upstream that gives one choice a call, toward which Translate refuses a request for more.
func (r *Request) AppendChoice(dst []byte, index int) []byte {
	var patch outline.Patch
	root, perPrompt := r.state.read.Root, max(1, r.state.read.Choices)
	if n := root.Get("n"); n.Kind() != 0 {
		patch.RemoveMember(n)
	}
	// The same seed would give the same choice each time.
	if seed, sample := root.Get("seed"), index%perPrompt; seed.Given() && sample > 0 {
		patch.Replace(seed, jsonbuf.Buf(nil).Int(int(seed.Result().Int())^sample).AsRaw())
	}
	if prompts := root.Get("prompt"); r.Prompts() > 1 {
		patch.Replace(prompts, "["+element(prompts, index/perPrompt).Raw()+"]")
	}
	return patch.Apply(dst, root)
}

func element(array outline.Value, index int) outline.Value {
	for v := range array.Elements() {
		if index == 0 {
			return v
		}
		index--
	}
	return outline.Value{}
}
