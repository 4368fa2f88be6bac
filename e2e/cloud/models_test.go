package cloud

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"reflect"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	fake "github.com/triglot-proxy/triglot/internal/fakeupstream"
	"github.com/triglot-proxy/triglot/internal/wirecheck"
)

const claude = "us.anthropic.claude-sonnet-4-5-20250929-v1:0"

func fold(t *testing.T, format string, stream bool, got reply) wirecheck.Folded {
	t.Helper()
	read := wirecheck.Reply
	if stream {
		read = wirecheck.Stream
	}
	folded, err := read(format, []byte(got.body))
	if err != nil {
		t.Fatalf("%v in %d %s", err, got.status, got.body)
	}
	return folded
}

func TestEveryClientReachesEveryEndpointOfACloud(t *testing.T) {
	signInToAWS(t)
	signInToGoogle(t)
	const location = "/v1/projects/acme/locations/us-east5"
	for _, c := range []struct {
		upstream                  func(*standIn) string
		format, model, path, sent string
	}{
		{(*standIn).bedrock, messages, claude, "/model/" + claude + "/invoke", claude},
		{(*standIn).bedrock, chat, "openai.gpt-oss-20b-1:0", "/openai/v1/chat/completions", "openai.gpt-oss-20b-1:0"},
		{(*standIn).bedrock, responses, "us.openai.gpt-5.6-luna", "/openai/v1/responses", "us.openai.gpt-5.6-luna"},
		{(*standIn).vertex, messages, "claude-opus-5", location + "/publishers/anthropic/", "claude-opus-5"},
		{(*standIn).vertex, chat, "gemini-2.5-pro", location + "/endpoints/openapi/chat/", "google/gemini-2.5-pro"},
	} {
		cloud, answer := newStandIn(t, fake.Start(t, c.format)), fake.Say(fake.Text("Grüße,\n\"Welt\""))
		cloud.model.Always(answer)
		g := start(t, only(c.upstream(cloud)+", format: "+c.format))
		for _, client := range wirecheck.Formats {
			for _, stream := range []bool{false, true} {
				got := fold(t, client, stream, g.ask(client, c.model, stream))
				if !reflect.DeepEqual(got, answer.Folded()) {
					t.Errorf("%s to %s, stream %t: got %+v", client, c.model, stream, got)
				}
				holds(t, cloud.last().target, c.path)
				equal(t, "signed in", cloud.last().scope == "eu-west-1/bedrock" ||
					cloud.last().header.Get("Authorization") == "Bearer "+googleToken, true)
				requests := cloud.model.Requests()
				equal(t, "the model", requests[len(requests)-1].Model, c.sent)
			}
		}
		equal(t, "calls, with none refused", cloud.count(), 6)
	}
}

func TestASignatureCoversTheQueryAndAmazonsHeaders(t *testing.T) {
	signInToAWS(t)
	cloud := newStandIn(t, fake.Start(t, messages))
	g := start(t, only("url: '"+cloud.URL+"?z=a%20b', dialect: bedrock, auth: aws, region: us-east-1, "+
		"headers: {X-Amzn-Bedrock-GuardrailIdentifier: g1}"))
	got := g.post("/messages?beta=true", `{"model":"m","max_tokens":9,"messages":[{"role":"user","content":"a"}]}`)
	equal(t, got.body, got.status, http.StatusOK)
	equal(t, "the scope", cloud.last().scope, "us-east-1/bedrock")
	holds(t, cloud.last().header.Get("Authorization"), "x-amzn-bedrock-guardrailidentifier")
	holds(t, cloud.last().body, `"anthropic_version":"bedrock-2023-05-31"`)
}

func TestAModelsNameStaysOneSegmentOfThePath(t *testing.T) {
	signInToAWS(t)
	cloud := newStandIn(t, fake.Start(t, messages))
	g := start(t, only(cloud.bedrock()))
	g.answers("a/../b?c d\r\n")
	equal(t, "the path", cloud.last().target, "/model/a%2F..%2Fb%3Fc%20d%0D%0A/invoke")
	equal(t, "the status for dots", g.ask(chat, "..", false).status, http.StatusBadRequest)
	equal(t, "calls", cloud.count(), 1)
}

