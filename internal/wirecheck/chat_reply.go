package wirecheck

import (
	"encoding/json"
	"strings"
)

var chatStops = map[string]Stop{"stop": End, "tool_calls": ToolUse, "function_call": ToolUse, "length": Limit, "content_filter": Refusal}

func chatReply(body node, f *Folded) {
	chatIdentity(body, "chat.completion")
	choices := body.get("choices").list()
	body.must(len(choices) == 1, "must have one choice")
	choice := choices[0].needs("logprobs")
	choice.must(choice.get("index").count() == 0, "the index must be 0")
	finish := choice.get("finish_reason")
	f.Stop = chatStops[finish.oneOf("stop tool_calls function_call length content_filter")]
	message := choice.get("message").needs("content refusal")
	message.get("role").oneOf("assistant")
	f.Text = message.get("content").optionalStr() + message.get("refusal").optionalStr()
	f.Reasoning = message.get("reasoning_content").optionalStr()
	calls := message.get("tool_calls")
	calls.must(!calls.Exists() || len(calls.list()) > 0, "must be left out when there are no calls")
	for _, call := range calls.optionalList() {
		f.addCall(call, chatCall(call), call.kind() == "function")
	}
	if legacy := message.get("function_call"); legacy.set() {
		f.addCall(legacy, Call{Name: legacy.get("name").nonEmpty(), Arguments: legacy.get("arguments").str()}, true)
	}
	if f.Stop == End || f.Stop == ToolUse {
		finish.must((f.Stop == ToolUse) == (len(f.Calls) > 0), "%q with %d calls", finish.Str, len(f.Calls))
	}
	if f.Stop == End && message.get("refusal").Str != "" {
		f.Stop = Refusal
	}
	for _, annotation := range message.get("annotations").optionalList() {
		urlCitation(annotation.get(annotation.get("type").oneOf("url_citation")))
	}
	if usage := body.get("usage"); usage.set() {
		f.Usage = openAIUsage(usage, "prompt_tokens", "completion_tokens")
	}
}

type chatID struct {
	id, model string
	created   int
}

func chatIdentity(body node, kind string) chatID {
	body.get("object").oneOf(kind)
	return chatID{body.get("id").nonEmpty(), body.get("model").str(), body.get("created").count()}
}

// payloadKey names the member that holds what a chat call of each type was given.
var payloadKey = map[string]string{"function": "arguments", "custom": "input"}

func chatCall(call node) Call {
	kind := call.get("type").oneOf("function custom")
	return Call{call.get("id").nonEmpty(), call.get(kind).get("name").nonEmpty(), call.get(kind).get(payloadKey[kind]).str()}
}

type streamedCall struct {
	id, kind, name string
	payload        strings.Builder
}

// chatAssembly is a chat reply being built from its chunks.
type chatAssembly struct {
	identity                    chatID
	opened                      bool
	content, refusal, reasoning strings.Builder
	calls                       []*streamedCall
	legacy                      *streamedCall
	once                        object // members that SDKs overwrite instead of joining
	finish                      string
	usage                       node
}

func chatStream(frames []frame, f *Folded) string {
	a := chatAssembly{once: object{}}
	for i, frame := range frames {
		last := i == len(frames)-1
		if frame.event != "" {
			failf("a chat stream has no event lines, but this has %q", frame.event)
		}
		if frame.data == "[DONE]" {
			if !last || a.finish == "" {
				failf("[DONE] must be last, and follow a finish_reason")
			}
			return a.whole()
		}
		chunk := parse("chunk", frame.data)
		if chunk.has("error") {
			chunk.must(last && a.finish == "", "an error must be last, with no finish_reason before it")
			openAIFailure(chunk)
			f.Text = a.content.String() + a.refusal.String()
			f.fail(chunk.get("error"))
			return ""
		}
		a.chunk(chunk)
	}
	failf("the stream ends with neither [DONE] nor an error")
	return ""
}

func (a *chatAssembly) chunk(chunk node) {
	identity := chatIdentity(chunk, "chat.completion.chunk")
	chunk.must(!a.opened || identity == a.identity, "id, created or model changed from %v to %v", a.identity, identity)
	a.identity = identity
	if chunk.has("usage") {
		chunk.must(!a.usage.set(), "usage comes twice")
		a.usage = chunk.get("usage")
	}
	choices := chunk.get("choices").list()
	if len(choices) == 0 {
		return
	}
	choice := choices[0].needs("finish_reason")
	choice.must(len(choices) == 1 && choice.get("index").count() == 0, "must be the only choice, with index 0")
	choice.must(a.finish == "", "comes after the finish_reason")
	a.finish = choice.get("finish_reason").optionalStr()
	delta := choice.get("delta")
	delta.keys()
	if !a.opened {
		delta.get("role").oneOf("assistant")
		a.opened = true
	}
	a.delta(delta)
}

func (a *chatAssembly) delta(delta node) {
	a.content.WriteString(delta.get("content").optionalStr())
	a.refusal.WriteString(delta.get("refusal").optionalStr())
	a.reasoning.WriteString(delta.get("reasoning_content").optionalStr())
	for _, key := range []string{"annotations", "reasoning_details"} {
		if delta.has(key) {
			delta.must(a.once[key] == nil, "%s comes twice, and SDKs keep only the last", key)
			a.once[key] = json.RawMessage(delta.get(key).Raw)
		}
	}
	if legacy := delta.get("function_call"); legacy.set() {
		if a.legacy == nil {
			a.legacy = &streamedCall{kind: "function", name: legacy.get("name").nonEmpty()}
		}
		a.legacy.payload.WriteString(legacy.get("arguments").optionalStr())
	}
	for _, part := range delta.get("tool_calls").optionalList() {
		index := part.get("index").count()
		part.must(index <= len(a.calls), "the index skips from %d calls to %d", len(a.calls), index)
		if index == len(a.calls) {
			kind := part.get("type").oneOf("function custom")
			a.calls = append(a.calls, &streamedCall{id: part.get("id").nonEmpty(), kind: kind, name: part.get(kind).get("name").nonEmpty()})
		} else {
			part.must(part.get("id").Str == "" && part.get(a.calls[index].kind).get("name").Str == "", "repeats the id or name")
		}
		call := a.calls[index]
		call.payload.WriteString(part.get(call.kind).get(payloadKey[call.kind]).optionalStr())
	}
}

func (c *streamedCall) function() object {
	return object{"name": c.name, payloadKey[c.kind]: c.payload.String()}
}

func (a *chatAssembly) whole() string {
	message := a.once
	message["role"], message["content"], message["refusal"] = "assistant", nil, nil
	for key, text := range map[string]string{"content": a.content.String(), "refusal": a.refusal.String(), "reasoning_content": a.reasoning.String()} {
		if text != "" {
			message[key] = text
		}
	}
	var calls []object
	for _, call := range a.calls {
		calls = append(calls, object{"id": call.id, "type": call.kind, call.kind: call.function()})
		message["tool_calls"] = calls
	}
	if a.legacy != nil {
		message["function_call"] = a.legacy.function()
	}
	reply := object{
		"id": a.identity.id, "object": "chat.completion", "created": a.identity.created, "model": a.identity.model,
		"choices": []object{{"index": 0, "message": message, "logprobs": nil, "finish_reason": a.finish}},
	}
	if a.usage.set() {
		reply["usage"] = json.RawMessage(a.usage.Raw)
	}
	return encode(reply)
}
