package console_test

import (
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"testing"

	"github.com/triglot-proxy/triglot/proxy/store"
)

const question = `{"model":"gpt-4o","max_tokens":50,"seed":7,"messages":[{"role":"user","name":"ada","content":"hi"}]}`

// calls are the whole API, with a body for each that is a POST.
var calls = map[string]string{
	"/console/api/session": "", "/console/api/usage": "", "/console/api/requests": "",
	"/console/api/rotate": "{}", "/console/api/preview/chat": question,
}

func TestPageAndItsFilesNeedNoKey(t *testing.T) {
	s := start(t, "chat", "keys: [fixed-key]")
	for _, path := range []string{"/console", "/console/"} {
		page := s.do(path, "", "").want(http.StatusOK)
		policy := page.Header.Get("Content-Security-Policy")
		if !strings.Contains(policy, "default-src 'none'") || !strings.Contains(policy, "frame-ancestors 'none'") || strings.Contains(policy, "unsafe") {
			t.Errorf("a loose policy: %q", policy)
		}
		links := regexp.MustCompile(`(?:src|href)="([^#"][^"]*)"`).FindAllStringSubmatch(page.body, -1)
		equal(t, "links", len(links), 5)
		for _, link := range links {
			target, err := page.Request.URL.Parse(link[1])
			check(t, err)
			equal(t, "host of "+link[1], target.Host, page.Request.URL.Host)
			equal(t, "policy of "+link[1], s.do(target.Path, "", "").want(http.StatusOK).Header.Get("Content-Security-Policy"), policy)
		}
	}
	for _, name := range []string{"index.html", "package.json", "api", "api/nothing", "web/main.js", "..%2fconsole.go"} {
		s.do("/console/"+name, "fixed-key", "").want(http.StatusNotFound)
	}
}

func TestAdminListenerHasNoConsole(t *testing.T) {
	s := start(t, "chat", published)
	s.url = listen(t, s.server.ServeAdmin)
	for _, path := range []string{"/console", "/console/main.js", "/console/api/session"} {
		s.do(path, "", "").want(http.StatusNotFound)
	}
}

func TestAPINeedsTheProxysKey(t *testing.T) {
	fixed, issued := start(t, "chat", published+"keys: [fixed-key]"), start(t, "chat", accounts)
	revoked := issued.issue("gone", 0)
	check(t, issued.ledger.Revoke("gone"))
	for path, body := range calls {
		for _, s := range []*site{fixed, issued} {
			s.do(path, "", body).want(http.StatusUnauthorized, "error.message", `"Missing authentication"`)
			s.do(path, revoked, body).want(http.StatusUnauthorized, "error.message", `"Invalid API key"`)
		}
	}
	fixed.do("/console/api/session", "fixed-key", "").want(http.StatusOK, "has_store", "false", "key_name", "")
}

func TestAccountNeedsAnIssuedKey(t *testing.T) {
	for _, settings := range []string{published, accounts + "keys: [fixed-key]"} {
		s := start(t, "chat", settings)
		for _, path := range []string{"/console/api/usage", "/console/api/requests", "/console/api/rotate"} {
			s.do(path, "fixed-key", calls[path]).want(http.StatusForbidden)
		}
	}
}

func TestForeignPagesAreKeptOut(t *testing.T) {
	keyed, keyless := start(t, "chat", accounts), start(t, "chat", published)
	key := keyed.issue("ada", 0)
	for path, body := range calls {
		keyed.do(path, key, body, "Origin", "https://other.example", "Sec-Fetch-Site", "cross-site").want(http.StatusForbidden)
		keyed.do(path, key, body, "Origin", "http://127.0.0.1:1", "Sec-Fetch-Site", "same-site").want(http.StatusForbidden)
		keyed.do(path, key, body, "Origin", "null").want(http.StatusForbidden)
	}
	// A page that has pointed its own name at the proxy is its own origin, as far as the browser knows.
	rebound := []string{"Host", "other.example", "Origin", "http://other.example", "Sec-Fetch-Site", "same-origin"}
	keyless.do("/console", "", "", rebound...).want(http.StatusForbidden)
	keyless.do("/console/api/session", "", "", rebound...).want(http.StatusForbidden)
}

func TestOwnPageIsLetInBehindTLS(t *testing.T) {
	s := start(t, "chat", accounts)
	key := s.issue("ada", 0)
	for _, headers := range [][]string{
		{"Origin", "https://llm.example", "Host", "llm.example"},
		{"Origin", "https://llm.example:8443", "Host", "llm.example", "Sec-Fetch-Site", "same-origin"},
		{"Origin", "https://llm.example", "Sec-Fetch-Site", "same-origin"}, // nginx's default Host is the proxy's address
	} {
		s.do("/console/api/preview/chat", key, question, headers...).want(http.StatusOK)
		s.do("/v1/chat/completions", key, question, headers...).want(http.StatusOK)
	}
}

func TestSessionListsWhatTheKeyCanUse(t *testing.T) {
	s := start(t, "chat", accounts)
	s.do("/console/api/session", "", "").want(http.StatusOK,
		"models.#.id", `["smart","cheap","local"]`, "models.2.price", "", "models.1.price.output", `"0.00"`,
		"models.0", `{"id":"smart","aliases":["gpt-4o","claude-*"],"context_window":200000,`+
			`"price":{"input":"5.00","cached_input":"0.075","cache_write":"6.25","cache_write_1h":"10.00",`+
			`"output":"25.00"}}`)
	s.do("/console/api/session", s.issue("paying", 0), "").want(http.StatusOK, "key_name", `"paying"`, "models.#.id", `["smart","cheap"]`)
	s.do("/console/api/session", s.issue("nothing", 0, "retired"), "").want(http.StatusOK, "models", "[]")

	narrow := s.issue("narrow", 0, "cheap")
	s.do("/console/api/session", narrow, "").want(http.StatusOK, "models.#.id", `["cheap"]`)
	s.do("/console/api/preview/chat", narrow, question).want(http.StatusForbidden)

	start(t, "chat", "").do("/console/api/session", "", "").want(http.StatusOK, "models", "null")
}