func TestBedrockCountsTokensWhereItCan(t *testing.T) {
	signInToAWS(t)
	cloud := newStandIn(t, fake.Start(t, messages))
	g := start(t, only(cloud.bedrock()))
	const request = `{"model":"` + claude + `","thinking":{"type":"enabled","budget_tokens":2000},
		"messages":[{"role":"user","content":"hello"}]}`
	cloud.queue(fake.JSON(http.StatusOK, `{"inputTokens":77}`),
		fake.JSON(http.StatusBadRequest, `{"message":"The provided model doesn't support counting tokens."}`))

	equal(t, "the count", g.post("/messages/count_tokens", request).body, `{"input_tokens":77}`)
	equal(t, "the path", cloud.last().target, "/model/"+strings.TrimPrefix(claude, "us.")+"/count-tokens")
	inner, err := base64.StdEncoding.DecodeString(gjson.Get(cloud.last().body, "input.invokeModel.body").Str)
	check(t, err)
	equal(t, "what is counted", gjson.GetBytes(inner, `[model,max_tokens,anthropic_version,messages.0.content]`).Raw,
		`[2001,"bedrock-2023-05-31","hello"]`)

	estimate := g.post("/messages/count_tokens", request)
	equal(t, estimate.body, gjson.Get(estimate.body, "input_tokens").Int() > 0, true)
	equal(t, "calls", cloud.count(), 2)
}

func TestACloudsErrorsKeepTheirMeaning(t *testing.T) {
	signInToAWS(t)
	words := func(status int, text string) fake.Raw { return fake.JSON(status, fmt.Sprintf(`{"message":%q}`, text)) }
	for _, c := range []struct {
		answer fake.Raw
		status int
		words  string
	}{
		{words(429, "Too many tokens, please wait before trying again."), 429, "rate_limit_error"},
		{words(400, "Your request exceeds the service quota for your account."), 429, "service quota"},
		{words(400, "Input is too long for requested model."), 400, "prompt is too long"},
		{words(408, "The request took too long."), 504, "took too long"},
		{words(424, "The model failed."), 502, "The model failed"},
		{binaryStream(exception("throttlingException", "Slow down.")), 429, "Slow down"},
		{binaryStream(exception("serviceUnavailableException", "Busy.")), 529, "overloaded_error"},
		{binaryStream(exception("validationException", "Input is too long.")), 400, "prompt is too long"},
		{binaryStream(binaryMessage("", ":message-type", "error", ":error-code", "Oops")), 500, "Oops"},
		{fake.JSON(429, `[{"error":{"code":429,"status":"RESOURCE_EXHAUSTED",
			"message":"Quota exceeded for online_prediction_input_tokens_per_minute"}}]`), 429, "rate_limit_error"},
	} {
		cloud := newStandIn(t, fake.Start(t, messages))
		cloud.queue(c.answer.With("X-Amzn-RequestId", "aws-1"))
		got := start(t, only(cloud.bedrock())).ask(messages, claude, true)
		equal(t, got.body, got.status, c.status)
		holds(t, got.body, c.words)
		equal(t, "the upstream's id", got.header.Get("X-Upstream-Request-Id"), "aws-1")
	}
}

func TestABinaryStreamThatBreaksEndsInAnError(t *testing.T) {
	signInToAWS(t)
	all := chunks(string(fake.Say(fake.Text("one two three")).Stream(messages)))
	opening, next := strings.Join(all[:4], ""), all[4]
	for words, end := range map[string]string{
		"Slow down": exception("throttlingException", "Slow down."),
		"malformed": next[:len(next)-1] + string(next[len(next)-1]^1),
		"larger":    "\x7f" + next[1:],
		"":          next[:len(next)/2],
	} {
		for _, client := range wirecheck.Formats {
			cloud := newStandIn(t, fake.Start(t, messages))
			cloud.queue(binaryStream(opening, end))
			got := fold(t, client, true, start(t, only(cloud.bedrock())).ask(client, claude, true))
			equal(t, client+": the stop", got.Stop, wirecheck.Failed)
			holds(t, got.Error, words)
		}
	}
}

