package upstream

import (
	"bufio"
	"compress/gzip"
	"context"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/triglot-proxy/triglot/proxy/internal/buffer"
	"github.com/triglot-proxy/triglot/proxy/internal/clock"
)

const patience = 20 * time.Second

func poolFor(t *testing.T, base string, trusted *httptest.Server) *Pool {
	t.Helper()
	u, err := url.Parse(base)
	if err != nil {
		t.Fatal(err)
	}
	roots := x509.NewCertPool()
	if trusted != nil && trusted.Certificate() != nil {
		roots.AddCert(trusted.Certificate())
	}
	p, err := NewPool(u, roots, patience)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(p.Close)
	return p
}

func serve(t *testing.T, secure bool, handler http.HandlerFunc) *httptest.Server {
	s := httptest.NewUnstartedServer(handler)
	s.Config.ErrorLog = log.New(io.Discard, "", 0)
	if secure {
		s.StartTLS()
	} else {
		s.Start()
	}
	t.Cleanup(s.Close)
	return s
}

// serveRaw hands each connection to script once a request's head has arrived.
func serveRaw(t *testing.T, script func(net.Conn)) *Pool {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { l.Close() })
	go func() {
		for conn, err := l.Accept(); err == nil; conn, err = l.Accept() {
			context.AfterFunc(t.Context(), func() { conn.Close() })
			if _, err := http.ReadRequest(bufio.NewReader(conn)); err == nil {
				go script(conn)
			}
		}
	}()
	return poolFor(t, "http://"+l.Addr().String(), nil)
}

func post(t *testing.T, p *Pool, body string) (c *Conn, status int, err error) {
	c = p.Idle()
	if c == nil {
		c, err = p.Dial(t.Context())
		if err != nil {
			return nil, 0, err
		}
	}
	m := buffer.NewMessage(len(body))
	m.B = append(m.B, body...)
	c.Send(fmt.Appendf(p.AppendRequestStart(nil, "POST", "/x", nil), "Content-Length: %d\r\n\r\n", len(body)), m)
	head, err := c.ReadHead(Until(clock.Now().Add(patience)))
	if err != nil {
		c.Discard()
		return nil, 0, err
	}
	defer head.Release()
	return c, head.StatusCode(), nil
}

// call makes one whole request and puts the connection back.
func call(t *testing.T, p *Pool, body string) (reply string, err error) {
	c, _, err := post(t, p, body)
	for err == nil {
		var data []byte
		data, err = c.Next()
		reply += string(data)
	}
	if errors.Is(err, io.EOF) {
		p.Put(c)
		return reply, nil
	}
	if c != nil {
		c.Discard()
	}
	return reply, err
}

func (p *Pool) idleCount() int {
	p.mu.Lock()
	defer p.mu.Unlock()
	return len(p.idle)
}

func eventually(t *testing.T, what string, done func() bool) {
	t.Helper()
	for limit := time.Now().Add(patience); !done(); time.Sleep(time.Millisecond) {
		if time.Now().After(limit) {
			t.Fatal("timed out waiting until " + what)
		}
	}
}

func bothWays(t *testing.T, test func(t *testing.T, secure bool)) {
	t.Run("plain", func(t *testing.T) { test(t, false) })
	t.Run("tls", func(t *testing.T) { test(t, true) })
}

func TestBodiesOfAnySizeOnOneConnection(t *testing.T) {
	bothWays(t, func(t *testing.T, secure bool) {
		s := serve(t, secure, func(w http.ResponseWriter, r *http.Request) {
			body, _ := io.ReadAll(r.Body)
			fmt.Fprintf(w, "%s %s", r.RemoteAddr, body)
		})
		p, first := poolFor(t, s.URL, s), ""
		for _, size := range []int{0, 10, 5000, 3 << 20} {
			sent := strings.Repeat("abcdefg", size/7)
			reply, err := call(t, p, sent)
			peer, got, _ := strings.Cut(reply, " ")
			if first == "" {
				first = peer
			}
			if err != nil || got != sent || peer != first {
				t.Fatalf("%d bytes: got %d from %s (first %s), error %v", size, len(got), peer, first, err)
			}
		}
	})
}

func TestUntrustedCertificateIsRefused(t *testing.T) {
	s := serve(t, true, func(http.ResponseWriter, *http.Request) { t.Error("the server was called") })
	if _, err := call(t, poolFor(t, s.URL, nil), ""); err == nil || !strings.Contains(err.Error(), "certificate") {
		t.Errorf("got %v", err)
	}
}

