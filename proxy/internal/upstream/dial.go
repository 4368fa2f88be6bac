package upstream

import (
	"bufio"
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"fmt"
	"net"
	"net/url"
	"strings"
	"time"

	"github.com/valyala/fasthttp"
	"golang.org/x/net/http/httpproxy"
	"golang.org/x/net/proxy"
)

var defaultPorts = map[string]string{"http": "80", "https": "443", "socks5": "1080", "socks5h": "1080"}

// A Dialer connects to one server, through the proxy that HTTPS_PROXY,
// HTTP_PROXY and NO_PROXY choose for it.
type Dialer struct {
	Certificate *tls.Certificate // shown to the server if it asks; nil for none

	base    *url.URL
	via     *url.URL // nil for a direct connection
	tls     *tls.Config
	timeout time.Duration

	targetPrefix string // what a request's path is appended to
	hostLines    string
}

func newDialer(base *url.URL, roots *x509.CertPool, timeout time.Duration) (*Dialer, error) {
	via, err := httpproxy.FromEnvironment().ProxyFunc()(base)
	if err != nil {
		return nil, err
	}
	if via != nil && defaultPorts[via.Scheme] == "" {
		return nil, fmt.Errorf("the proxy set in the environment has the scheme %q; use http, https or socks5",
			via.Scheme)
	}
	d := &Dialer{
		base: base, via: via, timeout: timeout,
		tls: &tls.Config{
			RootCAs:            roots,
			ClientSessionCache: tls.NewLRUClientSessionCache(2),
			NextProtos:         []string{"http/1.1"},
			// Small first records help a browser to paint. Here they only add writes.
			DynamicRecordSizingDisabled: true,
		},
		targetPrefix: base.EscapedPath(),
		hostLines:    "Host: " + base.Host + "\r\n",
	}
	if via != nil && !d.viaSOCKS() && base.Scheme == "http" {
		// Proxies commonly refuse a tunnel to any port but 443.
		d.targetPrefix = "http://" + base.Host + d.targetPrefix
		d.hostLines += d.proxyCredentials()
	}
	return d, nil
}

// AppendRequestStart appends the request line for a path below the base URL,
// and the Host header. The base URL's own query comes before the given one.
func (d *Dialer) AppendRequestStart(dst []byte, method, path string, query []byte) []byte {
	dst = append(append(dst, method...), ' ')
	dst = append(append(dst, d.targetPrefix...), path...)
	separator := byte('?')
	if d.base.RawQuery != "" {
		dst, separator = append(append(dst, separator), d.base.RawQuery...), '&'
	}
	if len(query) > 0 {
		dst = append(append(dst, separator), query...)
	}
	return append(append(dst, " HTTP/1.1\r\n"...), d.hostLines...)
}

// Root returns a Dialer whose paths are below the base URL without its /v1.
func (d *Dialer) Root() *Dialer {
	root := *d
	root.targetPrefix = strings.TrimSuffix(d.targetPrefix, "/v1")
	return &root
}

// Dial opens a new connection. The context covers only that.
func (d *Dialer) Dial(ctx context.Context) (c *Conn, err error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	// The caller would keep the deep stack of resolving and TLS for as long as its stream lasts,
	// and its context the table in which it lists those that are derived from it.
	dialing, cancel := context.WithTimeout(context.Background(), d.timeout)
	defer cancel()
	done := make(chan struct{})
	go func() {
		defer close(done)
		c, err = d.dial(dialing)
	}()
	select {
	case <-done:
	case <-ctx.Done():
		cancel()
		<-done
	}
	return c, err
}

func (d *Dialer) dial(ctx context.Context) (*Conn, error) {
	var dialer net.Dialer
	tcp, err := dialer.DialContext(ctx, "tcp", address(cmp.Or(d.via, d.base)))
	if err != nil {
		return nil, err
	}
	stop := context.AfterFunc(ctx, func() { _ = tcp.Close() })
	c, err := d.handshake(ctx, tcp.(*net.TCPConn))
	if !stop() {
		err = ctx.Err()
	}
	if err != nil {
		_ = tcp.Close()
		return nil, err
	}
	return c, nil
}

func (d *Dialer) handshake(ctx context.Context, tcp *net.TCPConn) (*Conn, error) {
	s, err := newSocket(tcp)
	if err != nil {
		return nil, err
	}
	var stream net.Conn = s
	if d.via != nil {
		stream, err = d.crossProxy(ctx, s)
		if err != nil {
			return nil, fmt.Errorf("proxy %s: %w", d.via.Host, err)
		}
	}
	if d.base.Scheme == "https" {
		stream, err = d.secure(stream, d.base)
		if err != nil {
			return nil, err
		}
	}
	s.established = true
	_, encrypted := stream.(*tls.Conn)
	return &Conn{socket: s, stream: stream, encrypted: encrypted}, nil
}

func (d *Dialer) secure(conn net.Conn, server *url.URL) (net.Conn, error) {
	config := d.tls.Clone()
	config.ServerName = server.Hostname()
	if d.Certificate != nil && server == d.base {
		// Even if the server lists other authorities: its refusal then says more than "certificate required".
		config.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) {
			return d.Certificate, nil
		}
	}
	secured := tls.Client(conn, config)
	return secured, secured.Handshake()
}

func (d *Dialer) viaSOCKS() bool { return d.via.Scheme == "socks5" || d.via.Scheme == "socks5h" }

// crossProxy returns the stream on which to talk to the server.
func (d *Dialer) crossProxy(ctx context.Context, conn net.Conn) (_ net.Conn, err error) {
	if d.viaSOCKS() {
		socks, err := proxy.FromURL(d.via, dialed{conn})
		if err == nil {
			_, err = socks.(proxy.ContextDialer).DialContext(ctx, "tcp", address(d.base))
		}
		return conn, err
	}
	if d.via.Scheme == "https" {
		conn, err = d.secure(conn, d.via)
		if err != nil {
			return nil, err
		}
	}
	if d.base.Scheme == "https" {
		err = d.tunnel(conn)
	}
	return conn, err
}

func (d *Dialer) tunnel(conn net.Conn) error {
	const request = "CONNECT %[1]s HTTP/1.1\r\nHost: %[1]s\r\n%s\r\n"
	if _, err := fmt.Fprintf(conn, request, address(d.base), d.proxyCredentials()); err != nil {
		return err
	}
	var reply fasthttp.ResponseHeader
	if err := reply.Read(bufio.NewReaderSize(conn, maxHead)); err != nil {
		return err
	}
	if status := reply.StatusCode(); status/100 != 2 {
		return fmt.Errorf("refused the tunnel with %d %s", status, fasthttp.StatusMessage(status))
	}
	return nil
}

func (d *Dialer) proxyCredentials() string {
	if d.via.User == nil {
		return ""
	}
	password, _ := d.via.User.Password()
	credentials := base64.StdEncoding.EncodeToString([]byte(d.via.User.Username() + ":" + password))
	return "Proxy-Authorization: Basic " + credentials + "\r\n"
}

func address(u *url.URL) string {
	return net.JoinHostPort(u.Hostname(), cmp.Or(u.Port(), defaultPorts[u.Scheme]))
}

// dialed gives the SOCKS client a connection that is already open.
type dialed struct{ conn net.Conn }

func (d dialed) Dial(_, _ string) (net.Conn, error) { return d.conn, nil }
