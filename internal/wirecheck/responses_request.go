package wirecheck

import "strings"

const (
	responsesFields = openAIFields + "input instructions max_output_tokens max_tool_calls text reasoning include previous_response_id conversation " +
		"background background_options truncation context_management client_metadata storage_routing access_programs"
	hostedTools = "web_search web_search_preview file_search code_interpreter image_generation mcp tool_search shell local_shell " +
		"apply_patch computer computer_use_preview programmatic_tool_calling clock video_read"
	otherItems = "web_search_call file_search_call code_interpreter_call image_generation_call mcp_call mcp_list_tools mcp_approval_request " +
		"mcp_approval_response tool_search_call tool_search_output shell_call shell_call_output local_shell_call local_shell_call_output " +
		"apply_patch_call apply_patch_call_output computer_call computer_call_output additional_tools configuration_update " +
		"compaction compaction_trigger item_reference program program_output"
	itemFields = "type id status internal_chat_message_metadata_passthrough "
)

var idPrefixes = map[string]string{"message": "msg", "function_call": "fc", "reasoning": "rs"}

func responsesRequest(body node, c *Conversation) {
	body.only(responsesFields)
	reasoning := body.get("reasoning").optionalOnly("effort summary generate_summary context mode experimental")
	reasoning.get("summary").optionalOneOf("auto concise detailed")
	openAISettings(body, reasoning.get("effort"), c)
	if limit := body.get("max_output_tokens"); limit.set() {
		c.Limit = limit.count()
		limit.must(c.Limit >= 16, "must be at least 16")
	}
	body.get("stream_options").optionalOnly("include_obfuscation")
	for _, entry := range body.get("include").optionalList() {
		entry.nonEmpty()
	}
	if body.has("previous_response_id") {
		body.forbids("conversation", "beside previous_response_id")
	}
	for _, tool := range body.get("tools").optionalList() {
		responsesTool(tool, "", c)
	}
	if input := body.get("input"); input.isString() {
		c.add(Part{Role: "user", Kind: TextPart, Text: input.Str})
	} else {
		responsesInput(body, c)
	}
	responsesToolChoice(body, c)
	// The word "json" must be in the input, so the instructions are added after this check.
	format := body.get("text").optionalOnly("format verbosity").get("format")
	openAIOutputFormat(format, format, c)
	if text := body.get("instructions").optionalStr(); text != "" {
		c.Parts = append([]Part{{Role: "system", Kind: TextPart, Text: text}}, c.Parts...)
	}
}

func responsesTool(tool node, namespace string, c *Conversation) {
	switch kind := tool.get("type").oneOf("function custom namespace " + hostedTools); kind {
	case "function":
		tool.only("type name description parameters strict defer_loading output_schema allowed_callers async")
		openAISchema(tool.get("parameters"), tool.get("strict"))
		c.offer(tool, namespace+tool.get("name").matching(name128), tool.get("parameters").Raw)
	case "custom":
		tool.only("type name description format defer_loading allowed_callers async").get("format").optionalOnly("type syntax definition")
		c.offer(tool, namespace+tool.get("name").matching(name128), "")
	case "namespace":
		for _, inner := range tool.only("type name description tools").get("tools").list() {
			responsesTool(inner, tool.get("name").matching(name128)+".", c)
		}
	case "web_search":
		tool.only("type filters user_location search_context_size external_web_access search_content_types")
		tool.get("filters").optionalOnly("allowed_domains blocked_domains")
		tool.get("user_location").optionalOnly("type city region country timezone")
		fallthrough
	default:
		c.Tools = append(c.Tools, Tool{Name: kind})
	}
}

func responsesToolChoice(body node, c *Conversation) {
	choice := body.get("tool_choice")
	if !choice.IsObject() {
		choice.must(choice.optionalOneOf("auto none required") != "required" || len(c.Tools) > 0, "needs tools")
		return
	}
	switch choice.get("type").oneOf("function custom allowed_tools " + hostedTools) {
	case "function", "custom":
		c.mustOffer(choice.only("type name").get("name"))
	case "allowed_tools":
		choice.only("type mode tools").get("mode").oneOf("auto required")
	default:
		c.mustOffer(choice.get("type"))
	}
}

