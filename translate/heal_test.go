package translate_test

import (
	"strings"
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
		{chat, `"text":{"format":{"type":"json_object"}}`, "Unsupported parameter: 'response_format' is not supported with this model.", "", "no retry", false},
		{chat, `"tools":[{"type":"function","name":"f"}]`, "this model does not support tools", "", "no retry", false},
		{chat, `"temperature":-1`, "temperature must be at least 0", "", "no retry", false},
	} {
		t.Run(c.refusal, func(t *testing.T) {
			body, target := greeting(responses, c.members), to(c.upstream)
			first, x := translated(t, responses, body, target)
			healed, lasting := x.Heal(x.ReadError(400, []byte(`{"error":{"message":`+quoted(c.refusal)+`}}`)))
			if (healed == nil) != (c.want == "no retry") {
				t.Fatalf("healed: %+v", healed)
			}
			if target.Profile = healed; healed == nil {
				return
			}
			retry, again := translated(t, responses, body, target)
			if got := gjson.Get(retry, c.path).String(); got != c.want || retry == first || lasting == c.once {
				t.Errorf("%s is %q, lasting %v, in %s", c.path, got, lasting, retry)
			}
			if ours := c.path == "stream_options" || c.path == "cache_control"; !ours && again.Dropped()+again.Changed() == "" && c.path != "thinking.type" {
				t.Error("the change is not reported")
			}
			if p, _ := again.Heal(again.ReadError(400, []byte(`{"error":{"message":`+quoted(c.refusal)+`}}`))); p != nil && !strings.Contains(c.refusal, "'none'") {
				t.Error("the same refusal would be retried again")
			}
		})
	}
}
