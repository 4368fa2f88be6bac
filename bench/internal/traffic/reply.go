package traffic

import (
	"fmt"
	"slices"
	"strings"
)

// A Reply is what the upstream says: text, or with a Tool, the arguments of one call.
type Reply struct {
	Serial int // tells one reply's ids from another's
	Tool   string
	Deltas []string
}

// A Stream is a reply's frames: one for each delta, and those before and after.
type Stream struct{ Head, Deltas, Tail []string }

const inputTokens = 57

// Content is what a client must find in the reply, whatever its format.
func (r Reply) Content() Content {
	if r.Tool != "" {
		return Content{Tool: r.Tool, Arguments: r.text(), OutputTokens: len(r.Deltas)}
	}
	return Content{Text: r.text(), OutputTokens: len(r.Deltas)}
}

// InText is the same call as a model writes it when it has its tools by prompt.
func (r Reply) InText() Reply {
	deltas := slices.Clone(r.Deltas)
	deltas[0] = "<tool_call>\n{\"name\": " + quote(r.Tool) + `, "arguments": ` + deltas[0]
	deltas[len(deltas)-1] += "}\n</tool_call>"
	return Reply{Serial: r.Serial, Deltas: deltas}
}

// Whole is the reply as one JSON body.
func (r Reply) Whole(f Format) string {
	switch f {
	case Chat:
		content := r.either(`"content":`+quote(r.text()), `"content":null,"tool_calls":[{`+r.chatCall(r.text())+`}]`)
		return r.chatObject("chat.completion", fmt.Sprintf(
			`[{"index":0,"message":{"role":"assistant",%s,"refusal":null,"annotations":[]},`+
				`"logprobs":null,"finish_reason":%s}]`,
			content, r.stopReason(f)), r.usage(f))
	case Messages, Bedrock:
		return r.messagesObject(r.messagesBlock(quote(r.text()), r.text()), r.stopReason(Messages), r.usage(Messages))
	case Ollama:
		return ollamaLine(r.text(), r.ollamaEnd())
	default:
		item := r.responsesItem("completed", r.responsesPart(r.text()), r.text())
		return r.responsesObject("completed", item, r.usage(f))
	}
}

// Stream is the reply in frames.
func (r Reply) Stream(f Format) Stream {
	switch f {
	case Chat:
		return r.chatStream()
	case Messages:
		return r.messagesStream()
	case Bedrock:
		return r.bedrockStream()
	case Ollama:
		return r.ollamaStream()
	default:
		return r.responsesStream()
	}
}

func (r Reply) text() string { return strings.Join(r.Deltas, "") }

func (r Reply) id(prefix string) string {
	return fmt.Sprintf(`"%s68c1f0a9b2d47e53%016x"`, prefix, r.Serial)
}

func (r Reply) either(text, call string) string {
	if r.Tool != "" {
		return call
	}
	return text
}

func (r Reply) stopReason(f Format) string {
	return f.pick(r.either(`"stop"`, `"tool_calls"`), r.either(`"end_turn"`, `"tool_use"`), "")
}

func (r Reply) usage(f Format) string {
	return fmt.Sprintf(f.pick(
		`{"prompt_tokens":%[1]d,"completion_tokens":%[2]d,"total_tokens":%[3]d,`+
			`"prompt_tokens_details":{"cached_tokens":0},"completion_tokens_details":{"reasoning_tokens":0}}`,
		`{"input_tokens":%[1]d,"cache_creation_input_tokens":0,"cache_read_input_tokens":0,`+
			`"output_tokens":%[2]d,"service_tier":"standard"}`,
		`{"input_tokens":%[1]d,"input_tokens_details":{"cached_tokens":0},"output_tokens":%[2]d,`+
			`"output_tokens_details":{"reasoning_tokens":0},"total_tokens":%[3]d}`,
	), inputTokens, len(r.Deltas), inputTokens+len(r.Deltas))
}

func (r Reply) chatObject(kind, choices, usage string) string {
	return fmt.Sprintf(`{"id":%s,"object":%q,"created":1790000000,"model":%q,"service_tier":"default",`+
		`"system_fingerprint":"fp_5d7ee1b844","choices":%s,"usage":%s}`,
		r.id("chatcmpl-"), kind, Model, choices, usage)
}

func (r Reply) chatCall(arguments string) string {
	return fmt.Sprintf(`"id":%s,"type":"function","function":{"name":%q,"arguments":%s}`,
		r.id("call_"), r.Tool, quote(arguments))
}

func (r Reply) chatStream() Stream {
	frame := func(choices, usage string) string {
		return "data: " + r.chatObject("chat.completion.chunk", choices, usage) + "\n\n"
	}
	choice := func(delta, finish string) string {
		return frame(`[{"index":0,"delta":{`+delta+`},"logprobs":null,"finish_reason":`+finish+`}]`, "null")
	}
	opening := r.either(`"content":""`, `"content":null,"tool_calls":[{"index":0,`+r.chatCall("")+`}]`)
	s := Stream{
		Head: []string{choice(`"role":"assistant",`+opening+`,"refusal":null`, "null")},
		Tail: []string{choice("", r.stopReason(Chat)), frame("[]", r.usage(Chat)), "data: [DONE]\n\n"},
	}
	for _, delta := range r.Deltas {
		shape := r.either(`"content":%s`, `"tool_calls":[{"index":0,"function":{"arguments":%s}}]`)
		s.Deltas = append(s.Deltas, choice(fmt.Sprintf(shape, quote(delta)), "null"))
	}
	return s
}

