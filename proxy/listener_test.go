package proxy

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"regexp"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"
)

func TestPathsAsPeopleTypeThem(t *testing.T) {
	up := newMock(t, answering(200, chatAnswer))
	r := before(t, up, "")
	for _, path := range []string{"/v1/messages", "/messages", "/v1/v1/messages", "/v1/messages/", "//v1//messages",
		"/v1/messages?beta=true", "/chat/completions"} {
		r.post(path, question).want(200, "hello")
		if got := up.last().RequestURI; got != chatPath {
			t.Errorf("%s reached %s", path, got)
		}
	}
	r.post("/v1/messages/batches", question).want(404, `"type":"error"`, "unknown endpoint")
	wantHeaders(t, r.get(chatPath).want(405).Header, "Allow", "POST")
	r.get(responsesPath, "Connection", "Upgrade", "Upgrade", "websocket").want(426)
	r.post(messagesPath, question, "Connection", "Upgrade", "Upgrade", "h2c").want(200)
	r.do(http.MethodHead, "/", "").want(200)
	r.get("/healthz").want(200, "ok")
}

func TestContentType(t *testing.T) {
	r := before(t, newMock(t, answering(200, chatAnswer)), "")
	r.post(chatPath, question, "Content-Type", "Application/JSON ; charset=UTF-8").want(200)
	for _, wrong := range []string{"", "text/plain", "application/jsonl", "application/x-www-form-urlencoded"} {
		r.post(chatPath, question, "Content-Type", wrong).want(415, "Content-Type")
	}
	r.post(chatPath, "").want(400)
}

func TestRequestIDs(t *testing.T) {
	up := newMock(t, answering(200, chatAnswer, "X-Request-Id", "theirs"))
	r := before(t, up, "")
	a := r.post(messagesPath, question, "X-Request-Id", "mine").want(200)
	wantHeaders(t, a.Header, "X-Request-Id", "mine", "Request-Id", "mine", "X-Upstream-Request-Id", "theirs")
	wantHeaders(t, up.last().Header, "X-Request-Id", "mine")

	a = r.post(chatPath, question).want(200)
	id := a.Header.Get("X-Request-Id")
	if !regexp.MustCompile(`^[0-9a-f]{12}$`).MatchString(id) || r.line(2)["id"] != id {
		t.Errorf("the id is %q, and the log has %v", id, r.line(2))
	}
	wantHeaders(t, up.last().Header, "X-Request-Id", id)
	wantHeaders(t, a.Header, "Request-Id", "")
}

func TestUnreadableRequestsGetAnEnvelope(t *testing.T) {
	r := before(t, newMock(t, answering(200, chatAnswer)), "timeouts: {client_header: 1s, client_body: 100ms}")
	chunked := "POST /v1/messages HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\n" +
		"Transfer-Encoding: chunked\r\n\r\n"
	for sent, status := range map[string]int{
		"hello there\r\n\r\n":                                             400,
		rawHead("1.1", 0, "Content-Length: 1\r\n"):                        400,
		rawHead("1.1", 0, "Cookie: "+strings.Repeat("x", 100_000)+"\r\n"): 431,
		chunked + "zz\r\n":                                                400,
		"POST /v1/messages HTTP/1.1\r\nHo":                                408,
		rawHead("1.1", 100, ""):                                           408,
		rawHead("1.1", 100, "") + "{  ":                                   408,
	} {
		if a := r.dial(sent).answer().want(status); !a.Close {
			t.Errorf("%.40q: the connection stays open", sent)
		}
	}
}

func TestIdleConnectionIsClosed(t *testing.T) {
	w := before(t, newMock(t, answering(200, chatAnswer)), "timeouts: {client_idle: 50ms}").dial(rawPost(question))
	w.answer().want(200)
	if rest, err := io.ReadAll(w.reader); len(rest) > 0 || err != nil {
		t.Errorf("got %q, error %v", rest, err)
	}
}

func TestConnectionOutlivesRefusalsAndPipelining(t *testing.T) {
	resume := make(chan struct{})
	r := before(t, newMock(t, pausing(resume)), "timeouts: {keep_alive: 100ms}")
	w := r.dial(rawHead("1.1", 2, "Origin: https://site.example\r\n") + "{}" + rawPost(streamQuestion))
	w.answer().want(403)
	// By the first keep-alive the connection is being watched, and the watcher takes the next request's first byte.
	response, err := http.ReadResponse(w.reader, nil)
	if err != nil {
		t.Fatal(err)
	}
	readUntil(t, response.Body, "ping")
	fmt.Fprint(w, rawPost(question))
	readUntil(t, response.Body, "ping")
	close(resume)
	readAnswer(t, response).want(200, "message_stop")
	w.answer().want(200, "first")
}

