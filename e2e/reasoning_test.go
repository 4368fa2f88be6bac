package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	fake "github.com/triglot-proxy/triglot/internal/fakeupstream"
	"github.com/triglot-proxy/triglot/internal/wirecheck"
)

// thinking asks for reasoning, with a tool on offer.
func (r *rig) thinking() body { return r.tools(r.hi(), "f").with(spell(effortOf, r.client, "high")) }

func TestReasoningIsShownAndHandedBack(t *testing.T) {
	all.everySDK(t, func(r *rig) {
		got := r.answers(r.thinking(), fake.Say(fake.Reasoning(awkward), fake.Call("c1", "f", "{}")))
		r.ask(r.next(r.thinking(), got))
		if r.route == (route{chat, chat}) {
			return // the bytes pass through, and this client decides what to keep
		}
		parts := r.seen().Parts
		if len(parts) != 4 || parts[1].Kind != wirecheck.ReasoningPart || parts[2] != call("c1", "f", "{}") {
			r.Fatalf("want reasoning ahead of the call: %+v", parts)
		}
		if r.upstream != responses {
			equal(r, "the reasoning", parts[1].Text, awkward)
		}
	})
}

func TestReasoningGoesBackUnderTheServersOwnName(t *testing.T) {
	for dialect, want := range map[string]string{
		"":         `{"messages.1.reasoning_content":"T","messages.1.reasoning":null}`,
		"deepseek": `{"messages.1.reasoning_content":"T"}`,
		"groq":     `{"messages.1.reasoning_content":null,"messages.1.reasoning":"T"}`,
		"openai":   `{"messages.1.reasoning_content":null,"messages.1.reasoning":null}`,
	} {
		translating.to(chat).each(t, func(r *rig) {
			if dialect != "" {
				r.dialect(dialect)
			}
			r.ask(r.tools(body(by{
				messages: `{"messages":[{"role":"user","content":"hi"},
					{"role":"assistant","content":[{"type":"thinking","thinking":"T","signature":""},{"type":"tool_use","id":"c1","name":"f","input":{}}]},
					{"role":"user","content":[{"type":"tool_result","tool_use_id":"c1","content":"done"}]}]}`,
				responses: `{"input":[{"role":"user","content":"hi"},{"type":"reasoning","summary":[{"type":"summary_text","text":"T"}]},
					{"type":"function_call","call_id":"c1","name":"f","arguments":"{}"},{"type":"function_call_output","call_id":"c1","output":"done"}]}`,
			}.of(r.client)), "f"))
			r.sent(want)
			r.sent(`{"messages.#":3,"messages.1.tool_calls.0.id":"c1"}`)
			r.lacks(r.seen().Get("messages.1.content").Raw, "T")
		})
	}
}

func TestSignedReasoningSurvivesARestart(t *testing.T) {
	all.from(messages, responses).to(messages, responses).each(t, func(r *rig) {
		r.up.Queue(fake.Say(fake.Reasoning("T"), fake.Reasoning(""), fake.Call("c1", "f", "{}")))
		request := r.thinking()
		got := r.ask(request)
		if r.translates() && r.upstream == responses {
			r.sent(`{"store":false,"include":["reasoning.encrypted_content"]}`)
		}
		r.stop()
		r.ask(r.next(request, got)) // the upstream verifies each signature, and the id that it is under
		var kinds []wirecheck.Kind
		for _, p := range r.seen().Parts[1:4] {
			kinds = append(kinds, p.Kind)
		}
		equal(r, "the replayed turn", kinds, []wirecheck.Kind{wirecheck.ReasoningPart, wirecheck.ReasoningPart, wirecheck.CallPart})
	})
	all.to(messages).each(t, func(r *rig) {
		r.up.Lenient()
		r.up.Queue(r.messagesSays("tool_use", `{"type":"redacted_thinking","data":"D"}`, `{"type":"tool_use","id":"c1","name":"f","input":{}}`))
		r.converse(r.thinking())
		r.sent(`{"messages.1.content.0":{"type":"redacted_thinking","data":"D"}}`)
	})
}

func TestLostReasoningTurnsThinkingOffOnlyWhereItMust(t *testing.T) {
	translating.to(messages).each(t, func(r *rig) {
		r.vendor()
		loop := r.extend(r.thinking(), call("c1", "f", "{}"), result("c1", "done"))
		got := r.ask(loop.with(`{"model":"claude-sonnet-4-5"}`))
		r.lacks(r.seen().Get("thinking.type").Str, "enabled")
		if got.changed()+got.dropped() == "" {
			r.Error("turning thinking off was not reported")
		}
		r.ask(loop.with(`{"model":"claude-opus-5"}`))
		r.sent(`{"thinking.type":"adaptive"}`)
	})
}

func TestCachedReasoningBelongsToOneKeyAndOneHistory(t *testing.T) {
	translating.from(chat).each(t, func(r *rig) {
		r.up.Queue(fake.Say(fake.Reasoning("private"), fake.Call("c1", "f", "{}")))
		second := r.next(r.thinking(), r.ask(r.thinking()))
		r.ask(second.set("messages.0.content", `"another question"`))
		equal(r, "reasoning sent for another history", len(r.parts(wirecheck.ReasoningPart)), 0)
		r.key = "ck-another-4b1f7a"
		r.ask(second)
		equal(r, "reasoning sent for another key", len(r.parts(wirecheck.ReasoningPart)), 0)
	})
}

