package proxy

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/triglot-proxy/triglot/internal/testdb"
	"github.com/triglot-proxy/triglot/proxy/store"
	"github.com/triglot-proxy/triglot/translate"
)

const messageAnswer = `{"id":"msg_up","type":"message","role":"assistant","model":"m","content":[{"type":"text","text":"hello"}],` +
	`"stop_reason":"end_turn","usage":{"input_tokens":5000,"output_tokens":2}}`

// vendor starts a proxy with a store in front of one upstream, whose model m has the usual prices.
func vendor(t *testing.T, up *mock, upstream string) *rig {
	t.Helper()
	return start(t, parse(t, "store: ':memory:'\nupstreams: {up: {url: %q, api_key: shared, %s}}\nmodels: {m: {%s}}", up.URL, upstream, prices))
}

// plus adds fields to a body.
func plus(body, fields string) string { return strings.TrimSuffix(body, "}") + "," + fields + "}" }

func TestRestrictedKeyCannotSteerThroughTheBody(t *testing.T) {
	up := newMock(t, answering(200, messageAnswer))
	r := vendor(t, up, "format: messages, dialect: anthropic")
	free := r.issue(store.KeySpec{Name: "free"})
	for _, p := range []payer{r.fund(1e6), r.issue(store.KeySpec{Name: "listed", Models: []string{"m"}})} {
		for _, fields := range []string{
			`"models":["dear"]`, `"fallbacks":[{"model":"dear"}]`, `"fallbacks":"default"`, `"speed":"fast"`, `"PRE\u017fET":"dear"`,
			`"service_tier":"priority"`, `"providerOptions":{"gateway":{}}`, `"context_window_fallbacks":[{}]`, `"n_predict":-1`,
			`"tools":[{"type":"advisor_20260301","name":"advisor","\u006dodel":"dear"}]`,
		} {
			calls := up.calls()
			p.ask(messagesPath, plus(question, fields)).want(403, "another model or price")
			if up.calls() != calls {
				t.Errorf("%s reached the upstream", fields)
			}
			free.ask(messagesPath, plus(question, fields)).want(200)
		}
		p.ask(messagesPath, plus(question, `"speed":"standard","service_tier":"auto","fallbacks":null,"min_p":0.1,`+
			`"tools":[{"name":"task","input_schema":{"type":"object","properties":{"model":{"type":"string"}}}}]`)).want(200)
		p.ask(chatPath, plus(question, `"models":["dear"]`)).want(200)
		if strings.Contains(up.last().body, "dear") {
			t.Errorf("translation kept the field: %s", up.last().body)
		}
	}

	fast := vendor(t, up, "format: messages, body: {speed: fast}").fund(1e6)
	fast.ask(messagesPath, question).want(200)
	fast.ask(messagesPath, plus(question, `"speed":"fast"`)).want(200)

	listed := vendor(t, newMock(t, answering(200, heldAnswer)), "format: responses, dialect: openai").issue(store.KeySpec{Name: "a", Models: []string{"m"}})
	listed.ask(chatPath, plus(question, `"service_tier":"priority"`)).want(403, "service_tier")
	listed.ask("/v1/embeddings", `{"model":"m","models":["dear"]}`).want(403)
	listed.ask("/v1/embeddings", `{"model":"m"}`).want(200)
}

func TestTargetIsChargedAtItsOwnPrice(t *testing.T) {
	down := newMock(t, answering(500, "{}"))
	up := newMock(t, answering(200, strings.Replace(messageAnswer, `"input_tokens":5000`,
		`"input_tokens":10,"cache_creation_input_tokens":300,"cache_creation":{"ephemeral_5m_input_tokens":200,"ephemeral_1h_input_tokens":100}`, 1)))
	p := start(t, parse(t, "store: ':memory:'\nupstreams: {down: %q, up: {url: %q, format: messages}}\n"+
		"models: {m: {%s, targets: [{upstream: down}, {upstream: up, price: {input: 2000000, output: 3000000}}]}}", down.URL, up.URL, prices)).fund(1e4)
	p.ask(chatPath, question).want(200)
	row := p.rows(1, 1e4)[0]
	if want := (10*2 + 200*2.5 + 100*4 + 2*3) * store.Unit; row.Cost != want || row.Upstream != "up" || row.Usage.CacheWrite1h != 100 {
		t.Errorf("got %+v, want a cost of %v at up", row, want)
	}
}

func TestEmulatedStopIsChargedTheUpstreamsUsage(t *testing.T) {
	event := func(data string) string { return "data: " + data + "\n\n" }
	resume := make(chan struct{}, 1)
	up := newMock(t, func(w http.ResponseWriter, r *http.Request) {
		emit(w, event(`{"type":"response.created","response":{"id":"r"}}`)+
			event(`{"type":"response.output_text.delta","output_index":0,"delta":"forty-two END and"}`))
		select {
		case <-resume:
		case <-r.Context().Done():
		}
		emit(w, event(`{"type":"response.output_text.delta","output_index":0,"delta":" more"}`)+event(`{"type":"response.completed","response":`+
			`{"status":"completed","usage":{"input_tokens":9,"output_tokens":700,"output_tokens_details":{"reasoning_tokens":690}}}}`))
	})
	p := vendor(t, up, "format: responses").fund(1e6)
	body := plus(streamQuestion, `"stop_sequences":["END"]`)
	resume <- struct{}{}
	if got := p.ask(messagesPath, body).want(200, "forty-two", `"stop_sequence":"END"`); strings.Contains(got.body, "more") {
		t.Errorf("text after the stop was sent: %s", got.body)
	}

	// Leaving as soon as the answer is there does not make it cheaper.
	ctx, leave := context.WithCancel(t.Context())
	response, err := p.begin(ctx, http.MethodPost, messagesPath, strings.NewReader(body), p.auth...)
	if err != nil {
		t.Fatal(err)
	}
	leave()
	response.Body.Close()
	time.Sleep(200 * time.Millisecond) // for the proxy to notice; the test is only weaker if it has not
	resume <- struct{}{}
	for _, row := range p.rows(2, 1e6) {
		if want := (translate.Usage{Input: 9, Output: 700, Reasoning: 690}); row.Usage != want || row.Cost != 7009*store.Unit {
			t.Errorf("charged %+v", row)
		}
	}
}

