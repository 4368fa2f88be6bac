package console_test

import (
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"testing"
	"time"

	"go.uber.org/zap"

	"github.com/triglot-proxy/triglot/internal/fakeupstream"
	"github.com/triglot-proxy/triglot/proxy"
	"github.com/triglot-proxy/triglot/proxy/config"
	"github.com/triglot-proxy/triglot/proxy/store"
)

// failingOver has a model whose first target cannot be reached. Its second speaks Messages.
const failingOver = `
upstreams:
  down: {url: "http://DOWN/v1", api_key: hidden-key-1}
  main: {url: "MAIN/v1", format: messages, api_key: hidden-key-2, body: {tenant: hidden-override}}
models:
  smart:
    aliases: [gpt-4o]
    targets: [{upstream: down, model: first}, {upstream: main, model: second}]
    price: {input: 1000, output: 2000}
  direct: {targets: [{upstream: main}]}
`

// startWith runs a whole config, in which MAIN is a Messages upstream and DOWN an address that refuses connections.
func startWith(t *testing.T, settings string) *site {
	t.Helper()
	upstream := fakeupstream.Start(t, "messages")
	upstream.Lenient()
	closed, err := proxy.Listen("127.0.0.1:0")
	check(t, err)
	cfg, err := config.Parse([]byte(
		strings.NewReplacer("MAIN", upstream.URL, "DOWN", closed.Addr().String()).Replace(settings)))
	check(t, err)
	server, err := proxy.New(cfg, zap.NewNop())
	check(t, err)
	t.Cleanup(func() { _ = server.Shutdown(t.Context()) })
	s := &site{t: t, url: listen(t, server.Serve), server: server, upstream: upstream, ledger: server.Ledger()}
	check(t, closed.Close())
	return s
}

// chat sends a request that has a field which Messages lacks.
func (s *site) chat(key, id, model string) answer {
	s.t.Helper()
	body := fmt.Sprintf(`{"model":%s,"seed":1,"messages":[{"role":"user","content":"my prompt"}]}`, quote(model))
	return s.do("/v1/chat/completions", key, body, "X-Request-Id", id)
}

// recent waits for a request to be listed, which is just after its last byte.
func (s *site) recent(key, id string) answer {
	s.t.Helper()
	return s.awaitFound("/console/api/recent/request?id="+url.QueryEscape(id), key)
}

func (s *site) awaitFound(path, key string) answer {
	s.t.Helper()
	for limit := time.Now().Add(patience); ; time.Sleep(5 * time.Millisecond) {
		found := s.do(path, key, "")
		if found.StatusCode != http.StatusNotFound || time.Now().After(limit) {
			return found
		}
	}
}

func TestARecentRequestTellsItsAttempts(t *testing.T) {
	s := startWith(t, failingOver)
	s.chat("", "one", "gpt-4o").want(200)
	found := s.recent("", "one").want(200,
		"[format,asked_model,model,status,usage.input,usage.output,cost]", `["chat","gpt-4o","smart",200,11,7,"0.025"]`,
		"attempts.#.upstream", `["down","main"]`, "attempts.#.model", `["first","second"]`,
		"attempts.0.error.kind", `"connection"`, "attempts.1.[format,status]", `["messages",200]`,
		"attempts.0.dropped", "", "dropped", `[{"name":"seed","why":"It is not carried to the messages format."}]`,
		"overrides", `["tenant"]`, "error", "")
	equal(t, "the prompt is kept", strings.Contains(found.body, "my prompt"), false)

	s.upstream.Queue(fakeupstream.Failure("messages", 429, "Slow down, hidden-key-2").
		With("Retry-After", "7").With("Request-Id", "req_theirs"))
	s.chat("", "two", "direct").want(429)
	found = s.recent("", "two").want(200, "cost", "", "usage", "",
		"error.[kind,status,retry_after_ms]", `["upstream",429,7000.0]`, "attempts.0.upstream_id", `"req_theirs"`)
	equal(t, "the upstream's words", strings.HasPrefix(found.get("attempts.0.error.message").Str, "Slow down"), true)

	all := s.do("/console/api/recent", "", "").want(200, "requests.#.id", `["two","one"]`)
	s.do("/console/api/recent?after="+all.get("requests.1.seq").Raw, "", "").want(200, "requests.#.id", `["two"]`)
	s.do("/console/api/recent?after="+all.get("requests.0.seq").Raw, "", "").want(200, "requests", `[]`)
	s.do("/console/api/recent?after=x", "", "").want(400)
}