func TestReasoningReturnsOnlyToWhoeverMadeIt(t *testing.T) {
	for _, otherFormat := range wirecheck.Formats {
		all.from(messages, responses).to(messages, responses).each(t, func(r *rig) {
			if otherFormat == r.client && !r.translates() {
				r.Skip("both upstreams' bytes pass through, so their signatures cannot be told apart")
			}
			other := fake.Start(r.T, otherFormat)
			r.configure("upstreams.other", fmt.Sprintf(`{"url":%q,"format":%q}`, other.URL, otherFormat))
			r.configure("models", `{"m":{"targets":[{"upstream":"up"}]},"other":{"targets":[{"upstream":"other"}]}}`)
			r.up.Always(fake.Say(fake.Reasoning("OWN"), fake.Text("one")))
			other.Always(fake.Say(fake.Reasoning("FOREIGN"), fake.Text("two")))

			request := r.next(r.thinking(), r.ask(r.thinking()))
			r.model = "other"
			request = r.next(request, r.ask(request))
			r.model = "m"
			r.ask(request)
			r.lacks(string(r.seen().Body), "FOREIGN")
			equal(r, "signed blocks", len(r.parts(wirecheck.ReasoningPart)), 1)
			equal(r, "text", r.parts(wirecheck.TextPart), []wirecheck.Part{user("hi"), assistant("one"), user("go on"), assistant("two"), user("go on")})
		})
	}
}

func TestEffortArrivesInALegalForm(t *testing.T) {
	translating.each(t, func(r *rig) {
		r.vendor()
		r.model = by{"gpt-5.1", "claude-opus-4-6", "gpt-5.1"}.of(r.upstream)
		for _, effort := range []string{"low", "high"} {
			r.ask(r.hi().with(spell(effortOf, r.client, effort)).with(spell(limitOf, r.client, 2000)).with(`{"temperature":0.2}`))
			r.sent(spell(effortOf, r.upstream, effort))
			r.sent(`{"temperature":null}`)
		}
		r.ask(r.hi().with(`{"temperature":0.2}`))
		r.sent(`{"temperature":0.2,"reasoning_effort":null,"reasoning.effort":null,"thinking":null,"output_config":null}`)
	})
	translating.to(messages).each(t, func(r *rig) {
		r.model = "claude-sonnet-4-5"
		r.ask(r.thinking().with(spell(limitOf, r.client, 2000)).with(`{"temperature":0.2}`))
		r.sent(`{"thinking.type":"enabled","max_tokens":2000}`) // the upstream checks the budget
		r.ask(r.thinking().with(spell(limitOf, r.client, 1024)))
		r.lacks(r.seen().Get("thinking.type").Str, "enabled")
		r.up.Queue(calling(0, "{}"))
		r.ask(r.thinking().with(spell(forcing, r.client, "f")))
		r.sent(spell(forcing, messages, "f"))
	})
}

func TestReasoningIsReadUnderEitherName(t *testing.T) {
	translating.to(chat).each(t, func(r *rig) {
		for _, name := range []string{"reasoning", "reasoning_content"} {
			r.up.Queue(
				chatChunks(`{"`+name+`":"a"}`, `{"content":"c","`+name+`":"b"}`, "finish stop", "[DONE]"),
				r.chatSays(`{"content":"c","`+name+`":"ab"}`, "stop", someUsage),
				r.chatSays(`{"content":"c","reasoning":"ab","reasoning_content":"ab"}`, "stop", someUsage))
			for range 3 {
				got := r.ask(r.hi())
				equal(r, "reasoning and text", got.Reasoning+"|"+got.Text, "ab|c")
				r.holds(got.whole, by{messages: `{"content.#.type":["thinking","text"]}`, responses: `{"output.#.type":["reasoning","message"]}`}.of(r.client))
			}
		}
	})
}

// The upstream binds each signature to the tools and to all that came before it.
func TestTwoHundredTurnsEachExtendTheLast(t *testing.T) {
	all.streamed(t, func(r *rig) {
		request := r.tools(r.request(system("Work."), user("hi")), "f", "g").with(spell(effortOf, r.client, "high"))
		var earlier []wirecheck.Part
		var prefix string
		for turn := range 200 {
			r.stream = turn%2 == 0
			blocks := []fake.Block{fake.Reasoning(fmt.Sprint("step ", turn)), fake.Call("", "f", fmt.Sprintf(`{"z":"é\n","a":%d}`, turn))}
			switch {
			case turn%25 == 24:
				blocks = []fake.Block{fake.Text("Done so far.")}
			case turn%7 == 6:
				blocks = slices.Insert(append(blocks, fake.Call("", "g", "{}")), 1, fake.Text("Both."))
			}
			r.up.Queue(fake.Say(blocks...))
			request = r.next(request, r.ask(request))

			seen := r.seen()
			history := strings.ReplaceAll(seen.Get(historyField.of(r.upstream)).Raw, `,"cache_control":{"type":"ephemeral"}`, "")
			if !strings.HasPrefix(history, prefix) || !slices.Equal(seen.Parts[:len(earlier)], earlier) {
				r.Fatalf("turn %d does not extend the last:\n%s\n%s", turn, prefix, history)
			}
			earlier, prefix = seen.Parts, strings.TrimSuffix(history, "]")
		}
		if r.route != (route{chat, chat}) {
			equal(r, "reasoning handed back", len(r.parts(wirecheck.ReasoningPart)), 192)
		}
	})
}

// A model that cannot be forced is asked in words, which must not come and go between turns.
func TestAForcedLoopKeepsItsSignaturesValid(t *testing.T) {
	translating.to(messages).each(t, func(r *rig) {
		r.vendor()
		r.model = "claude-opus-5-6"
		r.up.Always(fake.Say(fake.Reasoning("hm"), fake.Call("", "f", "{}")))
		request := r.thinking().with(`{"tool_choice":"required"}`)
		for range 3 {
			request = r.next(request, r.ask(request))
		}
		equal(r, "reasoning handed back", len(r.parts(wirecheck.ReasoningPart)), 2)
	})
}
