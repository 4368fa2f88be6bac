package auth

import (
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/triglot-proxy/triglot/proxy/internal/fault"
	"github.com/triglot-proxy/triglot/translate"
)

// steeringWords are in the names of fields that choose a model, a provider or a price, or that get round
// the output limit. Gateways keep adding such fields, so parts of names are matched.
var steeringWords = []string{
	"model", "fallback", "route", "routing", "provider", "preset", "plugin", "deployment", "lora", "multi_agent",
	"tier", "speed", "priority", "billing",
	"api_base", "base_url", "api_key", "extra_body", "user_config", // LiteLLM
	"best_of", "n_predict", "n_cmpl", "max_new_tokens", // vLLM, llama.cpp, SGLang
}

// usualValues ask for what the request would get anyway, or for something cheaper.
var usualValues = []string{
	"null", "false", "0", `""`, "[]", "{}", `"standard"`, `"standard_only"`, `"flex"`,
}

// Steers reports whether a request's field could lead to another model, or another price, than the one checked.
func Steers(name, json string) bool {
	if name == "model" || name == "storage_routing" { // the latter says where data is kept
		return false
	}
	if name == "best_of" && json == "1" { // LangChain's default
		return false
	}
	if strings.ContainsFunc(name, func(r rune) bool { return r > 'z' }) {
		name = strings.ToUpper(name) // some decoders take ſ for s
	}
	name = strings.ToLower(name)
	if !slices.ContainsFunc(steeringWords, func(word string) bool { return strings.Contains(name, word) }) {
		return false
	}
	// A bare "default" asks Anthropic for its own list of fallbacks, and "auto" can name a model.
	if json == `"default"` || json == `"auto"` {
		return !strings.Contains(name, "tier")
	}
	return !slices.Contains(usualValues, json)
}

// Restricted reports whether the caller is held to certain models, or to their prices.
func (c *Caller) Restricted() bool {
	return c.Issued != nil && (c.Issued.Capped() || len(c.Issued.Models) > 0)
}

// CheckSteering refuses a request that would escape its key's restrictions. Sent is its body as translated:
// what translation drops, or the operator's overrides replace, does no harm.
func (c *Caller) CheckSteering(request *translate.Request, sent []byte, overrides []translate.Override) *fault.Failure {
	if !c.Restricted() {
		return nil
	}
	suspects := map[string]bool{}
	for name, json := range request.Fields() {
		if Steers(name, json) {
			suspects[name] = true
		}
	}
	if request.ToolNamesModel() && len(gjson.GetBytes(sent, "tools.#.model").Array()) > 0 {
		suspects["tools"] = true
	}
	for _, override := range overrides {
		delete(suspects, override.Path)
	}
	if len(suspects) == 0 {
		return nil
	}
	for name := range gjson.ParseBytes(sent).ForEach {
		if suspects[name.Str] {
			field := fault.Clip(name.Str)
			f := fault.Forbidden("`%s` could choose another model or price, so this key cannot send it", field)
			f.Param = field
			return f
		}
	}
	return nil
}
