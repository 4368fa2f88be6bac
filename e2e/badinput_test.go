package e2e

import (
	"net/http"
	"strings"
	"testing"

	fake "github.com/triglot-proxy/triglot/internal/fakeupstream"
)

const deserialize = "Failed to deserialize the JSON body into the target type: "

func TestBadBodiesGetAClearError(t *testing.T) {
	all.whole(t, func(r *rig) {
		good, history := r.complete(r.hi()), historyField.of(r.client)
		open := strings.TrimSuffix(string(good), "}")
		for _, c := range []struct {
			content string
			status  int
			words   string
		}{
			{"", 400, "JSON"},
			{open, 400, "JSON"},
			{string(good) + "x", 400, "JSON"},
			{open + `,"x":"` + "\xff" + `"}`, 400, "UTF-8"},
			{open + `,"x":"` + "\n" + `"}`, 400, "JSON"},
			{open + `,"x":` + strings.Repeat("[", 600) + strings.Repeat("]", 600) + "}", 400, "JSON"},
			{strings.Repeat("[", 16<<20), 400, "JSON"},
			{open + `,"model":"other"}`, 400, "model"},
			{open + `,"mod\u0065l":"other"}`, 400, "model"},
			{string(good.with(spell(limitOf, r.client, -1))), 400, "tokens"},
			{"[]", 422, deserialize},
			{string(good.set(history, "5")), 422, deserialize + history},
			{string(good.set("model", "5")), 422, deserialize + "model"},
			{string(good.set("stream", `"yes"`)), 422, deserialize + "stream"},
			{string(good.set("temperature", `"hot"`)), 422, deserialize + "temperature"},
			{string(good.set("tools", "{}")), 422, deserialize + "tools"},
		} {
			got := r.post(c.content)
			r.failed(got, c.status, c.words)
			r.holds(got.raw, `{"error.type":"invalid_request_error"}`)
		}
		if r.client != responses {
			r.failed(r.post(`{"model":"m","max_tokens":5}`), 422, deserialize, "messages")
		}
		r.called(0)
		equal(r, "a body with a byte-order mark", r.post("\ufeff"+string(good)).Text, "ok")
	})
}

func TestAWrongTypeDeepInsideIsNamed(t *testing.T) {
	translating.whole(t, func(r *rig) {
		turn := historyField.of(r.client) + ".0"
		for path, value := range map[string]string{turn: "5", turn + ".content": "5", turn + ".role": "[]", "tools.0": `"f"`} {
			r.failed(r.send(r.hi().set(path, value)), 422, deserialize+strings.Split(path, ".")[0])
		}
		r.called(0)
	})
}

func TestTheContentTypeMustBeJSON(t *testing.T) {
	translating.whole(t, func(r *rig) {
		for _, contentType := range []string{"", "text/plain", "application/x-www-form-urlencoded", "application/jsonp"} {
			r.header.Set("Content-Type", contentType)
			got := r.send(r.hi())
			r.failed(got, http.StatusUnsupportedMediaType)
			r.contains(strings.ToLower(got.Error), "content-type")
		}
		r.header.Set("Content-Type", "Application/JSON ; charset=UTF-8")
		r.ask(r.hi())
	})
}

func TestABodyOverTheLimitIsRefused(t *testing.T) {
	translating.whole(t, func(r *rig) {
		r.configure("limits.body", "64KiB")
		r.failed(r.send(r.request(user(strings.Repeat("x", 65<<10)))), http.StatusRequestEntityTooLarge)
		r.ask(r.request(user(strings.Repeat("x", 63<<10))))
	})
}

func TestAnUpstreamThatSpeaksNoFormatIsABadGateway(t *testing.T) {
	all.each(t, func(r *rig) {
		const page = "<html><body><h1>Sign in</h1></body></html>"
		for _, answer := range []fake.Raw{
			fake.JSON(http.StatusOK, page).With("Content-Type", "text/html"),
			fake.JSON(http.StatusBadGateway, page).With("Content-Type", "text/html"),
			fake.JSON(http.StatusOK, ""),
			fake.JSON(http.StatusOK, `{"hello":"world"}`),
			fake.JSON(http.StatusOK, `{"choices":[{"message":`),
			fake.JSON(http.StatusOK, strings.Repeat("[", 1<<20)),
			fake.Events(""),
			fake.Events(page),
		} {
			r.up.Always(answer)
			r.failed(r.send(r.hi()), http.StatusBadGateway)
		}
	})
}
