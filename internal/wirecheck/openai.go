package wirecheck

import "slices"

// This file holds the rules that OpenAI's two formats share.

const openAIFields = "model stream stream_options temperature top_p top_logprobs tools tool_choice parallel_tool_calls " +
	"prompt_cache_key prompt_cache_options prompt_cache_retention safety_identifier user metadata service_tier store moderation "

func openAISettings(body, effort node, c *Conversation) openAIModel {
	c.Model, c.Stream = body.get("model").nonEmpty(), body.get("stream").flag()
	model := openAIModelNamed(c.Model)
	if effort.set() {
		effort.must(model.efforts != "", "is not supported with this model")
		effort.oneOf(model.efforts)
	}
	if !model.can("sampling") || model.reasonsAt(effort.Str) {
		body.forbids("temperature top_p frequency_penalty presence_penalty logit_bias logprobs top_logprobs", "with this model")
	}
	body.get("temperature").within(0, 2)
	body.get("top_p").within(0, 1)
	body.get("top_logprobs").within(0, 20)
	body.get("parallel_tool_calls").flag()
	body.get("store").flag()
	body.get("service_tier").optionalOneOf("auto default flex scale priority fast ultrafast")
	for _, key := range []string{"user", "safety_identifier", "prompt_cache_key"} {
		body.get(key).atMost(64)
	}
	if !c.Stream {
		body.forbids("stream_options", "without stream")
	}
	if metadata := body.get("metadata"); metadata.set() {
		metadata.must(len(metadata.keys()) <= 16, "has more than 16 pairs")
		for key, value := range metadata.Map() {
			metadata.must(len(key) <= 64, "has a key longer than 64 characters")
			node{value, metadata.path}.atMost(512)
		}
	}
	return model
}

// openAISchema checks a function's parameters or an output schema.
func openAISchema(schema, strict node) {
	if schema.set() {
		schema.keys()
	}
	if !strict.flag() || !schema.set() {
		return
	}
	schema.get("type").oneOf("object")
	walkSchema(schema, func(s node) {
		mustBeClosed(s)
		s.forbids("propertyNames oneOf", "in a strict schema")
		required := s.get("required").optionalList()
		for name := range s.get("properties").Map() {
			s.must(slices.ContainsFunc(required, func(n node) bool { return n.Str == name }), "%q must be required in a strict schema", name)
		}
	})
}

// openAIOutputFormat checks the format; spec is the object that holds its schema.
func openAIOutputFormat(format, spec node, c *Conversation) {
	if !format.set() {
		return
	}
	switch format.get("type").oneOf("text json_object json_schema") {
	case "json_object":
		format.only("type").must(c.mentionsJSON(), "the input must contain the word 'json'")
	case "json_schema":
		spec.only("type name schema strict description").needs("schema").get("name").matching(name64)
		openAISchema(spec.get("schema"), spec.get("strict"))
	}
}

func openAIFile(file node) string {
	switch {
	case file.has("file_data"):
		file.get("filename").nonEmpty()
		return file.get("file_data").dataURL()
	case file.has("file_url"):
		return file.get("file_url").webURL()
	}
	return file.get("file_id").nonEmpty()
}

func openAIFailure(body node) {
	failure := body.get("error")
	failure.get("type").nonEmpty()
	failure.get("message").nonEmpty()
}

func openAIUsage(usage node, input, output string) Usage {
	in, out := usage.get(input+"_details"), usage.get(output+"_details")
	u := Usage{
		Input:      usage.get(input).count(),
		CacheRead:  in.get("cached_tokens").optionalCount(),
		CacheWrite: in.get("cache_write_tokens").optionalCount(),
		Output:     usage.get(output).count(),
		Reasoning:  out.get("reasoning_tokens").optionalCount(),
	}
	usage.must(usage.get("total_tokens").count() == u.Input+u.Output, "the total is not input plus output")
	return u
}

func urlCitation(citation node) {
	citation.get("url").nonEmpty()
	citation.get("title").str()
	citation.must(citation.get("start_index").count() <= citation.get("end_index").count(), "ends before it starts")
}
