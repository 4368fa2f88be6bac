package translate_test

import (
	"testing"

	"github.com/tidwall/gjson"

	"github.com/triglot-proxy/triglot/translate"
)

func TestHealing(t *testing.T) {
	const limit = `"max_output_tokens":64000`
	for _, c := range []struct {
		upstream         translate.Format
		members, refusal string
		path, want       string // in the retry; want is "" for absent, "no retry" if nothing can be healed
		once             bool
	}{
		{chat, limit, "max_tokens is too large: 64000. This model supports at most 16384 completion tokens, whereas you provided 64000.", "max_tokens", "16384", false},
		{messages, limit, "max_tokens: 64000 > 8192, which is the maximum allowed number of output tokens for m", "max_tokens", "8192", false},
		{chat, limit, "Invalid max_tokens value, the valid range of max_tokens is [1, 8192]", "max_tokens", "8192", false},
		{chat, limit, "Range of max_tokens should be [1,32768]", "max_tokens", "32768", false},
		{chat, limit, "`max_tokens` must be less than or equal to `32768`, the maximum value for `max_tokens` is less than the `context_window` for this model", "max_tokens", "32768", false},
		{chat, limit, "it has a maxOutputTokens value of 64000 but the supported range is from 1 (inclusive) to 8193 (exclusive)", "max_tokens", "8192", false},
		{chat, limit, "The maximum tokens you requested exceeds the model limit of 10,000. Try again with a maximum tokens value that is lower", "max_tokens", "10000", false},
		{chat, limit, "max_tokens=64000 cannot be greater than max_model_len=32768", "max_tokens", "32768", false},
		{chat, limit, "Unsupported parameter: 'max_tokens' is not supported with this model. Use 'max_completion_tokens' instead.", "max_completion_tokens", "64000", false},
		{messages, limit, "input length and `max_tokens` exceed context limit: 190000 + 64000 > 200000, decrease input length or `max_tokens` and try again", "max_tokens", "10000", true},
		{chat, limit, "This model's maximum context length is 65536 tokens. However, you requested 84000 tokens (20000 in the messages, 64000 in the completion).", "max_tokens", "45536", true},
		{chat, limit, "'max_tokens' or 'max_completion_tokens' is too large: 64000. This model's maximum context length is 32768 tokens and your request has 768 input tokens (64000 > 32768 - 768).", "max_tokens", "32000", true},
		{chat, limit, "This endpoint's maximum context length is 65536 tokens. However, you requested about 70000 tokens (5000 of text input, 1000 of tool input, 64000 in the output).", "max_tokens", "59536", true},
		{chat, limit, "This model's maximum context length is 65536 tokens. However, you requested 134000 tokens (70000 in the messages, 64000 in the completion).", "", "no retry", false},
		{chat, limit, "This model's maximum context length is 65536 tokens. However, you requested 70000 tokens (5000 in the messages, 1000 in the functions, and 64000 in the completion).", "max_tokens", "59536", true},
		{chat, limit, "max_tokens above the limit of 8192 is not allowed", "max_tokens", "8192", false},
		{messages, limit, "prompt is too long: 210000 tokens > 200000 maximum", "", "no retry", false},
		{chat, `"temperature":0.2`, "Unsupported value: 'temperature' does not support 0.2 with this model. Only the default (1) value is supported.", "temperature", "", false},
		{messages, `"temperature":0.2`, "`temperature` is deprecated for this model.", "temperature", "", false},
		{chat, `"stream":true`, "Unrecognized request argument supplied: stream_options", "stream_options", "", false},
		{chat, `"user":"u"`, "property 'user' is unsupported", "user", "", false},
		{messages, "", "cache_control: Extra inputs are not permitted", "cache_control", "", false},
		{chat, `"reasoning":{"effort":"low"}`, "Unsupported parameter: 'reasoning_effort' is not supported with this model.", "reasoning_effort", "", false},
		{chat, `"reasoning":{"effort":"none"}`, "Unsupported value: 'reasoning_effort' does not support 'none' with this model. Supported values are: 'low', 'medium', and 'high'.", "reasoning_effort", "low", false},
		{chat, `"reasoning":{"effort":"low"}`, `"llama3" does not support thinking`, "reasoning_effort", "", false},
		{messages, `"reasoning":{"effort":"low"}`, `"thinking.type.enabled" is not supported for this model. Use "thinking.type.adaptive" and "output_config.effort"`, "thinking.type", "adaptive", false},
		{responses, `"temperature":0.2,"future":1`, "Unsupported parameter: 'temperature' is not supported with this model.", "temperature", "", false},
		{responses, `"reasoning":{"summary":"auto"}`, "Your organization must be verified to generate reasoning summaries.", "reasoning.summary", "", false},
		{responses, `"tools":[{"type":"custom","name":"p"}]`, "Invalid value: 'custom'. Supported values are: 'function'.", "tools.0.type", "function", false},
		{chat, `"text":{"format":{"type":"json_schema","schema":{}}}`, "Unsupported parameter: 'response_format' is not supported with this model.", "response_format.type", "json_object", false},
		{chat, `"tools":[{"type":"function","name":"f"}]`, "this model does not support tools", "tools", "", false},
		{chat, `"temperature":-1`, "temperature must be at least 0", "", "no retry", false},
	} {
		t.Run(c.refusal, func(t *testing.T) {
			body, target := greeting(responses, c.members), to(c.upstream)
			first, x := translated(t, responses, body, target)
			healed, lasting := x.Heal(refusalOf(x, 400, c.refusal))
			if (healed == nil) != (c.want == "no retry") {
				t.Fatalf("healed: %+v", healed)
			}
			target.Profile = healed
			if healed == nil {
				return
			}
			retry, again := translated(t, responses, body, target)
			if got := gjson.Get(retry, c.path).String(); got != c.want || retry == first || lasting == c.once {
				t.Errorf("%s is %q, lasting %v, in %s", c.path, got, lasting, retry)
			}
			if ours := c.path == "stream_options" || c.path == "cache_control"; !ours && again.Dropped()+again.Changed() == "" && c.path != "thinking.type" {
				t.Error("the change is not reported")
			}
			checkHealingEnds(t, responses, body, target, 400, c.refusal)
		})
	}
}

