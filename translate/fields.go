package translate

import (
	"iter"
	"strings"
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
