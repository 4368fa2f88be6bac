package e2e

import (
	"net/http"
	"strings"
	"testing"

	fake "github.com/triglot-proxy/triglot/internal/fakeupstream"
	"github.com/triglot-proxy/triglot/internal/wirecheck"
)

// everySDK is each, and once more for the chat routes with the community's library.
func (list routes) everySDK(t *testing.T, test func(r *rig)) {
	list.each(t, test)
	t.Run(communitySDK.name, func(t *testing.T) {
		list.from(chat).each(t, func(r *rig) {
			r.sdk = communitySDK
			test(r)
		})
	})
}

const awkward = "é😀 \"quoted\" \\ back\nline\ttab <b>&\u2028 \x01 data: [DONE]"

// answers checks that the client reads an answer as the upstream gave it.
func (r *rig) answers(b body, answer fake.Answer) reply {
	r.Helper()
	r.up.Queue(answer)
	got := r.ask(b)
	equal(r, "the reply", got.Folded, answer.Folded())
	return got
}

func TestTextSystemPromptAndTurns(t *testing.T) {
	all.everySDK(t, func(r *rig) {
		parts := []wirecheck.Part{system("Be brief. " + awkward), user("one"), assistant("two"), user(awkward)}
		request := r.request(parts...)
		got := r.answers(request, fake.Say(fake.Text(awkward)))
		equal(r, "losses", got.dropped(), "")
		r.history(parts...)
		r.ask(r.next(request, got))
		r.history(append(parts, assistant(awkward), user("go on"))...)
	})
}

func TestImages(t *testing.T) {
	all.everySDK(t, func(r *rig) {
		parts := []wirecheck.Part{user("Compare."), image(pngURL), image("https://images.example/a.png?w=1&h=2")}
		r.ask(r.request(parts...))
		r.history(parts...)
	})
}

func TestDocumentsArriveOrAreRefused(t *testing.T) {
	all.each(t, func(r *rig) {
		r.converse(r.request(user("Read."), pdf(pdfURL)))
		r.history(user("Read."), pdf(pdfURL), assistant("ok"), user("go on"))
	})
	translating.from(messages).to(chat).whole(t, func(r *rig) {
		r.refuses(r.request(user("Read."), pdf("https://files.example/a.pdf")), "document")
	})
	translating.from(chat).to(messages).whole(t, func(r *rig) {
		r.refuses(`{"messages":[{"role":"user","content":[{"type":"input_audio","input_audio":{"data":"QUJD","format":"wav"}}]}]}`, "audio")
		r.refuses(r.request(image("data:image/tiff;base64,QUJD")), "image/tiff")
	})
}

func TestParallelToolCalls(t *testing.T) {
	all.everySDK(t, func(r *rig) {
		first, second := `{"z":"a \"b\"\né","a":12345678901234567890}`, `{}`
		request := r.tools(r.hi(), "f", "g")
		got := r.answers(request, fake.Say(fake.Text("Looking."), fake.Call("call_a", "f", first), fake.Call("call_b", "g", second)))
		r.ask(r.next(request, got))
		r.history(user("hi"), assistant("Looking."), call("call_a", "f", first), call("call_b", "g", second), result("call_a", "done"), result("call_b", "done"))
		equal(r, "tools", len(r.seen().Tools), 2)
		r.contains(string(r.seen().Body), "Does it.")
	})
}

func TestToolChoice(t *testing.T) {
	all.everySDK(t, func(r *rig) {
		for _, choice := range []by{
			{`{"tool_choice":"none"}`, `{"tool_choice":{"type":"none"}}`, `{"tool_choice":"none"}`},
			{`{"tool_choice":"required"}`, `{"tool_choice":{"type":"any"}}`, `{"tool_choice":"required"}`},
			{spell(forcing, chat, "g"), spell(forcing, messages, "g"), spell(forcing, responses, "g")},
			{`{"parallel_tool_calls":false}`, `{"tool_choice":{"type":"auto","disable_parallel_tool_use":true}}`, `{"parallel_tool_calls":false}`},
		} {
			r.up.Queue(fake.Say(fake.Call("", "g", "{}")))
			r.ask(r.tools(r.hi(), "f", "g").with(choice.of(r.client)))
			r.sent(choice.of(r.upstream))
		}
	})
}

func TestStructuredOutputKeepsItsSchema(t *testing.T) {
	all.everySDK(t, func(r *rig) {
		r.answers(r.structured(r.hi(), strictSchema).with(spell(effortOf, r.client, "low")), fake.Say(fake.Text(`{"z":"x","a":1}`)))
		r.sent(spell(outputSchema, r.upstream, strictSchema))
		if r.client != messages {
			r.sent(schemaName.of(r.upstream))
		}
	})
	translating.to(messages).whole(t, func(r *rig) {
		r.vendor()
		r.model = "claude-opus-5"
		bounded := `{"type":"object","properties":{"n":{"type":"integer","minimum":3}},"required":["n"],"additionalProperties":false}`
		r.ask(r.structured(r.hi(), bounded).with(spell(effortOf, r.client, "low")))
		r.sent(`{"output_config.effort":"low","output_config.format.schema.properties.n.type":"integer"}`)
		r.contains(r.seen().Get("output_config.format.schema.properties.n.description").Str, "3")
	})
}

