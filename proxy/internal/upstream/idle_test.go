package upstream

import (
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/triglot-proxy/triglot/proxy/internal/buffer"
	"github.com/triglot-proxy/triglot/proxy/internal/clock"
)

func TestAnnouncedIdleLimit(t *testing.T) {
	for header, want := range map[string]time.Duration{
		"timeout=5, max=100":   4 * time.Second,
		`max=9, Timeout = "1"`: time.Second / 2,
		"timeout=0":            0,
		"timeout=9999999999":   longestIdle - time.Second,
		"timeout=-1":           longestIdle,
		"":                     longestIdle,
	} {
		if got := announcedIdleLimit([]byte(header)); got != want {
			t.Errorf("%q: got %v, want %v", header, got, want)
		}
	}
}

// reusedAfter reports whether a new connection would be used again after being idle for so long.
func reusedAfter(t *testing.T, p *Pool, idle time.Duration) bool {
	t.Helper()
	if _, err := call(t, p, ""); err != nil {
		t.Fatal(err)
	}
	c := p.idle[0]
	c.idleSince = c.idleSince.Add(-idle)
	defer c.Discard()
	return p.Idle() != nil
}

func TestConnectionIsRetiredBeforeTheAnnouncedTimeout(t *testing.T) {
	s := serve(t, false, func(w http.ResponseWriter, _ *http.Request) { w.Header().Set("Keep-Alive", "timeout=30") })
	p := poolFor(t, s.URL, nil)
	if !reusedAfter(t, p, 10*time.Second) || reusedAfter(t, p, 29500*time.Millisecond) {
		t.Error("want reuse after 10 s, and none after 29.5 s")
	}
}

func TestPoolLearnsWhenTheServerCloses(t *testing.T) {
	s := serve(t, false, func(http.ResponseWriter, *http.Request) {})
	p := poolFor(t, s.URL, nil)
	if !reusedAfter(t, p, 35*time.Second) {
		t.Error("not reused, with nothing learned")
	}
	if _, err := call(t, p, ""); err != nil {
		t.Fatal(err)
	}
	closed := p.idle[0]
	closed.idleSince = closed.idleSince.Add(-40 * time.Second)
	s.CloseClientConnections()
	eventually(t, "the close has arrived", func() bool { return !closed.socket.quiet() })
	if p.Idle() != nil || reusedAfter(t, p, 35*time.Second) || !reusedAfter(t, p, 10*time.Second) {
		t.Error("after a close within 40 s, want reuse after 10 s and none after 35 s")
	}
	p.learned.until = p.learned.until.Add(-learnedFor)
	if !reusedAfter(t, p, 35*time.Second) {
		t.Error("the limit is never forgotten")
	}
}

// reuse sends a body on a connection that has served a request.
func reuse(t *testing.T, p *Pool, body string) *Conn {
	t.Helper()
	if _, err := call(t, p, ""); err != nil {
		t.Fatal(err)
	}
	c := p.Idle()
	m := buffer.NewMessage(len(body))
	m.B = append(m.B, body...)
	c.Send(fmt.Appendf(p.AppendRequestStart(nil, "POST", "/again", nil), "Content-Length: %d\r\n\r\n", len(body)), m)
	c.request.until = clock.Now().Add(patience) // however busy the machine is
	return c
}

// closing answers the first request for /again with these bytes, and echoes any other.
func closing(t *testing.T, secure bool, last string) *Pool {
	var closed atomic.Bool
	s := serve(t, secure, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/again" && !closed.Swap(true) {
			conn, _, _ := w.(http.Hijacker).Hijack()
			fmt.Fprint(conn, last)
			conn.Close()
			return
		}
		body, _ := io.ReadAll(r.Body)
		_, _ = w.Write(body)
	})
	return poolFor(t, s.URL, s)
}

func TestRequestThatMeetsACloseIsSentAgain(t *testing.T) {
	bothWays(t, func(t *testing.T, secure bool) {
		for _, test := range []struct{ body, last string }{
			{"small", ""}, {strings.Repeat("large", 1<<20), ""}, {"small", "HTTP/1.1 408 Request Timeout\r\n\r\n"},
		} {
			p, waiter := closing(t, secure, test.last), Until(clock.Now().Add(patience))
			stale := reuse(t, p, test.body)
			if _, err := stale.ReadHead(waiter); !errors.Is(err, ErrStale) {
				t.Fatalf("got %v", err)
			}
			c, err := p.Resend(t.Context(), stale)
			if err == nil {
				_, err = c.ReadHead(waiter)
			}
			var echo []byte
			for err == nil {
				var data []byte
				data, err = c.Next()
				echo = append(echo, data...)
			}
			if !errors.Is(err, io.EOF) || string(echo) != test.body {
				t.Fatalf("sent %d bytes and got %d, error %v", len(test.body), len(echo), err)
			}
			c.Discard()
		}
	})
}

func TestOtherFailuresAreNotStale(t *testing.T) {
	for name, test := range map[string]struct {
		last   string
		before func(*Conn)
		want   error
	}{
		"a part of a reply": {"HTTP/1.1 2", func(*Conn) {}, io.ErrUnexpectedEOF},
		"a late close":      {"", func(c *Conn) { c.request.until = clock.Now() }, io.ErrUnexpectedEOF},
		"our own close":     {"", func(c *Conn) { c.Close() }, net.ErrClosed},
	} {
		c := reuse(t, closing(t, false, test.last), "")
		test.before(c)
		if _, err := c.ReadHead(Until(clock.Now().Add(patience))); !errors.Is(err, test.want) {
			t.Errorf("%s: got %v, want %v", name, err, test.want)
		}
		c.Discard()
	}
}
