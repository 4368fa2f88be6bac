package ollama

import (
	"slices"

	"github.com/tidwall/gjson"

	"github.com/triglot-proxy/triglot/translate/profile"
)

var options = map[string]string{
	"max_tokens": "options.num_predict", "temperature": "options.temperature", "top_p": "options.top_p",
	"seed": "options.seed", "stop": "options.stop",
	"frequency_penalty": "options.frequency_penalty", "presence_penalty": "options.presence_penalty",
}

// moveOverride lets a config name a setting as Chat Completions does. Which of Ollama's two
// APIs is called depends on what the server answers, and this one would ignore such names.
func moveOverride(path string, value []byte) (string, []byte) {
	given := gjson.ParseBytes(value)
	switch {
	case path == "stop" && given.Type == gjson.String:
		return options[path], slices.Concat([]byte("["), value, []byte("]"))
	case options[path] != "":
		return options[path], value
	case path == "reasoning_effort" || path == "reasoning.effort" || path == "reasoning":
		if level := levels[profile.ParseEffort(given.Str+given.Get("effort").Str)]; level != "" {
			return "think", []byte(level)
		}
		return "think", nil
	case path == "response_format" && given.Get("type").Str == "json_object":
		return "format", []byte(`"json"`)
	case path == "response_format" && given.Get("json_schema.schema").Exists():
		return "format", []byte(given.Get("json_schema.schema").Raw)
	case path == "response_format":
		return "format", nil
	}
	return path, value
}
