package e2e

import (
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/anthropics/anthropic-sdk-go/v2"
	"github.com/tidwall/gjson"

	fake "github.com/triglot-proxy/triglot/internal/fakeupstream"
)

func (r *rig) matches(what, text, pattern string) {
	r.Helper()
	if !regexp.MustCompile("^" + pattern + "$").MatchString(text) {
		r.Errorf("%s is %q, want %s", what, text, pattern)
	}
}

func TestAMissingOrDoubledVersionPrefixWorks(t *testing.T) {
	translating.whole(t, func(r *rig) {
		for _, pattern := range []string{"@", "/v1@", "/v1/v1@", "/v1@/", "/v1@?beta=true"} {
			path := strings.Replace(pattern, "@", fake.Paths[r.client], 1)
			equal(r, path, r.do(http.MethodPost, path, string(r.complete(r.hi()))).status, http.StatusOK)
		}
	})
}

func TestOneKeyWorksEverywhereInEitherHeader(t *testing.T) {
	all.each(t, func(r *rig) {
		r.configure("keys", `["`+clientKey+`"]`)
		r.ask(r.hi())
		r.key = ""
		got := r.send(r.hi())
		r.failed(got, http.StatusUnauthorized)
		r.holds(got.raw, `{"error.type":"authentication_error","error.message":"Missing authentication"}`)
		r.header.Set("X-Api-Key", clientKey+"x")
		got = r.send(r.hi())
		r.failed(got, http.StatusUnauthorized)
		r.holds(got.raw, `{"error.type":"authentication_error","error.message":"Invalid API key"}`)
		r.header.Set("X-Api-Key", clientKey)
		equal(r, "x-api-key", r.send(r.hi()).Text, "ok")
		r.called(2)
	})
}

func TestTheClientsKeyIsPassedOnWhenThereIsNoOther(t *testing.T) {
	all.whole(t, func(r *rig) {
		r.configure("upstreams.up", `{"url":"`+r.up.URL+`","format":"`+r.upstream+`"}`)
		r.ask(r.hi())
		want := [3]string{"Bearer " + clientKey, "", ""}
		if r.upstream == messages {
			want = [3]string{"", clientKey, "2023-06-01"}
		}
		h := r.seen().Header
		got := [3]string{h.Get("Authorization"), h.Get("X-Api-Key"), h.Get("Anthropic-Version")}
		if r.route == (route{messages, messages}) {
			want[2] = got[2] // the client's own version
		}
		equal(r, "credentials", got, want)
	})
}

func TestEveryReplyHasARequestID(t *testing.T) {
	all.each(t, func(r *rig) {
		idHeader := by{"X-Request-Id", "Request-Id", "X-Request-Id"}
		r.up.Always(fake.Events(fake.Say(fake.Text("x")).Frames(r.upstream)...).With(idHeader.of(r.upstream), "theirs"))
		got := r.ask(r.hi())
		id := got.header.Get("X-Request-Id")
		r.matches("the id", id, "[0-9a-f]{12}")
		equal(r, "the id under the client's name", got.header.Get(idHeader.of(r.client)), id)
		equal(r, "the id upstream", r.seen().Header.Get("X-Request-Id"), id)
		equal(r, "the upstream's id", got.header.Get("X-Upstream-Request-Id"), "theirs")

		r.matches("an error's id", r.post("{").header.Get("X-Request-Id"), "[0-9a-f]{12}")
		r.header.Set("X-Request-Id", "my-own-id")
		equal(r, "the client's own id", r.ask(r.hi()).header.Get("X-Request-Id"), "my-own-id")
		equal(r, "the client's own id upstream", r.seen().Header.Get("X-Request-Id"), "my-own-id")
		r.eventually("each request has one log line", func() bool { return len(r.logs.lines(id)) == 1 && len(r.logs.lines("my-own-id")) == 1 })
	})
}

func TestTheShapeOfAChatReply(t *testing.T) {
	translating.from(chat).whole(t, func(r *rig) {
		got := r.ask(r.hi())
		r.matches("the id", got.get("id").Str, "chatcmpl-[0-9a-f]{32}")
		equal(r, "reasoning_content", got.get("choices.0.message.reasoning_content").Raw, "null")
		r.holds(got.whole, `{"usage.prompt_tokens":11,"usage.completion_tokens":7,"usage.total_tokens":18}`)
	})
	all.from(chat).streamed(t, func(r *rig) {
		withUsage := func(chunk gjson.Result) bool { return chunk.Get("usage").IsObject() }
		chunks := r.answers(r.hi(), fake.Say(fake.Reasoning("hm"), fake.Text("x"))).events()
		equal(r, "the place of unasked usage", slices.IndexFunc(chunks, withUsage), len(chunks)-2)
		r.holds(chunks[len(chunks)-2].Raw, `{"choices.0.delta":{},"choices.0.finish_reason":"stop","usage.total_tokens":18}`)
		if r.translates() {
			r.matches("the id", chunks[0].Get("id").Str, "chatcmpl-[0-9a-f]{32}")
		}
		chunks = r.answers(r.hi().with(`{"stream_options":{"include_usage":true}}`), fake.Say(fake.Text("x"))).events()
		r.holds(chunks[len(chunks)-2].Raw, `{"choices":[],"usage.total_tokens":18}`)
	})
}

func (r *rig) publish() {
	r.configure("models.smart", `{"aliases":["gpt-4o","claude-*"],"targets":[{"upstream":"up","model":"real"}]}`)
}

func TestRepliesShowThePublishedModel(t *testing.T) {
	all.each(t, func(r *rig) {
		r.publish()
		for _, r.model = range []string{"smart", "GPT-4o", "claude-anything"} {
			got := r.ask(r.hi())
			r.sent(`{"model":"real"}`)
			r.holds(got.whole, `{"model":"smart"}`)
			r.lacks(got.raw, `"real"`)
		}
		r.model = "other"
		r.holds(r.refuses(r.hi()).raw, `{"error.type":"invalid_request_error","error.message":"unknown model: other"}`)
	})
}

func TestBothVendorsSDKsListTheModels(t *testing.T) {
	all.from(chat).whole(t, func(r *rig) {
		r.publish()
		openAI, claude := openAIClient(&tap{rig: r}), anthropicClient(&tap{rig: r})
		list, err := openAI.Models.List(r.Context())
		r.check(err)
		r.holds(list.RawJSON(), `{"object":"list","data.#.id":["smart"],"data.0.object":"model"}`)
		model, err := openAI.Models.Get(r.Context(), "smart")
		r.check(err)
		equal(r, "the model", model.ID, "smart")

		page, err := claude.Models.List(r.Context(), anthropic.ModelListParams{})
		r.check(err)
		r.holds(page.RawJSON(), `{"data.#.id":["smart"],"data.0.type":"model","has_more":false,"last_id":"smart"}`)
		info, err := claude.Models.Get(r.Context(), "smart", anthropic.ModelGetParams{})
		r.check(err)
		equal(r, "the date is readable", info.JSON.CreatedAt.Valid(), true)
		r.failed(r.do(http.MethodGet, "/v1/models/other", ""), http.StatusNotFound, "other")
	})
}

func TestAWebSocketUpgradeIsTurnedDown(t *testing.T) {
	all.from(responses).whole(t, func(r *rig) {
		r.header = http.Header{"Connection": {"Upgrade"}, "Upgrade": {"websocket"}, "Sec-Websocket-Version": {"13"}}
		r.failed(r.do(http.MethodGet, r.endpoint(), ""), http.StatusUpgradeRequired)
	})
}
