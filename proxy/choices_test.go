package proxy

import (
	"context"
	"io"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/triglot-proxy/triglot/internal/testdb"
	"github.com/triglot-proxy/triglot/proxy/store"
)

func choicesOf(n int, body string) string {
	return strings.Replace(body, "{", `{"n":`+strconv.Itoa(n)+",", 1)
}

func asksForChoices(r *http.Request) bool {
	body, _ := io.ReadAll(r.Body)
	return strings.Contains(string(body), `"n":`)
}

// singly starts a metered proxy whose upstream is known to give one choice a call.
func singly(t *testing.T, up *mock, settings string) payer {
	t.Helper()
	return start(t, parse(t, "store: %q\n%s\nupstreams: {up: {url: %q, profile: {omit: [n]}}}\n"+
		"models: {m: {targets: [{upstream: up}], %s}}", testdb.SQLite(t), settings, up.URL, prices)).fund(10_000)
}

func TestAnUpstreamThatGivesEveryChoiceIsCalledOnce(t *testing.T) {
	const whole = `{"id":"c","choices":[{"index":0,"message":{"content":"a"},"finish_reason":"stop"},` +
		`{"index":1,"message":{"content":"b"},"finish_reason":"stop"}],"usage":{"prompt_tokens":7,"cost":1}}`
	frames := chatDelta("a") + `data: {"id":"c","choices":[{"index":1,"delta":{},"finish_reason":"stop"}]}` + "\n\n" +
		chatStreamEnd
	for body, reply := range map[string]string{question: whole, streamQuestion: frames} {
		up := newMock(t, answering(200, reply))
		a := before(t, up, "limits: {choices: 1}").post(chatPath, choicesOf(2, body)).want(200)
		if a.body != reply || up.calls() != 1 || a.Header.Get("X-Triglot-Changed") != "" {
			t.Errorf("%d calls gave %v %s", up.calls(), a.Header, a.body)
		}
	}
}

func TestAnUpstreamThatIgnoresOrRefusesChoicesIsFoundOut(t *testing.T) {
	for name, toSeveral := range map[string]http.HandlerFunc{
		"ignores": answering(200, chatAnswer),
		"refuses": answering(400, `{"error":{"message":"'n' : number must be at most 1"}}`),
	} {
		t.Run(name, func(t *testing.T) {
			var several atomic.Int32
			up := newMock(t, func(w http.ResponseWriter, r *http.Request) {
				if asksForChoices(r) {
					several.Add(1)
					toSeveral(w, r)
					return
				}
				answering(200, chatAnswer)(w, r)
			})
			p := metered(t, testdb.SQLite(t), up, "").fund(10_000)
			for range 2 {
				several.Store(0)
				a := p.ask(chatPath, choicesOf(3, question)).want(200)
				if a.field("choices.#.index") != "[0,1,2]" || a.field("usage.total_tokens") != "27" {
					t.Errorf("the reply is %s", a.body)
				}
				wantHeaders(t, a.Header, "X-Triglot-Changed", "n")
			}
			rows := p.rows(2, 10_000)
			if several.Load() != 0 || rows[0].Cost+rows[1].Cost != 6*answerCost {
				t.Errorf("the second request asked %d times for several, and the rows are %+v", several.Load(), rows)
			}
		})
	}
}

func TestChoicesAreAskedForSideBySide(t *testing.T) {
	var arrived sync.WaitGroup
	arrived.Add(4)
	p := singly(t, newMock(t, func(w http.ResponseWriter, _ *http.Request) {
		emit(w, chatDelta("a"))
		arrived.Done()
		arrived.Wait()
		emit(w, chatStreamEnd)
	}), "")
	a := p.ask(chatPath, choicesOf(4, streamQuestion)).want(200, `"index":3`, `"total_tokens":36`)
	for text, want := range map[string]int{`"usage"`: 1, "[DONE]": 1, `"finish_reason":"stop"`: 4} {
		if strings.Count(a.body, text) != want {
			t.Errorf("%s is not there %d times: %s", text, want, a.body)
		}
	}
	if row := p.rows(1, 10_000)[0]; row.Cost != 4*answerCost || p.line(1)["retries"] != nil {
		t.Errorf("the row is %+v, and the log says %v", row, p.line(1))
	}
}

func TestTooManyChoicesAreRefusedBeforeAnyCall(t *testing.T) {
	up := newMock(t, answering(200, chatAnswer))
	p := singly(t, up, "limits: {body: 1MiB, buffered: 4MiB}")
	p.ask(chatPath, choicesOf(33, question)).want(400, "limits.choices")
	p.ask(chatPath, choicesOf(5, question+strings.Repeat(" ", 1_000_000))).want(413)
	p.ask(responsesPath, choicesOf(2, question)).want(400, "`n`")
	p.ask(chatPath, choicesOf(32, question)).want(429, "1600 output")
	if up.calls() > 0 {
		t.Errorf("the upstream got %s", up.last().body)
	}
}

