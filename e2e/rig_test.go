package e2e

import (
	"bytes"
	"context"
	"fmt"
	"net"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/tidwall/gjson"
	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"

	fake "github.com/triglot-proxy/triglot/internal/fakeupstream"
	"github.com/triglot-proxy/triglot/internal/wirecheck"
	"github.com/triglot-proxy/triglot/proxy"
	"github.com/triglot-proxy/triglot/proxy/config"
)

const (
	chat      = wirecheck.Chat
	messages  = wirecheck.Messages
	responses = wirecheck.Responses

	clientKey   = "ck-6f1d0c9a7b3e4d52"
	upstreamKey = "uk-91b7e2c4a05f8d36"

	patience = 30 * time.Second // for anything that should happen at once
)

type route struct{ client, upstream string }

func (r route) String() string { return r.client + "-" + r.upstream }

func (r route) translates() bool { return r.client != r.upstream }

type routes []route

var (
	all = func() (list routes) {
		for _, client := range wirecheck.Formats {
			for _, upstream := range wirecheck.Formats {
				list = append(list, route{client, upstream})
			}
		}
		return list
	}()
	translating = all.where(route.translates)
	sameFormat  = all.where(func(r route) bool { return !r.translates() })
)

func (list routes) where(keep func(route) bool) routes {
	return slices.DeleteFunc(slices.Clone(list), func(r route) bool { return !keep(r) })
}

func (list routes) from(clients ...string) routes {
	return list.where(func(r route) bool { return slices.Contains(clients, r.client) })
}

func (list routes) to(upstreams ...string) routes {
	return list.where(func(r route) bool { return slices.Contains(upstreams, r.upstream) })
}

// by holds one text for each format.
type by struct{ chat, messages, responses string }

func (b by) of(format string) string {
	return map[string]string{chat: b.chat, messages: b.messages, responses: b.responses}[format]
}

var vendorDialect = by{"openai", "anthropic", "openai"}

// A rig is a client, a proxy and an upstream. The proxy starts on first use.
type rig struct {
	*testing.T
	route
	stream bool
	sdk    sdk
	model  string
	key    string
	header http.Header // added to each request

	up       *fake.Server
	http     *http.Client
	settings body
	server   *proxy.Server
	address  string
	logs     *logBuffer
}

func newRig(t *testing.T, on route, stream bool) *rig {
	r := &rig{
		T: t, route: on, stream: stream, sdk: officialSDKs[on.client], model: "m", key: clientKey, header: http.Header{},
		up: fake.Start(t, on.upstream), http: &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 64}}, logs: &logBuffer{},
	}
	r.settings = body("{}").set("upstreams.up", fmt.Sprintf(`{"url":%q,"format":%q,"api_key":%q}`, r.up.URL+"/v1", on.upstream, upstreamKey))
	t.Cleanup(r.stop)
	return r
}

// each runs the test on each route, whole and streamed.
func (list routes) each(t *testing.T, test func(r *rig)) {
	list.whole(t, test)
	list.streamed(t, test)
}

func (list routes) whole(t *testing.T, test func(r *rig)) { list.run(t, "whole", test) }

func (list routes) streamed(t *testing.T, test func(r *rig)) { list.run(t, "streamed", test) }

func (list routes) run(t *testing.T, mode string, test func(r *rig)) {
	for _, on := range list {
		t.Run(on.String()+"-"+mode, func(t *testing.T) {
			t.Parallel()
			test(newRig(t, on, mode == "streamed"))
		})
	}
}

// configure sets a key of the config file, before the proxy starts. A value that is not JSON is a string.
func (r *rig) configure(path, value string) {
	if !gjson.Valid(value) {
		value = quote(value)
	}
	r.settings = r.settings.set(path, value)
}

func (r *rig) dialect(name string) { r.configure("upstreams.up.dialect", name) }

// vendor makes the upstream its format's own vendor.
func (r *rig) vendor() { r.dialect(vendorDialect.of(r.upstream)) }

func (r *rig) config() *config.Config {
	r.Helper()
	cfg, err := config.Parse([]byte(r.settings))
	r.check(err)
	return cfg
}

func (r *rig) url() string {
	r.Helper()
	if r.address == "" {
		encoder := zapcore.NewJSONEncoder(zap.NewProductionEncoderConfig())
		server, err := proxy.New(r.config(), zap.New(zapcore.NewCore(encoder, zapcore.AddSync(r.logs), zap.DebugLevel)))
		r.check(err)
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		r.check(err)
		go func() { _ = server.Serve(listener) }() // a failure shows as failed requests
		r.server, r.address = server, listener.Addr().String()
	}
	return "http://" + r.address
}

// stop shuts the proxy down. The next request starts a new one, which remembers nothing.
func (r *rig) stop() {
	r.http.CloseIdleConnections()
	if r.server == nil {
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	if err := r.server.Shutdown(ctx); err != nil {
		r.Errorf("shutting down: %v", err)
	}
	r.server, r.address = nil, ""
}

// seen is the last request that the upstream got.
func (r *rig) seen() *fake.Request {
	r.Helper()
	requests := r.up.Requests()
	if len(requests) == 0 {
		r.Fatal("the upstream was not called")
	}
	return requests[len(requests)-1]
}

type logBuffer struct {
	mu      sync.Mutex
	text    bytes.Buffer
	discard bool
}

func (b *logBuffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.discard {
		return len(p), nil
	}
	return b.text.Write(p)
}

// lines returns the lines that hold the text.
func (b *logBuffer) lines(text string) []string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return slices.DeleteFunc(slices.Collect(strings.Lines(b.text.String())), func(line string) bool { return !strings.Contains(line, text) })
}