func TestHTTP10(t *testing.T) {
	resume := make(chan struct{})
	r := before(t, newMock(t, pausing(resume)), "")
	request := rawHead("1.0", len(streamQuestion), "Connection: keep-alive\r\n") + streamQuestion
	response, err := http.ReadResponse(r.dial(request).reader, nil)
	if err != nil || len(response.TransferEncoding) > 0 || !response.Close {
		t.Fatalf("got %+v, error %v", response, err)
	}
	close(resume)
	readAnswer(t, response).want(200, "first", "message_stop")

	w := r.dial(strings.Repeat(rawHead("1.0", len(question), "Connection: keep-alive\r\n")+question, 2))
	wantHeaders(t, w.answer().want(200).Header, "Connection", "keep-alive")
	w.answer().want(200)
}

func TestRefusalNeedsNoBody(t *testing.T) {
	r := before(t, newMock(t, answering(200, chatAnswer)), "keys: [good]\nlimits: {body: 1MiB}")
	const key, expect = "X-Api-Key: good\r\n", "Expect: 100-continue\r\n"
	r.dial(rawHead("1.1", 500_000, "")).answer().want(401)
	r.dial(rawHead("1.1", 10, expect)).answer().want(401)
	r.dial(rawHead("1.1", 2<<20, key)).answer().want(413)
	r.dial(rawHead("1.1", 2<<20, key+expect)).answer().want(413)

	w := r.dial(rawHead("1.1", len(question), key+expect))
	if a := w.answer(); a.StatusCode != http.StatusContinue {
		t.Fatalf("status %d", a.StatusCode)
	}
	fmt.Fprint(w, question)
	w.answer().want(200)

	// A client that reads only after it has sent everything is not reset.
	r.dial(rawHead("1.1", 20<<20, key) + strings.Repeat(" ", 20<<20)).answer().want(413)
}

// padded returns a question of exactly size bytes.
func padded(size int) string {
	return strings.Replace(question, "hi", strings.Repeat("x", size-len(question)+2), 1)
}

func TestBodyLimitHoldsHoweverTheBodyIsSent(t *testing.T) {
	const limit = 256 << 10
	up := newMock(t, answering(200, chatAnswer))
	r := before(t, up, "limits: {body: 256KiB}")
	compress := func(wrap func(io.Writer) io.WriteCloser) func(string) io.Reader {
		return func(body string) io.Reader {
			var packed bytes.Buffer
			w := wrap(&packed)
			fmt.Fprint(w, body)
			w.Close()
			return &packed
		}
	}
	encoder, _ := zstd.NewWriter(nil)
	for name, test := range map[string]struct {
		coding string
		encode func(string) io.Reader
	}{
		"plain":       {"", func(body string) io.Reader { return strings.NewReader(body) }},
		"chunked":     {"identity", func(body string) io.Reader { return io.MultiReader(strings.NewReader(body)) }},
		"gzip":        {"GZIP", compress(func(w io.Writer) io.WriteCloser { return gzip.NewWriter(w) })},
		"zstd stream": {"zstd", compress(func(w io.Writer) io.WriteCloser { encoder.Reset(w); return encoder })},
		"zstd sized": {"zstd", func(body string) io.Reader {
			return bytes.NewReader(encoder.EncodeAll([]byte(body), nil))
		}},
	} {
		for size, status := range map[int]int{100: 200, 16 << 10: 200, limit: 200, limit + 1: 413, 40 * limit: 413} {
			t.Log(name, size)
			response, err := r.begin(t.Context(), http.MethodPost, chatPath, test.encode(padded(size)),
				"Content-Encoding", test.coding)
			if err != nil {
				t.Fatal(err)
			}
			readAnswer(t, response).want(status)
			if status == 200 && (up.last().body != padded(size) || up.last().Header.Get("Content-Encoding") != "") {
				t.Errorf("the upstream got %d bytes and %v", len(up.last().body), up.last().Header)
			}
		}
	}
	noise := make([]byte, 1000)
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise)
	r.post(chatPath, string(noise), "Content-Encoding", "gzip").want(400, "gzip")
	r.post(chatPath, string(noise), "Content-Encoding", "zstd").want(400, "zstd")
	r.post(chatPath, question, "Content-Encoding", "br").want(415, "Content-Encoding")
}

// fasthttp writes a reply of its own after each handler, which must never reach the client.
func TestPipelinedRequestsGetOneReplyEach(t *testing.T) {
	r := before(t, newMock(t, answering(200, chatAnswer)), "")
	var sent string
	ids := []string{"one", "two", "three"}
	for _, id := range ids {
		sent += rawHead("1.1", len(question), "X-Request-Id: "+id+"\r\n") + question
	}
	// A request that fasthttp answers with 100 Continue has it flush whatever it held back.
	w := r.dial(sent + rawHead("1.1", len(question), "Expect: 100-continue\r\nConnection: close\r\n"))
	for _, id := range ids {
		wantHeaders(t, w.answer().want(200, "hello").Header, "X-Request-Id", id)
	}
	if a := w.answer(); a.StatusCode != http.StatusContinue {
		t.Fatalf("got a reply that answers nothing: %s %v", a.Status, a.Header)
	}
	fmt.Fprint(w, question)
	w.answer().want(200, "hello")
	if more, err := io.ReadAll(w.reader); len(more) > 0 || err != nil {
		t.Errorf("after the last reply came %q and %v", more, err)
	}
}
