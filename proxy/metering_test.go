package proxy

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/triglot-proxy/triglot/internal/fakeupstream"
	"github.com/triglot-proxy/triglot/internal/testdb"
	"github.com/triglot-proxy/triglot/internal/wirecheck"
	"github.com/triglot-proxy/triglot/proxy/store"
	"github.com/triglot-proxy/triglot/translate"
)

// At these prices an input token costs 1, a cached one 0.1 and an output token 10.
const (
	prices     = "price: {input: 1000000, cached_input: 100000, output: 10000000}"
	answerCost = (7 + 2*10) * store.Unit // of chatAnswer
)

// metered starts a proxy on the store, with the priced model m and the unpriced one free.
func metered(t *testing.T, location string, up *mock, settings string) *rig {
	t.Helper()
	return before(t, up, fmt.Sprintf("store: %q\n%s\nmodels:\n"+
		"  m: {aliases: [alias], targets: [{upstream: up}], %s}\n  free: {targets: [{upstream: up}]}",
		location, settings, prices))
}

// A payer is an issued key.
type payer struct {
	*rig
	key  *store.Key
	auth []string // a header's name and value
}

func (r *rig) issue(spec store.KeySpec) payer {
	r.t.Helper()
	secret, err := r.ledger.AddKey(spec)
	if err != nil {
		r.t.Fatal(err)
	}
	key, err := r.ledger.Identify([]byte(secret))
	if err != nil {
		r.t.Fatal(err)
	}
	return payer{r, key, []string{"X-Api-Key", secret}}
}

func (r *rig) fund(units store.Money) payer {
	r.t.Helper()
	return r.issue(store.KeySpec{Name: "ann", Balance: new(units * store.Unit)})
}

func (p payer) ask(path, body string) answer {
	p.t.Helper()
	return p.post(path, body, p.auth...)
}

func (p payer) open(ctx context.Context) *http.Response {
	p.t.Helper()
	response, err := p.begin(ctx, http.MethodPost, messagesPath, strings.NewReader(streamQuestion), p.auth...)
	if err != nil {
		p.t.Fatal(err)
	}
	return response
}

func (p payer) account() store.Account {
	p.t.Helper()
	a, err := p.ledger.Account(p.key)
	if err != nil {
		p.t.Fatal(err)
	}
	return a
}

// rows returns the key's rows, newest first, once it has n. With the balance they must add up to the top-up.
func (p payer) rows(n int, units store.Money) []store.Row {
	p.t.Helper()
	eventually(p.t, "the rows are written", func() bool { return p.account().Requests >= int64(n) })
	rows, err := p.ledger.Rows(p.key, store.RowQuery{Limit: n + 1})
	a, left := p.account(), units*store.Unit
	for _, row := range rows {
		left -= row.Cost
	}
	if err != nil || len(rows) != n || a.Balance != left || a.Reserved != 0 {
		p.t.Fatalf("%v: %+v with the rows %+v; want %d rows, %v left and nothing reserved", err, a, rows, n, left)
	}
	return rows
}

func TestEveryRouteIsChargedItsRealUsage(t *testing.T) {
	reply := fakeupstream.Say(fakeupstream.Text("hello"))
	reply.Usage = wirecheck.Usage{Input: 100, CacheRead: 60, Output: 5}
	want := store.Charge{
		Model: "m", Upstream: "up", Outcome: store.Completed,
		Usage: translate.Usage{Input: 100, CacheRead: 60, Output: 5}, Cost: (40 + 6 + 50) * store.Unit,
	}
	for _, format := range translate.Formats {
		up := fakeupstream.Start(t, format.String())
		up.Always(reply)
		p := start(t, parse(t, "store: ':memory:'\nupstreams: {up: {url: %q, format: %s, api_key: upstream-key}}\n"+
			"models: {m: {aliases: [alias], targets: [{upstream: up}], %s}}",
			up.URL, format, prices)).fund(1e6)
		n := 0
		for path, body := range map[string]string{
			chatPath:      `"messages":[{"role":"user","content":"hi"}]`,
			messagesPath:  `"max_tokens":50,"messages":[{"role":"user","content":"hi"}]`,
			responsesPath: `"input":"hi"`,
		} {
			for _, stream := range []bool{false, true} {
				want.RequestID = p.ask(path, fmt.Sprintf(`{"model":"alias","stream":%t,%s}`, stream, body)).
					want(200).Header.Get("X-Request-Id")
				n++
				if p.account().Requests != int64(n) {
					t.Errorf("%s to %s: the reply ended before its row was written", path, format)
				}
				if got := p.rows(n, 1e6)[0].Charge; got != want {
					t.Errorf("%s to %s, stream %t: charged %+v, want %+v", path, format, stream, got, want)
				}
				sent := up.Requests()[n-1]
				if sent.Get("[max_tokens,max_completion_tokens,max_output_tokens].0").Int() == 0 {
					t.Errorf("%s to %s: no output limit in %s", path, format, sent.Body)
				}
			}
		}
	}
}