func TestReplyFramings(t *testing.T) {
	for name, test := range map[string]struct {
		wire, want string
		err        error
		reused     bool
	}{
		"length":         {wire: "HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\nok", want: "ok", reused: true},
		"no content":     {wire: "HTTP/1.1 204 No Content\r\n\r\n", reused: true},
		"interim":        {wire: "HTTP/1.1 103 Early Hints\r\nLink: x\r\n\r\nHTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\nok", want: "ok", reused: true},
		"long head":      {wire: "HTTP/1.1 200 OK\r\nX: " + strings.Repeat("x", 20_000) + "\r\nContent-Length: 2\r\n\r\nok", want: "ok", reused: true},
		"close":          {wire: "HTTP/1.1 200 OK\r\nConnection: close\r\nContent-Length: 2\r\n\r\nok", want: "ok"},
		"until close":    {wire: "HTTP/1.0 200 OK\r\n\r\nok", want: "ok"},
		"excess":         {wire: "HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\nokHTTP/1.1 200 OK", want: "ok"},
		"short":          {wire: "HTTP/1.1 200 OK\r\nContent-Length: 3\r\n\r\nok", want: "ok", err: io.ErrUnexpectedEOF},
		"no last chunk":  {wire: "HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n2\r\nok\r\n", want: "ok", err: io.ErrUnexpectedEOF},
		"half a head":    {wire: "HTTP/1.1 200 OK\r\nCont", err: io.ErrUnexpectedEOF},
		"nothing":        {err: io.ErrUnexpectedEOF},
		"not HTTP, open": {wire: "{", err: ErrNotHTTP},
		"bare LF":        {wire: "HTTP/1.1 200 OK\nContent-Length: 2\n\nok", want: "ok", reused: true},
		"bare LF chunks": {wire: "HTTP/1.1 200 OK\nTransfer-Encoding: chunked\n\n2\r\nok\r\n0\r\n\r\n", want: "ok", reused: true},
		"bare LF, close": {wire: "HTTP/1.1 200 OK\nX: y\n\nok", want: "ok"},
		"equal lengths":  {wire: "HTTP/1.1 200 OK\r\nContent-Length: 2\r\nContent-Length: 2\r\n\r\nok", want: "ok", reused: true},
		"two lengths":    {wire: "HTTP/1.1 200 OK\r\nContent-Length: 2\r\nContent-Length: 1\r\n\r\nok", err: ErrNotHTTP},
		"odd trailer":    {wire: "HTTP/1.1 200 OK\r\nTrailer: Host\r\nContent-Length: 2\r\n\r\nok", want: "ok", reused: true},
		"blank first":    {wire: "\r\nHTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\nok", want: "ok", reused: true},
		"endless head":   {wire: "HTTP/1.1 200 OK\r\nX: " + strings.Repeat("x", maxHead), err: ErrNotHTTP},
		"not HTTP":       {wire: "SSH-2.0-OpenSSH\r\n", err: ErrNotHTTP},
		"unknown coding": {wire: "HTTP/1.1 200 OK\r\nContent-Encoding: br\r\nContent-Length: 2\r\n\r\nok", err: ErrEncoding},
	} {
		t.Run(name, func(t *testing.T) {
			p := serveRaw(t, func(conn net.Conn) {
				fmt.Fprint(conn, test.wire)
				if !test.reused {
					conn.Close()
				}
			})
			if got, err := call(t, p, ""); got != test.want || !errors.Is(err, test.err) || (p.idleCount() == 1) != test.reused {
				t.Errorf("got %q, error %v, %d idle", got, err, p.idleCount())
			}
		})
	}
}

func TestStaleConnectionIsNotUsed(t *testing.T) {
	for name, spoil := range map[string]func(net.Conn){
		"closed":  func(conn net.Conn) { conn.Close() },
		"had 408": func(conn net.Conn) { fmt.Fprint(conn, "HTTP/1.1 408 Request Timeout\r\n\r\n") },
	} {
		t.Run(name, func(t *testing.T) {
			served := make(chan net.Conn, 1)
			p := serveRaw(t, func(conn net.Conn) {
				fmt.Fprint(conn, "HTTP/1.1 200 OK\r\nContent-Length: 0\r\n\r\n")
				served <- conn
			})
			if _, err := call(t, p, ""); err != nil || p.idleCount() != 1 {
				t.Fatalf("error %v, %d idle", err, p.idleCount())
			}
			spoil(<-served)
			eventually(t, "the connection is refused", func() bool {
				c := p.Idle()
				return c == nil || !p.keep(c)
			})
		})
	}
}

