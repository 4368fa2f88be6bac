package e2e

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"context"
	"encoding/pem"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/klauspost/compress/zstd"

	fake "github.com/triglot-proxy/triglot/internal/fakeupstream"
)

// begin starts a request and returns once its headers have come.
func (r *rig) begin(ctx context.Context, b body) *http.Response {
	r.Helper()
	response, err := r.open(ctx, http.MethodPost, r.endpoint(), string(r.complete(b)))
	r.check(err)
	r.Cleanup(func() { response.Body.Close() })
	return response
}

// readUntil reads lines up to one that has the text.
func (r *rig) readUntil(stream *bufio.Reader, text string) (read string) {
	r.Helper()
	for line := ""; !strings.Contains(line, text); read += line {
		var err error
		line, err = stream.ReadString('\n')
		if err != nil {
			r.Fatalf("%v before %q, after %s", err, text, read)
		}
	}
	return read
}

func TestHangingUpCancelsTheUpstream(t *testing.T) {
	all.each(t, func(r *rig) {
		r.url()
		first, _ := halves(r.upstream, "hello")
		for _, frames := range [][]string{nil, first} {
			reached, opened := make(chan *fake.Request, 1), make(chan struct{})
			r.up.Queue(stall(reached, frames...))
			ctx, hangUp := context.WithCancel(r.Context())
			go func() {
				if response, err := r.open(ctx, http.MethodPost, r.endpoint(), string(r.complete(r.hi()))); err == nil {
					close(opened)
					_, _ = io.Copy(io.Discard, response.Body) // ends with the hang-up
					response.Body.Close()
				}
			}()
			request := await(r, "the upstream is called", reached)
			if r.stream && frames != nil {
				await(r, "the stream opens", opened)
			}
			hangUp()
			select {
			case <-request.Context.Done():
			case <-time.After(10 * time.Second): // sooner than a keep-alive would find it out
				r.Fatal("the upstream's request goes on")
			}
		}
		r.stop()
		r.called(2)
	})
}

var keepAlive = by{": ping", "event: ping", "event: keepalive"}

func TestASlowStreamIsKeptAliveAndFlushed(t *testing.T) {
	all.streamed(t, func(r *rig) {
		r.configure("timeouts", `{"keep_alive":"10ms","hold":"10ms"}`)
		first, rest := halves(r.upstream, "@@ there")
		proceed := make(chan struct{}, 2)
		r.up.Queue(fake.Func(func(w http.ResponseWriter, request *fake.Request) {
			fake.Events().Respond(w, request)
			for _, frames := range [][]string{{""}, first} {
				fake.Send(w, frames...)
				select {
				case <-proceed:
				case <-request.Context.Done():
				}
			}
			fake.Send(w, rest...)
		}))
		ctx, cancel := context.WithTimeout(r.Context(), patience)
		defer cancel()
		response := r.begin(ctx, r.hi())
		stream := bufio.NewReader(response.Body)
		raw := r.readUntil(stream, "\n") // the headers came, and a sign of life, with nothing from the upstream
		proceed <- struct{}{}
		raw += r.readUntil(stream, "@@") + r.readUntil(stream, keepAlive.of(r.client)) + r.readUntil(stream, keepAlive.of(r.client))
		proceed <- struct{}{}
		tail, err := io.ReadAll(stream)
		r.check(err)
		got := reply{header: response.Header, raw: raw + string(tail)}
		r.check(got.fold(r.client))
		equal(r, "the reply", got.Folded, fake.Say(fake.Text("@@ there")).Folded())
	})
}

func TestAMovingStreamOutlivesTheIdleLimit(t *testing.T) {
	routes{{messages, chat}, {responses, responses}}.streamed(t, func(r *rig) {
		r.configure("timeouts.idle", "2s")
		frames := fake.Say(fake.Text("hello"), fake.Call("c1", "f", `{"a":1}`)).Frames(r.upstream)
		r.up.Queue(fake.Func(func(w http.ResponseWriter, request *fake.Request) {
			fake.Events().Respond(w, request)
			for _, frame := range frames {
				time.Sleep(2500 * time.Millisecond / time.Duration(len(frames)))
				fake.Send(w, frame)
			}
		}))
		equal(r, "text", r.ask(r.tools(r.hi(), "f")).Text, "hello")
	})
}