func TestSamplingAndLimit(t *testing.T) {
	all.everySDK(t, func(r *rig) {
		for _, sampling := range []string{`{"temperature":0.5}`, `{"top_p":0.25}`} {
			r.ask(r.hi().with(sampling).with(spell(limitOf, r.client, 321)))
			r.sent(sampling)
			r.sent(spell(limitOf, r.upstream, 321))
		}
	})
	translating.to(messages).whole(t, func(r *rig) {
		r.contains(r.ask(r.hi().with(`{"temperature":1.5}`)).changed(), "temperature")
		r.sent(`{"temperature":1}`)
	})
}

func TestStopSequences(t *testing.T) {
	all.from(chat, messages).to(chat, messages).everySDK(t, func(r *rig) {
		r.ask(r.hi().with(spell(stopAt, r.client, "END")))
		r.sent(spell(stopAt, r.upstream, "END"))
	})
	emulated := func(stop, said, want string) func(*rig) {
		return func(r *rig) {
			r.up.Queue(fake.Say(fake.Text(said)))
			got := r.ask(r.hi().with(spell(stopAt, r.client, stop)))
			equal(r, "text", got.Text, want)
			equal(r, "stop", got.Stop, wirecheck.End)
			if r.client == messages && said != want {
				r.holds(got.whole, `{"stop_reason":"stop_sequence","stop_sequence":`+quote(stop)+`}`)
			}
		}
	}
	translating.to(responses).everySDK(t, emulated("é END", "one é END two", "one "))
	translating.to(responses).each(t, emulated("END", "one EN", "one EN"))
	translating.from(chat).to(messages).each(t, emulated("\n", "one\ntwo", "one"))
}

func TestLimitsAndRefusalsAreNotNormalEnds(t *testing.T) {
	all.everySDK(t, func(r *rig) {
		for _, stop := range []wirecheck.Stop{wirecheck.Limit, wirecheck.Refusal} {
			answer := fake.Say(fake.Text("x"))
			answer.Stop = stop
			r.ask(r.next(r.hi(), r.answers(r.hi(), answer)))
		}
	})
	translating.to(chat).each(t, func(r *rig) {
		r.up.Queue(r.chatSays(`{"role":"assistant","content":null,"refusal":"I cannot."}`, "stop", someUsage))
		got := r.converse(r.hi())
		equal(r, "the refusal", got.Text+string(got.Stop), "I cannot."+string(wirecheck.Refusal))
	})
}

func TestAnEmptyReplyCanBeReplayed(t *testing.T) {
	translating.each(t, func(r *rig) { r.ask(r.next(r.hi(), r.answers(r.hi(), fake.Say()))) })
}

func TestAnyUpstreamReplyServesAnyClient(t *testing.T) {
	all.each(t, func(r *rig) {
		answer := fake.Say(fake.Text(awkward), fake.Call("call_a", "f", `{"a":1}`))
		r.up.Queue(fake.JSON(http.StatusOK, string(answer.Whole(r.upstream))), fake.Events(answer.Frames(r.upstream)...))
		for range 2 {
			equal(r, "the reply", r.ask(r.tools(r.hi(), "f")).Folded, answer.Folded())
		}
	})
}

func TestLossesAreNamedOrRefused(t *testing.T) {
	const unknown = `{"future_field":1,"bad\r\nX-Injected: é":2}`
	translating.each(t, func(r *rig) {
		r.header.Set("X-Request-Id", "lossy")
		got := r.ask(r.hi().with(unknown))
		r.contains(got.dropped(), "future_field")
		equal(r, "an injected header", got.header.Get("X-Injected"), "")
		r.eventually("the loss is logged", func() bool { return len(r.logs.lines("future_field")) == 1 })

		many := r.hi()
		for i := range 300 {
			many = many.set("f"+strings.Repeat("x", i), "1")
		}
		if header := r.ask(many).dropped(); header == "" || len(header) > 4096 {
			r.Errorf("the header for 300 unknown fields has %d bytes", len(header))
		}
	})
	translating.each(t, func(r *rig) {
		r.configure("strict", "true")
		r.ask(r.tools(r.hi(), "f"))
		r.refuses(r.hi().with(unknown), "future_field")
	})
	translating.from(chat).whole(t, func(r *rig) {
		r.refuses(r.hi().with(`{"n":33}`), "n")
		r.refuses(r.hi().with(`{"logit_bias":{"1":5}}`), "logit_bias")
		r.contains(r.ask(r.hi().with(`{"seed":7,"n":1}`)).dropped(), "seed")
	})
}

func TestLegacyFunctions(t *testing.T) {
	translating.from(chat).each(t, func(r *rig) {
		request := r.hi().with(`{"functions":[{"name":"f","parameters":` + objectSchema + `}],"function_call":{"name":"f"}}`)
		r.up.Queue(fake.Say(fake.Call("", "f", `{"a":1}`)))
		got := r.send(request)
		r.holds(got.whole, `{"choices.0.finish_reason":"function_call","choices.0.message.tool_calls":null,
			"choices.0.message.function_call":{"name":"f","arguments":"{\"a\":1}"}}`)
		r.sent(by{messages: `{"tool_choice":{"type":"tool","name":"f","disable_parallel_tool_use":true}}`,
			responses: `{"tool_choice.name":"f","parallel_tool_calls":false}`}.of(r.upstream))

		request = request.set("function_call", `"auto"`)
		for range 2 {
			request = request.set("messages.-1", got.get("choices.0.message").Raw).set("messages.-1", `{"role":"function","name":"f","content":"done"}`)
		}
		r.ask(request)
		a, b := r.parts(wirecheck.CallPart)[0].ID, r.parts(wirecheck.CallPart)[1].ID
		r.history(user("hi"), call(a, "f", `{"a":1}`), result(a, "done"), call(b, "f", `{"a":1}`), result(b, "done"))
	})
}