func TestBudgetMustFitTheBalance(t *testing.T) {
	resume := make(chan struct{})
	up := newMock(t, pausing(resume))
	p := metered(t, store.InMemory, up, "").fund(900)
	with := func(fields string) string { return strings.Replace(question, `"max_tokens":50`, fields, 1) }
	for _, tc := range [][3]string{
		{messagesPath, with(`"max_tokens":90`), "up to 90 output tokens, and the key has 900.00 left"},
		{chatPath, with(`"max_tokens":50,"n":2`), "up to 100 output"},
		{chatPath, with(`"max_tokens":2000000000,"n":2000000000`), "Quota exceeded"},
		{chatPath, with(`"n":10`), "up to 40960 output"},
		{responsesPath, `{"model":"m","max_output_tokens":16,"input":"` + strings.Repeat("word ", 2000) + `"}`,
			"up to 16 output"},
	} {
		a := p.ask(tc[0], tc[1]).want(429, `"Quota exceeded`, tc[2], `"type":"rate_limit_error"`)
		wantHeaders(t, a.Header, "X-Should-Retry", "false", "Retry-After", "")
	}
	if up.calls() != 0 {
		t.Error("a refused request reached the upstream")
	}

	first := p.open(t.Context())
	p.ask(messagesPath, question).want(429, "that its open requests hold")
	close(resume)
	readAnswer(t, first).want(200, "message_stop")
	p.ask(messagesPath, question).want(200)
	p.rows(2, 900)
}

func TestASecondLimitCannotOutrunTheReservation(t *testing.T) {
	up := newMock(t, answering(200, chatAnswer))
	p := metered(t, store.InMemory, up, "").fund(900)
	for _, limits := range []string{`"max_tokens":5,"max_completion_tokens":9000`,
		`"max_tokens":9000,"max_completion_tokens":5`} {
		a := p.ask(chatPath, strings.Replace(question, `"max_tokens":50`, limits, 1))
		if a.StatusCode != http.StatusTooManyRequests && strings.Contains(up.last().body, "9000") {
			t.Errorf("the upstream got %s", up.last().body)
		}
	}
}

func TestClientThatHangsUpPaysAnEstimate(t *testing.T) {
	for name, said := range map[string]string{"in mid-stream": chatDelta("some words were said"),
		"before any output": ""} {
		t.Run(name, func(t *testing.T) {
			up := newMock(t, func(w http.ResponseWriter, r *http.Request) {
				emit(w, said)
				<-r.Context().Done()
			})
			p := metered(t, store.InMemory, up, "").fund(900)
			conn := p.dial(rawHead("1.1", len(streamQuestion), "X-Api-Key: "+p.auth[1]+"\r\n") + streamQuestion)
			eventually(t, "the upstream is called", func() bool { return up.calls() == 1 })
			if said != "" {
				readUntil(t, conn, "were said")
			}
			conn.Close()
			row := p.rows(1, 900)[0]
			if u := row.Usage; row.Outcome != store.Cancelled || !u.Estimated || u.Input == 0 ||
				(u.Output > 0) != (said != "") || row.Cost == 0 {
				t.Errorf("charged %+v", row)
			}
		})
	}
}

