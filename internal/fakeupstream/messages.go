package fakeupstream

import (
	"encoding/json"

	"github.com/triglot-proxy/triglot/internal/wirecheck"
)

var stopReasons = map[wirecheck.Stop]string{
	wirecheck.End: "end_turn", wirecheck.ToolUse: "tool_use", wirecheck.Limit: "max_tokens", wirecheck.Refusal: "refusal",
}

func messagesEnvelope(r rendering) object {
	u := r.Usage
	return object{
		"id": r.itemID("msg", 0), "type": "message", "role": "assistant", "model": r.model, "content": []object{},
		"stop_reason": nil, "stop_sequence": nil, "stop_details": nil, "container": nil,
		"usage": object{
			"input_tokens": u.Input - u.CacheRead - u.CacheWrite, "cache_read_input_tokens": u.CacheRead, "cache_creation_input_tokens": u.CacheWrite,
			"output_tokens": u.Output, "output_tokens_details": object{"thinking_tokens": u.Reasoning},
		},
	}
}

func messagesBlock(b Block) object {
	switch b.Kind {
	case wirecheck.CallPart:
		input := b.Text
		if !json.Valid([]byte(input)) {
			input = "{}" // a whole reply cannot hold arguments that were cut short
		}
		return object{"type": "tool_use", "id": b.ID, "name": b.Name, "input": json.RawMessage(input)}
	case wirecheck.ReasoningPart:
		return object{"type": "thinking", "thinking": b.Text, "signature": b.Signature}
	default:
		return object{"type": "text", "text": b.Text}
	}
}

func messagesWhole(r rendering) object {
	content := []object{}
	for _, b := range r.Blocks {
		content = append(content, messagesBlock(b))
	}
	reply := messagesEnvelope(r)
	reply["content"], reply["stop_reason"] = content, stopReasons[r.Folded().Stop]
	return reply
}

var messagesDeltas = map[wirecheck.Kind]struct{ kind, field string }{
	wirecheck.TextPart:      {"text_delta", "text"},
	wirecheck.ReasoningPart: {"thinking_delta", "thinking"},
	wirecheck.CallPart:      {"input_json_delta", "partial_json"},
}

func messagesFrames(r rendering) []string {
	opening := r
	opening.Usage.Output, opening.Usage.Reasoning = 1, 0
	frames := []string{event("message_start", object{"message": messagesEnvelope(opening)}), event("ping", object{})}
	for i, b := range r.Blocks {
		frames = append(frames, event("content_block_start", object{"index": i, "content_block": messagesBlock(Block{Kind: b.Kind, ID: b.ID, Name: b.Name})}))
		delta := messagesDeltas[b.Kind]
		for _, piece := range r.pieces(b.Text) {
			frames = append(frames, event("content_block_delta", object{"index": i, "delta": object{"type": delta.kind, delta.field: piece}}))
		}
		if b.Signature != "" {
			frames = append(frames, event("content_block_delta", object{"index": i, "delta": object{"type": "signature_delta", "signature": b.Signature}}))
		}
		frames = append(frames, event("content_block_stop", object{"index": i}))
	}
	return append(frames,
		event("message_delta", object{
			"delta": object{"stop_reason": stopReasons[r.Folded().Stop], "stop_sequence": nil},
			"usage": object{"output_tokens": r.Usage.Output, "output_tokens_details": object{"thinking_tokens": r.Usage.Reasoning}},
		}),
		event("message_stop", object{}))
}
