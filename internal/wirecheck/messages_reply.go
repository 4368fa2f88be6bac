package wirecheck

import (
	"encoding/json"
	"maps"
	"strings"
)

var messagesStops = map[string]Stop{
	"end_turn": End, "stop_sequence": End, "tool_use": ToolUse, "refusal": Refusal,
	"max_tokens": Limit, "model_context_window_exceeded": Limit, "pause_turn": Limit, "compaction": Limit,
}

func messagesFailure(body node) {
	body.get("type").oneOf("error")
	body.get("error").get("type").oneOf("invalid_request_error authentication_error billing_error permission_error not_found_error " +
		"conflict_error request_too_large rate_limit_error api_error timeout_error overloaded_error")
}

func messagesEnvelope(message node) {
	message.needs("stop_reason stop_sequence").get("id").nonEmpty()
	message.get("type").oneOf("message")
	message.get("role").oneOf("assistant")
	message.get("model").str()
	message.get("usage").get("input_tokens").count()
	message.get("usage").get("output_tokens").count()
}

func messagesReply(body node, f *Folded) {
	messagesEnvelope(body)
	reason := body.get("stop_reason")
	f.Stop = messagesStops[reason.str()]
	reason.must(f.Stop != "", "unknown reason %q", reason.Str)
	reason.must((reason.Str == "stop_sequence") == body.has("stop_sequence"), "%q does not go with this stop_sequence", reason.Str)
	for _, block := range body.get("content").list() {
		switch block.get("type").oneOf(assistantBlocks) {
		case "text":
			f.Text += block.get("text").nonEmpty() // an empty block is refused when it comes back as history
		case "thinking":
			f.Reasoning += block.get("thinking").str()
			block.get("signature").str()
		case "redacted_thinking":
			block.get("data").nonEmpty()
		case "tool_use":
			block.get("input").keys()
			f.addCall(block, Call{block.get("id").nonEmpty(), block.get("name").nonEmpty(), block.get("input").Raw}, true)
		}
	}
	if f.Stop == End || f.Stop == ToolUse {
		reason.must((f.Stop == ToolUse) == (len(f.Calls) > 0), "%q with %d calls", reason.Str, len(f.Calls))
	}
	usage := body.get("usage")
	f.Usage = Usage{
		CacheRead:  usage.get("cache_read_input_tokens").optionalCount(),
		CacheWrite: usage.get("cache_creation_input_tokens").optionalCount(),
		Output:     usage.get("output_tokens").count(),
		Reasoning:  usage.get("output_tokens_details").get("thinking_tokens").optionalCount(),
	}
	f.Usage.Input = usage.get("input_tokens").count() + f.Usage.CacheRead + f.Usage.CacheWrite
}

// messagesAssembly is a messages reply being built from its events.
type messagesAssembly struct {
	message, usage object
	blocks         []object
	text           strings.Builder // of the whole reply
	fragment       node            // a call whose input is not JSON
	finish         node

	open      node
	payload   strings.Builder // of the open block
	signature node
	citations []json.RawMessage
}

func messagesStream(frames []frame, f *Folded) string {
	a := messagesAssembly{blocks: []object{}}
	for i, frame := range frames {
		event, last := frame.typed(), i == len(frames)-1
		switch frame.event {
		case "ping":
		case "error":
			event.must(last && !a.finish.set(), "must be last, with no stop_reason before it")
			messagesFailure(event)
			f.Text = a.text.String()
			f.fail(event.get("error"))
			return ""
		case "message_stop":
			event.must(last && a.finish.set(), "must be last, and follow message_delta")
			if a.fragment.set() {
				f.Calls = []Call{{Arguments: a.payload.String()}}
			}
			a.message["content"], a.message["usage"] = a.blocks, a.usage
			return encode(a.message)
		default:
			event.must((a.message == nil) == (frame.event == "message_start"), "message_start must come first, and once")
			event.must(!a.finish.set(), "comes after message_delta")
			a.event(event)
		}
	}
	failf("the stream ends with neither message_stop nor an error")
	return ""
}

