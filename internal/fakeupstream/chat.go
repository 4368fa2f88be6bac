package fakeupstream

import (
	"fmt"

	"github.com/triglot-proxy/triglot/internal/wirecheck"
)

var finishReasons = map[wirecheck.Stop]string{
	wirecheck.End: "stop", wirecheck.ToolUse: "tool_calls", wirecheck.Limit: "length", wirecheck.Refusal: "content_filter",
}

func openAIUsage(u wirecheck.Usage, input, output string) object {
	return object{
		input: u.Input, input + "_details": object{"cached_tokens": u.CacheRead, "cache_write_tokens": u.CacheWrite},
		output: u.Output, output + "_details": object{"reasoning_tokens": u.Reasoning},
		"total_tokens": u.Input + u.Output,
	}
}

func chatEnvelope(r rendering, kind string, choices ...object) object {
	return object{
		"id": fmt.Sprintf("chatcmpl-%d", r.serial), "object": kind, "created": 1700000000, "model": r.model,
		"choices": append([]object{}, choices...),
	}
}

func chatWhole(r rendering) object {
	f := r.Folded()
	message := object{"role": "assistant", "content": nil, "refusal": nil}
	if f.Text != "" || len(f.Calls) == 0 {
		message["content"] = f.Text
	}
	if f.Reasoning != "" {
		message["reasoning_content"] = f.Reasoning
	}
	var calls []object
	for _, call := range f.Calls {
		calls = append(calls, object{"id": call.ID, "type": "function", "function": object{"name": call.Name, "arguments": call.Arguments}})
		message["tool_calls"] = calls
	}
	reply := chatEnvelope(r, "chat.completion", object{"index": 0, "message": message, "logprobs": nil, "finish_reason": finishReasons[f.Stop]})
	reply["usage"] = openAIUsage(r.Usage, "prompt_tokens", "completion_tokens")
	return reply
}

func chatFrames(r rendering) []string {
	const kind = "chat.completion.chunk"
	var frames []string
	send := func(delta object) {
		frames = append(frames, Data(encode(chatEnvelope(r, kind, object{"index": 0, "delta": delta, "finish_reason": nil}))))
	}
	send(object{"role": "assistant", "content": ""})
	index := -1
	for _, b := range r.Blocks {
		if b.Kind == wirecheck.CallPart {
			index++
			send(object{"tool_calls": []object{{"index": index, "id": b.ID, "type": "function", "function": object{"name": b.Name, "arguments": ""}}}})
		}
		for _, piece := range r.pieces(b.Text) {
			switch b.Kind {
			case wirecheck.CallPart:
				send(object{"tool_calls": []object{{"index": index, "function": object{"arguments": piece}}}})
			case wirecheck.ReasoningPart:
				send(object{"reasoning_content": piece})
			default:
				send(object{"content": piece})
			}
		}
	}
	finish := object{"index": 0, "delta": object{}, "finish_reason": finishReasons[r.Folded().Stop]}
	frames = append(frames, Data(encode(chatEnvelope(r, kind, finish))))
	if !r.withoutUsage {
		trailer := chatEnvelope(r, kind)
		trailer["usage"] = openAIUsage(r.Usage, "prompt_tokens", "completion_tokens")
		frames = append(frames, Data(encode(trailer)))
	}
	return append(frames, Data("[DONE]"))
}
