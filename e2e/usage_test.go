package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/anthropics/anthropic-sdk-go/v2"
	"github.com/openai/openai-go/v3"
	openairesponses "github.com/openai/openai-go/v3/responses"

	fake "github.com/triglot-proxy/triglot/internal/fakeupstream"
	"github.com/triglot-proxy/triglot/internal/wirecheck"
)

func TestStreamedUsageIsAskedForAndAwaited(t *testing.T) {
	translating.to(chat).streamed(t, func(r *rig) {
		r.up.Queue(chatChunks(`{"content":"x"}`, "finish stop", `usage {"prompt_tokens":7,"completion_tokens":2}`, "[DONE]"))
		got := r.ask(r.hi())
		r.sent(`{"stream_options.include_usage":true}`)
		equal(r, "usage", got.Usage, wirecheck.Usage{Input: 7, Output: 2})
		if r.client == messages && got.events()[0].Get("message.usage.input_tokens").Int() == 0 {
			r.Errorf("no estimate in %s", got.events()[0].Raw)
		}
	})
}

func TestCachedAndReasoningTokensAreCountedOnce(t *testing.T) {
	all.everySDK(t, func(r *rig) {
		r.answers(r.hi(), fake.Answer{Blocks: []fake.Block{fake.Text("x")}, Usage: wirecheck.Usage{Input: 50, CacheRead: 30, CacheWrite: 15, Output: 9, Reasoning: 4}})
		r.answers(r.hi(), fake.Answer{Blocks: []fake.Block{fake.Text("x")}, Usage: wirecheck.Usage{Input: 30, CacheRead: 30, Output: 1}})
	})
	translating.from(messages).to(chat).each(t, func(r *rig) {
		for prompt, want := range map[int]string{50: `{"usage.input_tokens":20,"usage.cache_read_input_tokens":30}`, 10: `{"usage.input_tokens":0}`} {
			r.up.Queue(r.chatSays(`{"content":"x"}`, "stop", fmt.Sprintf(`{"prompt_tokens":%d,"completion_tokens":1,"prompt_tokens_details":{"cached_tokens":30}}`, prompt)))
			r.holds(r.ask(r.hi()).whole, want)
		}
	})
}

func TestResponsesUsageHasEveryCounter(t *testing.T) {
	translating.from(responses).each(t, func(r *rig) {
		if r.upstream == chat {
			r.up.Queue(r.chatSays(`{"content":"x"}`, "stop", `{"prompt_tokens":3,"completion_tokens":1,"completion_tokens_details":{}}`))
		} else {
			r.up.Queue(r.messagesSays("end_turn", `{"type":"text","text":"x"}`))
		}
		r.holds(r.ask(r.hi()).get("usage").Raw,
			`{"input_tokens":3,"input_tokens_details.cached_tokens":0,"output_tokens":1,"output_tokens_details.reasoning_tokens":0,"total_tokens":4}`)
	})
}

func TestTheCachedPrefixAndKeyHoldStill(t *testing.T) {
	translating.from(messages).each(t, func(r *rig) {
		r.vendor()
		request := func(nonce, session string) body {
			return r.hi().set("system", `[{"type":"text","text":"x-anthropic-billing-header: cch=`+nonce+`;"},{"type":"text","text":"Be brief."}]`).
				set("metadata.user_id", quote(`{"device_id":"`+strings.Repeat("d", 64)+`","session_id":"`+session+`"}`))
		}
		got := r.ask(request("1", "s1"))
		first := r.seen()
		r.history(system("Be brief."), user("hi"))
		r.ask(request("2", "s1"))
		equal(r, "the second body", string(r.seen().Body), string(first.Body))

		key := first.Get("prompt_cache_key").Str
		r.ask(r.next(request("3", "s1"), got))
		equal(r, "the next turn's cache key", r.seen().Get("prompt_cache_key").Str, key)
		r.ask(request("1", "s2"))
		if key == "" || r.seen().Get("prompt_cache_key").Str == key {
			r.Errorf("two sessions share the cache key %q", key)
		}
	})
}

