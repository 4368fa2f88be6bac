package wirecheck

import "strings"

const (
	messagesFields = "model messages system max_tokens stream temperature top_p top_k stop_sequences tools tool_choice output_config " +
		"thinking cache_control metadata service_tier speed inference_geo container diagnostics safeguards "
	messagesBetaFields = "output_format thread context_management compaction mcp_servers billing_policy fallback_credit_token " +
		"fallbacks server_timeout_minutes resumption"
)

// messagesReader holds what the rules need to know across a request.
type messagesReader struct {
	*Conversation
	model     claudeModel
	calls     pairing
	seen      map[string]bool // call ids
	marks     int             // cache breakpoints
	shortMark bool
}

func messagesRequest(body node, c *Conversation) {
	body.only(messagesFields + messagesBetaFields)
	c.Model, c.Stream, c.Limit = body.get("model").nonEmpty(), body.get("stream").flag(), body.get("max_tokens").count()
	r := messagesReader{Conversation: c, model: claudeModelNamed(c.Model), seen: map[string]bool{}}
	body.get("max_tokens").must(c.Limit <= r.model.ceiling,
		"%d > %d, which is the maximum allowed number of output tokens for %s", c.Limit, r.model.ceiling, c.Model)
	r.betas(body, messagesBetaFields)
	for _, stop := range body.get("stop_sequences").optionalList() {
		stop.nonBlank()
	}
	body.get("metadata").optionalOnly("user_id").get("user_id").atMost(256)
	body.get("service_tier").optionalOneOf("auto standard_only")
	r.tools(body)
	if system := body.get("system"); system.set() {
		r.content(system, "system", "text")
	}
	r.turns(body.get("messages"))
	r.cacheMark(body)
	thinking := r.thinking(body)
	r.sampling(body, thinking)
	r.toolChoice(body, thinking)
	r.outputFormat(body.get("output_config").get("format"))
	r.ending(body, thinking)
}

func (n node) nonBlank() string {
	n.must(strings.TrimSpace(n.str()) != "", "must contain non-whitespace text")
	return n.Str
}

func (r *messagesReader) betas(holder node, names string) {
	for name := range strings.FieldsSeq(names) {
		if holder.has(name) {
			r.Betas = append(r.Betas, name)
		}
	}
}

// cacheMark must be called in prompt order: tools, system, turns.
func (r *messagesReader) cacheMark(holder node) {
	mark := holder.get("cache_control")
	if !mark.set() {
		return
	}
	mark.only("type ttl scope").get("type").oneOf("ephemeral")
	long := mark.get("ttl").optionalOneOf("5m 1h") == "1h"
	mark.must(!long || !r.shortMark, "a 1h breakpoint must not follow a 5m one")
	r.shortMark = r.shortMark || !long
	r.marks++
	mark.must(r.marks <= 4, "at most 4 cache breakpoints are allowed")
}

func (r *messagesReader) thinking(body node) (kind string) {
	config := body.get("output_config").optionalOnly("effort format task_budget")
	r.betas(config, "task_budget")
	effort := config.get("effort").optionalOneOf(r.model.efforts)
	thinking := body.get("thinking")
	if !thinking.set() {
		return ""
	}
	r.betas(thinking, "block_binding")
	kind = thinking.get("type").oneOf(r.model.thinking)
	if among(thinking.get("display").optionalOneOf("summarized omitted updates titles"), "updates titles") {
		r.betas(thinking, "display")
	}
	switch kind {
	case "enabled":
		budget := thinking.only("type budget_tokens display block_binding").get("budget_tokens")
		budget.must(budget.count() >= 1024 && budget.count() < r.Limit, "must be at least 1024 and less than max_tokens")
	case "disabled":
		thinking.only("type")
	default:
		thinking.only("type display block_binding")
	}
	if kind == "between_tools" || kind == "disabled" && r.model.can("disabled-to-high") {
		thinking.must(!among(effort, "xhigh max"), "%s is not supported at effort %s", kind, effort)
	}
	return kind
}