func responsesInput(body node, c *Conversation) {
	items := body.get("input").list()
	continues := body.has("previous_response_id") || body.has("conversation")
	body.get("input").must(len(items) > 0 || continues, "must not be empty")
	stateless := body.get("store").Raw == "false"
	var calls pairing
	ids := map[string]bool{}
	for i, item := range items {
		kind := itemKind(item)
		if id := item.get("id"); id.set() {
			id.must(strings.HasPrefix(id.atMost(64), idPrefixes[kind]), "must begin with %q", idPrefixes[kind])
			id.must(!ids[id.nonEmpty()], "duplicate item id %q", id.Str)
			ids[id.Str] = true
		}
		switch id := item.get("call_id"); kind {
		case "message":
			responsesMessage(item, c)
		case "reasoning":
			item.must(!stateless || item.has("encrypted_content"), "item not found: items are not persisted when store is false")
			item.must(i+1 < len(items) && followsReasoning(items[i+1]), "a reasoning item was provided without its required following item")
			c.add(responsesReasoning(item))
		case "function_call", "custom_tool_call":
			call := responsesCall(item.only(itemFields + "call_id name namespace arguments input caller"))
			item.get("name").matching(name128)
			calls.call(id)
			c.add(Part{Role: "assistant", Kind: CallPart, ID: call.ID, Name: call.Name, Text: call.Arguments})
		case "function_call_output", "custom_tool_call_output":
			if !continues || len(calls.open) > 0 {
				calls.result(id)
			}
			var result Conversation
			responsesContent(item.only(itemFields+"call_id output name").get("output"), "tool", &result)
			c.addResult(id.Str, result.Parts)
		default:
			item.must(kind != "item_reference" || !stateless, "item not found: items are not persisted when store is false")
			item.must(kind != "compaction_trigger" || i == len(items)-1, "compaction_trigger must come last")
			continues = continues || kind == "item_reference"
			c.add(Part{Kind: OtherPart, Name: kind, Signature: item.get("encrypted_content").Str})
		}
	}
	calls.settled(body.get("input"))
}

func itemKind(item node) string {
	switch {
	case item.has("type"):
		return item.get("type").oneOf("message reasoning function_call custom_tool_call function_call_output custom_tool_call_output " + otherItems)
	case item.has("role"):
		return "message"
	}
	item.needs("id")
	return "item_reference"
}

func followsReasoning(item node) bool {
	kind := itemKind(item)
	return !strings.HasSuffix(kind, "_output") && (kind != "message" || item.get("role").Str == "assistant")
}

func responsesReasoning(item node) Part {
	item.only(itemFields + "summary content encrypted_content")
	item.get("content").must(len(item.get("content").optionalList()) == 0, "array too long: expected at most 0 items")
	return Part{
		Role: "assistant", Kind: ReasoningPart, ID: item.get("id").Str,
		Text: reasoningText(item), Signature: item.get("encrypted_content").optionalStr(),
	}
}

func responsesMessage(item node, c *Conversation) {
	role := item.only(itemFields + "role content phase").get("role").oneOf("system developer user assistant")
	if role != "assistant" {
		item.forbids("phase", "outside assistant messages")
	}
	item.get("phase").optionalOneOf("commentary final_answer")
	if role == "developer" {
		role = "system"
	}
	responsesContent(item.get("content"), role, c)
}

func responsesContent(content node, role string, c *Conversation) {
	if content.isString() {
		c.add(Part{Role: role, Kind: TextPart, Text: content.atMost(10 << 20)})
		return
	}
	kinds := "input_text input_image input_file input_audio"
	if role == "assistant" {
		kinds = "output_text refusal"
	}
	for _, part := range content.list() {
		p := Part{Role: role, Kind: TextPart}
		switch kind := part.get("type").oneOf(kinds); kind {
		case "input_text":
			p.Text = part.only("type text prompt_cache_breakpoint").get("text").str()
		case "output_text":
			p.Text = part.only("type text annotations logprobs").get("text").str()
		case "refusal":
			p.Text = part.only("type refusal").get("refusal").str()
		case "input_image":
			part.only("type image_url file_id detail prompt_cache_breakpoint").get("detail").optionalOneOf("auto low high original")
			p.Kind, p.Text = ImagePart, part.get("file_id").Str
			if p.Text == "" {
				p.Text = part.get("image_url").mediaURL()
			}
		case "input_file":
			p.Kind, p.Text = FilePart, openAIFile(part.only("type file_data file_url file_id filename detail prompt_cache_breakpoint"))
		default:
			p.Kind, p.Name = OtherPart, kind
		}
		c.add(p)
	}
}
