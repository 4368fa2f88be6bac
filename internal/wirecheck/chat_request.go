package wirecheck

import "strings"

const chatFields = openAIFields + "messages max_tokens max_completion_tokens frequency_penalty presence_penalty seed logit_bias logprobs n stop " +
	"response_format reasoning_effort verbosity modalities audio prediction web_search_options functions function_call"

func chatRequest(body node, c *Conversation) {
	body.only(chatFields)
	effort := body.get("reasoning_effort")
	model := openAISettings(body, effort, c)
	effort.must(effort.Raw != "null" && effort.Str != "max", "%s is not supported", effort.Raw)
	if model.can("reasons") {
		body.forbids("max_tokens", "with this model: use max_completion_tokens")
	}
	for _, key := range []string{"max_tokens", "max_completion_tokens"} {
		if limit := body.get(key); limit.set() {
			limit.must(c.Limit == 0, "cannot be set beside max_tokens")
			c.Limit = limit.count()
			limit.must(c.Limit >= 1, "must be at least 1")
		}
	}
	if !model.can("stop") {
		body.forbids("stop", "with this model")
	}
	if stop := body.get("stop"); stop.set() && !stop.isString() {
		stop.must(len(stop.list()) >= 1 && len(stop.list()) <= 4, "must hold 1 to 4 strings")
	}
	if !body.get("store").Bool() {
		body.forbids("metadata", "without store")
	}
	body.get("frequency_penalty").within(-2, 2)
	body.get("presence_penalty").within(-2, 2)
	body.get("stream_options").optionalOnly("include_usage include_obfuscation")
	chatTools(body, c)
	if len(c.Tools) > 0 && !model.can("chat-tools") {
		effort.must(!model.reasonsAt(effort.Str), "function tools with reasoning are not supported for this model")
	}
	chatMessages(body.get("messages"), c)
	format := body.get("response_format").optionalOnly("type json_schema")
	openAIOutputFormat(format, format.get("json_schema"), c)
}

func chatTools(body node, c *Conversation) {
	for _, function := range body.get("functions").optionalList() {
		chatFunction(function, c)
	}
	tools := body.get("tools")
	if !tools.set() {
		body.forbids("tool_choice parallel_tool_calls", "without tools")
		return
	}
	tools.must(len(tools.list()) >= 1 && len(tools.list()) <= 128, "must hold 1 to 128 tools")
	for _, tool := range tools.list() {
		if tool.get("type").oneOf("function custom") == "function" {
			chatFunction(tool.only("type function").get("function"), c)
			continue
		}
		custom := tool.only("type custom").get("custom").only("name description format")
		custom.get("format").optionalOnly("type grammar")
		c.offer(tool, custom.get("name").matching(name64), "")
	}
	choice := body.get("tool_choice")
	if !choice.IsObject() {
		choice.optionalOneOf("auto none required")
	} else if kind := choice.get("type").oneOf("function custom allowed_tools"); kind != "allowed_tools" {
		c.mustOffer(choice.only("type " + kind).get(kind).only("name").get("name"))
	}
}

func chatFunction(function node, c *Conversation) {
	function.only("name description parameters strict").get("description").optionalStr()
	openAISchema(function.get("parameters"), function.get("strict"))
	c.offer(function, function.get("name").matching(name64), function.get("parameters").Raw)
}

func chatMessages(messages node, c *Conversation) {
	messages.must(len(messages.list()) > 0, "must not be empty")
	var calls pairing
	for _, message := range messages.list() {
		role := message.get("role").oneOf("system developer user assistant tool function")
		if role != "tool" {
			calls.settled(message)
		}
		content := message.get("content")
		switch role {
		case "system", "developer":
			message.only("role content name")
			chatContent(content, "system", "text", c)
		case "user":
			message.only("role content name")
			chatContent(content, role, "text image_url file input_audio", c)
		case "assistant":
			chatAssistant(message, &calls, c)
		case "tool":
			id := message.only("role content tool_call_id").get("tool_call_id")
			calls.result(id)
			var result Conversation
			chatContent(content, role, "text", &result)
			c.addResult(id.Str, result.Parts)
		case "function":
			name := message.only("role content name").get("name").nonEmpty()
			c.add(Part{Role: "tool", Kind: ResultPart, Name: name, Text: content.optionalStr()})
		}
	}
	calls.settled(messages)
}

// addResult adds one part for a result's text, then its media.
func (c *Conversation) addResult(id string, content []Part) {
	var texts []string
	var media []Part
	for _, part := range content {
		if part.Kind == TextPart {
			texts = append(texts, part.Text)
		} else {
			media = append(media, part)
		}
	}
	c.add(Part{Role: "tool", Kind: ResultPart, ID: id, Text: strings.Join(texts, "\n")})
	c.Parts = append(c.Parts, media...)
}

func chatAssistant(message node, calls *pairing, c *Conversation) {
	// The reasoning fields belong to other servers' dialects; OpenAI ignores them.
	message.only("role content name refusal audio annotations tool_calls function_call reasoning_content reasoning reasoning_details")
	if text := message.get("reasoning_content").optionalStr() + message.get("reasoning").optionalStr(); text != "" {
		c.add(Part{Role: "assistant", Kind: ReasoningPart, Text: text})
	}
	if message.has("content") || !message.has("tool_calls") && !message.has("function_call") && !message.has("refusal") {
		chatContent(message.get("content"), "assistant", "text refusal", c)
	}
	if legacy := message.get("function_call"); legacy.set() {
		c.add(Part{Role: "assistant", Kind: CallPart, Name: legacy.get("name").matching(name64), Text: legacy.get("arguments").str()})
	}
	list := message.get("tool_calls")
	list.must(!list.set() || len(list.list()) > 0, "must not be empty")
	for _, item := range list.optionalList() {
		call := chatCall(item.only("id type function custom extra_content index"))
		item.get("id").atMost(40)
		item.get(item.kind()).get("name").matching(name64)
		calls.call(item.get("id"))
		c.add(Part{Role: "assistant", Kind: CallPart, ID: call.ID, Name: call.Name, Text: call.Arguments})
	}
}

func chatContent(content node, role, kinds string, c *Conversation) {
	if content.isString() {
		if content.Str != "" {
			c.add(Part{Role: role, Kind: TextPart, Text: content.Str})
		}
		return
	}
	content.must(len(content.list()) > 0, "must not be empty")
	for _, part := range content.list() {
		kind := part.get("type").oneOf(kinds)
		value := part.only("type prompt_cache_breakpoint " + kind).get(kind)
		switch kind {
		case "text", "refusal":
			c.add(Part{Role: role, Kind: TextPart, Text: value.str()})
		case "image_url":
			value.only("url detail").get("detail").optionalOneOf("auto low high original")
			c.add(Part{Role: role, Kind: ImagePart, Text: value.get("url").mediaURL()})
		case "file":
			c.add(Part{Role: role, Kind: FilePart, Text: openAIFile(value.only("file_data filename file_id"))})
		default:
			c.add(Part{Role: role, Kind: OtherPart, Name: kind, Text: value.only("data format").get("data").str()})
		}
	}
}
