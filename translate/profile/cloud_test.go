package profile

import (
	"reflect"
	"testing"
)

func TestACloudsIDFindsItsModel(t *testing.T) {
	for id, model := range map[string]string{
		"us.anthropic.claude-opus-5-v1:0":                                          "claude-opus-5",
		"global.anthropic.claude-sonnet-5-v1":                                      "claude-sonnet-5",
		"anthropic.claude-3-5-sonnet-20241022-v2:0:200k":                           "claude-3-5-sonnet",
		"arn:aws:bedrock:us-east-1:1:inference-profile/us.anthropic.claude-opus-5": "claude-opus-5",
		"claude-opus-5@default":                                                    "claude-opus-5",
		"claude-opus-4@20250514":                                                   "claude-opus-4",
		"publishers/anthropic/models/claude-3-5-sonnet-v2@20241022":                "claude-3-5-sonnet",
		"openai.gpt-oss-20b-1:0":                                                   "gpt-oss-20b",
		"us-gov.openai.gpt-5.4":                                                    "gpt-5.4",
		"google/gemini-2.5-pro":                                                    "gemini-2.5-pro",
	} {
		if got := For("", id); !reflect.DeepEqual(got, For("", model)) || reflect.DeepEqual(got, For("", "")) {
			t.Errorf("%s does not have the profile of %s", id, model)
		}
	}
}
