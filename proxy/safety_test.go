package proxy

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"
)

func TestKeys(t *testing.T) {
	up := newMock(t, answering(200, chatAnswer))
	r := before(t, up, "keys: [client-one, client-two]")
	r.post(chatPath, question).want(401, "Missing authentication", "authentication_error")
	r.post(messagesPath, question, "X-Api-Key", "client-on").want(401, "Invalid API key")
	r.get("/v1/models").want(401)
	r.get("/metrics").want(401)
	r.get("/readyz").want(200)
	if up.calls() > 0 {
		t.Error("the upstream was called")
	}
	for _, headers := range [][]string{
		{"Authorization", "bearer  client-one"}, {"X-Api-Key", "client-two"}, {"Api-Key", "client-one"},
		{"Authorization", "Bearer other", "X-Api-Key", "client-one"},
	} {
		r.post(chatPath+"?x=1&key="+strings.TrimPrefix(headers[len(headers)-1], "bearer  "), question, headers...).
			want(200)
		sent := fmt.Sprint(up.last().Header, up.last().RequestURI)
		if strings.Contains(sent, "client-") || !strings.Contains(sent, "x=1") {
			t.Errorf("the upstream got %s", sent)
		}
	}
}

func TestWhichKeyGoesUpstream(t *testing.T) {
	for name, test := range map[string]struct {
		upstream string
		want     []string
	}{
		"passed to chat": {"format: chat",
			[]string{"Authorization", "Bearer theirs", "X-Api-Key", "", "OpenAI-Project", "p"}},
		"passed to messages": {"format: messages",
			[]string{"Authorization", "", "X-Api-Key", "theirs", "Anthropic-Version", "2023-06-01"}},
		"configured": {"api_key: ours",
			[]string{"Authorization", "Bearer ours", "X-Api-Key", "", "OpenAI-Project", ""}},
		"azure":       {"api_key: ours, dialect: azure", []string{"Authorization", "", "Api-Key", "ours"}},
		"in a header": {"headers: {authorization: Basic abc}", []string{"Authorization", "Basic abc"}},
		"Claude on Azure": {"api_key: ours, dialect: azure, format: messages",
			[]string{"X-Api-Key", "ours", "Api-Key", ""}},
	} {
		t.Run(name, func(t *testing.T) {
			up := newMock(t, answering(400, "{}"))
			start(t, parse(t, "upstreams: {up: {url: %q, %s}}", up.URL, test.upstream)).post(chatPath, question,
				"X-Api-Key", "theirs", "OpenAI-Project", "p")
			wantHeaders(t, up.last().Header, test.want...)
		})
	}
}

func TestKeyIsNotPassedAmongSeveralUpstreams(t *testing.T) {
	a, b := newMock(t, answering(500, "{}")), newMock(t, answering(200, chatAnswer))
	r := start(t, parse(t, "upstreams: {a: {url: %q, pass_key: true}, b: {url: %q}}\n"+
		"models: {m: {targets: [{upstream: a}, {upstream: b}]}}", a.URL, b.URL))
	r.post(chatPath, question, "Authorization", "Bearer for-a").want(200)
	wantHeaders(t, a.last().Header, "Authorization", "Bearer for-a")
	wantHeaders(t, b.last().Header, "Authorization", "")
}

func TestHeadersCrossOnlyWithinAFormat(t *testing.T) {
	up := newMock(t, answering(200, messagesAnswer, "Anthropic-Ratelimit-Tokens-Remaining", "5",
		"Anthropic-Organization-Id", "org", "Set-Cookie", "a=b", "Request-Id", "req_1"))
	r := start(t, parse(t, `upstreams: {up: {url: "%s/v1?tenant=a", format: messages, api_key: k, `+
		`headers: {anthropic-beta: "b2, b3", x-app: ours}}}`, up.URL))
	sent := []string{
		"Anthropic-Beta", "b1,b2", "Anthropic-Version", "2026-10-21", "X-Stainless-Lang", "go", "X-App", "cli",
		"User-Agent", "sdk",
		"Cookie", "a=b", "X-Base-Url", "elsewhere", "Accept-Encoding", "br", "Traceparent",
		"00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01",
	}
	common := []string{"X-App", "ours", "Cookie", "", "X-Base-Url", "", "Accept-Encoding", "identity",
		"Traceparent", sent[len(sent)-1]}

	a := r.post(messagesPath+"?beta=true&tenant=b", question, sent...).want(200)
	wantHeaders(t, up.last().Header, append(common, "Anthropic-Beta", "b1,b2,b3", "Anthropic-Version", "2026-10-21",
		"X-Stainless-Lang", "go", "User-Agent", "sdk")...)
	wantHeaders(t, a.Header, "Anthropic-Ratelimit-Tokens-Remaining", "5", "Anthropic-Organization-Id", "",
		"Set-Cookie", "", "X-Upstream-Request-Id", "req_1")
	if got := up.last().RequestURI; got != "/v1/messages?tenant=a&beta=true" {
		t.Errorf("passing through, the upstream got %s", got)
	}

	r.post(chatPath+"?beta=true", question, sent...).want(200)
	wantHeaders(t, up.last().Header, append(common, "Anthropic-Beta", "b2, b3", "Anthropic-Version", "2023-06-01",
		"X-Stainless-Lang", "", "User-Agent", "triglot")...)
	if got := up.last().RequestURI; got != "/v1/messages?tenant=a" {
		t.Errorf("translating, the upstream got %s", got)
	}
	if got := r.line(2)["trace_id"]; got != "0af7651916cd43dd8448eb211c80319c" {
		t.Errorf("the trace id is %v", got)
	}
}