func checkHealingEnds(t *testing.T, client translate.Format, body string, to translate.Target, status int, words string) {
	t.Helper()
	for range 3 {
		_, x := translated(t, client, body, to)
		to.Profile, _ = x.Heal(refusalOf(x, status, words))
		if to.Profile == nil {
			return
		}
	}
	t.Error("the same refusal would be retried for ever")
}

func refusalOf(x *translate.Exchange, status int, message string) *translate.Error {
	return x.ReadError(status, []byte(`{"error":{"message":`+quoted(message)+`}}`))
}

func TestHealingOfOtherRoutes(t *testing.T) {
	const (
		note   = `"[Media was left out here, because this model cannot read it.]"`
		forced = `"tools":[{"name":"f"}],"tool_choice":{"type":"any"}`
	)
	for _, c := range []struct {
		client     translate.Format
		body       string
		target     translate.Target
		status     int
		refusal    string
		path, want string
		lasting    bool
	}{
		{messages, screenshotted, to(chat), 400, "qwen3 is not a multimodal model", "messages.2.content", note, true},
		{messages, screenshotted, to(chat), 400, "messages[3]: unknown variant `image_url`, expected `text`", "messages.2.content", note, true},
		{messages, screenshotted, to(chat), 404, "No endpoints found that support image input", "messages.2.content", note, true},
		{messages, screenshotted, to(chat), 500, "image input is not supported - hint: you may need to provide the mmproj", "messages.2.content", note, true},
		{messages, screenshotted, to(messages), 400, "this model does not support image input", "messages.2.content.0.content", note, true},
		{messages, greeting(messages, ""), to(chat), 400, "You passed 4097 input tokens and requested 4096 output tokens. However, the model's context length is only 8192 tokens.",
			"max_tokens", "2048", false},
		{messages, withSchema(`{"type":"object"}`), to(chat), 400, "Invalid schema for function 'f': In context=(), object schema missing properties.",
			"tools.0.function.parameters.properties", "{}", true},
		{messages, greeting(messages, `"metadata":{"user_id":"u"}`), toDialect(chat, "azure", "m"), 400, "Unrecognized request argument supplied: safety_identifier",
			"[safety_identifier,user]", `["u"]`, true},
		{chat, reasonedChat, to(chat), 400, "'messages.1' : property 'reasoning_content' is unsupported", "messages.1", `{"role":"assistant","content":"a"}`, true},
		{chat, greeting(chat, `"reasoning_effort":"xhigh"`), to(chat), 400, "Unsupported value: 'reasoning_effort' does not support 'xhigh' with this model. Supported values are: 'low' and 'high'.",
			"reasoning_effort", `"high"`, true},
		{messages, greeting(messages, `"thinking":{"type":"enabled","budget_tokens":2000}`), to(messages), 400, `"thinking.type.enabled" is not supported for this model.`,
			"thinking.type", `"adaptive"`, true},
		{messages, greeting(messages, forced), toDialect(messages, "anthropic", "claude-opus-5-6"), 400, `tool_choice: type "tool" and "any" are not supported for this model.`,
			"tool_choice.type", `"auto"`, true},
	} {
		t.Run(c.refusal, func(t *testing.T) {
			_, x := translated(t, c.client, c.body, c.target)
			healed, lasting := x.Heal(refusalOf(x, c.status, c.refusal))
			c.target.Profile = healed
			if healed == nil {
				t.Fatal("no retry")
			}
			retry, _ := translated(t, c.client, c.body, c.target)
			if got := gjson.Get(retry, c.path).Raw; got != c.want || lasting != c.lasting {
				t.Errorf("%s is %s, lasting %v, in %s", c.path, got, lasting, retry)
			}
			if c.lasting {
				checkHealingEnds(t, c.client, c.body, c.target, c.status, c.refusal)
			}
		})
	}
}

