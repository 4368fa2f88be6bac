package completions

import (
	"github.com/triglot-proxy/triglot/translate/internal/model"
	"github.com/triglot-proxy/triglot/translate/internal/openai"
	"github.com/triglot-proxy/triglot/translate/internal/outline"
)

func readRequest(r *model.Reader) *model.Error {
	prompt := r.Root.Get("prompt")
	if !prompt.Given() {
		return model.MissingField(r.Root, "prompt")
	}
	for name, v := range r.Root.Members() {
		switch name {
		case "max_tokens":
			r.ReadLimit(v)
		case "n":
			r.Choices = v.Int()
		case "stop":
			r.ReadStops(v)
		case "model", "stream", "stream_options", "user":
			openai.ReadField(r, name, v)
		}
	}
	readPrompts(r, prompt)
	return nil
}

// readPrompts reads a text, a list of tokens, or a list of either.
func readPrompts(r *model.Reader, v outline.Value) {
	if v.Kind() == outline.String || v.First().Kind() == outline.Number {
		readPrompt(r, v)
		return
	}
	for prompt := range v.Elements() {
		readPrompt(r, prompt)
		r.Prompts++
	}
	if r.Prompts > 1 {
		r.Note("prompt", "list")
	}
}

func readPrompt(r *model.Reader, v outline.Value) {
	switch {
	case v.Kind() == outline.Array:
		r.Reject(r.Root.Get("prompt"), "is an array of tokens, which no other model can read: send text")
	case r.Expect(v, outline.String):
		r.AddText(model.User, v.Text())
	}
}