func (r *messagesReader) sampling(body node, thinking string) {
	if !r.model.can("sampling") {
		body.forbids("temperature top_p top_k", "with this model")
	}
	if thinking != "" && thinking != "disabled" {
		body.forbids("temperature top_p top_k", "with thinking")
	}
	body.get("temperature").within(0, 1)
	body.get("top_p").within(0, 1)
	body.get("top_k").optionalCount()
	if body.has("temperature") && r.model.prefixes != "" {
		body.forbids("top_p", "beside temperature")
	}
}

func (r *messagesReader) tools(body node) {
	for _, tool := range body.get("tools").optionalList() {
		schema := tool.get("input_schema")
		switch kind := tool.get("type").optionalStr(); {
		case kind == "" || kind == "custom":
			tool.only("type name description input_schema strict cache_control defer_loading input_examples eager_input_streaming allowed_callers")
			tool.get("description").optionalStr()
			schema.get("type").oneOf("object")
			schema.forbids("oneOf anyOf allOf", "at the top level")
			if tool.get("strict").flag() {
				messagesSchema(schema)
			}
		case strings.HasPrefix(kind, "web_search_"):
			tool.get("type").oneOf("web_search_20250305 web_search_20260209 web_search_20260318")
			tool.only("type name allowed_domains blocked_domains max_uses user_location cache_control allowed_callers defer_loading")
			tool.get("name").oneOf("web_search")
			tool.get("user_location").optionalOnly("type city region country timezone")
		default:
			tool.must(strings.Contains(kind, "_20"), "unknown tool type %q", kind)
		}
		r.offer(tool, tool.get("name").matching(name128), schema.Raw)
		r.cacheMark(tool)
	}
}

func (r *messagesReader) toolChoice(body node, thinking string) {
	choice := body.get("tool_choice")
	if !choice.set() {
		return
	}
	kind := choice.get("type").oneOf("auto none any tool")
	choice.get("disable_parallel_tool_use").flag()
	switch kind {
	case "none":
		choice.only("type")
	case "tool":
		r.mustOffer(choice.only("type name disable_parallel_tool_use").get("name"))
	default:
		choice.only("type disable_parallel_tool_use")
	}
	if kind == "any" || kind == "tool" {
		choice.must(len(r.Tools) > 0, "needs tools")
		choice.must(r.model.can("forcing"), "forcing a tool is not supported with this model")
		choice.must(thinking != "enabled", "forcing a tool is not supported with thinking")
	}
}

func (r *messagesReader) outputFormat(format node) {
	if format.set() {
		format.only("type schema").get("type").oneOf("json_schema")
		format.get("schema").keys()
		messagesSchema(format.get("schema"))
	}
}

// messagesSchema checks a schema that the model is to be held to.
func messagesSchema(schema node) {
	walkSchema(schema, func(s node) {
		mustBeClosed(s)
		s.forbids("oneOf minimum maximum exclusiveMinimum exclusiveMaximum multipleOf minLength maxLength maxItems", "in an enforced schema")
	})
}

// ending checks a prefill, and the thinking of a tool loop in progress.
func (r *messagesReader) ending(body node, thinking string) {
	messages := body.get("messages")
	if last := r.Parts[len(r.Parts)-1]; last.Role == "assistant" && last.Kind == TextPart {
		messages.must(r.model.can("prefill") && thinking != "enabled" && !body.get("output_config").has("format"),
			"prefill is not supported: the conversation must end with a user message")
		messages.must(strings.TrimSpace(last.Text[len(last.Text)-1:]) != "", "final assistant content cannot end with whitespace")
	}
	if thinking != "enabled" {
		return
	}
	// The loop's first assistant turn follows the last user turn that holds no result.
	var opening node
	looping := false
	for _, turn := range messages.list() {
		switch role := turn.get("role").Str; {
		case role == "user":
			looping = turn.Get("content.0.type").Str == "tool_result"
			if !looping {
				opening = node{}
			}
		case role == "assistant" && !opening.set():
			opening = turn
		}
	}
	opening.must(!looping || among(opening.Get("content.0.type").Str, "thinking redacted_thinking"),
		"with thinking enabled, the assistant turn of a tool loop must start with a thinking block")
}
