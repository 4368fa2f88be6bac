package e2e

import (
	"net/http"
	"slices"
	"strings"
	"testing"

	fake "github.com/triglot-proxy/triglot/internal/fakeupstream"
	"github.com/triglot-proxy/triglot/internal/wirecheck"
)

func TestSameFormatKeepsWhatItDoesNotKnow(t *testing.T) {
	sameFormat.each(t, func(r *rig) {
		r.up.Lenient()
		beta := by{"OpenAI-Beta", "Anthropic-Beta", "OpenAI-Beta"}.of(r.client)
		r.header.Set(beta, "b1,b2")
		answer := fake.JSON(http.StatusOK, string(body(fake.Say(fake.Text("x")).Whole(r.client)).set("future", `{"b": 2}`)))
		if r.stream {
			first, rest := halves(r.client, "hello")
			novelty := by{
				chatChunks(`{"future":{"b": 2}}`).Writes[0],
				fake.Event(`{"type":"content_block_start","index":7,"content_block":{"type":"future", "b":2}}`) + fake.Event(`{"type":"content_block_stop","index":7}`),
				fake.Event(`{"type":"response.future", "b":2}`),
			}.of(r.client)
			answer = fake.Events(slices.Concat(first, []string{novelty}, rest)...)
		}
		r.up.Queue(answer)
		request := r.complete(r.hi().set("future_field", `{"a": 1.0}`))
		if r.stream && r.client == chat {
			request = request.set("stream_options.include_usage", "true")
		}
		got := r.do(http.MethodPost, r.endpoint(), string(request))
		equal(r, "the request", string(r.seen().Body), string(request))
		equal(r, "the flags", r.seen().Header.Get(beta), "b1,b2")
		equal(r, "the reply", got.raw, strings.Join(answer.Writes, ""))
	})
	sameFormat.from(messages).whole(t, func(r *rig) {
		r.configure("upstreams.up.headers.anthropic-beta", "b3")
		r.header.Set("Anthropic-Beta", "b1,b2")
		r.ask(r.hi())
		r.contains(strings.Join(r.seen().Header.Values("Anthropic-Beta"), ","), "b1", "b2", "b3")
	})
}

func TestOpeningInstructionsBecomeOneSystemMessage(t *testing.T) {
	translating.from(responses).to(chat).each(t, func(r *rig) {
		r.ask(`{"instructions":"A","input":[{"role":"developer","content":"B"},{"role":"user","content":"hi"}]}`)
		r.sent(`{"messages.#.role":["system","user"],"messages.1.content":"hi"}`)
		equal(r, "the system prompt", strings.Fields(r.seen().Get("messages.0.content").Str), []string{"A", "B"})
	})
}

func TestALateSystemMessageStaysInPlace(t *testing.T) {
	late := func(r *rig, role string) {
		r.converse(r.request(system("A"), user("hi"), system("LATE")))
		parts := r.seen().Parts
		equal(r, "the opening", parts[0], system("A"))
		at := slices.IndexFunc(parts, func(p wirecheck.Part) bool { return strings.Contains(p.Text, "LATE") })
		if at < 1 || parts[at].Role != role || !strings.HasPrefix(parts[1].Text, "hi") {
			r.Errorf("want the late message after hi, as the %s's: %+v", role, parts)
		}
		// The upstream refuses anything between a call and its result.
		r.ask(r.tools(r.request(user("hi"), call("c1", "f", "{}"), system("LATE"), result("c1", "done")), "f"))
		equal(r, "results", r.parts(wirecheck.ResultPart), []wirecheck.Part{result("c1", "done")})
		r.contains(string(r.seen().Body), "LATE")
	}
	translating.each(t, func(r *rig) { late(r, "user") })
	translating.each(t, func(r *rig) {
		r.vendor()
		r.model = by{"gpt-4.1", "claude-opus-5", "gpt-4.1"}.of(r.upstream)
		late(r, "system")
	})
}

func TestEmptyTextLeavesNoTrace(t *testing.T) {
	translating.to(messages).each(t, func(r *rig) {
		for _, blank := range []string{"", " \n"} {
			r.ask(r.tools(r.request(system(blank), user("hi"), assistant(blank), call("c1", "f", "{}"), result("c1", "")), "f"))
			r.history(user("hi"), call("c1", "f", "{}"), result("c1", ""))
		}
	})
}

func TestHistoryThatStartsOrEndsWithTheAssistant(t *testing.T) {
	translating.to(messages).whole(t, func(r *rig) {
		r.vendor()
		r.model = "claude-opus-5"
		r.ask(r.request(assistant("Hello."), user("hi"), assistant("Well, ")))
		r.sent(`{"messages.#.role":["user","assistant","user","assistant","user"]}`)
	})
	translating.from(messages).whole(t, func(r *rig) { r.refuses(r.request(user("hi"), assistant("Well,")), "prefill") })
}

func TestTheOutputLimitIsLegalAndRightlyNamed(t *testing.T) {
	translating.to(responses).each(t, func(r *rig) {
		r.ask(r.hi().with(spell(limitOf, r.client, 1)))
		r.sent(`{"max_output_tokens":16}`)
	})
	translating.to(messages).each(t, func(r *rig) {
		r.ask(r.hi())
		r.sent(spell(limitOf, messages, map[string]int{chat: 4096, responses: 32000}[r.client]))
		r.ask(r.hi().with(spell(effortOf, r.client, "high")))
		r.sent(`{"max_tokens":32000}`)
		r.ask(r.hi().with(`{"model":"claude-opus-5-6"}`))
		r.sent(`{"max_tokens":32000}`)
	})
	translating.to(messages).whole(t, func(r *rig) {
		r.configure("upstreams.up.profile.default_output", "777")
		r.ask(r.hi())
		r.sent(`{"max_tokens":777}`)
	})
	for _, field := range []string{"max_tokens", "max_completion_tokens"} {
		all.to(chat).each(t, func(r *rig) {
			r.configure("upstreams.up.profile", `{"max_output":8192,"limit_field":"`+field+`"}`)
			r.contains(r.ask(r.hi().with(spell(limitOf, r.client, 64000))).changed(), "tokens")
			r.sent(`{"` + field + `":8192}`)
		})
	}
}

func TestHistorySuitsARealResponsesServer(t *testing.T) {
	translating.to(responses).each(t, func(r *rig) {
		r.ask(r.request(user("hi"), assistant("ok"), user("and?")))
		r.history(user("hi"), assistant("ok"), user("and?"))
		r.sent(`{"store":false}`)
	})
	translating.from(responses).each(t, func(r *rig) {
		ids := map[string]bool{}
		for range 2 {
			r.up.Queue(fake.JSON(http.StatusOK, string(fake.Say(fake.Reasoning("hm"), fake.Text("x"), fake.Call("c1", "f", "{}")).Whole(r.upstream))))
			got := r.ask(r.tools(r.hi(), "f"))
			for path, prefix := range map[string]string{"id": "resp_", "output.0.id": "rs_", "output.1.id": "msg_", "output.2.id": "fc_"} {
				id := got.get(path).Str
				if !strings.HasPrefix(id, prefix) || len(id) > 64 || ids[id] {
					r.Errorf("%s is %q, want a new id that starts with %s", path, id, prefix)
				}
				ids[id] = true
			}
		}
	})
}
