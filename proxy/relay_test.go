package proxy

import (
	"compress/gzip"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/triglot-proxy/triglot/proxy/internal/buffer"
	"github.com/triglot-proxy/triglot/proxy/internal/fault"
	"github.com/triglot-proxy/triglot/proxy/internal/header"
)

// readUntil reads a byte at a time, so as to take nothing past text.
func readUntil(t *testing.T, r io.Reader, text string) {
	t.Helper()
	var read []byte
	for b := []byte{0}; !strings.HasSuffix(buffer.View(read), text); read = append(read, b[0]) {
		if _, err := io.ReadFull(r, b); err != nil {
			t.Fatalf("%v before %q, after %q", err, text, read)
		}
	}
}

func TestFramesArriveAsTheyAreSent(t *testing.T) {
	resume := make(chan struct{})
	up := newMock(t, pausing(resume))
	r := before(t, up, "")
	response := r.stream()
	readUntil(t, response.Body, "first")
	eventually(t, "the request's body is freed", func() bool { return r.budget.Held() == 0 })
	close(resume)
	wantHeaders(t, readAnswer(t, response).want(200, "message_stop").Header, "Content-Type", header.Stream,
		"Cache-Control", "no-cache")

	eventually(t, "a connection is used twice", func() bool {
		previous := up.last().RemoteAddr
		r.post(messagesPath, streamQuestion).want(200, "message_stop")
		return up.last().RemoteAddr == previous
	})
}

func TestReplyIsReadByWhatItIs(t *testing.T) {
	for name, handler := range map[string]http.HandlerFunc{
		"stream called JSON": answering(200, chatDelta("hello")+chatStreamEnd),
		"with a comment":     answering(200, ": wait\n\n"+chatDelta("hello")+chatStreamEnd),
		"with an id":         answering(200, "\ufeffid: 1\n"+chatDelta("hello")+chatStreamEnd),
		"JSON called stream": answering(200, chatAnswer, "Content-Type", header.Stream),
		"gzipped": func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Encoding", "gzip")
			zipper := gzip.NewWriter(w)
			fmt.Fprint(zipper, chatAnswer)
			zipper.Close()
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := before(t, newMock(t, handler), "")
			r.post(messagesPath, question).want(200, `"text":"hello"`)
			r.post(messagesPath, streamQuestion).want(200, "hello", "message_stop")
		})
	}
}

func TestReplyLimit(t *testing.T) {
	long := strings.Repeat("x", 900_000)
	up := newMock(t, answering(200, strings.Replace(chatAnswer, "hello", long, 1)))
	before(t, up, "limits: {reply: 1MB}").post(messagesPath, question).want(200, long)
	before(t, up, "limits: {reply: 800KB}").post(messagesPath, question).want(502, "larger than the limit")
}

func TestUpstreamErrorsKeepStatusAndAdvice(t *testing.T) {
	const slow, broke = `{"error":{"message":"slow"}}`, `{"error":{"message":"no money","code":"insufficient_quota"}}`
	for name, test := range map[string]struct {
		handler http.HandlerFunc
		status  int
		headers []string
	}{
		"advised": {answering(429, slow, "Retry-After", "9", "X-Ratelimit-Reset-Tokens", "9s"), 429,
			[]string{"Retry-After", "9", "X-Ratelimit-Reset-Tokens", "9s"}},
		"in milliseconds": {answering(429, slow, "Retry-After-Ms", "2500"), 429,
			[]string{"Retry-After", "3", "Retry-After-Ms", "2500"}},
		"unadvised": {answering(429, slow), 429, []string{"Retry-After", "1"}},
		"in the body": {
			answering(429, `[{"error":{"message":"slow","details":[{"retryDelay":"12.5s"}]}}]`),
			429, []string{"Retry-After", "13"},
		},
		"a bad generation": {
			answering(400, `{"error":{"message":"no","code":"tool_use_failed"}}`),
			502, []string{"X-Should-Retry", "true"},
		},
		"out of money": {answering(429, broke), 429, []string{"Retry-After", "", "X-Should-Retry", "false"}},
		"final":        {answering(500, slow, "X-Should-Retry", "false"), 500, []string{"X-Should-Retry", "false"}},
		"HTML":         {answering(200, "<html>hi</html>", "Content-Type", "text/html"), 502, nil},
		"reset":        {func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }, 502, nil},
		"empty stream": {func(w http.ResponseWriter, _ *http.Request) { emit(w, "") }, 502, nil},
	} {
		t.Run(name, func(t *testing.T) {
			up := newMock(t, test.handler)
			r := before(t, up, "")
			for _, body := range []string{question, streamQuestion} {
				wantHeaders(t, r.post(messagesPath, body).want(test.status).Header, test.headers...)
			}
			if up.calls() != 2 {
				t.Errorf("the only target was called %d times for two requests", up.calls())
			}
		})
	}
}

