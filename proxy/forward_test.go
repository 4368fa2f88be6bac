package proxy

import (
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/triglot-proxy/triglot/proxy/internal/protocol"
	"github.com/triglot-proxy/triglot/translate"
)

func TestOnlyListedEndpointsAreForwarded(t *testing.T) {
	up := newMock(t, answering(200, "\x00audio", "Content-Type", "audio/mpeg"))
	r := start(t, parse(t, "upstreams: {up: {url: %q, api_key: ours}}", up.URL))
	for _, path := range []string{"/v1/files", "/v1/organization/users", "/v1/embeddings/../files",
		"/v1/audio/voices", "/v1/models/../files"} {
		r.post(path, "{}").want(404)
	}
	r.do(http.MethodDelete, "/v1/models/ft:x", "").want(405)
	if up.calls() > 0 {
		t.Errorf("the upstream got %s", up.last().RequestURI)
	}
	const body = `{ "model": "tts", "new": 1 }`
	for _, path := range protocol.Upstream(translate.Chat).Forwards {
		wantHeaders(t, r.post("/v1"+path, body).want(200, "\x00audio").Header, "Content-Type", "audio/mpeg")
		got := up.last()
		if got.RequestURI != "/v1"+path || got.body != body || got.Header.Get("Authorization") != "Bearer ours" {
			t.Errorf("the upstream got %s %v %s", got.RequestURI, got.Header, got.body)
		}
	}
	start(t, parse(t, "upstreams: {up: {url: %q, format: messages}}", up.URL)).post("/v1/embeddings", body).
		want(404, "no upstream")
}

func TestForwardedRequestsFollowPublishedModels(t *testing.T) {
	a, b := newMock(t, answering(200, "{}")), newMock(t, answering(200, "{}"))
	r := start(t, parse(t, `
upstreams: {a: {url: %q}, b: {url: %q}}
models:
  small: {targets: [{upstream: b, model: real}]}
  chat: {aliases: ["*"], targets: [{upstream: a, model: llm}]}`, a.URL, b.URL))
	r.post("/v1/embeddings", `{"model":"Small","input":"x"}`).want(200)
	if b.last().body != `{"model":"real","input":"x"}` {
		t.Errorf("the upstream got %s", b.last().body)
	}
	const upload = "--X\r\nContent-Disposition: form-data; name=\"file\"; filename=\"a\"\r\n\r\nsmall\x00\r\n--X\r\n" +
		"Content-Disposition: form-data; name=\"model\"\r\n\r\nsmall\r\n--X--\r\n"
	r.post("/v1/audio/transcriptions", upload, "Content-Type", "multipart/form-data; boundary=X").want(200)
	if b.last().body != strings.Replace(upload, "small\r\n", "real\r\n", 1) {
		t.Errorf("the upstream got %q", b.last().body)
	}
	r.post("/v1/embeddings", `{"model":"unlisted"}`).want(400, "unknown model")
	if a.calls() > 0 {
		t.Errorf("the catch-all got %s", a.last().body)
	}
}

func TestForwardedReplyThatBreaksIsCutShort(t *testing.T) {
	resume := make(chan struct{})
	r := before(t, newMock(t, func(w http.ResponseWriter, _ *http.Request) {
		emit(w, "data: first\n\n")
		<-resume
		panic(http.ErrAbortHandler)
	}), "")
	response, err := r.begin(t.Context(), http.MethodPost, "/v1/completions", strings.NewReader("{}"))
	if err != nil {
		t.Fatal(err)
	}
	readUntil(t, response.Body, "first")
	close(resume)
	if _, err := io.ReadAll(response.Body); err == nil {
		t.Error("the reply ended as if it were whole")
	}
}
