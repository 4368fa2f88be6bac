package upstream

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"testing"
)

func setProxy(t *testing.T, via, except string) {
	for _, name := range []string{"HTTP_PROXY", "HTTPS_PROXY", "http_proxy", "https_proxy"} {
		t.Setenv(name, via)
	}
	t.Setenv("NO_PROXY", except)
	t.Setenv("no_proxy", except)
}

// splice joins a proxy's client to the one server that the test runs, whatever was asked for.
func splice(client net.Conn, server string) {
	defer client.Close()
	if conn, err := net.Dial("tcp", server); err == nil {
		go func() { _, _ = io.Copy(conn, client); conn.Close() }()
		_, _ = io.Copy(client, conn)
	}
}

func TestTunnelThroughProxy(t *testing.T) {
	bothWays(t, func(t *testing.T, secureProxy bool) {
		origin := serve(t, true, func(w http.ResponseWriter, r *http.Request) {
			fmt.Fprint(w, r.Host, r.RequestURI, r.Header.Get("Proxy-Authorization"))
		})
		via := serve(t, secureProxy, func(w http.ResponseWriter, r *http.Request) {
			if r.RequestURI != "example.com:443" || r.Header.Get("Proxy-Authorization") != "Basic dTpw" {
				w.WriteHeader(http.StatusProxyAuthRequired)
				return
			}
			conn, _, _ := w.(http.Hijacker).Hijack()
			fmt.Fprint(conn, "HTTP/1.1 200 Connection established\r\n\r\n")
			splice(conn, origin.Listener.Addr().String())
		})
		// The test certificate is for example.com. Only the proxy is ever dialled.
		setProxy(t, strings.Replace(via.URL, "://", "://u:p@", 1), "")
		p := poolFor(t, "https://example.com/v1?a=b", origin)
		for range 2 {
			if got, err := call(t, p, ""); got != "example.com/v1/x?a=b" || err != nil {
				t.Errorf("got %q, error %v", got, err)
			}
		}
		setProxy(t, strings.Replace(via.URL, "://", "://u:hunter2@", 1), "")
		_, err := call(t, poolFor(t, "https://example.com", origin), "")
		if err == nil || !strings.Contains(err.Error(), "407") || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("with a wrong password: %v", err)
		}
	})
}

func TestPlainRequestGoesToProxyWhole(t *testing.T) {
	via := serve(t, false, func(w http.ResponseWriter, r *http.Request) { fmt.Fprint(w, r.RequestURI) })
	setProxy(t, via.URL, "")
	if got, err := call(t, poolFor(t, "http://llm.test:81/v1", nil), ""); got != "http://llm.test:81/v1/x" || err != nil {
		t.Errorf("got %q, error %v", got, err)
	}
	setProxy(t, via.URL, "other.test,.test")
	if p := poolFor(t, "http://llm.test", nil); p.via != nil {
		t.Errorf("NO_PROXY was ignored: %v", p.via)
	}
}

func listen(t *testing.T, handle func(net.Conn)) string {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { l.Close() })
	go func() {
		if conn, err := l.Accept(); err == nil {
			handle(conn)
		}
	}()
	return l.Addr().String()
}

func TestSOCKSProxy(t *testing.T) {
	origin := serve(t, false, func(w http.ResponseWriter, r *http.Request) { fmt.Fprint(w, r.Host) })
	setProxy(t, "socks5://"+listen(t, func(conn net.Conn) {
		_, _ = io.ReadFull(conn, make([]byte, 3))
		fmt.Fprint(conn, "\x05\x00")
		_, _ = io.ReadFull(conn, make([]byte, 5+len("llm.test")+2))
		fmt.Fprint(conn, "\x05\x00\x00\x01\x00\x00\x00\x00\x00\x00")
		splice(conn, origin.Listener.Addr().String())
	}), "")
	if got, err := call(t, poolFor(t, "http://llm.test", nil), ""); got != "llm.test" || err != nil {
		t.Errorf("got %q, error %v", got, err)
	}
}

func TestCancelDuringHandshake(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	closed := make(chan struct{})
	address := listen(t, func(conn net.Conn) {
		cancel()
		_, _ = io.Copy(io.Discard, conn)
		close(closed)
	})
	d, _ := newDialer(&url.URL{Scheme: "https", Host: address}, nil, patience)
	if _, err := d.Dial(ctx); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
	<-closed
}
