// Package modellist reads any server's list of models, and writes one in a vendor's shape.
package modellist

import (
	"slices"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"
)

// An Entry is one model of a list.
type Entry struct {
	ID, Name, Owner          string
	Created                  int64
	ContextWindow, MaxOutput int

	raw gjson.Result // as the upstream wrote it, if it did
}

// Read reads either vendor's list, a bare array, or one model.
func Read(body []byte) (all []Entry, ok bool) {
	root := gjson.ParseBytes(body)
	if data := root.Get("data"); data.Exists() {
		root = data
	} else if !root.IsArray() && !root.Get("id").Exists() {
		return nil, false
	}
	for _, raw := range root.Array() {
		if e := readEntry(raw); e.ID != "" {
			all = append(all, e)
		}
	}
	return all, true
}

// windowFields are where Anthropic, vLLM, OpenRouter, Groq, Mistral and llama.cpp give the window.
var windowFields = []string{
	"max_input_tokens", "max_model_len", "context_length", "context_window", "max_context_length", "meta.n_ctx",
}

var outputFields = []string{"max_tokens", "max_completion_tokens", "top_provider.max_completion_tokens"}

// appendAsListed appends the upstream's own entry. It gains the window, unless that is at its top level.
func (e Entry) appendAsListed(dst []byte, windowName string) []byte {
	raw := e.raw.Raw
	given := first(e.raw, windowFields...)
	if e.ContextWindow > 0 && (int(given.Int()) != e.ContextWindow || e.raw.Get("meta.n_ctx").Exists()) {
		raw, _ = sjson.Set(raw, windowName, e.ContextWindow) // the path is valid
	}
	return append(dst, raw...)
}

func readEntry(raw gjson.Result) Entry {
	e := Entry{
		ID:            raw.Get("id").Str,
		Name:          first(raw, "display_name", "name").Str,
		Owner:         raw.Get("owned_by").Str,
		Created:       raw.Get("created").Int(),
		ContextWindow: int(first(raw, windowFields...).Int()),
		MaxOutput:     int(first(raw, outputFields...).Int()),
		raw:           raw,
	}
	if created := raw.Get("created_at").Time(); !created.IsZero() {
		e.Created = created.Unix()
	}
	return e
}

func first(object gjson.Result, names ...string) gjson.Result {
	for _, name := range names {
		if value := object.Get(name); value.Type != gjson.Null {
			return value
		}
	}
	return gjson.Result{}
}

// Get returns what the upstream's entry has at a gjson path.
func (e Entry) Get(path string) gjson.Result { return e.raw.Get(path) }

// Index returns where the entry with an id is, or -1.
func Index(all []Entry, id string) int {
	return slices.IndexFunc(all, func(e Entry) bool { return e.ID == id })
}
