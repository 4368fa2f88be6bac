package wirecheck

import "strings"

func responsesEnvelope(response node) {
	response.needs("error incomplete_details instructions metadata tools tool_choice parallel_tool_calls temperature top_p")
	response.get("id").nonEmpty()
	response.get("object").oneOf("response")
	response.get("created_at").count()
	response.get("model").str()
	response.get("tools").list()
}

func responsesReply(body node, f *Folded) {
	responsesEnvelope(body)
	status := body.get("status").oneOf("completed incomplete failed")
	body.must(body.has("error") == (status == "failed"), "error does not go with the status %q", status)
	body.must(body.has("incomplete_details") == (status == "incomplete"), "incomplete_details does not go with the status %q", status)
	switch {
	case status == "completed":
		f.Stop = End
	case status == "incomplete" && body.get("incomplete_details").get("reason").nonEmpty() == "content_filter":
		f.Stop = Refusal
	default:
		f.Stop = Limit
	}
	output, ids := body.get("output").list(), map[string]bool{}
	for i, item := range output {
		id := item.get("id")
		id.must(!ids[id.nonEmpty()], "duplicate item id %q", id.Str)
		ids[id.Str] = true
		id.must(strings.HasPrefix(id.atMost(64), idPrefixes[item.kind()]), "must begin with %q", idPrefixes[item.kind()])
		if status != "failed" && among(item.get("status").Str, "incomplete in_progress") {
			item.must(status == "incomplete" && i == len(output)-1, "only the last item of an incomplete response may be unfinished")
		}
		responsesItem(item, f)
	}
	if status == "failed" {
		body.get("error").get("code").nonEmpty()
		f.fail(body.get("error"))
		return
	}
	if f.Stop == End && len(f.Calls) > 0 {
		f.Stop = ToolUse
	}
	usage := body.get("usage")
	usage.get("input_tokens_details").get("cached_tokens").count()
	usage.get("output_tokens_details").get("reasoning_tokens").count()
	f.Usage = openAIUsage(usage, "input_tokens", "output_tokens")
}

func responsesItem(item node, f *Folded) {
	switch item.get("type").oneOf("message reasoning function_call custom_tool_call " + otherItems) {
	case "message":
		item.get("role").oneOf("assistant")
		item.get("status").oneOf("in_progress completed incomplete")
		for _, part := range item.get("content").list() {
			if part.get("type").oneOf("output_text refusal") == "refusal" {
				f.Text, f.Stop = f.Text+part.get("refusal").str(), Refusal
				continue
			}
			f.Text += part.get("text").str()
			for _, annotation := range part.get("annotations").list() {
				if annotation.kind() == "url_citation" {
					urlCitation(annotation)
				}
			}
		}
	case "reasoning":
		f.Reasoning += reasoningText(item)
	case "function_call", "custom_tool_call":
		f.addCall(item, responsesCall(item), item.kind() == "function_call")
	case "compaction":
		item.get("encrypted_content").nonEmpty()
	}
}

// reasoningText counts reasoning once if the summary and the content both have it.
func reasoningText(item node) string {
	var summary, content strings.Builder
	for _, part := range item.get("summary").list() {
		part.get("type").oneOf("summary_text")
		summary.WriteString(part.get("text").str())
	}
	for _, part := range item.get("content").optionalList() {
		part.get("type").oneOf("reasoning_text")
		content.WriteString(part.get("text").str())
	}
	if summary.String() == content.String() {
		return summary.String()
	}
	return summary.String() + content.String()
}

func responsesCall(item node) Call {
	payload := item.get("arguments")
	if item.kind() == "custom_tool_call" {
		payload = item.get("input")
	}
	item.get("call_id").atMost(64)
	return Call{item.get("call_id").nonEmpty(), item.get("name").nonEmpty(), payload.str()}
}
