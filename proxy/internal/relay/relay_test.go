package relay

import (
	"bytes"
	"context"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/triglot-proxy/triglot/internal/fakeupstream"
	"github.com/triglot-proxy/triglot/proxy/config"
	"github.com/triglot-proxy/triglot/proxy/internal/backend"
	"github.com/triglot-proxy/triglot/proxy/internal/buffer"
	"github.com/triglot-proxy/triglot/proxy/internal/clock"
	"github.com/triglot-proxy/triglot/proxy/internal/fault"
	"github.com/triglot-proxy/triglot/proxy/internal/route"
	"github.com/triglot-proxy/triglot/translate"
)

const (
	question       = `{"model":"m","max_tokens":50,"messages":[{"role":"user","content":"hi"}]}`
	streamQuestion = `{"model":"m","max_tokens":50,"stream":true,"messages":[{"role":"user","content":"hi"}]}`
	wrongLimit     = `{"error":{"message":"Unsupported parameter: 'max_tokens' is not supported with this model. ` +
		`Use 'max_completion_tokens' instead.","param":"max_tokens","code":"unsupported_parameter"}}`
)

var hello = fakeupstream.Say(fakeupstream.Text("hello"))

// A bench is a relay whose model tries a chat upstream a, and then a messages one b. It is its own Hooks.
type bench struct {
	t      *testing.T
	a, b   *fakeupstream.Server
	config *config.Config
	table  *route.Table

	relay  Relay
	sink   Buffer
	events []string
	refuse *fault.Failure // by Admit
}

