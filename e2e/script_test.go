package e2e

import (
	"fmt"
	"net/http"
	"strings"

	fake "github.com/triglot-proxy/triglot/internal/fakeupstream"
)

// chatChunks writes a chat stream. Each step is a delta, "finish REASON", "usage JSON" or "[DONE]".
func chatChunks(steps ...string) fake.Raw {
	const head = `{"id":"chatcmpl-1","object":"chat.completion.chunk","created":1,"model":"m",`
	var frames []string
	for _, step := range steps {
		switch word, rest, _ := strings.Cut(step, " "); word {
		case "finish":
			step = head + `"choices":[{"index":0,"delta":{},"finish_reason":"` + rest + `"}]}`
		case "usage":
			step = head + `"choices":[],"usage":` + rest + `}`
		case "[DONE]":
		default:
			step = head + `"choices":[{"index":0,"delta":` + step + `,"finish_reason":null}]}`
		}
		frames = append(frames, fake.Data(step))
	}
	return fake.Events(frames...)
}

// chatSays answers with one message, as a whole reply or as a single delta.
func (r *rig) chatSays(message, finish, usage string) fake.Raw {
	if r.stream {
		return chatChunks(message, "finish "+finish, "usage "+usage, "[DONE]")
	}
	return fake.JSON(http.StatusOK, fmt.Sprintf(
		`{"id":"chatcmpl-1","object":"chat.completion","created":1,"model":"m","choices":[{"index":0,"message":%s,"logprobs":null,"finish_reason":%q}],"usage":%s}`,
		body(`{"role":"assistant","content":null,"refusal":null}`).with(message), finish, usage))
}

const someUsage = `{"prompt_tokens":3,"completion_tokens":1,"total_tokens":4}`

// messagesSays answers with blocks. In a stream, each is given whole in its opener.
func (r *rig) messagesSays(stop string, blocks ...string) fake.Raw {
	const envelope = `{"id":"msg_1","type":"message","role":"assistant","model":"m","content":[%s],"stop_reason":%s,"stop_sequence":null,` +
		`"usage":{"input_tokens":3,"output_tokens":1}}`
	if !r.stream {
		return fake.JSON(http.StatusOK, fmt.Sprintf(envelope, strings.Join(blocks, ","), quote(stop)))
	}
	frames := []string{fake.Event(`{"type":"message_start","message":` + fmt.Sprintf(envelope, "", "null") + `}`)}
	for i, block := range blocks {
		frames = append(frames, messagesBlockFrames(i, body(block))...)
	}
	return fake.Events(append(frames,
		fake.Event(`{"type":"message_delta","delta":{"stop_reason":"`+stop+`","stop_sequence":null},"usage":{"output_tokens":1}}`),
		fake.Event(`{"type":"message_stop"}`))...)
}

func messagesBlockFrames(index int, block body) []string {
	var deltas []string
	switch block.get("type").Str {
	case "text":
		for _, citation := range block.get("citations").Array() {
			deltas = append(deltas, `{"type":"citations_delta","citation":`+citation.Raw+`}`)
		}
		deltas, block = append(deltas, `{"type":"text_delta","text":`+block.get("text").Raw+`}`), `{"type":"text","text":""}`
	case "tool_use", "server_tool_use":
		deltas, block = []string{`{"type":"input_json_delta","partial_json":` + quote(block.get("input").Raw) + `}`}, block.set("input", "{}")
	}
	frames := []string{fake.Event(fmt.Sprintf(`{"type":"content_block_start","index":%d,"content_block":%s}`, index, block))}
	for _, delta := range deltas {
		frames = append(frames, fake.Event(fmt.Sprintf(`{"type":"content_block_delta","index":%d,"delta":%s}`, index, delta)))
	}
	return append(frames, fake.Event(fmt.Sprintf(`{"type":"content_block_stop","index":%d}`, index)))
}

// responsesSays answers with items. In a stream they have no deltas, and the last event has no output.
func (r *rig) responsesSays(items ...string) fake.Raw {
	response := body(fake.Say().Whole(responses))
	if !r.stream {
		return fake.JSON(http.StatusOK, string(response.set("output", "["+strings.Join(items, ",")+"]")))
	}
	frames := fake.Say().Frames(responses)[:2]
	for i, item := range items {
		opening := body(item)
		if opening.get("content").Exists() {
			opening = opening.set("content", "[]")
		}
		frames = append(frames,
			fake.Event(fmt.Sprintf(`{"type":"response.output_item.added","output_index":%d,"item":%s}`, i, opening)),
			fake.Event(fmt.Sprintf(`{"type":"response.output_item.done","output_index":%d,"item":%s}`, i, item)))
	}
	return fake.Events(append(frames, fake.Event(`{"type":"response.completed","response":`+string(response)+`}`))...)
}

// halves cuts the stream of an answer of text just after its first delta.
func halves(format, words string) (first, rest []string) {
	frames := fake.Say(fake.Text(words)).Frames(format)
	n := map[string]int{chat: 2, messages: 4, responses: 5}[format]
	return frames[:n:n], frames[n:]
}

// stall sends the frames, if any, and then waits for the proxy to hang up.
func stall(reached chan<- *fake.Request, frames ...string) fake.Func {
	return func(w http.ResponseWriter, r *fake.Request) {
		w.Header().Set("Content-Type", "text/event-stream")
		fake.Send(w, frames...)
		if reached != nil {
			reached <- r
		}
		<-r.Context.Done()
	}
}

// abort sends the frames, if any, and then drops the connection.
func abort(frames ...string) fake.Func {
	return func(w http.ResponseWriter, _ *fake.Request) {
		w.Header().Set("Content-Type", "text/event-stream")
		fake.Send(w, frames...)
		panic(http.ErrAbortHandler)
	}
}
