package translate_test

import (
	"testing"

	"github.com/triglot-proxy/triglot/translate"
)

type turnIn struct {
	format translate.Format
	fields string
}

func (turn turnIn) parse(t *testing.T) *translate.Request {
	t.Helper()
	r, err := translate.ParseRequest(turn.format, []byte(`{"model":"m",`+turn.fields+`}`), translate.ParseOptions{})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(r.Release)
	return r
}

func TestAConversationHasOneHashAndNoOtherHasIt(t *testing.T) {
	const rules = `{"role":"user","content":"House rules"},`
	seen := map[uint64]bool{}
	for _, turns := range [][]turnIn{{
		{translate.Responses, `"instructions":"a","input":"é"`},
		{translate.Chat, `"messages":[{"role":"system","content":"a"},{"role":"assistant","content":"Welcome"},` +
			`{"role":"user","content":"\u00e9"},{"role":"assistant","content":"?"},{"role":"system","content":"Late"}]`},
		{translate.Messages, `"max_tokens":1,"system":"a","messages":[{"role":"user","content":` +
			`[{"type":"text","text":"é","cache_control":{"type":"ephemeral"}}]}]`},
	}, {
		{translate.Responses, `"instructions":"b","input":"é"`},
	}, {
		{translate.Responses, `"tools":[{"type":"function","name":"f"}],"instructions":"Monday","input":"é"`},
		{translate.Responses, `"tools":[{"type":"function","name":"g"}],"instructions":"Tuesday","input":"é"`},
	}, {
		{translate.Responses, `"input":[` + rules + `{"role":"user","content":"one task"}]`},
		{translate.Responses, `"input":[` + rules + `{"role":"user","content":"one task"},` +
			`{"type":"function_call","call_id":"c","name":"f","arguments":"{}"},` +
			`{"type":"function_call_output","call_id":"c","output":"done"}]`},
	}, {
		{translate.Responses, `"input":[` + rules + `{"role":"user","content":"another task"}]`},
	}, {
		{translate.Responses, `"prompt_cache_key":"s1","input":"é"`},
		{translate.Messages, `"max_tokens":1,"metadata":{"user_id":"{\"session_id\":\"s1\"}"},` +
			`"messages":[{"role":"user","content":"a summary"}]`},
	}} {
		hash := turns[0].parse(t).ConversationHash()
		if seen[hash] {
			t.Errorf("%s has another conversation's hash", turns[0].fields)
		}
		seen[hash] = true
		for _, turn := range turns[1:] {
			if turn.parse(t).ConversationHash() != hash {
				t.Errorf("%s is not of its conversation", turn.fields)
			}
		}
	}
}

func TestWhatCarriesSignedReasoning(t *testing.T) {
	call := turnIn{translate.Chat, `"messages":[{"role":"assistant","reasoning_content":"hm","tool_calls":` +
		`[{"id":"c","type":"function","function":{"name":"f","arguments":"{}"}}]}]`}.parse(t)
	if !call.CarriesSignedReasoning(translate.Responses) || call.CarriesSignedReasoning(translate.Chat) {
		t.Error("a chat client's call has signed reasoning only where the upstream signs it")
	}
	signed := turnIn{translate.Messages, `"max_tokens":1,"messages":[{"role":"assistant","content":` +
		`[{"type":"thinking","thinking":"hm","signature":"c2ln"}]}]`}.parse(t)
	if !signed.CarriesSignedReasoning(translate.Messages) {
		t.Error("a signature was missed")
	}
}