func TestSchemaKeysKeepTheirOrder(t *testing.T) {
	all.whole(t, func(r *rig) {
		request := r.structured(r.tools(r.hi(), "f"), strictSchema)
		r.ask(request)
		first := string(r.seen().Body)
		r.contains(first, objectSchema, strictSchema)
		for range 99 {
			r.send(request)
			equal(r, "a repeated request", string(r.seen().Body), first)
		}
	})
}

func TestCacheBreakpointsAreAddedOnlyWhereThereAreNone(t *testing.T) {
	translating.to(messages).each(t, func(r *rig) {
		r.ask(r.request(system("A"), user("one"), assistant("two"), user("three")))
		// The upstream refuses more than four.
		if seen := r.seen(); !seen.Get("cache_control").Exists() && !seen.Get("messages.2.content.@reverse.0.cache_control").Exists() {
			r.Errorf("no breakpoint covers the history: %s", seen.Body)
		}
	})
	all.from(messages, chat).to(messages).each(t, func(r *rig) {
		const mark = `{"type":"text","text":"x","cache_control":{"type":"ephemeral"}}`
		r.ask(`{"messages":[{"role":"user","content":[{"type":"text","text":"x","cache_control":{"type":"ephemeral","ttl":"1h"}},` +
			mark + `,` + mark + `,` + mark + `,{"type":"text","text":"y"}]}]}`)
		equal(r, "breakpoints", strings.Count(string(r.seen().Body), "cache_control"), 4)
		r.sent(`{"messages.0.content.0.cache_control.ttl":"1h"}`)
	})
}

var countPath = by{messages: "/v1/messages/count_tokens", responses: "/v1/responses/input_tokens"}

func (r *rig) count(b body) int64 {
	r.Helper()
	got := r.do(http.MethodPost, countPath.of(r.client), string(b.set("model", quote(r.model))))
	if got.status != http.StatusOK {
		r.Fatalf("counting: status %d: %s", got.status, got.raw)
	}
	return got.get("input_tokens").Int()
}

func TestTokensAreCountedByTheUpstreamWhereItCan(t *testing.T) {
	all.from(messages, responses).to(messages, responses).whole(t, func(r *rig) {
		if wire := (&tap{rig: r}); r.client == messages {
			count, err := anthropicClient(wire).Messages.CountTokens(r.Context(), anthropic.MessageCountTokensParams{
				Model: "m", Messages: []anthropic.MessageParam{anthropic.NewUserMessage(anthropic.NewTextBlock("hi"))},
			})
			r.check(err)
			equal(r, "the count", count.InputTokens, fake.CountedTokens)
		} else {
			count, err := openAIClient(wire).Responses.InputTokens.Count(r.Context(), openairesponses.InputTokenCountParams{
				Model: openai.String("m"), Input: openairesponses.InputTokenCountParamsInputUnion{OfString: openai.String("hi")},
			})
			r.check(err)
			r.holds(count.RawJSON(), fmt.Sprintf(`{"object":"response.input_tokens","input_tokens":%d}`, fake.CountedTokens))
		}
		equal(r, "the path", r.seen().Path, countPath.of(r.upstream))
		equal(r, "the count with tools and reasoning", r.count(r.thinking()), fake.CountedTokens)
	})
}

func TestTokensAreEstimatedWhereTheUpstreamCannotCount(t *testing.T) {
	all.from(messages, responses).whole(t, func(r *rig) {
		var last int64
		full := r.tools(r.request(system("Answer in very few words."), user("hi")), "f")
		for _, request := range []body{r.hi(), r.request(system("Answer in very few words."), user("hi")), full, r.extend(full, assistant("Hello there."), user("Tell me more."))} {
			r.up.Queue(fake.Failure(r.upstream, http.StatusNotFound, "no such endpoint"))
			count := r.count(request)
			if count <= last || count > 1000 {
				r.Errorf("the count went from %d to %d for %s", last, count, request)
			}
			last = count
		}
		for _, request := range r.up.Requests() {
			equal(r, "the path", request.Path, countPath.of(r.upstream))
		}
	})
}