func TestOneChoiceThatFailsEndsTheOthers(t *testing.T) {
	var calls atomic.Int32
	fail, hungUp := make(chan struct{}), make(chan struct{})
	p := singly(t, newMock(t, func(w http.ResponseWriter, r *http.Request) {
		if calls.Add(1) == 1 {
			<-fail
			answering(429, `{"error":{"message":"slow down"}}`)(w, r)
			return
		}
		emit(w, chatDelta("first"))
		<-r.Context().Done()
		close(hungUp)
	}), "")
	body := strings.NewReader(choicesOf(2, streamQuestion))
	response, err := p.begin(t.Context(), http.MethodPost, chatPath, body, p.auth...)
	if err != nil {
		t.Fatal(err)
	}
	readUntil(t, response.Body, "first")
	close(fail)
	if a := readAnswer(t, response).want(200, "slow down"); strings.Contains(a.body, "[DONE]") {
		t.Errorf("the stream ended well: %s", a.body)
	}
	await(t, "the other call is closed", hungUp)
	if row := p.rows(1, 10_000)[0]; row.Outcome != store.Failed || row.Cost == 0 {
		t.Errorf("the row is %+v", row)
	}
}

func TestAWholeReplyThatLacksAChoiceIsAnErrorAndIsFree(t *testing.T) {
	var calls atomic.Int32
	p := singly(t, newMock(t, func(w http.ResponseWriter, r *http.Request) {
		if calls.Add(1) == 3 {
			answering(429, "{}", "Retry-After", "7")(w, r)
			return
		}
		answering(200, chatAnswer)(w, r)
	}), "")
	wantHeaders(t, p.ask(chatPath, choicesOf(3, question)).want(429).Header, "Retry-After", "7")
	if row := p.rows(1, 10_000)[0]; row.Outcome != store.Failed || row.Cost != 0 {
		t.Errorf("the row is %+v", row)
	}
}

func TestAHangUpEndsEveryChoiceAndPaysForThem(t *testing.T) {
	up := newMock(t, func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() })
	p := singly(t, up, "")
	ctx, hangUp := context.WithCancel(t.Context())
	go func() {
		eventually(t, "every call has arrived", func() bool { return up.calls() == 3 })
		hangUp()
	}()
	body := strings.NewReader(choicesOf(3, question))
	if _, err := p.begin(ctx, http.MethodPost, chatPath, body, p.auth...); err == nil {
		t.Fatal("there was a reply")
	}
	if row := p.rows(1, 10_000)[0]; row.Outcome != store.Cancelled || row.Usage.Input == 0 || row.Usage.Input%3 != 0 {
		t.Errorf("the row is %+v", row)
	}
}

func TestChoicesFailOverToAnUpstreamThatGivesOne(t *testing.T) {
	first, second := newMock(t, answering(503, "{}")), newMock(t, answering(200, messagesAnswer))
	a := pair(t, first, second, "").post(chatPath, choicesOf(2, question)).want(200)
	if a.field("choices.#") != "2" || first.calls() != 1 || second.calls() != 2 {
		t.Errorf("%d and %d calls gave %s", first.calls(), second.calls(), a.body)
	}
}

func TestChoicesAreFittedLikeAnyOtherRequest(t *testing.T) {
	const image = `{"model":"m","messages":[{"role":"user","content":` +
		`[{"type":"image_url","image_url":{"url":"data:image/png;base64,AAAA"}}]}]}`
	lacking, able := newMock(t, answering(200, chatAnswer)), newMock(t, answering(200, chatAnswer))
	r := start(t, parse(t, `
upstreams: {a: {url: %q}, b: {url: %q}}
models: {m: {targets: [{upstream: a, profile: {images: false, tools: false}}, {upstream: b}]}}`, lacking.URL, able.URL))

	r.post(chatPath, choicesOf(2, image)).want(200)
	if lacking.calls() != 0 {
		t.Errorf("a model that reads no images got %s", lacking.last().body)
	}
	withTool := plus(question, `"tools":[{"type":"function","function":{"name":"look"}}]`)
	r.post(chatPath, choicesOf(2, withTool)).want(200)
	if lacking.calls() != 2 || strings.Contains(lacking.last().body, `"tools":`) {
		t.Errorf("a model that calls no tools had %d calls, or was sent the tools", lacking.calls())
	}
}

func TestRefusedChoicesAreSimplifiedOnlyOnce(t *testing.T) {
	up := newMock(t, answering(400, `{"error":{"message":"Param Incorrect"}}`))
	request := plus(question, `"temperature":0.5,"top_p":0.9,"reasoning_effort":"low","user":"x"`)
	before(t, up, "").post(chatPath, choicesOf(3, request)).want(400, "Param Incorrect")
	if up.calls() < 3 || up.calls() > 1+8 {
		t.Errorf("%d calls, want one for all the choices, and then one choice's forms", up.calls())
	}
}
