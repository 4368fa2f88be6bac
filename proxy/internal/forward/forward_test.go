package forward

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/triglot-proxy/triglot/proxy/config"
	"github.com/triglot-proxy/triglot/proxy/internal/backend"
	"github.com/triglot-proxy/triglot/proxy/internal/buffer"
	"github.com/triglot-proxy/triglot/proxy/internal/clock"
	"github.com/triglot-proxy/triglot/proxy/internal/fault"
	"github.com/triglot-proxy/triglot/proxy/internal/relay"
	"github.com/triglot-proxy/triglot/proxy/internal/route"
	"github.com/triglot-proxy/triglot/translate"
)

const vectors = `{"data":[],"usage":{"prompt_tokens":7}}`

type reply struct {
	status int
	body   string
}

func refusal(status int, words string) reply {
	return reply{status, fmt.Sprintf(`{"error":{"message":%q}}`, words)}
}

// forwarded runs a job on a pool whose members give these replies, in this order. It does not finish it.
func forwarded(t *testing.T, replies ...reply) (*Forwarder, *relay.Buffer) {
	var urls []string
	for _, r := range replies {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			w.WriteHeader(r.status)
			_, _ = fmt.Fprint(w, r.body)
		}))
		t.Cleanup(server.Close)
		urls = append(urls, server.URL)
	}
	cfg, err := config.Parse(fmt.Appendf(nil, "upstreams: {up: {url: %q, api_key: k}}", strings.Join(urls, ",")))
	if err != nil {
		t.Fatal(err)
	}
	table, err := route.NewTable(cfg)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(table.Close)
	plan, link, sink := new(route.Plan), new(relay.Link), new(relay.Buffer)
	plan.Make(table.Models[0], table.AppendRoutes(nil, table.Models[0], "m"), time.Hour, clock.Now())
	link.Open(relay.Ends{
		Client: &backend.Client{Conn: backend.ConnOf(t.Context())}, Sink: sink,
		Share: &buffer.Share{Budget: new(buffer.Budget)}, Limits: &cfg.Limits, Timeouts: &cfg.Timeouts,
	}, clock.Now())
	t.Cleanup(link.Close)
	f := New(link, Job{
		Path: "/embeddings", ContentType: "application/json", Plan: plan, Estimate: &Estimate{Input: 1},
		Prepare:  func(*route.Route) (*buffer.Message, *fault.Failure) { return buffer.MessageOf([]byte("{}")), nil },
		Retrying: func(*relay.Attempt, *route.Route) {}, Committed: func() {},
	})
	f.Run()
	return f, sink
}

func TestWhichMembersAreTriedAndWhatTheClientGets(t *testing.T) {
	answer, bad := reply{200, vectors}, refusal(400, "first")
	for name, test := range map[string]struct {
		replies  []reply
		attempts int
		want     string
	}{
		"an outage":             {[]reply{refusal(503, "down"), answer, answer}, 2, vectors},
		"an error as a success": {[]reply{refusal(200, "oops"), answer}, 2, vectors},
		"a page as a success":   {[]reply{{200, "<html>Sign in</html>"}, answer}, 2, vectors},
		"a closed account":      {[]reply{bad, bad, answer}, 3, vectors},
		"a bad request":         {[]reply{bad, refusal(503, "down"), refusal(400, "third"), answer}, 3, "first"},
		"a known cause":         {[]reply{refusal(400, "input is too long"), answer}, 1, "input is too long"},
	} {
		f, sink := forwarded(t, test.replies...)
		o := f.Outcome()
		f.Finish(&o)
		got := string(sink.Body)
		if o.Failure != nil {
			got += o.Failure.Message
		}
		if got != test.want || len(o.Attempts) != test.attempts {
			t.Errorf("%s: %d attempts gave %s", name, len(o.Attempts), got)
		}
	}
}

func TestAnAnswerThatCannotBeChargedIsWithheld(t *testing.T) {
	f, sink := forwarded(t, reply{200, vectors})
	o := f.Outcome()
	o.Overrule(fault.StoreDown(nil))
	f.Finish(&o)
	if o.Usage.Input != 7 || sink.Body != nil || sink.Ended {
		t.Errorf("it used %+v, and the client got %+v", o.Usage, sink)
	}
}

func TestUsageIsReadHoweverAReplyIsCut(t *testing.T) {
	const usage = `"usage": {"prompt_tokens":7,"completion_tokens":2,"prompt_tokens_details":{"cached_tokens":9}}`
	const delta = `data: {"choices":[{"text":"12345678"}]}` + "\n\n"
	filler, reported := strings.Repeat("0,", 2*window), translate.Usage{Input: 7, Output: 2, CacheRead: 7}
	for name, test := range map[string]struct {
		body string
		want translate.Usage
	}{
		"at the start":  {`{` + usage + `,"data":[` + filler + `0]}`, reported},
		"at the end":    {`{"data":[` + filler + `0],` + usage + `}`, reported},
		"only a total":  {`{"usage":{"total_tokens":5}}`, translate.Usage{Input: 5}},
		"in a string":   {fmt.Sprintf(`{"text":%q}`, usage), translate.Usage{Input: 3, Estimated: true}},
		"in a stream":   {delta + `data: {` + usage + "}\n\n", reported},
		"not in stream": {delta + delta, translate.Usage{Input: 3, Output: 4, Estimated: true}},
	} {
		for _, size := range []int{1, 1000, len(test.body)} {
			g := newGauge(&Estimate{Input: 3, Output: test.want.Output})
			for from := 0; from < len(test.body); from += size {
				g.read([]byte(test.body[from:min(from+size, len(test.body))]), strings.HasPrefix(test.body, "data:"))
			}
			if got := g.usage(); got != test.want {
				t.Errorf("%s, in parts of %d: %+v", name, size, got)
			}
		}
	}
}