func TestInputThatTheEstimateDoesNotReadIsReserved(t *testing.T) {
	bulk := strings.Repeat("word ", 4000)
	part := func(part string) string {
		return strings.Replace(question, `"hi"`, `[{"type":"text","text":"hi"},`+part+`]`, 1)
	}
	for _, tc := range []struct{ format, path, body string }{
		{"chat", chatPath, part(`{"type":"novel","text":"` + bulk + `"}`)},
		{"chat", chatPath, plus(question, `"documents":["`+bulk+`"]`)},
		{"chat", chatPath, part(`{"type":"file","file":{"file_id":"file_1"}}`)},
		{"messages", messagesPath, part(`{"type":"document","source":{"type":"file","file_id":"file_1"}}`)},
		{"messages", messagesPath, part(`{"type":"document","source":{"type":"url","url":"https://files.test/a.pdf"}}`)},
		{"responses", responsesPath, `{"model":"m","max_output_tokens":50,"prompt":{"id":"pmpt_1"}}`},
	} {
		up := newMock(t, answering(500, "{}"))
		dialect := map[bool]string{true: "anthropic", false: "openai"}[tc.format == "messages"]
		vendor(t, up, fmt.Sprintf("format: %s, dialect: %s", tc.format, dialect)).fund(4000).ask(tc.path, tc.body).want(429, "Quota exceeded")
	}
}

func TestHistoryThatTheUpstreamHoldsIsReserved(t *testing.T) {
	long := strings.Replace(heldAnswer, `"input_tokens":1,`, `"input_tokens":5000,`, 1)
	const first = `{"model":"m","max_output_tokens":50,"input":"hi"}`
	for _, tc := range []struct{ upstream, answer, path, first, next string }{
		{"format: responses, dialect: openai", long, responsesPath, first, plus(first, `"previous_response_id":"resp_up"`)},
		{"format: responses, dialect: openai, profile: {context_window: 6000}", long, responsesPath,
			plus(first, `"conversation":"conv_1"`), plus(first, `"conversation":"conv_1"`)},
		{"format: messages, dialect: anthropic", messageAnswer, messagesPath,
			plus(question, `"thread":{"type":"create"}`), plus(question, `"thread":{"type":"continue","previous_message_id":"msg_up"}`)},
	} {
		p := vendor(t, newMock(t, answering(200, tc.answer)), tc.upstream).fund(9000)
		p.ask(tc.path, tc.first).want(200)
		p.ask(tc.path, tc.next).want(429, "for about 50")
		if _, err := p.ledger.TopUp("ann", 3000*store.Unit); err != nil {
			t.Fatal(err)
		}
		p.ask(tc.path, tc.next).want(200)
	}
}

func TestSmallBalanceLowersTheDefaultLimit(t *testing.T) {
	const hi = `{"model":"m","messages":[{"role":"user","content":"Hi"}]}`
	for format, answer := range map[string]string{"chat": chatAnswer, "messages": messageAnswer, "responses": heldAnswer} {
		up := newMock(t, answering(200, answer))
		r := vendor(t, up, "format: "+format)
		for balance, want := range map[store.Money]int64{1e6: 4096, 20_020: 1000, 1015: 100} {
			got := r.issue(store.KeySpec{Name: balance.String(), Balance: new(balance * store.Unit)}).ask(chatPath, hi).want(200)
			if sent := gjson.Get(up.last().body, "[max_tokens,max_output_tokens].0").Int(); sent != want {
				t.Errorf("%s with a balance of %d: the limit was %d, want %d", format, balance, sent, want)
			}
			neededAnyway := format == "messages" && want == 4096
			if changed := got.Header.Get("X-Triglot-Changed"); strings.Contains(changed, "max_") == neededAnyway {
				t.Errorf("%s with a balance of %d: reported %q", format, balance, changed)
			}
		}
		r.fund(100).ask(chatPath, hi).want(429, "Quota exceeded")
	}
}

func TestAnswerWithheldAfterKeepAlivesIsFree(t *testing.T) {
	location, resume := testdb.SQLite(t), make(chan struct{})
	up := newMock(t, func(w http.ResponseWriter, r *http.Request) {
		<-resume
		answering(200, chatAnswer)(w, r)
	})
	p := metered(t, location, up, "timeouts: {hold_total: 10ms}").fund(900)
	stream := p.open(t.Context())
	mend := testdb.Break(t, testdb.Connect(t, location), "spending")
	close(resume)
	if got := readAnswer(t, stream).want(200, "store is unavailable"); strings.Contains(got.body, "hello") {
		t.Errorf("the answer was sent: %s", got.body)
	}
	mend()
	if row := p.rows(1, 900)[0]; row.Cost != 0 {
		t.Errorf("charged %+v", row)
	}
}