func TestWebPagesAreKeptOut(t *testing.T) {
	up := newMock(t, answering(200, chatAnswer))
	r := before(t, up, "allow_origins: [https://app.example]\nallow_hosts: [triglot.internal]")
	for _, headers := range [][]string{
		{"Origin", "https://site.example"}, {"Origin", "null"}, {"Origin", "http://127.0.0.1:1"},
		{"Host", "site.example"}, {"Host", "localhost.site.example"},
		{"Host", "site.example", "Origin", "http://site.example"},
	} {
		for _, method := range []string{http.MethodPost, http.MethodOptions} {
			wantHeaders(t, r.do(method, chatPath, question, headers...).want(403).Header,
				"Access-Control-Allow-Origin", "")
		}
	}
	if up.calls() > 0 {
		t.Error("the upstream was called")
	}
	for _, headers := range [][]string{{"Origin", "http://" + r.address}, {"Host", "LOCALHOST:1"},
		{"Host", "[::1]:1"}, {"Host", "triglot.internal:80"}} {
		r.post(chatPath, question, headers...).want(200)
	}
	r.get("/healthz", "Host", "pod.example").want(200)

	keyed := before(t, up, "keys: [k]\nallow_origins: [https://app.example]")
	keyed.post(chatPath, question, "Host", "llm.example", "X-Api-Key", "k").want(200)
	a := keyed.do(http.MethodOptions, chatPath, "", "Origin", "https://app.example",
		"Access-Control-Request-Headers", "x-api-key").want(204)
	wantHeaders(t, a.Header, "Access-Control-Allow-Origin", "https://app.example", "Access-Control-Allow-Headers",
		"x-api-key")
	wantHeaders(t, keyed.post(chatPath, question, "Origin", "https://app.example").want(401).Header,
		"Access-Control-Allow-Origin", "https://app.example")
}

func TestRedirectIsNotFollowed(t *testing.T) {
	other := newMock(t, answering(200, chatAnswer))
	before(t, newMock(t, answering(307, "", "Location", other.URL)), "").post(chatPath, question).want(502, "redirect")
	if other.calls() > 0 {
		t.Error("the redirect was followed")
	}
}

func TestSecretsStayOutOfRepliesLogsAndMetrics(t *testing.T) {
	up := newMock(t, answering(401, `{"error":{"message":"SECRET-up is wrong for SECRET-prompt",`+
		`"code":"SECRET-up"}}`, "X-Request-Id", "SECRET-up"))
	r := start(t, parse(t, "keys: [SECRET-client]\nupstreams: {up: {url: %q, api_key: SECRET-up}}", up.URL))
	body := strings.Replace(question, "hi", "SECRET-prompt", 1)
	for _, path := range []string{chatPath, messagesPath, "/v1/embeddings"} {
		for _, key := range []string{"SECRET-client", "SECRET-wrong"} {
			a := r.post(path, body, "X-Api-Key", key).want(401)
			said := strings.ReplaceAll(fmt.Sprint(a.Header, a.body), "SECRET-prompt", "")
			if strings.Contains(said, "SECRET") {
				t.Errorf("%s answered %s", path, said)
			}
		}
	}
	r.line(6)
	kept := fmt.Sprint(r.logs.All(), r.get("/metrics", "X-Api-Key", "SECRET-client").want(200).body)
	if strings.Contains(kept, "SECRET") {
		t.Errorf("a secret was kept: %s", kept)
	}
}

func TestAPlaceholderKeyDoesNotGarbleErrors(t *testing.T) {
	up := newMock(t, answering(400, `{"error":{"message":"key x: the maximum context length is 8"}}`))
	r := start(t, parse(t, "upstreams: {up: {url: %q, api_key: x}}", up.URL))
	r.post(messagesPath, question).want(400, "prompt is too long", "key [redacted]: the maximum context length")
}

func TestAClientCannotBreakUpTheUpstreamsKey(t *testing.T) {
	const key = "sk-proj-0123456789abcdef"
	up := newMock(t, answering(429, `{"error":{"message":"Rate limit reached for `+key+`"}}`))
	r := start(t, parse(t, "upstreams: {up: {url: %q, api_key: %s}}", up.URL, key))
	a := r.post(chatPath, strings.Replace(question, "{", `{"metadata":{"api_key":"sk-proj-"},`, 1)).want(429)
	if got := a.field("error.message"); got != "Rate limit reached for [redacted]" {
		t.Errorf("the client was told %q", got)
	}
}

func TestAClientsCredentialsAreNotKeptFromTheErrorThatEndsAStream(t *testing.T) {
	up := newMock(t, func(w http.ResponseWriter, _ *http.Request) {
		emit(w, chatDelta("first"))
		time.Sleep(50 * time.Millisecond) // so that the request has been let go
		emit(w, `data: {"error":{"message":"could not sign in with hush-token"}}`+"\n\n")
	})
	for _, members := range []string{
		`"tools":[{"type":"mcp","authorization":"hush-token"}]`,
		`"data_sources":[{"parameters":{"authentication":{"key":"hush-token"}}}]`,
		`"search_api_key":"hush-token"`,
	} {
		r := before(t, up, "")
		r.post(chatPath, strings.Replace(question, "{", `{"stream":true,`+members+",", 1)).want(200, "first")
		r.line(1)
		if shown := r.get("/console/api/recent").want(200, "could not sign in").body; strings.Contains(shown, "hush") {
			t.Errorf("the console shows %s", shown)
		}
	}
}
