package proxy

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"
)

func TestReloadSparesOpenStreams(t *testing.T) {
	resume := make(chan struct{})
	r := before(t, newMock(t, pausing(resume)), "")
	open := r.stream()
	next := newMock(t, answering(200, chatAnswer))
	if err := r.Reload(parse(t, "keys: [k]\nupstreams: {up: {url: %q}}", next.URL)); err != nil {
		t.Fatal(err)
	}
	if err := r.Reload(parse(t, "listen: 127.0.0.1:1\nupstreams: {up: {url: %q}}", next.URL)); err == nil {
		t.Error("a new address was accepted")
	}
	r.post(chatPath, question).want(401)
	r.post(chatPath, question, "X-Api-Key", "k").want(200, "hello")
	close(resume)
	readAnswer(t, open).want(200, "first", "message_stop")
}

func TestShutdownLetsStreamsFinish(t *testing.T) {
	resume := make(chan struct{})
	r := before(t, newMock(t, pausing(resume)), "")
	admin := *r
	admin.address = listenOn(t, "127.0.0.1:0", r.ServeAdmin)
	admin.get("/readyz").want(200)
	open, stopped := r.stream(), make(chan error)
	go func() { stopped <- r.Shutdown(t.Context()) }()
	eventually(t, "the drain begins", r.draining.Load)
	eventually(t, "connections are refused", func() bool {
		conn, err := net.DialTimeout("tcp", r.address, 100*time.Millisecond)
		if err == nil {
			conn.Close()
		}
		return errors.Is(err, syscall.ECONNREFUSED)
	})
	admin.get("/readyz").want(503)
	admin.get("/healthz").want(200)
	close(resume)
	readAnswer(t, open).want(200, "message_stop")
	if err := <-stopped; err != nil {
		t.Error(err)
	}
	l, err := Listen("127.0.0.1:0")
	if err != nil || r.Serve(l) != nil {
		t.Error("Serve after Shutdown did not just return", err)
	}
}

func TestShutdownDeadlineEndsTheRestInErrors(t *testing.T) {
	up := newMock(t, pausing(nil))
	r := before(t, up, "")
	open, whole := r.stream(), r.dial(rawPost(question))
	r.dial(rawHead("1.1", 100, "") + "{") // still sending, and must not hold the shutdown up
	eventually(t, "all are open", func() bool { return r.open.Load() == 3 && up.calls() == 2 })
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if err := r.Shutdown(ctx); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
	readAnswer(t, open).want(200, "event: error", "shutting down")
	whole.answer().want(503, "shutting down")
}

func TestOverloadIsShed(t *testing.T) {
	r := before(t, newMock(t, pausing(nil)), "limits: {open_requests: 1}")
	open := r.stream()
	wantHeaders(t, r.post(chatPath, question).want(503, "open requests").Header, "Retry-After", "1")
	r.get("/metrics").want(200, "triglot_open_streams 1\n")
	open.Body.Close()

	r = before(t, newMock(t, answering(200, chatAnswer)), "limits: {body: 1MB, buffered: 2500KB}")
	large := rawPost(padded(1_000_000))
	slow := r.dial(large[:900_000])
	eventually(t, "room is reserved", func() bool { return r.budget.Held() >= 1_000_000 })
	wantHeaders(t, r.dial(large).answer().want(503, "buffered bytes").Header, "Retry-After", "1")
	r.post(chatPath, padded(200_000)).want(200)
	r.post(chatPath, strings.Replace(question, `"model"`, `"x":[`+strings.Repeat("0,", 100_000)+`0],"model"`, 1)).
		want(503, "buffered bytes")
	eventually(t, "the others have ended", func() bool { return r.open.Load() == 1 })
	fmt.Fprint(slow, large[900_000:])
	slow.answer().want(200)
}

func TestLogMetricsAndTotals(t *testing.T) {
	r := before(t, newMock(t, answering(200, chatAnswer)), "")
	r.post(messagesPath, strings.Replace(question, `"model"`, `"novelty":1,"model"`, 1)).want(200)
	r.post(messagesPath, "{").want(400)
	r.line(2)
	for key, want := range map[string]string{
		"route": "messages->chat", "upstream": "up", "upstream_model": "m", "status": "200", "input_tokens": "7",
		"output_tokens": "2", "dropped": "novelty",
	} {
		if got := fmt.Sprint(r.line(1)[key]); got != want {
			t.Errorf("the log's %s is %s, want %s", key, got, want)
		}
	}
	got := r.Totals()
	want := Totals{Requests: 2, Failures: 1, InputTokens: 7, OutputTokens: 2, Dropped: 1, LastFailure: got.LastFailure}
	if got != want || !strings.Contains(got.LastFailure, "JSON") {
		t.Errorf("got %+v, want %+v", got, want)
	}
	const labels = `{endpoint="messages",upstream="up",model=""`
	r.get("/metrics").want(200,
		"triglot_requests_total"+labels+`,status="200"} 1`, "triglot_tokens_total"+labels+`,kind="input"} 7`,
		"triglot_losses_total"+labels+`,kind="dropped"} 1`, "triglot_first_byte_seconds_count"+labels+"} 1",
		`triglot_errors_total{endpoint="messages",upstream="",model="",kind="request"} 1`,
		"# TYPE triglot_requests_total counter", "go_goroutines")

	r.post(messagesPath, strings.Replace(question, `"m"`, `"INVENTED"`, 1)).want(200)
	r.get("/INVENTED").want(404)
	r.line(4)
	if body := r.get("/metrics").body; strings.Contains(body, "INVENTED") {
		t.Errorf("a client chose a label: %s", body)
	}
}