func (a *messagesAssembly) event(event node) {
	if strings.HasPrefix(event.kind(), "content_block_") {
		event.must(event.get("index").count() == len(a.blocks), "the index should be %d", len(a.blocks))
		event.must(a.open.set() == (event.kind() != "content_block_start"), "blocks must open and close one at a time")
		a.fragment.must(!a.fragment.set(), "the input is not JSON, and yet more blocks follow")
	}
	switch event.get("type").oneOf("message_start content_block_start content_block_delta content_block_stop message_delta") {
	case "message_start":
		message := event.get("message")
		messagesEnvelope(message)
		message.must(len(message.get("content").list()) == 0 && !message.has("stop_reason"), "must have no content or stop_reason")
		a.message, a.usage = message.members(), message.get("usage").members()
	case "content_block_start":
		a.start(event.get("content_block"))
	case "content_block_delta":
		a.delta(event.get("delta"))
	case "content_block_stop":
		a.stop()
	case "message_delta":
		a.finish = event.get("delta").needs("stop_sequence").get("stop_reason")
		stop := messagesStops[a.finish.str()]
		if a.open.set() {
			event.must(stop == Limit, "comes while a block is open")
			a.stop()
		}
		a.fragment.must(!a.fragment.set() || stop == Limit || stop == Refusal, "the input is not JSON: %.200q", a.payload.String())
		event.get("usage").get("output_tokens").count()
		maps.Copy(a.message, event.get("delta").members())
		for key, value := range event.get("usage").members() {
			if event.get("usage").has(key) {
				a.usage[key] = value
			}
		}
	}
}

func (a *messagesAssembly) start(block node) {
	a.open, a.signature, a.citations = block, node{}, nil
	a.payload.Reset()
	switch kind := block.get("type").oneOf(assistantBlocks); kind {
	case "text", "thinking":
		block.must(block.get(kind).str() == "", "must open empty")
	case "tool_use":
		block.get("input").keys()
	}
}

// deltaBlocks names the blocks that take each type of delta.
var deltaBlocks = map[string]string{
	"text_delta": "text", "citations_delta": "text", "thinking_delta": "thinking", "signature_delta": "thinking",
	"input_json_delta": "tool_use server_tool_use mcp_tool_use",
}

func (a *messagesAssembly) delta(delta node) {
	delta.must(among(a.open.kind(), deltaBlocks[delta.kind()]), "%q in a %s block", delta.kind(), a.open.kind())
	delta.must(!a.signature.set(), "comes after the signature")
	switch delta.kind() {
	case "text_delta":
		a.text.WriteString(delta.get("text").str())
		a.payload.WriteString(delta.get("text").Str)
	case "thinking_delta":
		a.payload.WriteString(delta.get("thinking").str())
	case "input_json_delta":
		a.payload.WriteString(delta.get("partial_json").str())
	case "signature_delta":
		a.signature = delta.get("signature")
		a.signature.str()
	case "citations_delta":
		delta.get("citation").get("type").nonEmpty()
		a.citations = append(a.citations, json.RawMessage(delta.get("citation").Raw))
	}
}

func (a *messagesAssembly) stop() {
	block, payload := a.open.members(), a.payload.String()
	switch kind := a.open.kind(); {
	case kind == "text" || kind == "thinking":
		block[kind] = payload
	case payload == "":
	case json.Valid([]byte(payload)):
		block["input"] = json.RawMessage(payload)
	default:
		a.open.must(kind == "tool_use", "the input is not JSON")
		a.fragment = a.open
	}
	if a.signature.set() {
		block["signature"] = a.signature.Str
	}
	if a.citations != nil {
		block["citations"] = a.citations
	}
	a.blocks, a.open = append(a.blocks, block), node{}
}