func TestFailureCostsOnlyWhatTheClientGot(t *testing.T) {
	streaming := func(frames string) http.HandlerFunc {
		return func(w http.ResponseWriter, _ *http.Request) { emit(w, frames) }
	}
	const failure = `{"error":{"message":"broken","type":"server_error"}}`
	for name, tc := range map[string]struct {
		upstream http.HandlerFunc
		request  string
		charged  bool
	}{
		"an error status":       {answering(500, failure), streamQuestion, false},
		"an error inside a 200": {answering(200, failure), question, false},
		"an error after an empty delta": {streaming(chatDelta("") + "data: " + failure + "\n\n"), streamQuestion,
			false},
		"half of a whole reply": {streaming(chatDelta("half")), question, false},
		"a stream that is cut":  {streaming(chatDelta("half")), streamQuestion, true},
		"an error with the first words": {streaming(chatDelta("half") + "data: " + failure + "\n\n"),
			streamQuestion, true},
	} {
		t.Run(name, func(t *testing.T) {
			p := metered(t, store.InMemory, newMock(t, tc.upstream), "").fund(900)
			body := p.ask(messagesPath, tc.request).body
			row := p.rows(1, 900)[0]
			if row.Outcome != store.Failed || (row.Cost > 0) != tc.charged || row.Usage.Estimated != tc.charged ||
				strings.Contains(body, "half") != tc.charged {
				t.Errorf("charged %+v for %s", row, body)
			}
		})
	}
}

func TestFailoverIsChargedAndCountedOnce(t *testing.T) {
	bad, good := newMock(t, answering(503, `{}`)), newMock(t, answering(200, chatAnswer))
	r := start(t, parse(t, "store: ':memory:'\nupstreams: {a: {url: %q}, b: {url: %q}}\n"+
		"models: {m: {targets: [{upstream: a, profile: {max_output: 9}}, {upstream: b}], %s}}",
		bad.URL, good.URL, prices))
	p := r.issue(store.KeySpec{Name: "ann", Balance: new(900 * store.Unit), Rate: 1})
	wantHeaders(t, p.ask(chatPath, question).want(200).Header, "X-Ratelimit-Remaining-Requests", "0")
	if row := p.rows(1, 900)[0]; row.Cost != answerCost || row.Outcome != store.Completed || bad.calls() != 1 {
		t.Errorf("charged %+v", row)
	}
}

func TestKeyReachesOnlyWhatItMay(t *testing.T) {
	up := newMock(t, answering(200, chatAnswer))
	r := metered(t, store.InMemory, up, "keys: [fixed-key]")
	paying, listed := r.fund(900), r.issue(store.KeySpec{Name: "ben", Models: []string{"free"}})
	free := strings.Replace(question, `"m"`, `"FREE"`, 1)

	paying.ask(chatPath, free).want(403, "has no price")
	paying.ask("/v1/moderations", `{"model":"m"}`).want(403, "cannot be priced")
	listed.ask(messagesPath, question).want(403, "not allowed", "permission_error")
	for _, body := range []string{`{"model":"alias"}`, `{"model":"other"}`, `{"model":"free","Model":"m"}`, `{}`} {
		listed.ask("/v1/embeddings", body).want(403)
	}
	if up.calls() != 0 {
		t.Fatal("a refused request reached the upstream")
	}
	paying.ask(messagesPath+"/count_tokens", question).want(200, "input_tokens")
	paying.rows(0, 900)
	listed.ask("/v1/embeddings", `{"model":"free"}`).want(200)
	listed.ask(chatPath, free).want(200)
	r.post(chatPath, free, "X-Api-Key", "fixed-key").want(200)

	for want, p := range map[string]payer{`["m"]`: paying, `["free"]`: listed} {
		if got := r.get("/v1/models", p.auth...).field("data.#.id"); got != want {
			t.Errorf("%s is shown %s, want %s", p.key.Name, got, want)
		}
	}
	r.get("/v1/models/m", listed.auth...).want(404)
}

func TestBackgroundResponseCannotBePriced(t *testing.T) {
	up := newMock(t, answering(200, `{"id":"resp_1","object":"response","status":"queued","output":[]}`))
	p := start(t, parse(t, "store: ':memory:'\nupstreams: {up: {url: %q, format: responses, dialect: openai}}\n"+
		"models: {m: {targets: [{upstream: up}], %s}}",
		up.URL, prices)).fund(1e6)
	for range 20 { // on buffers that earlier requests have used
		p.ask(responsesPath, `{"model":"m","input":"hi","b\u0061ckground":true}`).want(403, "cannot be priced")
		p.ask(responsesPath, `{"model":"m","input":"hi"}`).want(200)
	}
}

