package proxy

import (
	"fmt"

	"github.com/tidwall/gjson"

	"github.com/triglot-proxy/triglot/proxy/internal/discover"
	"github.com/triglot-proxy/triglot/proxy/internal/fault"
	"github.com/triglot-proxy/triglot/proxy/internal/route"
	"github.com/triglot-proxy/triglot/translate"
)

// checkCall leaves the model room to reason first.
const checkCall = `{"model":"","max_tokens":1024,` +
	`"messages":[{"role":"user","content":"What is the weather in Oslo? Call the tool."}],` +
	`"tools":[{"type":"function","function":{"name":"get_weather","description":"Gives the weather in a city.",` +
	`"parameters":{"type":"object","properties":{"city":{"type":"string"}},"required":["city"]}}}]}`

// A Detail is one thing that a check found out.
type Detail struct{ Name, Value string }

// describeRoute says what the route is taken to be, and marks what the server has not confirmed.
func describeRoute(r *route.Route) []Detail {
	const unconfirmed = " (the server does not say)"
	p, facts := r.Profile(), r.Facts()
	ability := func(name string, has bool, said discover.Ability) Detail {
		d := Detail{name, "no"}
		if has {
			d.Value = "yes"
		}
		if said == discover.Unsaid {
			d.Value += unconfirmed
		}
		return d
	}
	window := "unknown; set --context-window, so that agents compact in time"
	if p.ContextWindow > 0 {
		window = fmt.Sprintf("%d tokens", p.ContextWindow)
	}
	if facts.Dialect == discover.Ollama && r.Format() != translate.Ollama {
		window += "; in this format Ollama cuts a longer prompt in silence, so leave the format unset"
	}
	return []Detail{
		{"window", window},
		ability("images", p.Images, facts.Images),
		ability("tools", p.Tools, facts.Tools),
		ability("reasoning", len(p.Efforts) > 0, facts.Reasoning),
	}
}

// describeCall says what came of checkCall.
func describeCall(reply []byte, failure *fault.Failure) Detail {
	choice := gjson.GetBytes(reply, "choices.0")
	call := choice.Get("message.tool_calls.0.function")
	d := Detail{Name: "tool call"}
	switch {
	case failure != nil:
		d.Value = fmt.Sprintf("failed: %d %s", failure.Status, fault.Clip(failure.Message))
	case call.Get("name").Str == "get_weather" && gjson.Get(call.Get("arguments").Str, "city").Type == gjson.String:
		d.Value = "works"
	case call.Exists():
		d.Value = "the model made one, but not as the tool's schema asks"
	case choice.Get("finish_reason").Str == "length":
		d.Value = "the model had made none after 1,024 tokens"
	default:
		d.Value = "the model answered without one, so it may not suit an agent"
	}
	return d
}