func TestNothingIsLearntFromWhatARefusalOnlyMentions(t *testing.T) {
	for _, refusal := range []string{
		"unknown field `future`, expected one of `model`, `messages`, `temperature`, `top_p`, `max_tokens`",
		"Invalid value: 'robot'. Supported values are: 'assistant', 'system', 'developer', and 'user'.",
		"[{'type': 'value_error', 'msg': 'Extra inputs are not permitted', 'input': {'temperature': 0.2, 'max_tokens': 9}}]",
		"Unsupported image format: this model does not support image/tiff",
	} {
		_, x := translated(t, chat, greeting(chat, `"temperature":0.2,"max_tokens":9`), to(chat))
		if p, _ := x.Heal(refusalOf(x, 400, refusal)); p != nil {
			t.Errorf("%s taught %+v", refusal, p)
		}
	}
}

func TestOverflowIsKnownByItsWords(t *testing.T) {
	for message, want := range map[string]bool{
		"You passed 8193 input tokens and requested 0 output tokens. However, the model's context length is only 8192 tokens.": true,
		"The decoder prompt (length 5000) is longer than the maximum model length of 4096.":                                    true,
		"max_tokens must be at least 1, got -120.":                                                                             true,
		"Input length (9000 tokens) exceeds the maximum allowed length (8186 tokens).":                                         true,
		"Input length 9000 exceeds the maximum allowed input length of 8000 tokens.":                                           true,
		"Input tokens exceed the configured limit of 272000 tokens.":                                                           true,
		"Range of input length should be [1, 129024]":                                                                          true,
		"Prompt exceeds max length":                                                true,
		"total tokens exceeds the model's max of 4096":                             true,
		"Prompt has 32769 tokens, but the configured context size is 32768 tokens": true,
		"Context size has been exceeded.":                                          true,
		"`inputs` tokens + `max_new_tokens` must be <= 2048. Given: 3474 `inputs` tokens and 4096 `max_new_tokens`": true,
		"upstream error: context_length_exceeded":                                            true,
		"max_tokens must be at least 1, got 0.":                                              false,
		"Range of max_tokens should be [1, 8192]":                                            false,
		"Too many tokens, please wait before trying again.":                                  false,
		"Request too large for model on tokens per minute (TPM): Limit 6000, Requested 9000": false,
	} {
		_, x := translated(t, messages, greeting(messages, ""), to(chat))
		if got := refusalOf(x, 400, message).Overflow(); got != want {
			t.Errorf("%v for %s", got, message)
		}
	}
}
