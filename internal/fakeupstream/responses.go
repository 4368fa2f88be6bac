package fakeupstream

import (
	"cmp"
	"maps"

	"github.com/triglot-proxy/triglot/internal/wirecheck"
)

var incompleteReasons = map[wirecheck.Stop]string{wirecheck.Limit: "max_output_tokens", wirecheck.Refusal: "content_filter"}

func responsesEnvelope(r rendering) object {
	return object{
		"id": r.itemID("resp", 0), "object": "response", "created_at": 1700000000, "model": r.model, "status": "in_progress",
		"output": []object{}, "usage": nil, "error": nil, "incomplete_details": nil, "instructions": nil, "metadata": object{},
		"tools": []object{}, "tool_choice": "auto", "parallel_tool_calls": true, "temperature": 1, "top_p": 1,
	}
}

func outputText(text string) object {
	return object{"type": "output_text", "text": text, "annotations": []object{}, "logprobs": []object{}}
}

func summaryText(text string) object { return object{"type": "summary_text", "text": text} }

// responsesItem is block i as it opens, or as it is when done.
func responsesItem(r rendering, i int, done bool) object {
	b, status := r.Blocks[i], "completed"
	if !done {
		b.Text, b.Signature, status = "", "", "in_progress"
	} else if r.Stop == wirecheck.Limit && i == len(r.Blocks)-1 {
		status = "incomplete"
	}
	parts := []object{}
	switch b.Kind {
	case wirecheck.CallPart:
		return object{"type": "function_call", "id": r.itemID("fc", i), "status": status, "call_id": b.ID, "name": b.Name, "arguments": b.Text}
	case wirecheck.ReasoningPart:
		if b.Text != "" {
			parts = append(parts, summaryText(b.Text))
		}
		item := object{"type": "reasoning", "id": cmp.Or(b.ID, r.itemID("rs", i)), "summary": parts}
		if b.Signature != "" {
			item["encrypted_content"] = b.Signature
		}
		return item
	default:
		if done {
			parts = append(parts, outputText(b.Text))
		}
		return object{"type": "message", "id": r.itemID("msg", i), "status": status, "role": "assistant", "content": parts}
	}
}

func responsesWhole(r rendering) object {
	output := []object{}
	for i := range r.Blocks {
		output = append(output, responsesItem(r, i, true))
	}
	reply := responsesEnvelope(r)
	reply["status"], reply["output"], reply["usage"] = "completed", output, openAIUsage(r.Usage, "input_tokens", "output_tokens")
	if reason := incompleteReasons[r.Stop]; reason != "" {
		reply["status"], reply["incomplete_details"] = "incomplete", object{"reason": reason}
	}
	return reply
}

type responsesStream struct {
	rendering
	frames []string
	place  object // what every event inside the open item repeats
}

func (s *responsesStream) send(name string, fields object) {
	maps.Copy(fields, s.place)
	fields["sequence_number"] = len(s.frames)
	s.frames = append(s.frames, event("response."+name, fields))
}

func (s *responsesStream) deltas(channel, field, text string) {
	for _, piece := range s.pieces(text) {
		s.send(channel+".delta", object{"delta": piece})
	}
	s.send(channel+".done", object{field: text})
}

func (s *responsesStream) part(kind, index, channel, text string, part func(string) object) {
	s.place[index] = 0
	s.send(kind+".added", object{"part": part("")})
	s.deltas(channel, "text", text)
	s.send(kind+".done", object{"part": part(text)})
}

func responsesFrames(r rendering) []string {
	s := responsesStream{rendering: r}
	s.send("created", object{"response": responsesEnvelope(r)})
	s.send("in_progress", object{"response": responsesEnvelope(r)})
	for i, b := range r.Blocks {
		item := responsesItem(r, i, false)
		s.send("output_item.added", object{"output_index": i, "item": item})
		s.place = object{"output_index": i, "item_id": item["id"]}
		switch {
		case b.Kind == wirecheck.CallPart:
			s.deltas("function_call_arguments", "arguments", b.Text)
		case b.Kind == wirecheck.TextPart:
			s.part("content_part", "content_index", "output_text", b.Text, outputText)
		case b.Text != "":
			s.part("reasoning_summary_part", "summary_index", "reasoning_summary_text", b.Text, summaryText)
		}
		s.place = nil
		s.send("output_item.done", object{"output_index": i, "item": responsesItem(r, i, true)})
	}
	terminal := "completed"
	if incompleteReasons[r.Stop] != "" {
		terminal = "incomplete"
	}
	s.send(terminal, object{"response": responsesWhole(r)})
	return s.frames
}
