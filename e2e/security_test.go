package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	fake "github.com/triglot-proxy/triglot/internal/fakeupstream"
	"github.com/triglot-proxy/triglot/proxy/config"
)

func TestPlantedKeysAndPromptsAppearNowhere(t *testing.T) {
	all.each(t, func(r *rig) {
		const wrongKey, headerKey, prompt, answer = "ck-wrong-77c1e0d4", "hk-3e9a51c7d20b", "my private question", "@private@"
		r.configure("keys", `["`+clientKey+`"]`)
		r.configure("upstreams.up.headers.X-Gateway-Key", headerKey)
		quoting := "Incorrect API key provided: " + upstreamKey
		first, _ := halves(r.upstream, "hello")
		faults := []fake.Responder{
			fake.Say(fake.Text(answer)),
			fake.Failure(r.upstream, 401, quoting),
			fake.Failure(r.upstream, 400, "Cannot answer: "+prompt),
			fake.JSON(400, `{"error":{"message":"no","type":"invalid_request_error","param":"`+upstreamKey+`","metadata":{"raw":"`+upstreamKey+`"}}}`),
			fake.JSON(502, "<html>"+quoting+"</html>").With("Content-Type", "text/html"),
			fake.JSON(200, fake.Failure(r.upstream, 500, quoting).Writes[0]),
			fake.Events(append(first, fake.FailureFrames(r.upstream, quoting)...)...),
		}
		r.up.Queue(faults...)
		var replies strings.Builder
		record := func(got reply) reply {
			fmt.Fprintln(&replies, got.header, got.raw)
			return got
		}
		for range faults {
			record(r.send(r.request(user(prompt))))
		}
		record(r.post(`{"x":"` + prompt + clientKey))
		record(r.do(http.MethodGet, "/v1/nowhere?key="+clientKey, ""))
		metrics := record(r.do(http.MethodGet, "/metrics", ""))
		equal(r, "the status of /metrics", metrics.status, http.StatusOK)
		r.key = wrongKey
		r.failed(record(r.send(r.hi())), http.StatusUnauthorized)
		r.stop()

		for _, request := range r.up.Requests() {
			seen := fmt.Sprint(request.Header, request.Query, string(request.Body))
			r.contains(seen, upstreamKey, headerKey)
			r.lacks(seen, clientKey, wrongKey)
		}
		r.lacks(replies.String(), clientKey, wrongKey, upstreamKey, headerKey)
		if lines := len(r.logs.lines("")); lines < len(faults) {
			r.Errorf("only %d log lines", lines)
		}
		for _, secret := range []string{clientKey, wrongKey, upstreamKey, headerKey, prompt, answer} {
			r.lacks(strings.Join(r.logs.lines(secret), "")+metrics.raw, secret)
		}
	})
}

func TestOnlyConfigurationChoosesWhereTheProxyConnects(t *testing.T) {
	all.each(t, func(r *rig) {
		other := fake.Start(r.T, r.upstream)
		r.up.Lenient()
		r.header.Set("X-Base-Url", other.URL)
		got := r.send(r.request(image(other.URL+"/a.png")).set("api_base", quote(other.URL)))
		equal(r, "text", got.Text, "ok")
		r.contains(string(r.seen().Body), other.URL+"/a.png")

		r.up.Queue(fake.JSON(http.StatusTemporaryRedirect, "").With("Location", other.URL+"/v1"+fake.Paths[r.upstream]))
		r.failed(r.send(r.hi()), http.StatusBadGateway)
		equal(r, "connections to the other server", other.Connections(), 0)
	})
}

func TestWebPagesAndNeighboursCannotSpendTheKey(t *testing.T) {
	all.whole(t, func(r *rig) {
		for _, header := range []http.Header{
			{"Origin": {"https://site.example"}, "Content-Type": {"text/plain"}, "Access-Control-Request-Method": {"POST"}},
			{"Origin": {"null"}},
			{"Host": {"site.example"}},
		} {
			r.header = header
			preflight, got := r.do(http.MethodOptions, r.endpoint(), ""), r.send(r.hi())
			r.failed(got, http.StatusForbidden)
			equal(r, "origins allowed", preflight.header.Get("Access-Control-Allow-Origin")+got.header.Get("Access-Control-Allow-Origin"), "")
		}
		r.called(0)
	})
	routes{{chat, chat}}.whole(t, func(r *rig) {
		equal(r, "the default address", r.config().Listen, "127.0.0.1:8484")
		r.configure("listen", "0.0.0.0:8484")
		if _, err := config.Parse([]byte(r.settings)); err == nil {
			r.Error("an upstream key is lent to the network with no client keys")
		}
		r.configure("allow_keyless", "true")
		r.config()
	})
}
