package discover

import (
	"strings"

	"github.com/triglot-proxy/triglot/proxy/internal/fault"
)

// toolRound is a conversation that every template with tools takes, Mistral's with its rule for ids included.
const toolRound = `{"messages":[{"role":"user","content":"a"},` +
	`{"role":"assistant","content":"","tool_calls":[` +
	`{"id":"abcdefghi","type":"function","function":{"name":"f","arguments":"{}"}}]},` +
	`{"role":"tool","tool_call_id":"abcdefghi","content":"b"}`

// A templateTrial is what came of having llama.cpp apply its chat template, which generates nothing.
type templateTrial struct {
	template      string
	userAfterTool Ability
}

// takesUserAfterTool finds out ahead what a refusal would teach only in the middle of a conversation.
// The plainer request that follows a refusal misses the prompt cache, and reading a long prompt again takes minutes.
func takesUserAfterTool(q *questioner, template string) Ability {
	trial := &q.server.trial
	if template == trial.template { // each refusal is a line in the server's log
		return trial.userAfterTool
	}
	verdict := Unsaid
	if strings.Contains(template, "raise_exception") && applies(q, toolRound+`]}`) == Has {
		verdict = applies(q, toolRound+`,{"role":"user","content":"c"}]}`)
	}
	*trial = templateTrial{strings.Clone(template), verdict}
	return verdict
}

func applies(q *questioner, conversation string) Ability {
	_, failure := q.fetch(Question{Path: "/apply-template", FromRoot: true, Body: []byte(conversation)})
	switch {
	case failure == nil:
		return Has
	case failure.Is(fault.Upstream) && !failure.BeyondSimplifying():
		return Lacks
	}
	return Unsaid
}
