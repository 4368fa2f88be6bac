package proxy

import (
	"bytes"
	"fmt"
	"io"
	"net"
	"slices"
	"strings"
	"testing"

	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"

	"github.com/triglot-proxy/triglot/internal/alloctest"
	"github.com/triglot-proxy/triglot/internal/fakeupstream"
	"github.com/triglot-proxy/triglot/translate"
)

// readThrough reads until what has come ends in suffix. Like all of loop, it allocates nothing.
func readThrough(conn net.Conn, buf, suffix []byte) error {
	for n := 0; !bytes.HasSuffix(buf[:n], suffix); {
		if n > len(buf)/2 {
			n = copy(buf, buf[n-len(suffix):n])
		}
		more, err := conn.Read(buf[n:])
		n += more
		if err != nil {
			return err
		}
	}
	return nil
}

// loop returns a function that sends one request through a logging proxy, and
// reads the reply up to its end. The upstream writes each part of its reply separately.
func loop(tb testing.TB, request, end string, reply ...string) func() {
	return loopTo(tb, translate.Chat, rawPost(request), end, reply...)
}

// loopTo is loop for any upstream's format, and for a request with its head.
func loopTo(tb testing.TB, format translate.Format, request, end string, reply ...string) func() {
	var parts [][]byte
	for _, part := range reply {
		parts = append(parts, []byte(part))
	}
	up := listenOn(tb, "127.0.0.1:0", func(l net.Listener) error {
		defer l.Close()
		conn, err := l.Accept()
		for buf := make([]byte, 1<<16); err == nil; {
			err = readThrough(conn, buf, []byte("}"))
			for _, part := range parts {
				_, _ = conn.Write(part)
			}
		}
		return err
	})
	core := zapcore.NewCore(zapcore.NewJSONEncoder(zap.NewProductionEncoderConfig()), zapcore.AddSync(io.Discard),
		zap.InfoLevel)
	const settings = `upstreams: {up: {url: "http://%s", format: %s, profile: {ask_server: false}}}`
	s, err := New(parse(tb, settings, up, format), zap.New(core))
	if err != nil {
		tb.Fatal(err)
	}
	tb.Cleanup(func() { _ = s.Shutdown(tb.Context()) })
	conn, err := net.Dial("tcp", listenOn(tb, "127.0.0.1:0", s.Serve))
	if err != nil {
		tb.Fatal(err)
	}
	sent, buf, suffix := []byte(request), make([]byte, 1<<16), []byte(end)
	return func() {
		_, _ = conn.Write(sent)
		if err := readThrough(conn, buf, suffix); err != nil {
			tb.Fatal(err)
		}
	}
}

func wholeLoop(tb testing.TB) func() {
	return loop(tb, question, "}", fmt.Sprintf("HTTP/1.1 200 OK\r\nContent-Type: application/json\r\n"+
		"Content-Length: %d\r\n\r\n%s", len(chatAnswer), chatAnswer))
}

func streamLoop(tb testing.TB, frames int) func() {
	chunk := func(data string) string { return fmt.Sprintf("%x\r\n%s\r\n", len(data), data) }
	reply := slices.Concat(
		[]string{"HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\nTransfer-Encoding: chunked\r\n\r\n"},
		slices.Repeat([]string{chunk(chatDelta(strings.Repeat("x", 500)))}, frames),
		[]string{chunk(chatStreamEnd) + chunk("")})
	// More than one read's worth, so the reply is always chunked.
	return loop(tb, streamQuestion, "\r\n0\r\n\r\n", reply...)
}

func TestAllocationsAreFewAndNoneArePerFrame(t *testing.T) {
	alloctest.SkipUnderRace(t)
	if got := testing.AllocsPerRun(500, wholeLoop(t)); got > 3 {
		t.Errorf("a whole reply takes %v allocations", got)
	}
	// A slow run also starts the hang-up watcher, and passes some deadlines.
	if got := testing.AllocsPerRun(20, streamLoop(t, 1000)); got > 20 {
		t.Errorf("a stream of 1,000 frames takes %v allocations", got)
	}
}

func TestAllocationsOnEveryRoute(t *testing.T) {
	alloctest.SkipUnderRace(t)
	questions := map[translate.Format]string{
		translate.Chat: question, translate.Messages: question,
		translate.Responses: `{"model":"m","max_output_tokens":50,"store":false,"input":"hi"}`,
	}
	const most = 2
	mostStreamed := map[string]float64{"chat->chat": 6, "messages->chat": 3, "responses->chat": 3} // where it is more
	streamEnds := map[translate.Format]string{
		translate.Chat: "[DONE]\n\n", translate.Messages: "stop\"}\n\n", translate.Responses: "}\n\n",
	}
	answer := fakeupstream.Say(fakeupstream.Text("a \"quoted\" word\n"))
	for client, body := range questions {
		for upstream := range questions {
			allocations := func(body, contentType, end string, reply []byte) float64 {
				request := strings.Replace(rawPost(body), messagesPath, "/v1"+client.Path(translate.Generate), 1)
				const head = "HTTP/1.1 200 OK\r\nContent-Type: %s\r\nContent-Length: %d\r\n\r\n%s"
				send := loopTo(t, upstream, request, end, fmt.Sprintf(head, contentType, len(reply), reply))
				// The count is the whole process's, and earlier tests can still be winding down.
				return min(testing.AllocsPerRun(300, send), testing.AllocsPerRun(300, send))
			}
			name, format := client.String()+"->"+upstream.String(), upstream.String()
			whole := allocations(body, "application/json", "}", answer.Whole(format))
			stream := allocations(`{"stream":true,`+body[1:], "text/event-stream",
				streamEnds[client], answer.Stream(format))
			if whole > most || stream > max(most, mostStreamed[name]) {
				t.Errorf("%s takes %v allocations whole and %v streamed", name, whole, stream)
			}
		}
	}
}

func BenchmarkWholeReply(b *testing.B) {
	b.ReportAllocs()
	for request := wholeLoop(b); b.Loop(); {
		request()
	}
}

func BenchmarkStreamOf500Frames(b *testing.B) {
	b.ReportAllocs()
	for request := streamLoop(b, 500); b.Loop(); {
		request()
	}
}