func TestRateLimitSpeaksEachVendorsHeaders(t *testing.T) {
	up := newMock(t, answering(200, chatAnswer, "X-Ratelimit-Limit-Requests", "10000"))
	p := metered(t, store.InMemory, up, "").issue(store.KeySpec{Name: "ann", Rate: 1})
	wantHeaders(t, p.ask(chatPath, question).want(200).Header,
		"X-Ratelimit-Limit-Requests", "1", "X-Ratelimit-Remaining-Requests", "0", "X-Ratelimit-Reset-Requests", "1m0s")
	for _, path := range []string{messagesPath, messagesPath + "/count_tokens"} {
		h := p.ask(path, question).want(429, "rate_limit_error", "try again in").Header
		wantHeaders(t, h, "Anthropic-Ratelimit-Requests-Limit", "1", "Anthropic-Ratelimit-Requests-Remaining", "0",
			"X-Should-Retry", "")
		wait := gjson.Parse(h.Get("Retry-After")).Int()
		if wait < 1 || wait > 60 || h.Get("Anthropic-Ratelimit-Requests-Reset") == "" {
			t.Errorf("the headers are %v", h)
		}
	}
	p.ask("/v1/embeddings", `{"model":"m"}`).want(429)
}

func TestIssuingAKeyClosesTheProxyForGood(t *testing.T) {
	up := newMock(t, answering(200, chatAnswer))
	r := metered(t, store.InMemory, up, "allow_keyless: true")
	r.post(chatPath, question, "X-Api-Key", "own-key").want(200)
	wantHeaders(t, up.last().Header, "Authorization", "Bearer own-key")

	p := r.fund(900)
	r.post(chatPath, question, "X-Api-Key", "own-key").want(401, "Invalid API key")
	r.post(chatPath, question, append(p.auth, "Authorization", "Bearer own-key")...).want(200)
	wantHeaders(t, up.last().Header, "Authorization", "", "X-Api-Key", "")
	if line := r.line(3); line["key_name"] != "ann" {
		t.Errorf("logged %v", line)
	}
	if err := r.ledger.Revoke("ann"); err != nil {
		t.Fatal(err)
	}
	p.ask(chatPath, question).want(401, "Invalid API key")
	r.post(chatPath, question).want(401, "Missing authentication")
}

func TestStoreOutage(t *testing.T) {
	testdb.Each(t, func(t *testing.T, location string) {
		resume := make(chan struct{})
		up := newMock(t, pausing(resume))
		p, raw := metered(t, location, up, "keys: [fixed-key]").fund(2000), testdb.Connect(t, location)
		stream := p.open(t.Context())
		readUntil(t, stream.Body, "first")

		mendHolds, mendKeys := testdb.Break(t, raw, "holds"), testdb.Break(t, raw, "key_changes")
		wantHeaders(t, p.ask(chatPath, question).want(503, "store is unavailable").Header, "Retry-After", "1")
		p.post(chatPath, question, "X-Api-Key", p.auth[1]+"unknown").want(503)
		p.get("/readyz").want(503)
		close(resume)
		end := readAnswer(t, stream).want(200, "event: error", "store is unavailable")
		if strings.Contains(end.body, "message_stop") || up.calls() != 1 {
			t.Errorf("after %d calls, a reply that is not in the ledger ended in %s", up.calls(), end.body)
		}
		p.post(chatPath, question, "X-Api-Key", "fixed-key").want(200)

		mendHolds()
		mendKeys()
		if row := p.rows(1, 2000)[0]; row.Cost != answerCost {
			t.Errorf("charged %+v", row)
		}
		eventually(t, "the proxy is ready", func() bool { return p.get("/readyz").StatusCode == http.StatusOK })
	})
}

func TestShutdownSettlesWhatItCuts(t *testing.T) {
	location, up := testdb.SQLite(t), newMock(t, pausing(nil))
	p := metered(t, location, up, "").fund(900)
	readUntil(t, p.open(t.Context()).Body, "first")
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	_ = p.Shutdown(ctx)
	p.rig = metered(t, location, up, "")
	if row := p.rows(1, 900)[0]; row.Cost == 0 || row.Outcome != store.Failed {
		t.Errorf("charged %+v", row)
	}
}