func TestEarlyRefusalOfAnUploadThatIsNotRead(t *testing.T) {
	p := serveRaw(t, func(conn net.Conn) { fmt.Fprint(conn, "HTTP/1.1 413 Too Large\r\nContent-Length: 0\r\n\r\n") })
	c, status, err := post(t, p, strings.Repeat("x", 40<<20))
	if status != http.StatusRequestEntityTooLarge || err != nil {
		t.Fatalf("status %d, error %v", status, err)
	}
	p.Put(c)
	c.writing.Wait()
	if p.idleCount() != 0 || !c.unsent.Load() {
		t.Error("a connection with half a request on it was kept")
	}
}

// A slowReturn is a connection whose writer does not run again until it is let go.
type slowReturn struct {
	net.Conn
	letGo chan struct{}
}

func (s slowReturn) Write(p []byte) (int, error) {
	n, err := s.Conn.Write(p)
	<-s.letGo
	return n, err
}

func TestConnectionIsKeptWhenItsReplyOvertakesItsWriter(t *testing.T) {
	server := serve(t, false, func(_ http.ResponseWriter, r *http.Request) { _, _ = io.Copy(io.Discard, r.Body) })
	p, letGo := poolFor(t, server.URL, nil), make(chan struct{})
	c, err := p.Dial(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	c.stream, c.idleLimit = slowReturn{c.stream, letGo}, longestIdle
	p.keep(c)
	if _, err := call(t, p, strings.Repeat("x", 2*inlineWrite)); err != nil {
		t.Fatal(err)
	}
	if p.idleCount() != 0 {
		t.Fatal("the connection is offered while its writer still has it")
	}
	close(letGo)
	eventually(t, "the connection is kept", func() bool { return p.Idle() == c })
}

// ticker ends each wait early, and counts them.
type ticker struct{ waits, most int }

func (w *ticker) Wait() (clock.Instant, error) {
	w.waits++
	if w.waits > w.most {
		return 0, os.ErrDeadlineExceeded
	}
	return clock.Now().Add(time.Millisecond), nil
}

func TestStreamSurvivesTicksAndIsDrained(t *testing.T) {
	for _, compressed := range []bool{false, true} {
		bothWays(t, func(t *testing.T, secure bool) {
			frames := make(chan string)
			s := serve(t, secure, func(w http.ResponseWriter, _ *http.Request) {
				out, zipper := io.Writer(w), gzip.NewWriter(w)
				if compressed {
					w.Header().Set("Content-Encoding", "gzip")
					out = zipper
					defer zipper.Close()
				}
				w.(http.Flusher).Flush()
				for frame := range frames {
					time.Sleep(5 * time.Millisecond)
					fmt.Fprint(out, frame)
					if compressed {
						zipper.Flush()
					}
					w.(http.Flusher).Flush()
				}
			})
			p := poolFor(t, s.URL, s)
			c, _, err := post(t, p, "")
			if err != nil {
				t.Fatal(err)
			}
			c.waiter = &ticker{most: 20_000}
			for _, frame := range []string{"one", "two"} {
				frames <- frame
				if data, err := c.Next(); string(data) != frame || err != nil {
					t.Errorf("got %q, error %v", data, err)
				}
			}
			close(frames)
			p.Put(c)
			eventually(t, "the connection is idle", func() bool { return p.idleCount() == 1 })
		})
	}
}

func TestPoolIsLastInFirstOutAndAges(t *testing.T) {
	s := serve(t, false, func(http.ResponseWriter, *http.Request) {})
	p := poolFor(t, s.URL, nil)
	older, _, _ := post(t, p, "")
	newer, _, _ := post(t, p, "")
	p.Put(older)
	p.Put(newer)
	older.idleSince = older.idleSince.Add(-longestIdle)
	for range 2 {
		if p.Idle() != newer {
			t.Fatal("the older connection went out first")
		}
		p.Put(newer)
		p.sweep()
	}
	if p.idleCount() != 1 {
		t.Errorf("%d connections are idle, want only the one in use", p.idleCount())
	}
}