func newBench(t *testing.T, settings string) *bench {
	b := &bench{t: t, a: fakeupstream.Start(t, "chat"), b: fakeupstream.Start(t, "messages")}
	var err error
	b.config, err = config.Parse(fmt.Appendf(nil, `
upstreams: {a: {url: %q, api_key: k}, b: {url: %q, api_key: k, format: messages}}
models: {m: {targets: [{upstream: a}, {upstream: b}]}}
%s`, b.a.URL, b.b.URL, settings))
	if err == nil {
		b.table, err = route.NewTable(b.config)
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(b.table.Close)
	return b
}

func (b *bench) Admit(next Prepared) *fault.Failure {
	b.events = append(b.events, "admit "+next.Route.Backend.Name)
	return b.refuse
}

func (b *bench) Retrying(failed *Attempt, _ *route.Route) {
	b.events = append(b.events, fmt.Sprint("retry after ", failed.Failure.Status))
}

func (b *bench) Sending() {}

func (b *bench) Held(*backend.Backend, []string) *fault.Failure { return nil }

func (b *bench) Committed() { b.events = append(b.events, "committed") }

func (b *bench) run(client translate.Format, body string) Outcome {
	request, err := translate.ParseRequest(client, []byte(body), translate.ParseOptions{})
	if err != nil {
		b.t.Fatal(err)
	}
	defer request.Release()
	var plan route.Plan
	m := b.table.Models[0]
	plan.Make(m, b.table.AppendRoutes(nil, m, "m"), time.Hour, clock.Now())
	link := new(Link)
	link.Open(Ends{
		Client: &backend.Client{Conn: backend.ConnOf(b.t.Context())}, Sink: &b.sink,
		Share: &buffer.Share{Budget: new(buffer.Budget)}, Limits: &b.config.Limits, Timeouts: &b.config.Timeouts,
	}, clock.Now())
	b.t.Cleanup(link.Close)
	b.t.Cleanup(b.relay.Release)
	var outcome Outcome
	b.relay.Run(link, &Job{Request: request, Size: len(body), Format: client, Plan: &plan, Hooks: b}, &outcome)
	return outcome
}

func (b *bench) wantEvents(want string) {
	b.t.Helper()
	if got := strings.Join(b.events, ", "); got != want {
		b.t.Errorf("the hooks saw: %s\nwant: %s", got, want)
	}
}

func TestEveryAttemptIsReturned(t *testing.T) {
	b := newBench(t, "")
	b.a.Queue(fakeupstream.JSON(400, wrongLimit), fakeupstream.JSON(503, "{}").With("Retry-After", "7"))
	b.b.Queue(hello)
	o := b.run(translate.Messages, question)
	b.wantEvents("admit a, admit a, retry after 400, admit b, retry after 503")
	if o.Failure != nil || len(o.Attempts) != 3 || o.Backend.Name != "b" {
		t.Fatalf("the outcome is %+v", o)
	}
	if f := o.Attempts[1].Failure; !f.Is(fault.Upstream) || f.RetryAfter != 7*time.Second {
		t.Errorf("the second attempt ended in %+v", f)
	}
	if last := o.Attempts[2]; !last.Generated || last.Usage != o.Usage {
		t.Errorf("the last attempt is %+v, and the reply used %+v", last, o.Usage)
	}
}

func TestTheLastBytesWaitForFinish(t *testing.T) {
	b := newBench(t, "")
	b.a.Queue(hello)
	o := b.run(translate.Messages, question)
	if !o.Pending || o.Delivered || len(b.sink.Body) > 0 {
		t.Fatalf("the outcome is %+v, and the client has %s", o, b.sink.Body)
	}
	b.relay.Finish(&o)
	if b.sink.Status != 200 || !b.sink.Ended || !bytes.Contains(b.sink.Body, []byte("hello")) {
		t.Errorf("the client has %+v", b.sink)
	}
}

func TestAnOverruledReplyLeavesTheStatusToTheCaller(t *testing.T) {
	b := newBench(t, "")
	b.a.Queue(hello)
	o := b.run(translate.Messages, question)
	o.Overrule(fault.StoreDown(nil))
	b.relay.Finish(&o)
	if b.sink.Status != 0 || len(b.sink.Body) > 0 {
		t.Errorf("the client has %+v", b.sink)
	}
}

func TestAnAttemptThatIsNotAdmittedIsNotSent(t *testing.T) {
	b := newBench(t, "")
	b.refuse = fault.Refuse(429, "no money")
	o := b.run(translate.Chat, question)
	b.wantEvents("admit a")
	if o.Failure != b.refuse || len(o.Attempts)+len(b.a.Requests()) > 0 {
		t.Errorf("the outcome is %+v", o)
	}
}

func TestNoAttemptFollowsPartOfAnAnswer(t *testing.T) {
	b := newBench(t, "")
	b.a.Queue(fakeupstream.Func(func(w http.ResponseWriter, _ *fakeupstream.Request) {
		fakeupstream.Send(w, hello.Frames("chat")[:2]...)
		panic(http.ErrAbortHandler)
	}))
	o := b.run(translate.Messages, streamQuestion)
	b.wantEvents("admit a, committed")
	b.relay.Finish(&o)
	if !o.Failure.Is(fault.Connection) || !b.sink.Ended || bytes.Count(b.sink.Body, []byte("event: error")) != 1 {
		t.Errorf("the outcome is %+v, and the client has %s", o, b.sink.Body)
	}
}

// refreshed stands for a token that is known only once the request has been translated.
type refreshed string

func (token refreshed) Authorize(_ context.Context, r *backend.Request) (string, error) {
	r.AddKey(string(token))
	return string(token), nil
}

func TestARefreshedTokenIsBlankedInErrors(t *testing.T) {
	const refusal = `{"error":{"message":"fresh-token-1 is not allowed","type":"invalid_request_error"}}`
	for _, reply := range []fakeupstream.Raw{
		fakeupstream.JSON(403, refusal), fakeupstream.Events(fakeupstream.Data(refusal)),
	} {
		b := newBench(t, "")
		b.table.Backends[0].Authorizer = refreshed("fresh-token-1")
		b.a.Queue(reply)
		f := b.run(translate.Chat, streamQuestion).Attempts[0].Failure
		if told := string(f.AppendBody(nil, translate.Chat)); !strings.Contains(told, "[redacted] is not allowed") {
			t.Errorf("the client would be told %s", told)
		}
	}
}

func TestTheIdleLimitCountsFromTheLastBytes(t *testing.T) {
	at := func(seconds int) clock.Instant { return clock.Instant(0).Add(time.Duration(seconds) * time.Second) }
	clockwork := timer{limits: &config.Timeouts{Idle: 10 * time.Second}, client: backend.ConnOf(t.Context())}
	for _, step := range []struct {
		now      int
		received bool
		until    int // zero for giving up
	}{{1, true, 11}, {5, false, 11}, {10, true, 20}, {20, false, 0}} {
		clockwork.received = step.received
		if until, err := clockwork.tick(at(step.now)); until != at(step.until) || (err != nil) != (step.until == 0) {
			t.Errorf("at %d s, got %v and %v", step.now, until, err)
		}
	}
}
