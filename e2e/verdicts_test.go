package e2e

import (
	"strings"
	"testing"

	"github.com/triglot-proxy/triglot/internal/wirecheck"
)

// These tables come from the vendors' references, not from the proxy's own table of losses.

func TestWhatWouldChangeTheMeaningIsRefusedByName(t *testing.T) {
	translating.whole(t, func(r *rig) {
		for name, members := range map[string]map[string]string{
			chat: {
				"modalities": `{"modalities":["text","audio"]}`,
				"file":       `{"messages.0.content":[{"type":"file","file":{"file_id":"file-1"}}]}`,
				"moderation": `{"moderation":{"model":"omni","policy":{"input":{"mode":"block"}}}}`,
			},
			messages: {
				"inference_geo": `{"inference_geo":"us"}`,
				"container":     `{"container":"c"}`,
				"mcp_servers":   `{"mcp_servers":[{"type":"url","name":"n","url":"https://mcp.example"}]}`,
				"thread":        `{"thread":{"type":"continue","id":"t"}}`,
				"image":         `{"messages.0.content":[{"type":"image","source":{"type":"file","file_id":"file_1"}}]}`,
			},
			responses: {
				"background":      `{"background":true}`,
				"conversation":    `{"conversation":"conv_1"}`,
				"prompt":          `{"prompt":{"id":"pmpt_1"}}`,
				"storage_routing": `{"storage_routing":{"region":"eu"}}`,
				"mode":            `{"reasoning":{"mode":"pro"}}`,
				"mcp_approval":    `{"input.1":{"type":"mcp_approval_response","approval_request_id":"a","approve":true}}`,
			},
		}[r.client] {
			if r.upstream == responses && (name == "file" || name == "moderation") {
				continue // OpenAI's two formats share these
			}
			r.sub(name, func(r *rig) { r.refuses(r.hi().with(members), name) })
		}
	})
	translating.from(chat).to(messages).whole(t, func(r *rig) { r.refuses(r.hi().with(`{"logprobs":true}`), "logprobs") })
}

func TestWhatIsHarmlessIsCarriedOrReported(t *testing.T) {
	translating.whole(t, func(r *rig) {
		r.vendor()
		r.model = by{"gpt-4.1", "claude-sonnet-4-5", "gpt-4.1"}.of(r.upstream)
		settings := body(by{
			`{"frequency_penalty":0.5,"presence_penalty":0.5,"seed":7,"prediction":{"type":"content","content":"x"},"verbosity":"low",
			"metadata":{"k":"v"},"service_tier":"priority","prompt_cache_retention":"24h"}`,
			`{"top_k":5,"speed":"fast","context_management":{"edits":[{"type":"clear_tool_uses_20250919"}]},"diagnostics":{"previous_message_id":"msg_1"}}`,
			`{"truncation":"auto","max_tool_calls":3,"service_tier":"flex","context_management":[{"type":"compaction"}],"prompt_cache_key":"k"}`,
		}.of(r.client))
		for name, value := range settings.get("@this").Map() {
			got := r.ask(r.hi().set(name, value.Raw))
			if !strings.Contains(string(r.seen().Body), `"`+name+`"`) {
				r.contains(got.dropped()+got.changed(), name)
			}
		}
	})
}

func TestNullsAndDefaultsAreLikeNothing(t *testing.T) {
	translating.whole(t, func(r *rig) {
		r.configure("strict", "true")
		r.vendor()
		r.model = by{"gpt-6.2-sol", "claude-opus-5-6", "gpt-6.2-sol"}.of(r.upstream)
		r.ask(r.hi().with(`{"temperature":null,"top_p":null,"tools":null,"tool_choice":null,"metadata":null,"stream":null}`).with(by{
			`{"n":1,"stop":null,"max_tokens":null,"logit_bias":{},"logprobs":false,"frequency_penalty":0,"presence_penalty":0.0,"modalities":["text"],
			"response_format":{"type":"text"},"reasoning_effort":null,"user":null,"store":false,"functions":null}`,
			`{"system":null,"stop_sequences":[],"thinking":null,"container":null,"mcp_servers":[],"output_config":{}}`,
			`{"instructions":null,"previous_response_id":null,"background":false,"include":[],"reasoning":null,"text":{"format":{"type":"text"}},
			"truncation":"disabled","conversation":null,"max_output_tokens":null}`,
		}.of(r.client)))
		r.history(user("hi"))
	})
}

func TestWhatHasNoCounterpartArrivesAsText(t *testing.T) {
	translating.whole(t, func(r *rig) {
		request := body(by{
			`{"messages":[{"role":"user","name":"ONE","content":"hi"},{"role":"assistant","content":null,"refusal":"TWO"},
				{"role":"user","content":"hi"},{"role":"assistant","content":[{"type":"refusal","refusal":"THREE"}]},{"role":"user","content":"FOUR"}]}`,
			`{"messages":[{"role":"assistant","content":[{"type":"compaction","content":"FOUR"}]},
				{"role":"user","content":[{"type":"document","title":"ONE","source":{"type":"text","media_type":"text/plain","data":"TWO"}},
				{"type":"search_result","source":"https://a.example","title":"t","content":[{"type":"text","text":"THREE"}]}]}]}`,
			`{"input":[{"role":"user","content":[{"type":"input_file","filename":"a.txt","file_data":"data:text/plain;base64,T05F"}]},
				{"type":"message","role":"assistant","content":[{"type":"refusal","refusal":"TWO"}]},
				{"type":"mcp_call","id":"mcp_1","server_label":"s","name":"n","arguments":"{}","output":"THREE"},{"role":"user","content":"FOUR"}]}`,
		}.of(r.client))
		r.ask(request)
		r.contains(strings.ReplaceAll(string(r.seen().Body), "T05F", "ONE"), "ONE", "TWO", "THREE", "FOUR")
	})
	translating.from(messages).whole(t, func(r *rig) {
		r.ask(r.request(user("hi"), call("c1", "f", "{}"), result("c1", "no such file")).set("messages.2.content.0.is_error", "true"))
		r.matches("a failed result", r.parts(wirecheck.ResultPart)[0].Text, "(?is).*(error|fail).*no such file")
	})
}