func TestAdminListener(t *testing.T) {
	r := before(t, newMock(t, answering(200, chatAnswer)), "keys: [k]\nadmin_listen: 127.0.0.1:9484")
	r.get("/metrics", "X-Api-Key", "k").want(404)
	r.address = listenOn(t, "127.0.0.1:0", r.ServeAdmin)
	r.get("/metrics", "Host", "pod.example").want(200, "triglot_open_requests")
	r.get("/readyz").want(200)
	r.post(chatPath, question, "X-Api-Key", "k").want(404)
}

func TestTLSListener(t *testing.T) {
	issuer := httptest.NewTLSServer(nil)
	defer issuer.Close()
	cfg := parse(t, "upstreams: {up: {url: %q}}", newMock(t, pausing(nil)).URL)
	cfg.Certificate = &issuer.TLS.Certificates[0]
	r := start(t, cfg)
	dialer := tls.Dialer{Config: issuer.Client().Transport.(*http.Transport).TLSClientConfig}
	r.client.Transport = &http.Transport{DialContext: dialer.DialContext}
	response := r.stream()
	readUntil(t, response.Body, "first")
	response.Body.Close()
	if line := r.line(1); line["error"] != "client" {
		t.Errorf("logged %v", line)
	}
}

func TestUnixSocketReplacesOnlyADeadOne(t *testing.T) {
	dir, err := os.MkdirTemp("", "t") // t.TempDir can be too long for a socket's name
	if err != nil {
		t.Fatal(err)
	}
	defer os.RemoveAll(dir)
	path := filepath.Join(dir, "s")
	live, err := Listen("unix:" + path)
	if err != nil {
		t.Skip("no Unix sockets:", err)
	}
	if _, err := Listen("unix:" + path); err == nil {
		t.Error("a live socket was replaced")
	}
	live.(*net.UnixListener).SetUnlinkOnClose(false)
	live.Close()

	r := before(t, newMock(t, answering(200, chatAnswer)), "")
	listenOn(t, "unix:"+path, r.Serve)
	dial := func(context.Context, string, string) (net.Conn, error) { return net.Dial("unix", path) }
	r.client.Transport = &http.Transport{DialContext: dial}
	r.post(chatPath, question, "Host", "anything").want(200, "hello")
}

// exhausted fails to accept at first, as a process out of descriptors does.
type exhausted struct {
	net.Listener
	failures int
}

func (l *exhausted) Accept() (net.Conn, error) {
	l.failures++
	if l.failures <= 3 {
		return nil, syscall.EMFILE
	}
	return l.Listener.Accept()
}

func TestServerOutlivesAcceptErrors(t *testing.T) {
	r := before(t, newMock(t, answering(200, chatAnswer)), "")
	r.address = listenOn(t, "127.0.0.1:0", func(l net.Listener) error { return r.Serve(&exhausted{Listener: l}) })
	r.post(chatPath, question).want(200)
}

func TestWholeRepliesCountAsBuffered(t *testing.T) {
	large := strings.Replace(chatAnswer, "hello", strings.Repeat("x", 1_000_000), 1)
	for name, length := range map[string]string{"with a length": strconv.Itoa(len(large)), "chunked": ""} {
		t.Run(name, func(t *testing.T) {
			resume := make(chan struct{})
			r := before(t, newMock(t, func(w http.ResponseWriter, request *http.Request) {
				if length != "" {
					w.Header().Set("Content-Length", length)
				}
				fmt.Fprint(w, large[:len(large)-1])
				w.(http.Flusher).Flush()
				if request.Header.Get("X-Request-Id") == "slow" {
					select {
					case <-resume:
					case <-request.Context().Done():
					}
				}
				fmt.Fprint(w, "}")
			}), "limits: {buffered: 2200000}")
			slow := r.dial(rawHead("1.1", len(question), "X-Request-Id: slow\r\n") + question)
			eventually(t, "the reply is counted", func() bool { return r.budget.Held() >= 2_000_000 })
			wantHeaders(t, r.post(chatPath, question).want(503, "buffered bytes").Header, "Retry-After", "1")
			close(resume)
			slow.answer().want(200, "xxx")
		})
	}
}

func TestAReplyIsNotShedForTheRequestsBesideIt(t *testing.T) {
	large := strings.Replace(chatAnswer, "hello", strings.Repeat("x", 400_000), 1)
	r := before(t, newMock(t, answering(200, large)), "limits: {buffered: 2100000}")
	r.dial(rawHead("1.1", 2_000_000, "") + strings.Repeat(" ", 1_900_000))
	eventually(t, "room is reserved", func() bool { return r.budget.Held() >= 2_000_000 })
	r.post(chatPath, question).want(200, "xxx")
}

func TestAWaitingStreamKeepsItsBodyUntilItsFirstOutput(t *testing.T) {
	resume := make(chan struct{})
	r := before(t, newMock(t, func(w http.ResponseWriter, request *http.Request) {
		<-resume
		pausing(nil)(w, request)
	}), "timeouts: {hold_total: 10ms}")
	response := r.stream()
	defer response.Body.Close()
	if r.budget.Held() == 0 {
		t.Error("the body was freed while a retry could still need it")
	}
	close(resume)
	readUntil(t, response.Body, "first")
	eventually(t, "the body is freed", func() bool { return r.budget.Held() == 0 })
}