func TestWhatARetryGaveUpIsPutDownToTheRefusal(t *testing.T) {
	s := startWith(t, failingOver)
	s.upstream.Queue(fakeupstream.Failure("messages", 400, "`temperature` is not supported with this model."))
	s.do("/v1/chat/completions", "", `{"model":"direct","temperature":0.5,"messages":[{"role":"user","content":"x"}]}`,
		"X-Request-Id", "healed").want(200)
	s.recent("", "healed").want(200, "attempts.#.status", "[400,200]",
		`dropped.#(name=="temperature").why`, `"The upstream refused the request as it was first sent."`)
}

func TestAKeySeesOnlyItsOwnRecentRequests(t *testing.T) {
	s := startWith(t, failingOver+"store: ':memory:'\n")
	ann := s.issue("ann", 0)
	poor, err := s.ledger.AddKey(store.KeySpec{Name: "poor", Balance: new(store.Unit / 1e6)})
	check(t, err)
	s.chat("wrong-key", "nobodys", "smart").want(401)
	s.chat(ann, "anns", "smart").want(200)
	s.chat(poor, "poors", "smart").want(429)

	s.recent(poor, "poors").want(200, "error.code", `"insufficient_quota"`, "attempts", "[]")
	s.recent(ann, "anns").want(200, "attempts.0.error.message", `"cannot connect to upstream down"`)
	s.do("/console/api/recent", ann, "").want(200, "requests.#.id", `["anns"]`, "others", "0")
	s.do("/console/api/recent/request?id=poors", ann, "").want(404)
	s.do("/console/api/recent", "", "").want(401)
}

func TestTheOnlyKeySeesWhatWasRefusedWithoutIt(t *testing.T) {
	s := startWith(t, failingOver+"keys: [the-only-key-there-is]\n")
	s.chat("wrong-key", "refused", "smart").want(401)
	s.recent("the-only-key-there-is", "refused").want(200, "error.message", `"Invalid API key"`)
}

func TestAKeyThatIsPassedOnOwnsItsRequests(t *testing.T) {
	s := startWith(t, `upstreams: {main: {url: "MAIN/v1", format: messages}}`)
	s.chat("sk-a-real-key", "real", "m").want(200)
	s.chat("none", "placeholder", "m").want(200)
	s.recent("sk-a-real-key", "real").want(200)
	s.recent("", "placeholder").want(200)
	s.do("/console/api/recent", "", "").want(200, "requests.#.id", `["placeholder"]`, "others", "1")
	s.do("/console/api/recent", "sk-another-key", "").want(200, "requests", `[]`, "others", "2")
}

// awaitRecording returns a request's bodies, once they are on disk.
func (s *site) awaitRecording(key, id string) answer {
	s.t.Helper()
	return s.awaitFound("/console/api/recent/bodies?seq="+s.recent(key, id).get("seq").Raw, key)
}

func TestAKeySeesOnlyItsOwnBodies(t *testing.T) {
	s := startWith(t, failingOver+"store: ':memory:'\nrecord: "+quote(t.TempDir()))
	ann, bob := s.issue("ann", 0), s.issue("bob", 0)
	s.chat(ann, "same-id", "smart").want(200)
	s.chat(bob, "same-id", "smart").want(200)
	found := s.awaitRecording(ann, "same-id").want(200, "summary", "", "attempts.#.target", "[]")
	equal(t, "the prompt is shown", strings.Contains(found.get("client.request.body").Str, "my prompt"), true)
	s.do(found.Request.URL.RequestURI(), bob, "").want(404)
}