func TestAConversationKeepsItsReasoningAndCacheMarksAcrossClouds(t *testing.T) {
	signInToAWS(t)
	signInToGoogle(t)
	model := fake.Start(t, messages) // one signer behind both
	aws, google := newStandIn(t, model), newStandIn(t, model)
	g := start(t, "upstreams: {aws: {"+aws.bedrock()+"}, google: {"+google.vertex()+"}}\n"+
		"models: {m: {targets: [{upstream: aws, model: '"+claude+"'}, {upstream: google, model: claude-sonnet-4-5}]}}")
	const turns = `{"model":"m","store":false,"reasoning":{"effort":"low"},"include":["reasoning.encrypted_content"],
		"tools":[{"type":"function","name":"look","parameters":{"type":"object"}}],
		"input":[{"role":"user","content":"hello"}%s]}`
	model.Queue(fake.Say(fake.Reasoning("I should look."), fake.Call("call_1", "look", "{}")))
	output := gjson.Get(g.post("/responses", fmt.Sprintf(turns, "")).body, "output").Raw

	aws.queue(fake.JSON(http.StatusTooManyRequests, `{"message":"Too many requests"}`))
	history := "," + output[1:len(output)-1] + `,{"type":"function_call_output","call_id":"call_1","output":"seen"}`
	equal(t, "the answer", fold(t, responses, false, g.post("/responses", fmt.Sprintf(turns, history))).Text, "ok")
	equal(t, "calls to Vertex", google.count(), 1)
	equal(t, "the reasoning", gjson.Get(google.last().body, "messages.1.content.0.thinking").Str, "I should look.")
	for _, cloud := range []*standIn{aws, google} {
		mark := gjson.Get(cloud.last().body, "messages.2.content.0.cache_control")
		equal(t, "the last mark", mark.Raw, `{"type":"ephemeral"}`)
	}
}

func TestAClientsRequestForAutomaticCachingBecomesAMark(t *testing.T) {
	signInToAWS(t)
	cloud := newStandIn(t, fake.Start(t, messages))
	got := start(t, only(cloud.bedrock())).post("/messages", `{"model":"`+claude+`","max_tokens":9,
		"cache_control":{"type":"ephemeral","ttl":"1h"},
		"system":[{"type":"text","text":"Be brief.","cache_control":{"type":"ephemeral","ttl":"1h"}}],
		"messages":[{"role":"user","content":"hello"}]}`)
	equal(t, got.body, cloud.count(), 1)
	equal(t, "the marks", gjson.Get(cloud.last().body,
		"[system.0.cache_control.ttl,messages.0.content.0.cache_control.ttl]").Raw, `["1h","1h"]`)
	equal(t, "dropped", got.header.Get("X-Triglot-Dropped"), "")
}

func TestOneUpstreamServesEachModelInItsOwnFormat(t *testing.T) {
	signInToGoogle(t)
	cloud := newStandIn(t, fake.Start(t, messages))
	g := start(t, only(cloud.vertex())+"models: {claude-opus-5: {}, gemini-2.5-pro: {}}")
	g.answers("claude-opus-5")
	holds(t, cloud.last().target, ":rawPredict")
	cloud.queue(fake.JSON(http.StatusOK, string(fake.Say(fake.Text("ok")).Whole(chat))))
	g.answers("gemini-2.5-pro")
	holds(t, cloud.last().target, "/endpoints/openapi/chat/completions")
}

func TestBetaFlagsAreThoseThatTheCloudTakes(t *testing.T) {
	signInToAWS(t)
	signInToGoogle(t)
	for _, upstream := range []func(*standIn) string{(*standIn).bedrock, (*standIn).vertex} {
		cloud := newStandIn(t, fake.Start(t, messages))
		got := start(t, only(upstream(cloud))).post("/messages",
			`{"model":"claude-opus-5","max_tokens":9,"messages":[{"role":"user","content":"hello"}]}`,
			"Anthropic-Beta", "prompt-caching-scope-2026-01-05, advanced-tool-use-2025-11-20,new-2030-01-01")
		equal(t, "the flags", strings.Join(cloud.model.Requests()[0].Header.Values("Anthropic-Beta"), ","),
			"tool-search-tool-2025-10-19,new-2030-01-01")
		equal(t, "dropped", got.header.Get("X-Triglot-Dropped"), "anthropic-beta")
	}
}
