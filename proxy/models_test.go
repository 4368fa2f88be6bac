package proxy

import (
	"net/http"
	"testing"
)

var asAnthropic = []string{"Anthropic-Version", "2023-06-01"}

func TestPublishedModelsAreListed(t *testing.T) {
	r := before(t, newMock(t, answering(500, "")), `
models:
  a: {aliases: [x], context_window: 1000, targets: [{upstream: up}]}
  org/b: {targets: [{upstream: up}]}
  c: {targets: [{upstream: up}]}`)
	if a := r.get("/v1/models").want(200, `"object":"list"`); a.field("data.#.id") != `["a","org/b","c"]` {
		t.Errorf("got %s", a.body)
	}
	r.get("/v1/models/X", asAnthropic...).want(200, `"type":"model","id":"a"`, `"max_input_tokens":1000`)
	r.get("/v1/models/org%2Fb").want(200, `"id":"org/b"`)
	r.get("/v1/models/none").want(404, "unknown model: none")
	for query, want := range map[string]string{
		"limit=2": `[["a","org/b"],true]`, "limit=2&after_id=org/b": `[["c"],false]`,
		"limit=1&before_id=c": `[["org/b"],true]`, "after_id=c": `[[],false]`,
	} {
		if got := r.get("/v1/models?"+query, asAnthropic...).want(200).field("[data.#.id,has_more]"); got != want {
			t.Errorf("%s gave %s, want %s", query, got, want)
		}
	}
}

func TestAModelHasItsWindowAndAllThatTheSDKsRequire(t *testing.T) {
	r := before(t, newMock(t, answering(200, `{"data":[{"id":"m","meta":{"n_ctx_train":9000,"n_ctx":2048}}]}`)), "")
	r.get("/v1/models", asAnthropic...).
		want(200, `"max_input_tokens":2048`, `"capabilities":null`, `"lifecycle":"active"`)
}

func TestUpstreamModelsAreConverted(t *testing.T) {
	const openai = `{"id":"org/m","object":"model","created":86400,"owned_by":"vllm","max_model_len":8192}`
	r := before(t, newMock(t, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/v1/models" {
			http.NotFound(w, r)
			return
		}
		answering(200, `{"object":"list","data":[`+openai+`]}`)(w, r)
	}), "")
	r.get("/v1/models").want(200, openai)
	r.get("/v1/models/org/m", asAnthropic...).
		want(200, `"display_name":"org/m"`, `"created_at":"1970-01-02T00:00:00Z"`, `"max_input_tokens":8192`)
	r.get("/v1/models/none").want(404, "unknown model")

	up := newMock(t, answering(200, `{"data":[{"type":"model","id":"claude","created_at":"1970-01-02T00:00:00Z"}],`+
		`"has_more":false}`))
	start(t, parse(t, "upstreams: {up: {url: %q, format: messages}}", up.URL)).get("/v1/models").
		want(200, `"id":"claude","object":"model","created":86400`)
	wantHeaders(t, up.last().Header, asAnthropic...)

	before(t, newMock(t, answering(200, "<html>")), "").get("/v1/models").want(502)
	before(t, newMock(t, answering(401, `{"error":{"message":"who?"}}`)), "").get("/v1/models").want(401, "who?")
}
