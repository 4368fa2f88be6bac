package tracing

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"strings"
	"time"

	sdk "go.opentelemetry.io/otel/sdk/trace"
	"go.uber.org/zap"

	"github.com/triglot-proxy/triglot/proxy/internal/header"
)

const (
	defaultEndpoint = "http://localhost:4318"
	defaultTimeout  = 10 * time.Second
	maxTries        = 3
)

// A collector is the span exporter for OTLP over HTTP. The SDK's own links gRPC and
// protobuf's reflection, which cost megabytes of memory even where no trace is sent.
type collector struct {
	url     string
	headers http.Header
	gzip    bool
	client  *http.Client
	log     *zap.Logger
}

// setting returns one of the exporter's variables. The one for traces beats the general one.
func setting(name string) string {
	const prefix = "OTEL_EXPORTER_OTLP_"
	return strings.TrimSpace(cmp.Or(os.Getenv(prefix+"TRACES_"+name), os.Getenv(prefix+name)))
}

func newCollector(log *zap.Logger) (*collector, error) {
	c := &collector{url: cmp.Or(setting("ENDPOINT"), defaultEndpoint), log: log}
	address, err := url.Parse(c.url)
	if err != nil || address.Host == "" || address.Scheme != "http" && address.Scheme != "https" {
		return nil, errors.New("OTEL_EXPORTER_OTLP_ENDPOINT must be a URL that starts with http:// or https://")
	}
	if os.Getenv("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT") == "" {
		c.url = address.JoinPath("v1/traces").String()
	}
	c.headers, err = parseHeaders(setting("HEADERS"))
	if err != nil {
		return nil, err
	}
	c.headers.Set("Content-Type", "application/x-protobuf")
	c.gzip = strings.EqualFold(setting("COMPRESSION"), "gzip")
	if c.gzip {
		c.headers.Set("Content-Encoding", "gzip")
	}
	secure, err := tlsConfig()
	c.client = &http.Client{
		Transport:     &http.Transport{Proxy: http.ProxyFromEnvironment, TLSClientConfig: secure},
		Timeout:       cmp.Or(header.ParseDelay(setting("TIMEOUT"), time.Millisecond), defaultTimeout),
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
	return c, err
}

func parseHeaders(list string) (http.Header, error) {
	headers := http.Header{}
	for pair := range strings.FieldsFuncSeq(list, func(r rune) bool { return r == ',' }) {
		name, escaped, paired := strings.Cut(pair, "=")
		value, err := url.PathUnescape(strings.TrimSpace(escaped))
		if err != nil || !paired { // not quoted, since it may be a key
			return nil, errors.New("OTEL_EXPORTER_OTLP_HEADERS must be name=value pairs with commas between")
		}
		headers.Set(strings.TrimSpace(name), value)
	}
	return headers, nil
}

func tlsConfig() (*tls.Config, error) {
	secure := new(tls.Config)
	if path := setting("CERTIFICATE"); path != "" {
		authority, err := os.ReadFile(path)
		secure.RootCAs = x509.NewCertPool()
		if !secure.RootCAs.AppendCertsFromPEM(authority) {
			return nil, cmp.Or(err, fmt.Errorf("%s holds no certificate", path))
		}
	}
	if path := setting("CLIENT_CERTIFICATE"); path != "" {
		own, err := tls.LoadX509KeyPair(path, setting("CLIENT_KEY"))
		if err != nil {
			return nil, err
		}
		secure.Certificates = []tls.Certificate{own}
	}
	return secure, nil
}

func (c *collector) Shutdown(context.Context) error {
	c.client.CloseIdleConnections()
	return nil
}

// ExportSpans logs a failure itself. The SDK would print it to stderr, where an agent may be drawing.
func (c *collector) ExportSpans(ctx context.Context, spans []sdk.ReadOnlySpan) error {
	if len(spans) == 0 {
		return nil
	}
	err := c.send(ctx, encode(spans))
	if failed, ok := errors.AsType[*url.Error](err); ok {
		err = failed.Err // the URL may hold a key
	}
	if err != nil {
		c.log.Warn("traces were not delivered", zap.Error(err))
	}
	return nil
}

func (c *collector) send(ctx context.Context, body []byte) error {
	if c.gzip {
		var compressed bytes.Buffer
		w := gzip.NewWriter(&compressed)
		_, _ = w.Write(body) // into memory
		_ = w.Close()
		body = compressed.Bytes()
	}
	for try := 1; ; try++ {
		retryable, wait, err := c.post(ctx, body)
		if !retryable || try == maxTries {
			return err
		}
		select {
		case <-time.After(cmp.Or(wait, time.Duration(try)*time.Second/2)):
		case <-ctx.Done():
			return err
		}
	}
}

func (c *collector) post(ctx context.Context, body []byte) (retryable bool, wait time.Duration, _ error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, c.url, bytes.NewReader(body))
	if err != nil {
		return false, 0, err
	}
	request.Header = c.headers.Clone()
	response, err := c.client.Do(request)
	if err != nil {
		return true, 0, err
	}
	defer response.Body.Close()
	_, _ = io.CopyN(io.Discard, response.Body, 64<<10) // so that the connection can be kept
	status := response.StatusCode
	if status/100 == 2 {
		return false, 0, nil
	}
	retryable = status == http.StatusTooManyRequests ||
		http.StatusBadGateway <= status && status <= http.StatusGatewayTimeout
	return retryable, header.ParseRetryAfter(response.Header.Get("Retry-After")),
		fmt.Errorf("the collector answered %d", status)
}
