package translate_test

import (
	"testing"

	"github.com/tidwall/gjson"

	"github.com/triglot-proxy/triglot/translate"
)

func TestAThreadIsRefusedWithTheCodeThatSDKsRecoverFrom(t *testing.T) {
	for _, thread := range []string{`{"type":"create"}`, `{"type":"continue","previous_message_id":"msg_1"}`} {
		body := greeting(messages, `"container":"c","thread":`+thread)
		for i, target := range []translate.Target{to(chat), to(responses), to(messages), toDialect(messages, "ollama", "m")} {
			_, _, refusal := attempt(t, messages, body, target)
			if refusal == nil {
				t.Fatalf("target %d was sent %s", i, thread)
			}
			told := refusal.AppendBody(nil, messages)
			if refusal.Status != 400 || !gjson.ValidBytes(told) || gjson.GetBytes(told, "error.details.error_code").Str != "thread_unsupported_request" {
				t.Errorf("target %d: %d %s", i, refusal.Status, told)
			}
		}
		if sent, _ := translated(t, messages, body, toDialect(messages, "anthropic", "m")); sent != body {
			t.Errorf("Anthropic was sent %s", sent)
		}
	}
}

func TestAnSDKsParsedCopiesAreNoLoss(t *testing.T) {
	eachRoute(t, func(t *testing.T, client, upstream translate.Format) {
		const said, more = `"{\"a\":1}"`, `{"role":"user","content":"more"}`
		body := [...]string{
			chat:     `{"messages":[` + more + `,{"role":"assistant","content":` + said + `,"parsed":{"a":1}},` + more + `]}`,
			messages: `{"messages":[` + more + `,{"role":"assistant","content":[{"type":"text","text":` + said + `,"parsed_output":{"a":1}}]},` + more + `]}`,
			responses: `{"input":[` + more + `,{"role":"assistant","content":[{"type":"output_text","text":` + said + `,"parsed":{"a":1}}]},
				{"type":"function_call","call_id":"c","name":"f","arguments":` + said + `,"parsed_arguments":{"a":1}},
				{"type":"function_call_output","call_id":"c","output":"ok"}]}`,
		}[client]
		translated(t, client, body, translate.Target{Format: upstream, Strict: true})
	})
}