func TestBrokenStreamEndsInAnErrorEvent(t *testing.T) {
	r := before(t, newMock(t, func(w http.ResponseWriter, _ *http.Request) {
		emit(w, chatDelta("first"))
		panic(http.ErrAbortHandler)
	}), "")
	a := r.post(messagesPath, streamQuestion).want(200, "first", "event: error")
	if strings.Contains(a.body, "message_stop") || r.line(1)["error"] != "connection" {
		t.Errorf("got %s, and logged %v", a.body, r.line(1))
	}
	r.post(messagesPath, question).want(502)
}

func TestHeadersAreHeldOnlySoLong(t *testing.T) {
	for settings, accepts := range map[string]bool{"timeouts: {hold: 20ms}": true,
		"timeouts: {hold: 20ms, hold_total: 20ms}": false} {
		resume := make(chan struct{})
		response := before(t, newMock(t, func(w http.ResponseWriter, r *http.Request) {
			if accepts {
				emit(w, "")
			}
			if <-resume; !accepts {
				answering(400, `{"error":{"message":"late"}}`)(w, r)
			}
		}), settings).stream()
		close(resume)
		readAnswer(t, response).want(200, "ping", "event: error")
	}
}

func TestSilenceEndsAtTheIdleLimitDespiteKeepAlives(t *testing.T) {
	r := before(t, newMock(t, pausing(nil)), "timeouts: {keep_alive: 20ms, idle: 700ms}")
	r.post(messagesPath, streamQuestion).want(200, "first", "event: ping", "event: error", "sent nothing")
	r.post(messagesPath, question).want(504, "sent nothing")
}

func TestHealthyStreamOutlivesEveryTimeout(t *testing.T) {
	r := before(t, newMock(t, func(w http.ResponseWriter, _ *http.Request) {
		for range 75 {
			emit(w, chatDelta("x"))
			time.Sleep(20 * time.Millisecond)
		}
		emit(w, chatStreamEnd)
	}), "timeouts: {idle: 1s, client_header: 1s, client_body: 1s, client_write: 1s, client_idle: 1s}")
	r.post(messagesPath, streamQuestion).want(200, "message_stop")
}

func TestHangUpCancelsTheUpstream(t *testing.T) {
	for name, test := range map[string]struct{ body, frames string }{
		"whole": {question, ""}, "before the first frame": {streamQuestion, ""},
		"in mid-stream": {streamQuestion, chatDelta("x")},
	} {
		t.Run(name, func(t *testing.T) {
			called, cancelled := make(chan struct{}), make(chan struct{})
			up := newMock(t, func(w http.ResponseWriter, r *http.Request) {
				if test.frames != "" {
					emit(w, test.frames)
				}
				close(called)
				<-r.Context().Done()
				close(cancelled)
			})
			r := before(t, up, "models: {m: {targets: [{upstream: up, model: a}, {upstream: up, model: b}]}}")
			w := r.dial(rawPost(test.body))
			await(t, "the upstream is called", called)
			w.Close()
			await(t, "the upstream is cancelled", cancelled)
			if line := r.line(1); line["error"] != "client" || up.calls() != 1 {
				t.Errorf("%d calls, logged %v", up.calls(), line)
			}
		})
	}
}

