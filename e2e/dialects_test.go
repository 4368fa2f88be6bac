package e2e

import (
	"net/http"
	"testing"

	"github.com/tidwall/gjson"

	fake "github.com/triglot-proxy/triglot/internal/fakeupstream"
	"github.com/triglot-proxy/triglot/internal/wirecheck"
)

// speaking runs a test against a chat server with a dialect, whose fields OpenAI would refuse.
func (list routes) speaking(t *testing.T, dialect string, test func(r *rig)) {
	list.to(chat).each(t, func(r *rig) {
		r.dialect(dialect)
		r.up.Lenient()
		test(r)
	})
}

// loop is a tool loop that began with some other model.
func (r *rig) loop() body {
	return r.tools(r.request(user("hi"), call("toolu_01abc", "f", "{}"), result("toolu_01abc", "done"), user("and?")), "f", "g")
}

func TestDeepSeek(t *testing.T) {
	all.speaking(t, "deepseek", func(r *rig) {
		r.ask(r.loop())
		r.sent(`{"messages.1.reasoning_content":""}`)
		r.up.Queue(fake.Say(fake.Reasoning("T"), fake.Call("c1", "f", "{}")))
		r.converse(r.tools(r.hi(), "f"))
		r.sent(`{"messages.1.reasoning_content":"T"}`)
		r.up.Queue(r.chatSays(`{"role":"assistant","content":"x"}`, "insufficient_system_resource", someUsage))
		if got := r.send(r.hi()); got.Stop != wirecheck.Failed {
			r.Errorf("a server that gave up passes for %q", got.Stop)
		}
	})
	translating.speaking(t, "deepseek", func(r *rig) {
		r.ask(r.structured(r.hi(), strictSchema))
		r.sent(`{"response_format":{"type":"json_object"}}`)
		r.contains(r.seen().Get("messages.0.content").Str, strictSchema)
	})
}

func TestMistral(t *testing.T) {
	all.speaking(t, "mistral", func(r *rig) {
		r.ask(r.loop())
		r.matches("the call's id", r.seen().Get("messages.1.tool_calls.0.id").Str, "[a-zA-Z0-9]{9}")
		r.sent(`{"messages.2.tool_call_id":` + r.seen().Get("messages.1.tool_calls.0.id").Raw + `,"messages.3.role":"assistant","stream_options":null}`)
	})
	translating.speaking(t, "mistral", func(r *rig) {
		const thought = `{"type":"thinking","thinking":[{"type":"text","text":"T"}]}`
		r.up.Queue(r.chatSays(`{"content":[`+thought+`,{"type":"text","text":"x"}]}`, "model_length", someUsage))
		got := r.converse(r.hi())
		equal(r, "the reply", []string{got.Reasoning, got.Text, string(got.Stop)}, []string{"T", "x", string(wirecheck.Limit)})
		r.sent(`{"messages.1.content.0":` + thought + `}`)
	})
}

func TestGemini(t *testing.T) {
	all.speaking(t, "gemini", func(r *rig) {
		const signature = "messages.1.tool_calls.0.extra_content.google.thought_signature"
		r.ask(r.loop())
		r.sent(`{"` + signature + `":"skip_thought_signature_validator"}`)
		r.up.Queue(r.chatSays(`{"role":"assistant","tool_calls":[{"index":0,"id":"c1","type":"function","function":{"name":"f","arguments":"{}"},`+
			`"extra_content":{"google":{"thought_signature":"S"}}}]}`, "tool_calls", someUsage))
		r.converse(r.tools(r.hi(), "f"))
		r.sent(`{"` + signature + `":"S"}`)
		r.up.Always(fake.JSON(http.StatusBadRequest, `[{"error":{"code":400,"message":"bad","status":"INVALID_ARGUMENT"}}]`))
		r.holds(r.send(r.hi()).raw, `{"error.message":"bad"}`)
	})
}

func TestOpenRouter(t *testing.T) {
	translating.speaking(t, "openrouter", func(r *rig) {
		const detail = `"reasoning_details":[{"type":"reasoning.text","format":"anthropic-claude-v1","index":0,`
		r.up.Queue(chatChunks(`{"reasoning":"a",`+detail+`"text":"a"}]}`, `{"reasoning":"b",`+detail+`"text":"b"}]}`, `{`+detail+`"signature":"S"}]}`,
			wholeCall(`"index":0,`, `"id":"c1",`, "{}"), "finish tool_calls", "[DONE]"))
		equal(r, "reasoning", r.converse(r.thinking()).Reasoning, "ab")
		r.sent(`{"reasoning.effort":"high","messages.1.reasoning_details":[{"type":"reasoning.text","format":"anthropic-claude-v1","index":0,"text":"ab","signature":"S"}]}`)
	})
}

func TestLocalServers(t *testing.T) {
	translating.speaking(t, "llamacpp", func(r *rig) {
		r.up.Queue(calling(0, "{}"))
		r.ask(r.tools(r.hi(), "f", "g").with(spell(forcing, r.client, "g")))
		r.sent(`{"tool_choice":"required","tools.#.function.name":["g"]}`)
	})
	translating.from(messages).speaking(t, "vllm", func(r *rig) {
		r.ask(r.request(user("hi"), assistant("Well,")))
		r.sent(`{"continue_final_message":true,"add_generation_prompt":false,"messages.1.content":"Well,"}`)
	})
	translating.speaking(t, "ollama", func(r *rig) {
		r.refuses(r.request(image("https://images.example/a.png")), "image")
		r.stream = false // a stream's headers have gone before it is known that no call came
		r.contains(r.ask(r.tools(r.hi(), "f").with(spell(forcing, r.client, "f"))).dropped(), "tool_choice")
	})
}

func TestAzureTakesItsKeyInItsOwnHeader(t *testing.T) {
	all.to(chat).whole(t, func(r *rig) {
		r.dialect("azure")
		r.configure("upstreams.up.url", r.up.URL+"/openai/deployments/d?api-version=2024-10-21")
		r.ask(r.hi())
		seen := r.seen()
		equal(r, "the request", []string{seen.Path, seen.Query, seen.Header.Get("Api-Key"), seen.Header.Get("Authorization")},
			[]string{"/openai/deployments/d/chat/completions", "api-version=2024-10-21", upstreamKey, ""})
	})
}

func TestArgumentsThatWereCutShortDoNotLockTheConversation(t *testing.T) {
	translating.from(responses).speaking(t, "ollama", func(r *rig) {
		r.ask(r.tools(r.request(user("hi"), call("c1", "f", `{"p":"ab`), result("c1", "done")), "f"))
		equal(r, "past arguments can be parsed", gjson.Valid(r.parts(wirecheck.CallPart)[0].Text), true)
	})
}

func TestAServerThatOnlyStreams(t *testing.T) {
	all.to(responses).each(t, func(r *rig) {
		r.dialect("chatgpt")
		r.answers(r.request(system("A"), user("hi"), assistant("ok"), user("and?"), system("B")).with(`{"temperature":0.5}`).with(spell(limitOf, r.client, 100)), fake.Say(fake.Text("x")))
		r.sent(`{"stream":true,"store":false,"max_output_tokens":null,"temperature":null,"input.#(role==\"system\")":null}`)
	})
}
