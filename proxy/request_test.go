package proxy

import (
	"io"
	"net/http"
	"strings"
	"testing"

	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"

	"github.com/triglot-proxy/triglot/proxy/store"
	"github.com/triglot-proxy/triglot/translate"
)

// buggy is a State that panics on storing a response, when a request has the most to give back.
type buggy struct{ store.State }

func (buggy) Put(store.Scope, translate.Turn) error { panic("a bug") }

func TestPanicFailsOnlyItsOwnRequest(t *testing.T) {
	resume := make(chan struct{})
	cfg := parse(t, "store: ':memory:'\nupstreams: {up: {url: %q}}\nmodels: {m: {%s}}",
		newMock(t, pausing(resume)).URL, prices)
	p := start(t, cfg, func(s *Server) { s.state = buggy{s.state} }).fund(900)
	const request = `{"model":"m","max_output_tokens":50,"input":"hi"}`

	open, err := p.begin(t.Context(), http.MethodPost, responsesPath,
		strings.NewReader(`{"stream":true,`+request[1:]), p.auth...)
	if err != nil {
		t.Fatal(err)
	}
	defer open.Body.Close()
	close(resume)
	if got, err := io.ReadAll(open.Body); err == nil || strings.Contains(string(got), "response.completed") {
		t.Errorf("the stream ended well: %s", got)
	}
	p.ask(responsesPath, request).want(500, "its log has the cause")

	for i, row := range p.rows(2, 900) {
		if line := p.line(i + 1); row.Outcome != store.Failed || row.Cost != 0 || line["error"] != "internal" {
			t.Errorf("charged %+v, and logged %v", row, line)
		}
	}
	if panics := p.logs.FilterMessage("panic").FilterFieldKey("stack").Len(); panics != 2 {
		t.Errorf("%d panics were logged", panics)
	}
	p.logs.TakeAll() // or the rig would report them
	p.ask(chatPath, question).want(200, "first")
}

func TestPanicInAReportSparesTheProcess(t *testing.T) {
	cfg := parse(t, "upstreams: {up: {url: %q}}", newMock(t, answering(200, chatAnswer)).URL)
	r := start(t, cfg, func(s *Server) {
		s.observer.Log = s.observer.Log.WithOptions(zap.Hooks(func(entry zapcore.Entry) error {
			if entry.Message == "request" {
				panic("a bug")
			}
			return nil
		}))
	})
	r.post(chatPath, question).want(200)
	r.post(chatPath, question).want(200)
	eventually(t, "both panics are logged", func() bool { return r.logs.FilterMessage("panic").Len() == 2 })
	r.logs.TakeAll() // or the rig would report them
}