func event(kind, fields string) string {
	return "event: " + kind + "\ndata: {\"type\":\"" + kind + `"` + fields + "}\n\n"
}

func (r Reply) messagesObject(block, stopReason, usage string) string {
	return fmt.Sprintf(`{"id":%s,"type":"message","role":"assistant","model":%q,"content":[%s],`+
		`"stop_reason":%s,"stop_sequence":null,"usage":%s}`,
		r.id("msg_"), Model, block, stopReason, usage)
}

func (r Reply) messagesBlock(text, input string) string {
	return r.either(`{"type":"text","text":`+text+`}`,
		fmt.Sprintf(`{"type":"tool_use","id":%s,"name":%q,"input":%s}`, r.id("toolu_"), r.Tool, input))
}

func (r Reply) messagesStream() Stream {
	s := Stream{
		Head: []string{
			event("message_start", `,"message":`+r.messagesObject("", "null", Reply{}.usage(Messages))),
			event("content_block_start", `,"index":0,"content_block":`+r.messagesBlock(`""`, "{}")),
			event("ping", ""),
		},
		Tail: []string{
			event("content_block_stop", `,"index":0`),
			event("message_delta", `,"delta":{"stop_reason":`+r.stopReason(Messages)+
				`,"stop_sequence":null},"usage":`+r.usage(Messages)),
			event("message_stop", ""),
		},
	}
	for _, delta := range r.Deltas {
		kind := r.either(`"text_delta","text":`, `"input_json_delta","partial_json":`)
		s.Deltas = append(s.Deltas, event("content_block_delta", `,"index":0,"delta":{"type":`+kind+quote(delta)+`}`))
	}
	return s
}

func (r Reply) responsesObject(status, item, usage string) string {
	return fmt.Sprintf(`{"id":%s,"object":"response","created_at":1790000000,"status":%q,"background":false,`+
		`"error":null,"incomplete_details":null,"instructions":null,"max_output_tokens":1024,"model":%q,"output":[%s],`+
		`"parallel_tool_calls":true,"previous_response_id":null,"reasoning":{"effort":null,"summary":null},`+
		`"service_tier":"default","store":false,"temperature":1.0,"text":{"format":{"type":"text"}},`+
		`"tool_choice":"auto","tools":[],"top_p":1.0,"truncation":"disabled","usage":%s,"metadata":{}}`,
		r.id("resp_"), status, Model, item, usage)
}

func (r Reply) responsesPart(text string) string {
	return `{"type":"output_text","annotations":[],"logprobs":[],"text":` + quote(text) + `}`
}

func (r Reply) responsesItem(status, part, arguments string) string {
	return r.either(
		fmt.Sprintf(`{"id":%s,"type":"message","status":%q,"content":[%s],"role":"assistant"}`,
			r.id("msg_"), status, part),
		fmt.Sprintf(`{"id":%s,"type":"function_call","status":%q,"arguments":%s,"call_id":%s,"name":%q}`,
			r.id("fc_"), status, quote(arguments), r.id("call_"), r.Tool))
}

func (r Reply) responsesStream() Stream {
	var s Stream
	add := func(to *[]string, kind, fields string) {
		sequence := len(s.Head) + len(s.Deltas) + len(s.Tail)
		*to = append(*to, event("response."+kind, fmt.Sprintf(`,"sequence_number":%d,%s`, sequence, fields)))
	}
	place := r.either(`"item_id":`+r.id("msg_")+`,"output_index":0,"content_index":0,`,
		`"item_id":`+r.id("fc_")+`,"output_index":0,`)
	kind, logprobs := r.either("output_text", "function_call_arguments"), r.either(`,"logprobs":[]`, "")

	add(&s.Head, "created", `"response":`+r.responsesObject("in_progress", "", "null"))
	add(&s.Head, "in_progress", `"response":`+r.responsesObject("in_progress", "", "null"))
	add(&s.Head, "output_item.added", `"output_index":0,"item":`+r.responsesItem("in_progress", "", ""))
	if r.Tool == "" {
		add(&s.Head, "content_part.added", place+`"part":`+r.responsesPart(""))
	}
	for _, delta := range r.Deltas {
		add(&s.Deltas, kind+".delta", place+`"delta":`+quote(delta)+logprobs)
	}
	add(&s.Tail, kind+".done", place+r.either(`"text":`, `"arguments":`)+quote(r.text())+logprobs)
	if r.Tool == "" {
		add(&s.Tail, "content_part.done", place+`"part":`+r.responsesPart(r.text()))
	}
	item := r.responsesItem("completed", r.responsesPart(r.text()), r.text())
	add(&s.Tail, "output_item.done", `"output_index":0,"item":`+item)
	add(&s.Tail, "completed", `"response":`+r.Whole(Responses))
	return s
}