func TestLongIdentifiersAreHashed(t *testing.T) {
	translating.whole(t, func(r *rig) {
		r.vendor()
		seen := map[string]bool{}
		for _, end := range []string{"a", "b"} {
			r.ask(r.hi().set(by{"user", "metadata.user_id", "safety_identifier"}.of(r.client), quote(strings.Repeat("u", 600)+end)))
			seen[r.seen().Get("[user,safety_identifier,metadata.user_id]").Raw] = true
		}
		equal(r, "distinct identifiers", len(seen), 2)
	})
}

func TestSchemasAreMadeLegalForEachVendor(t *testing.T) {
	const closed = `"additionalProperties":false`
	place := by{"tools.0.function.", "tools.0.", "tools.0."}
	field := by{"parameters", "input_schema", "parameters"}
	translating.whole(t, func(r *rig) {
		r.vendor()
		tool := func(schema, strict string) body {
			return r.tools(r.hi(), "f").set(place.of(r.client)+field.of(r.client), schema).set(place.of(r.client)+"strict", strict)
		}
		if r.client == messages { // whose enforced schemas may have optional properties
			optional := `{"type":"object","properties":{"a":{"type":"object","properties":{"b":{"type":"string"}},` + closed + `}},"required":["a"],` + closed + `}`
			r.ask(tool(optional, "true"))
			r.contains(string(r.seen().Body), optional)
			r.ask(r.structured(r.hi(), optional))
			r.contains(string(r.seen().Body), optional)
			r.ask(r.structured(r.hi(), strings.Replace(strictSchema, `["z","a"]`, `["z","z"]`, 1)))
			return
		}
		for _, schema := range []string{"null", "{}", `{"properties":{"a":{"type":"string"}}}`, `{"anyOf":[` + objectSchema + `,` + strictSchema + `]}`} {
			r.ask(tool(schema, "false"))
		}
		bounded := `{"type":"object","properties":{"minimum":{"type":"array","maxItems":3,"items":{"$ref":"#/$defs/n"}}},"required":["minimum"],` + closed +
			`,"$defs":{"n":{"type":"integer","minimum":1}}}`
		r.ask(tool(bounded, "true"))
		r.holds(r.seen().Tools[0].Schema, `{"properties.minimum.type":"array"}`)
		r.ask(tool("null", "true"))
	})
}

func TestASubsetOfToolsIsEnforced(t *testing.T) {
	translating.from(chat, responses).to(messages).whole(t, func(r *rig) {
		r.up.Queue(calling(0, "{}"))
		r.ask(r.tools(r.hi(), "f", "g").with(by{
			chat:      `{"tool_choice":{"type":"allowed_tools","allowed_tools":{"mode":"required","tools":[{"type":"function","function":{"name":"g"}}]}}}`,
			responses: `{"tool_choice":{"type":"allowed_tools","mode":"required","tools":[{"type":"function","name":"g"}]}}`,
		}.of(r.client)))
		r.sent(`{"tools.#.name":["g"],"tool_choice.type":"any"}`)
	})
}

func TestUnusualEndsAreNeverPlainSuccesses(t *testing.T) {
	translating.to(messages).each(t, func(r *rig) {
		for reason, want := range map[string]wirecheck.Stop{
			"pause_turn": wirecheck.Limit, "model_context_window_exceeded": wirecheck.Limit, "schema_enforcement_failed": wirecheck.Failed,
		} {
			r.up.Queue(r.messagesSays(reason, `{"type":"text","text":"x"}`))
			equal(r, reason, r.send(r.hi()).Stop, want)
		}
	})
	translating.to(responses).whole(t, func(r *rig) {
		for members, want := range map[string]wirecheck.Stop{
			`{"status":"incomplete","incomplete_details":{"reason":"steered"}}`: wirecheck.Limit,
			`{"status":"cancelled"}`: wirecheck.Failed, `{"status":"queued"}`: wirecheck.Failed, `{"status":"failed"}`: wirecheck.Failed,
		} {
			answer := r.responsesSays()
			answer.Writes[0] = string(body(answer.Writes[0]).with(members))
			r.up.Queue(answer)
			equal(r, members, r.send(r.hi()).Stop, want)
		}
	})
}

func TestCacheWarmUpGeneratesNextToNothing(t *testing.T) {
	translating.from(messages).whole(t, func(r *rig) {
		r.ask(r.hi().with(`{"max_tokens":0}`))
		if limit := r.seen().Limit; limit < 1 || limit > 16 {
			r.Errorf("the upstream was given the limit %d", limit)
		}
	})
}
