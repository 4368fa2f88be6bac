package translate_test

import (
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/triglot-proxy/triglot/translate"
)

func transcript(prompt string) string {
	return `{"model":"m","max_tokens_to_sample":9,"prompt":"` + prompt + `"}`
}

func TestATranscriptBecomesTurns(t *testing.T) {
	for prompt, want := range map[string]string{
		`\n\nHuman: a\n\nAssistant:`:                            "user:a",
		`Human: a\n\nAssistant: `:                               "user:a",
		`rules\r\n\r\nHuman: a\r\n\r\nAssistant:`:               "system:rules user:a",
		`\u000a\u000aHuman: a\n\nAssistant: b\n\nHuman: c`:      "user:a assistant:b user:c",
		`\n\nHuman: a Human: b\nAssistant: \"c\"\n\nAssistant:`: "user:a Human: b\nAssistant: \"c\"",
		`bare text`: "user:bare text",
	} {
		sent, _ := translated(t, translate.Complete, transcript(prompt), to(chat))
		var turns []string
		for _, message := range gjson.Get(sent, "messages").Array() {
			turns = append(turns, message.Get("role").Str+":"+message.Get("content").Str)
		}
		if got := strings.Join(turns, " "); got != want {
			t.Errorf("%s became %q", prompt, got)
		}
	}
}

func TestAPrefillThatCannotBeSentIsAskedFor(t *testing.T) {
	body := transcript(`\n\nHuman: Count.\n\nAssistant: one two`)
	if sent, _ := translated(t, translate.Complete, body, to(messages)); !strings.Contains(sent, `"assistant"`) {
		t.Errorf("a server that continues a turn got %s", sent)
	}
	for rest, want := range map[string]string{" two three": " three", " more": "one more"} {
		sent, x := translated(t, translate.Complete, body, toDialect(chat, "openai", "m"))
		reply := feed(x, streamOf(chatDelta(`"content":"one"`), chatDelta(`"content":"`+rest+`"`)), 64)
		if got := gjson.GetBytes(reply, "completion").Str; got != want || x.Changed() != "prompt.prefill" ||
			!strings.HasSuffix(gjson.Get(sent, "messages.0.content").Str, "from there:\none two") {
			t.Errorf("%s gave %q, and changed %q", sent, got, x.Changed())
		}
	}
}

func TestWhatCompletionsCannotCarryIsRefusedByName(t *testing.T) {
	for members, param := range map[string]string{
		`"prompt":"a","suffix":"b"`: "suffix", `"prompt":"a","logprobs":5`: "logprobs",
		`"prompt":[1,2]`: "prompt", `"prompt":[[1],[2]]`: "prompt", `"prompt":[]`: "prompt",
		`"prompt":["a","b"]`: "prompt.list", `"prompt":"a","n":2`: "n",
		`"prompt":["a"],"suffix":null,"logprobs":null,"n":1,"best_of":1,"logit_bias":{}`: "",
	} {
		for _, upstream := range translate.UpstreamFormats {
			_, x, refusal := attempt(t, translate.Completions, `{"model":"m",`+members+`}`, to(upstream))
			if refusal == nil && (param != "" || x.Dropped() != "") || refusal != nil && refusal.Param != param {
				t.Errorf("%s toward %s: %+v", members, upstream, refusal)
			}
		}
	}
}

func TestEachChoiceHasItsPromptAndASeedOfItsOwn(t *testing.T) {
	body := []byte(`{"n":2,"prompt":["a","b"],"seed":8}`)
	request, err := translate.ParseRequest(translate.Completions, body, translate.ParseOptions{Model: "m"})
	if err != nil || request.Choices() != 4 {
		t.Fatal(err)
	}
	defer request.Release()
	for i, want := range []string{`["a"],"seed":8`, `["a"],"seed":9`, `["b"],"seed":8`, `["b"],"seed":9`} {
		if got := string(request.AppendChoice(nil, i)); got != `{"model":"m","prompt":`+want+"}" {
			t.Errorf("choice %d is %s", i, got)
		}
	}
}
