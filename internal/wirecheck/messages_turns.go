package wirecheck

const (
	userBlocks      = "text image document search_result tool_result container_upload"
	resultBlocks    = "text image document search_result tool_reference browser_state"
	systemBlocks    = "text tool_addition tool_removal"
	assistantBlocks = "text thinking redacted_thinking tool_use server_tool_use mcp_tool_use mcp_tool_result compaction fallback container_upload " +
		"web_search_tool_result web_fetch_tool_result code_execution_tool_result bash_code_execution_tool_result " +
		"text_editor_code_execution_tool_result tool_search_tool_result advisor_tool_result"
)

func (r *messagesReader) turns(messages node) {
	turns := messages.list()
	messages.must(len(turns) > 0, "must not be empty")
	previous := ""
	for _, turn := range turns {
		role, content := turn.get("role").oneOf("user assistant system"), turn.get("content")
		content.must(content.isString() || len(content.list()) > 0, "must not be empty")
		turn.must(previous != "" || role == "user" || content.Get("0.type").Str == "compaction", "the first message must be the user's")
		turn.must(previous != "system" || role != "user", "a system message must be last or precede an assistant message")
		if role != "user" && role != previous {
			r.calls.settled(turn)
		}
		switch role {
		case "system":
			turn.only("role content output_config clear_at").must(r.model.can("system"), "role 'system' is not supported with this model")
			turn.must(previous != "assistant", "a system message must follow a user message")
			r.content(content, role, systemBlocks)
		case "user":
			turn.only("role content")
			r.content(content, role, userBlocks)
		default:
			turn.only("role content")
			r.content(content, role, assistantBlocks)
		}
		previous = role
	}
	r.calls.settled(messages)
}

func (r *messagesReader) content(content node, role, kinds string) {
	if content.isString() {
		if role == "user" {
			r.calls.settled(content)
		}
		if role != "tool" {
			content.nonBlank()
		}
		r.add(Part{Role: role, Kind: TextPart, Text: content.Str})
		return
	}
	for _, block := range content.list() {
		kind := block.get("type").oneOf(kinds)
		if role == "user" && kind != "tool_result" {
			r.calls.settled(block)
		}
		if kind == "tool_result" {
			r.result(block)
		} else {
			part := r.block(block)
			part.Role = role
			r.add(part)
		}
		r.cacheMark(block)
	}
}

func (r *messagesReader) block(block node) Part {
	switch block.kind() {
	case "text":
		for _, citation := range block.get("citations").optionalList() {
			if citation.kind() == "web_search_result_location" {
				citation.get("encrypted_index").nonEmpty()
			}
		}
		return Part{Kind: TextPart, Text: block.only("type text citations cache_control").get("text").nonBlank()}
	case "image":
		block.only("type source cache_control transformations")
		return Part{Kind: ImagePart, Text: messagesSource(block.get("source"), "base64 url file", "image/jpeg image/png image/gif image/webp")}
	case "document":
		block.only("type source title context citations cache_control")
		return Part{Kind: FilePart, Text: messagesSource(block.get("source"), "base64 url file text content", "application/pdf")}
	case "thinking":
		block.only("type thinking signature")
		return Part{Kind: ReasoningPart, Text: block.get("thinking").str(), Signature: block.get("signature").nonEmpty()}
	case "redacted_thinking":
		return Part{Kind: ReasoningPart, Signature: block.only("type data").get("data").nonEmpty()}
	case "tool_use":
		id := block.only("type id name input caller cache_control").get("id")
		id.must(!r.seen[id.matching(plainID)], "tool_use ids must be unique: %q", id.Str)
		r.seen[id.Str] = true
		r.calls.call(id)
		block.get("input").keys()
		return Part{Kind: CallPart, ID: id.Str, Name: block.get("name").matching(name128), Text: compact(block.get("input").Raw)}
	}
	return Part{Kind: OtherPart, Name: block.kind()}
}

func (r *messagesReader) result(block node) {
	id := block.only("type tool_use_id content is_error status cache_control").get("tool_use_id")
	r.calls.result(id)
	block.must(!block.has("status") || !block.has("is_error"), "status cannot be set beside is_error")
	start := len(r.Parts)
	if block.has("content") {
		r.content(block.get("content"), "tool", resultBlocks)
	}
	content := append([]Part(nil), r.Parts[start:]...)
	block.must(!block.get("is_error").flag() || len(content) > 0, "content cannot be empty if is_error is true")
	r.Parts = r.Parts[:start]
	r.addResult(id.Str, content)
}

func messagesSource(source node, kinds, mediaTypes string) string {
	switch source.get("type").oneOf(kinds) {
	case "base64":
		data := source.only("type media_type data").get("data")
		return "data:" + source.get("media_type").oneOf(mediaTypes) + ";base64," + data.base64(data.str())
	case "url":
		return source.only("type url").get("url").webURL()
	case "file":
		return source.only("type file_id").get("file_id").nonEmpty()
	case "text":
		source.only("type media_type data").get("media_type").oneOf("text/plain")
		return source.get("data").str()
	}
	return source.only("type content").get("content").Raw
}
