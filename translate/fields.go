package translate

import (
	"iter"
	"slices"
	"strings"

	"github.com/triglot-proxy/triglot/translate/internal/model"
)

// Fields yields the name and the JSON of each top-level field, known or not. They borrow the body.
func (r *Request) Fields() iter.Seq2[string, string] {
	return func(yield func(name, json string) bool) {
		for name, v := range r.state.read.Root.Members() {
			if !yield(name, string(v.Raw())) {
				return
			}
		}
	}
}

// Settings is Fields without the bulky ones: the conversation, and the tools that the client runs.
// Each other tool is yielded by itself, as "tools".
func (r *Request) Settings() iter.Seq2[string, string] {
	return func(yield func(name, json string) bool) {
		for name, json := range r.Fields() {
			if name != "messages" && name != "input" && name != "tools" && !yield(name, json) {
				return
			}
		}
		for tool := range r.state.read.Root.Get("tools").Elements() {
			if !isRunByClient(tool.Get("type").Name()) && !yield("tools", string(tool.Raw())) {
				return
			}
		}
	}
}

func isRunByClient(toolType string) bool {
	return toolType == "" || toolType == "function" || toolType == "custom" || toolType == "namespace"
}

// IsBrief reports whether the request is a little text and nothing else, which any model takes.
func (r *Request) IsBrief() bool {
	const mostBytes = 1 << 10
	read := &r.state.read
	if len(read.Root.Raw()) > mostBytes || len(read.Tools) > 0 || read.Prefill || read.PreviousID != "" {
		return false
	}
	isMore := func(b model.Block) bool { return b.Kind != model.Text }
	return read.Thought == model.Thought{} && read.Output.Kind == 0 && !slices.ContainsFunc(read.Blocks, isMore)
}

// ToolNamesModel reports whether a tool runs on a model of its own choosing, as an advisor does.
func (r *Request) ToolNamesModel() bool {
	for tool := range r.state.read.Root.Get("tools").Elements() {
		for name, v := range tool.Members() {
			if strings.EqualFold(name, "model") && v.Given() {
				return true
			}
		}
	}
	return false
}