func TestASilentUpstreamEndsInAnError(t *testing.T) {
	all.streamed(t, func(r *rig) {
		r.configure("timeouts", `{"keep_alive":"10ms","hold":"10ms","hold_total":"10ms","idle":"200ms"}`)
		first, _ := halves(r.upstream, "hello")
		r.up.Queue(stall(nil, first...))
		r.contains(r.send(r.hi()).Error, "upstream")
	})
	translating.from(messages).whole(t, func(r *rig) {
		r.configure("timeouts.idle", "100ms")
		r.up.Queue(stall(nil))
		r.failed(r.send(r.hi()), http.StatusGatewayTimeout)
	})
}

func TestASlowReaderSlowsTheUpstream(t *testing.T) {
	routes{{messages, chat}, {chat, responses}, {messages, messages}}.streamed(t, func(r *rig) {
		const flood = 256 << 20 // far more than the sockets' buffers hold
		var written atomic.Int64
		first, _ := halves(r.upstream, strings.Repeat("x", 96<<10))
		r.up.Queue(fake.Func(func(w http.ResponseWriter, request *fake.Request) {
			fake.Events(first...).Respond(w, request)
			for delta := first[len(first)-1]; written.Load() < flood && fake.Send(w, delta); {
				written.Add(int64(len(delta)))
			}
		}))
		r.begin(r.Context(), r.hi())
		for last := int64(-1); written.Load() != last; time.Sleep(200 * time.Millisecond) {
			last = written.Load()
		}
		if written.Load() > flood/8 {
			r.Errorf("the upstream wrote %d MiB to a client that reads nothing", written.Load()>>20)
		}
	})
}

func (r *rig) compress(coding, content string) string {
	var out bytes.Buffer
	var w io.WriteCloser = gzip.NewWriter(&out)
	if coding == "zstd" {
		var err error
		w, err = zstd.NewWriter(&out, zstd.WithWindowSize(1<<16))
		r.check(err)
	}
	_, err := io.WriteString(w, content)
	r.check(err)
	r.check(w.Close())
	return out.String()
}

func TestCompressedBodiesAreDecoded(t *testing.T) {
	all.each(t, func(r *rig) {
		r.configure("limits.body", "1MiB")
		for _, coding := range []string{"gzip", "zstd"} {
			r.header.Set("Content-Encoding", coding)
			equal(r, coding, r.post(r.compress(coding, string(r.complete(r.hi())))).Text, "ok")
			equal(r, "the coding upstream", r.seen().Header.Get("Content-Encoding"), "")
			r.failed(r.post(r.compress(coding, strings.Repeat(" ", 2<<20))), http.StatusRequestEntityTooLarge)
			r.failed(r.send(r.hi()), http.StatusBadRequest)
		}
		r.header.Set("Content-Encoding", "lzma")
		r.failed(r.send(r.hi()), http.StatusUnsupportedMediaType)

		r.header = http.Header{"Accept-Encoding": {"gzip, br"}}
		answer := fake.Say(fake.Text("zipped"))
		zipped := fake.JSON(http.StatusOK, r.compress("gzip", string(answer.Whole(r.upstream))))
		if r.stream {
			zipped = fake.Events(r.compress("gzip", string(answer.Stream(r.upstream))))
		}
		r.up.Queue(zipped.With("Content-Encoding", "gzip"))
		got := r.send(r.hi())
		equal(r, "the reply", got.Folded, answer.Folded())
		equal(r, "the client's coding", got.header.Get("Content-Encoding"), "")
		r.lacks(r.seen().Header.Get("Accept-Encoding"), "br")
	})
}

func TestTheBaseURLGainsAVersionOnlyIfItHasNoPath(t *testing.T) {
	for base, want := range map[string]string{"/v1": "/v1", "/v1/": "/v1", "/api/v4": "/api/v4", "": "/v1"} {
		all.from(chat).whole(t, func(r *rig) {
			r.configure("upstreams.up.url", r.up.URL+base)
			r.ask(r.hi())
			equal(r, "the path for "+base, r.seen().Path, want+fake.Paths[r.upstream])
		})
	}
}

func TestConnectionsAreReusedOverHTTPS(t *testing.T) {
	all.whole(t, func(r *rig) {
		r.up = fake.StartTLS(r.T, r.upstream)
		authority := filepath.Join(r.TempDir(), "ca.pem")
		r.check(os.WriteFile(authority, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: r.up.Certificate().Raw}), 0o600))
		r.configure("upstreams.up.url", r.up.URL)
		r.failed(r.send(r.hi()), http.StatusBadGateway, "certificate")
		r.stop()

		r.configure("upstreams.up.ca_file", authority)
		for i := range 20 {
			r.stream = i%2 == 0
			r.ask(r.hi())
		}
		// A request may come before the last stream's connection is free again.
		if n := r.up.Connections(); n > 8 {
			r.Errorf("20 requests in a row took %d connections", n)
		}
	})
}
