package traffic

import (
	"errors"
	"fmt"
	"strings"

	"github.com/tidwall/gjson"
)

// Content is the part of a reply that every format carries.
type Content struct {
	Text, Tool, Arguments string
	OutputTokens          int
}

// Check reports how a reply's body falls short of a well-formed, finished reply with this content.
func (want Content) Check(f Format, stream bool, body string) error {
	var got reading
	read := got.whole
	if stream {
		read = got.stream
	}
	if err := read(f, body); err != nil {
		return err
	}
	switch {
	case !got.finished:
		return fmt.Errorf("the reply does not finish as a %s reply does: it ends %q", f, body[max(0, len(body)-120):])
	case got.text.String() != want.Text:
		return differs("text", got.text.String(), want.Text)
	case got.tool != want.Tool:
		return differs("tool", got.tool, want.Tool)
	case got.arguments.String() != want.Arguments:
		return differs("tool input", got.arguments.String(), want.Arguments)
	case got.outputTokens != int64(want.OutputTokens):
		return fmt.Errorf("the reply counts %d output tokens, not %d", got.outputTokens, want.OutputTokens)
	}
	return nil
}

// CheckCount is Check for a counting endpoint. Any positive count passes, since a proxy may estimate.
func CheckCount(body string) error {
	if gjson.Get(body, "input_tokens").Int() <= 0 {
		return fmt.Errorf("the reply has no token count: %.120q", body)
	}
	return nil
}

func differs(what, got, want string) error {
	at := 0
	for at < min(len(got), len(want)) && got[at] == want[at] {
		at++
	}
	return fmt.Errorf("the reply's %s differs at byte %d: %.40q, not %.40q", what, at, got[at:], want[at:])
}

// A reading is what a client has gathered from a reply so far.
type reading struct {
	text, arguments   strings.Builder
	tool              string
	outputTokens      int64
	stopped, finished bool // a stop reason was given; the terminal event followed
}

func (r *reading) whole(f Format, body string) error {
	if !gjson.Valid(body) {
		return fmt.Errorf("the reply is not JSON: %.120q", body)
	}
	reply := gjson.Parse(body)
	switch f {
	case Chat, Completions:
		r.chat(reply, "message")
	case Ollama:
		r.ollama(reply)
	case Messages, Bedrock:
		for _, block := range reply.Get("content").Array() {
			r.text.WriteString(block.Get("text").Str)
			r.tool += block.Get("name").Str
			r.arguments.WriteString(block.Get("input").Raw)
		}
		r.end(reply.Get("stop_reason").Str, reply)
	case Responses:
		for _, item := range reply.Get("output").Array() {
			r.text.WriteString(item.Get("content.0.text").Str)
			r.tool += item.Get("name").Str
			r.arguments.WriteString(item.Get("arguments").Str + item.Get("input").Str)
		}
		r.end(reply.Get("status").Str, reply)
	}
	r.finished = r.stopped
	return nil
}

func (r *reading) stream(f Format, body string) error {
	events, err := splitEvents(f, body)
	chatLike := f == Chat || f == Completions
	for _, data := range events {
		switch {
		case data == "[DONE]":
			r.finished = r.finished || chatLike && r.stopped
		case r.finished:
			return errors.New("the stream goes on after its terminal event")
		case !gjson.Valid(data):
			return fmt.Errorf("a frame is not JSON: %.120q", data)
		case chatLike:
			r.chat(gjson.Parse(data), "delta")
		case f == Ollama:
			r.ollama(gjson.Parse(data))
		case f == Messages, f == Bedrock:
			r.messagesEvent(gjson.Parse(data))
		default:
			r.responsesEvent(gjson.Parse(data))
		}
	}
	return err
}

// splitEvents takes a stream's framing off.
func splitEvents(f Format, body string) ([]string, error) {
	if f == Bedrock {
		return bedrockEvents(body)
	}
	var events []string
	for line := range strings.Lines(body) {
		if data, ok := strings.CutPrefix(line, "data:"); ok || f == Ollama {
			events = append(events, strings.TrimSpace(data))
		}
	}
	return events, nil
}

func (r *reading) chat(reply gjson.Result, member string) {
	choice := reply.Get("choices.0")
	said := choice.Get(member)
	if said.Exists() {
		r.text.WriteString(said.Get("content").Str)
	} else {
		r.text.WriteString(choice.Get("text").Str) // a legacy completion
	}
	if call := said.Get("tool_calls.0"); call.Exists() {
		r.tool += call.Get("function.name").Str + call.Get("custom.name").Str
		r.arguments.WriteString(call.Get("function.arguments").Str + call.Get("custom.input").Str)
	}
	r.end(choice.Get("finish_reason").Str, reply)
}

func (r *reading) messagesEvent(event gjson.Result) {
	switch event.Get("type").Str {
	case "content_block_start":
		r.tool += event.Get("content_block.name").Str
	case "content_block_delta":
		r.text.WriteString(event.Get("delta.text").Str)
		r.arguments.WriteString(event.Get("delta.partial_json").Str)
	case "message_delta":
		r.end(event.Get("delta.stop_reason").Str, event)
	case "message_stop":
		r.finished = r.stopped
	}
}

func (r *reading) responsesEvent(event gjson.Result) {
	switch event.Get("type").Str {
	case "response.output_item.added":
		r.tool += event.Get("item.name").Str
	case "response.output_text.delta":
		r.text.WriteString(event.Get("delta").Str)
	case "response.function_call_arguments.delta", "response.custom_tool_call_input.delta":
		r.arguments.WriteString(event.Get("delta").Str)
	case "response.completed":
		r.end(event.Get("response.status").Str, event.Get("response"))
		r.finished = r.stopped
	}
}

// end notes a stop reason that means success, and the usage in holder, where they are present.
func (r *reading) end(reason string, holder gjson.Result) {
	switch reason {
	case "stop", "tool_calls", "end_turn", "tool_use", "completed":
		r.stopped = true
	}
	if usage := holder.Get("usage"); usage.IsObject() {
		r.outputTokens = usage.Get("output_tokens").Int() + usage.Get("completion_tokens").Int()
	}
}