func TestPreviewIsWhatTheUpstreamIsSent(t *testing.T) {
	requests := map[string][2]string{
		"chat":      {"/v1/chat/completions", question},
		"messages":  {"/v1/messages", `{"model":"smart","max_tokens":50,"top_k":4,"messages":[{"role":"user","content":"hi"}]}`},
		"responses": {"/v1/responses", `{"model":"smart","truncation":"auto","input":"hi"}`}, // metering adds an output limit
	}
	for upstream := range requests {
		s := start(t, upstream, accounts)
		key, sent := s.issue("ada", 0), 0
		for client, r := range requests {
			preview := s.do("/console/api/preview/"+client, key, r[1]).want(http.StatusOK, "model", `"inner"`, "priority", "3")
			equal(t, "calls of the upstream", len(s.upstream.Requests()), sent)
			equal(t, "format", preview.Header.Get("X-Triglot-Upstream-Format"), upstream)

			reply := s.do(r[0], key, r[1]).want(http.StatusOK)
			unmasked := strings.Replace(preview.body, "(set by the proxy's config)", "hidden-override", 1)
			equal(t, client+" to "+upstream, unmasked, string(s.upstream.Requests()[sent].Body))
			for _, name := range []string{"X-Triglot-Dropped", "X-Triglot-Changed"} {
				equal(t, name, preview.Header.Get(name), reply.Header.Get(name))
			}
			sent++
		}
		s.do("/console/api/requests", key, "").want(http.StatusOK, "rows.#", "3")
	}
}

func TestPreviewRefusesAsTheProxyDoes(t *testing.T) {
	s := start(t, "messages", published+"strict: true\nlimits: {body: 1KiB}")
	const path = "/console/api/preview/chat"
	s.do(path, "", question).want(http.StatusBadRequest, "error.param", `"seed"`)
	s.do(path, "", `{"model":"other","messages":[{"role":"user","content":"hi"}]}`).want(http.StatusBadRequest, "error.message", `"unknown model: other"`)
	s.do(path, "", `{"model":`).want(http.StatusBadRequest)
	s.do(path, "", question+strings.Repeat(" ", 1024)).want(http.StatusRequestEntityTooLarge)
	s.do(path, "", question, "Content-Type", "text/plain").want(http.StatusUnsupportedMediaType)
}

func TestUsageIsTheKeysOwn(t *testing.T) {
	s := start(t, "chat", accounts)
	ada, bob := s.issue("ada", 25), s.issue("bob", 20)
	s.do("/console/api/usage?days=7", ada, "").want(http.StatusOK,
		"balance", `"9.75"`, "spent", `"0.25"`, "requests", "25", "days.#", "7", "days.#(requests>0)#.cost", `["0.25"]`)

	first := s.do("/console/api/requests", ada, "").want(http.StatusOK, "rows.#", "20",
		"rows.0.[request_id,model,outcome,input,cache_read,output,cost]", `["ada-25","smart","completed",1200,200,30,"0.01"]`)
	s.do("/console/api/requests?before="+first.get("next").Raw, ada, "").want(http.StatusOK,
		"rows.#.request_id", `["ada-5","ada-4","ada-3","ada-2","ada-1"]`, "next", "")
	s.do("/console/api/requests", bob, "").want(http.StatusOK, "rows.#", "20", "next", "")

	s.do("/console/api/requests?after=2", ada, "").want(http.StatusOK, "rows.0.seq", "22", "before", "23")
	s.do("/console/api/requests?after=2&head=23", ada, "").want(http.StatusOK, "rows.0.seq", "22", "before", "")

	search := func(id string) answer { return s.do("/console/api/requests?id="+url.QueryEscape(id), ada, "") }
	for _, id := range []string{"ada-7", " ada-7\r\n"} {
		search(id).want(http.StatusOK, "rows.#.request_id", `["ada-7"]`)
	}
	for _, id := range []string{"bob-7", "ada-%", "\x00\xff'"} {
		search(id).want(http.StatusOK, "rows", "[]")
	}
	for _, query := range []string{"usage?days=0", "usage?days=367", "usage?days=x", "requests?before=-1", "requests?id=%zz"} {
		s.do("/console/api/"+query, ada, "").want(http.StatusBadRequest)
	}

	unlimited, err := s.ledger.AddKey(store.KeySpec{Name: "unlimited", Rate: 60})
	check(t, err)
	s.do("/console/api/usage", unlimited, "").want(http.StatusOK, "balance", "", "rate", "60", "days.#", "30")
}

func TestRotateReplacesTheSecretAndKeepsTheAccount(t *testing.T) {
	s := start(t, "chat", accounts)
	old := s.issue("ada", 2)
	s.do("/console/api/rotate", old, "").want(http.StatusMethodNotAllowed)
	for _, body := range []string{`{"secret":"mine"}`, `{"secret":1}`, `{`} {
		s.do("/console/api/rotate", old, body).want(http.StatusBadRequest)
	}
	rotated := s.do("/console/api/rotate", old, "{}").want(http.StatusOK)
	equal(t, "Cache-Control", rotated.Header.Get("Cache-Control"), "no-store")
	s.do("/console/api/rotate", old, "{}").want(http.StatusUnauthorized)
	s.do("/console/api/usage", rotated.get("secret").Str, "").want(http.StatusOK, "balance", `"9.98"`)
}
