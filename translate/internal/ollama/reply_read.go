package ollama

import (
	"github.com/triglot-proxy/triglot/translate/internal/event"
	"github.com/triglot-proxy/triglot/translate/internal/model"
	"github.com/triglot-proxy/triglot/translate/internal/outline"
)

// reader reads a reply. A whole one has the shape of a stream's last line.
type reader struct {
	out    *event.Emitter
	status *event.Status
}

func (r *reader) Start(out *event.Emitter, status *event.Status) { *r = reader{out, status} }

func (r *reader) Whole(root outline.Value) {
	r.Frame("", root)
	switch {
	case !root.Get("message").Given():
		r.status.Fail(model.BadGateway("the upstream's reply has no message: it may not speak the ollama format"))
	case !root.Get("done").True(): // as when it gives up on a model that repeats itself
		r.status.Fail(model.Interrupted("the upstream's reply is not complete"))
	}
}

func (r *reader) End(bool) {}

func (r *reader) Frame(_ string, root outline.Value) {
	var message, logprobs, done outline.Value
	for name, v := range root.Members() {
		switch name {
		case "model":
			r.status.SetModel(v)
		case "message":
			message = v
		case "logprobs":
			logprobs = v
		case "done":
			done = v
		}
	}
	if !message.Given() && model.IsErrorEnvelope(root) {
		r.status.FailWith(root)
	}
	r.readMessage(message, logprobs)
	if done.True() {
		r.finish(root)
	}
}

func (r *reader) readMessage(message, logprobs outline.Value) {
	r.out.Prose(model.Reasoning, message.Get("thinking").Text())
	text := message.Get("content").Text()
	if logprobs.Kind() == outline.Array && text != "" {
		r.out.Annotate(event.Annotation{Logprobs: logprobs.Raw()})
	}
	r.out.Prose(model.Text, text)
	for whole := range message.Get("tool_calls").Elements() {
		function := whole.Get("function")
		call := r.out.OpenCall(model.Function, whole.Get("id").Text(), "", function.Get("name").Text())
		if arguments := function.Get("arguments"); arguments.Kind() == outline.Object {
			call.Input(arguments.Raw())
		} else {
			call.Arguments(arguments.Text())
		}
		call.Close()
	}
	if !message.Get("images").Empty() {
		r.status.Lose("images")
	}
}

func (r *reader) finish(last outline.Value) {
	r.status.Usage.Set(model.Usage{
		Input: last.Get("prompt_eval_count").Count(), Output: last.Get("eval_count").Count(),
	})
	var ending event.Ending
	if last.Get("done_reason").Text() == "length" { // the output limit, or the end of the window
		ending.Stop = model.StopLength
	}
	r.out.Finish(ending)
}