func TestHangUpCancelsADial(t *testing.T) {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer l.Close()
	r := start(t, parse(t, "upstreams: {up: {url: \"https://%s\"}}\ntimeouts: {connect: 1h}", l.Addr()))
	w := r.dial(rawPost(question))
	conn, err := l.Accept() // and never shake hands
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	w.Close()
	if line := r.line(1); line["status"] != int64(fault.StatusClientGone) {
		t.Errorf("logged %v", line)
	}
}

func TestStalledReaderHoldsTheUpstreamBackAndIsCut(t *testing.T) {
	var sent atomic.Int64
	cut, frame := make(chan struct{}), chatDelta(strings.Repeat("x", 1<<14))
	r := before(t, newMock(t, func(w http.ResponseWriter, r *http.Request) {
		defer close(cut)
		for r.Context().Err() == nil && sent.Add(int64(len(frame))) < 1<<30 {
			emit(w, frame)
		}
	}), "timeouts: {client_write: 200ms}")
	r.dial(rawPost(streamQuestion))
	await(t, "the upstream is cut", cut)
	if line := r.line(1); line["cause"] != "the client stopped reading" || sent.Load() > 128<<20 {
		t.Errorf("the upstream got rid of %d bytes; logged %v", sent.Load(), line)
	}
}

func TestNoReplyHoldsAnothersBytes(t *testing.T) {
	r := before(t, newMock(t, func(w http.ResponseWriter, r *http.Request) {
		for range 5 {
			emit(w, chatDelta(strings.Repeat("<"+r.Header.Get("X-Request-Id")+">", 100)))
		}
		emit(w, chatStreamEnd)
	}), "")
	done := make(chan error)
	for client := range 8 {
		go func() { done <- askMarked(t.Context(), r, client) }()
	}
	for range 8 {
		if err := <-done; err != nil {
			t.Error(err)
		}
	}
}

func askMarked(ctx context.Context, r *rig, client int) error {
	for i := range 20 {
		id := fmt.Sprint("mark", client, "-", i)
		response, err := r.begin(ctx, http.MethodPost, messagesPath,
			strings.NewReader([]string{question, streamQuestion}[i%2]), "X-Request-Id", id)
		if err != nil {
			return err
		}
		body, _ := io.ReadAll(response.Body)
		response.Body.Close()
		own, all := strings.Count(string(body), "<"+id+">"), strings.Count(string(body), "<mark")
		if own != 500 || all != own {
			return fmt.Errorf("%s got %d of its own marks and %d in all", id, own, all)
		}
	}
	return nil
}

func TestConnectionClosedAsItIsReusedIsNoFailure(t *testing.T) {
	var used sync.Map
	var broken atomic.Bool
	up := newMock(t, func(w http.ResponseWriter, r *http.Request) {
		if _, reused := used.LoadOrStore(r.RemoteAddr, true); reused || broken.Load() {
			panic(http.ErrAbortHandler)
		}
		answering(200, chatAnswer)(w, r)
	})
	fallback := newMock(t, answering(200, chatAnswer))
	r := start(t, parse(t, "upstreams: {a: %q, b: %q}\nmodels: {m: {targets: [{upstream: a}, {upstream: b}]}}",
		up.URL, fallback.URL))
	for range 3 {
		r.post(chatPath, question).want(200)
	}
	if fallback.calls() != 0 || up.calls() < 4 {
		t.Errorf("the target had %d calls and the fallback %d, want a resend and none", up.calls(), fallback.calls())
	}

	broken.Store(true)
	calls := up.calls()
	r.post(chatPath, question).want(200)
	if fallback.calls() != 1 || up.calls() > calls+2 {
		t.Errorf("the broken target had %d calls and the fallback %d, want at most 2 and 1", up.calls()-calls,
			fallback.calls())
	}
}
